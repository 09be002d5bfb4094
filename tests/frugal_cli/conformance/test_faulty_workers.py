import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from frugal_cli.commands.worker import worker
from frugal_cli.conformance import kit, netns
from tests.support.conformance import check, rules
from tests.support.frugal import FRUGAL, environment, eventually, is_alive
from tests.support.namespaces import unshare
from tests.support.site import Response, Site

pytestmark = pytest.mark.slow

FAULTY = ["--", sys.executable, str(Path(__file__).with_name("faulty_worker.py"))]
FAULTS = {
    "no-heartbeat": ("heartbeat", "idle"),
    "mute-while-busy": ("busy-heartbeat", "waiting"),
    "serial": ("concurrency", "waited for the first"),
    "no-deadline": ("deadline", "timeout_ms"),
    "ignores-cancel": ("cancel", "within a second"),
    "ignores-stop": ("stop", "still running"),
    "crashes": ("handshake", "no such database"),
    "wrong-token": ("handshake", "FRUGAL_WORKER_TOKEN"),
    "wrong-version": ("handshake", "version 2"),
    "delimiter": ("handshake", "2 frames"),
    "replies-twice": ("replies", "twice"),
    "wrong-id": ("replies", "not the id of any request"),
    "page-for-hits": ("replies", "`search`"),
    "file-urls": ("results", "file:///notes"),
    "unix-time": ("results", "`published_at` of hit 1"),
    "raw-url": ("results", "percent-encode"),
    "hides-errors": ("errors", "503"),
    "own-kinds": ("errors", "'oops'"),
    "retries": ("once", "2 times"),
    "strict": ("unknown-fields", "exited with 1"),
    "bytes-for-text": ("frames", "bytes"),
    "floods": ("frames", "1,000 messages"),
}


def processes(pids):
    found = [int(pid) for pid in pids.read_text().split()]
    return [p for p in psutil.process_iter() if p.pid in found and is_alive(p)]


def test_each_fault_breaks_its_own_rule_and_no_other():
    with ThreadPoolExecutor(7) as threads:  # A check mostly waits.
        reports = threads.map(lambda fault: check("--online", *FAULTY, fault, patience=3), FAULTS)

    broken = {fault: rules(report, "broken") for fault, report in zip(FAULTS, reports, strict=True)}
    assert {f: list(broken[f]) for f in FAULTS} == {f: [FAULTS[f][0]] for f in FAULTS}, broken
    for fault, (rule, words) in FAULTS.items():
        assert words in broken[fault][rule]


def test_a_sound_worker_passes_every_rule_and_sees_no_secret(tmp_path):
    unshare()
    shown = tmp_path / "environment"
    env = {"SERPER_API_KEY": "a-real-secret", "FRUGAL_API_KEY": "a-real-secret"}

    report = check("--env", f"SHOW={shown}", *FAULTY, "shows-environment", env=env)

    assert list(rules(report, "passed")) == list(kit.RULES)
    assert "a-real-secret" not in shown.read_text()


def test_a_title_that_the_kernel_takes_passes():
    assert "results" in rules(check("--online", *FAULTY, "numeric-title"), "passed")


def test_a_serial_worker_is_not_held_to_concurrency():
    report = check("--online", "--serial", *FAULTY, "serial")

    assert not rules(report, "broken")
    assert list(rules(report, "not exercised")) == ["concurrency"]


def test_a_worker_with_a_provider_of_its_own_reaches_it_only_when_online():
    unshare()
    with Site({"/search": Response("{}")}) as provider:
        arguments = ["--env", f"OWN_PROVIDER={provider.url('')}", *FAULTY, "own-provider"]

        report = check(*arguments)
        assert not provider.connections
        assert {"results", "once", "deadline"} <= rules(report, "not exercised").keys()

        assert "results" in rules(check("--online", *arguments), "passed")


def test_where_the_network_cannot_be_cut_no_request_is_sent(monkeypatch):
    monkeypatch.setattr(netns, "isolate_network", lambda: False)
    with Site() as provider:
        own = ["--env", f"OWN_PROVIDER={provider.url('')}", *FAULTY, "own-provider"]

        done = CliRunner().invoke(worker, ["check", "--patience", "4", *own])

        assert not provider.connections
    assert done.exit_code == 3
    assert "no result was checked" in done.stderr
    assert "--online sends requests anyway" in done.output
    assert done.stdout.endswith("5 passed, 9 not exercised\n")


def test_a_worker_that_outlives_its_parent_is_named_and_nothing_of_it_is_left(tmp_path):
    pids = tmp_path / "pids"

    report = check("--online", "--env", f"PIDS={pids}", *FAULTY, "clings", patience=3)

    assert list(rules(report, "broken")) == ["parent"]
    assert not processes(pids)


async def test_killing_the_kit_leaves_no_process(tmp_path):
    pids = tmp_path / "pids"
    pids.touch()
    command = [FRUGAL, "worker", "check", "--env", f"PIDS={pids}", *FAULTY, "clings"]
    with subprocess.Popen(command, env=environment()) as checking:
        await eventually(lambda: processes(pids))
        checking.kill()

    await eventually(lambda: not processes(pids))


def test_a_command_that_does_not_exist_is_named():
    report = check("--", "./no-such-worker")

    assert "cannot run ./no-such-worker" in rules(report, "broken")["handshake"]
    assert not rules(report, "passed")


@pytest.mark.parametrize("option", [["--options", "[1]"], ["--options", "{"], ["--env", "=1"]])
def test_a_bad_option_is_refused_by_name(option):
    done = CliRunner().invoke(worker, ["check", *option, "--", "true"])

    assert done.exit_code == 2
    assert option[0] in done.output
