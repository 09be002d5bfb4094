import json

import pytest

from frugal_cli.keys import store_key
from tests.frugal_cli.commands.kit import frugal, providers
from tests.support.frugal import ALLOW_LOOPBACK, write_config
from tests.support.providers import KEY

NO_READERS = {"workers": {"playwright": {"enabled": False}, "readability": {"enabled": False}}}


def doctor(*options, env=None):
    done = frugal("doctor", "--json", *options, env=env)
    checks = {(check["area"], check["name"]): check for check in done.json["checks"]}
    assert all(check["fix"] for check in checks.values() if check["status"] in ("warn", "fail"))
    assert done.json["ok"] == (done.status == 0)
    assert KEY not in done.out
    return done.status, checks


def test_doctor_starts_each_worker_and_calls_nobody(searxng, serper):
    write_config(providers(searxng, serper), {"workers": {"playwright": {"enabled": False}}})
    store_key("SERPER_API_KEY", KEY)

    status, checks = doctor()

    started = {name: check["status"] for (area, name), check in checks.items() if area == "workers"}
    assert started == {"searxng": "ok", "serper": "ok", "readability": "ok"}
    assert (status, searxng.requests, serper.requests) == (0, 0, 0)


@pytest.mark.parametrize(("option", "paid_requests"), [("--probe", 0), ("--probe-paid", 1)])
def test_paid_providers_are_probed_only_on_request(searxng, serper, site, option, paid_requests):
    allowance = {"playwright": {"enabled": False}, "serper": {"free_calls_per_month": 5}}
    write_config(ALLOW_LOOPBACK, providers(searxng, serper), {"workers": allowance})

    _, checks = doctor(option, "--probe-url", site.url("/"), env=serper.env)

    assert (searxng.requests, len(site.visits), serper.requests) == (1, 1, paid_requests)
    assert checks["probes", "readability"]["status"] == "ok"
    assert checks["probes", "serper"]["status"] == ("ok" if paid_requests else "skip")


def test_a_failed_probe_is_one_request_and_names_its_fix(searxng, serper):
    write_config(providers(searxng, serper), NO_READERS)
    searxng.fail("outage")

    status, checks = doctor("--probe-paid", env={"SERPER_API_KEY": "a-wrong-key"})

    assert (status, searxng.requests) == (1, 1)
    assert checks["probes", "searxng"]["status"] == "fail"
    assert "frugal keys set SERPER_API_KEY" in checks["probes", "serper"]["fix"]


def test_warnings_fail_only_when_strict(serper):
    write_config(NO_READERS)

    status, checks = doctor(env=serper.env)

    assert checks["keys", "SERPER_API_KEY"]["fix"] == "frugal keys set SERPER_API_KEY"
    assert (status, doctor("--strict", env=serper.env)[0]) == (0, 1)


def test_every_problem_is_found_in_one_run(home):
    own = {"capability": "search", "command": [str(home / "missing")]}
    browser = {"enabled": True, "options": {"executable": str(home / "missing")}}
    write_config(NO_READERS, {"workers": {"own": own, "playwright": browser}})
    store_key("EXA_API_KEY", KEY)
    (home / "keys.toml").chmod(0o644)
    (home / "ledger.db").touch()
    (home / ".cursor").mkdir()
    entry = {"mcpServers": {"frugal": {"command": str(home / "gone")}}}
    (home / ".cursor/mcp.json").write_text(json.dumps(entry))

    status, checks = doctor()

    assert status == 1
    assert {key for key, check in checks.items() if check["status"] == "fail"} == {
        ("keys", "file"),
        ("ledger", "store"),
        ("browser", "playwright"),
        ("workers", "own"),
        ("clients", "Cursor"),
    }
    assert checks["clients", "Cursor"]["fix"] == "frugal mcp install --client cursor"


def test_a_broken_config_is_a_finding(home):
    (home / "supervisor.toml").write_text("[limits]\nretrys = 1\n")

    done = frugal("doctor")

    assert done.status == 1
    assert "did you mean retries?" in done.out
    assert done.out.endswith("1 problem.\n")


def test_a_damaged_ledger_is_not_met_with_advice_to_raise_the_budget(serper, home):
    write_config(providers(serper), NO_READERS, "[budget]\ndaily_usd = 1")
    (home / "ledger.db").write_text("not a database, though long enough to look like one")

    _, checks = doctor(env=serper.env)

    assert checks["ledger", "store"]["status"] == "fail"
    assert "ledger" in checks["chains", "serper"]["fix"]
    assert not any("raise" in check["fix"] for check in checks.values())


def test_a_spent_budget_is_met_with_advice_to_raise_it(serper):
    write_config(providers(serper), NO_READERS, "[budget]\ndaily_usd = 0.0005")

    assert "raise the budget" in doctor(env=serper.env)[1]["chains", "serper"]["fix"]


def test_a_bad_duration_names_the_key_to_set():
    write_config(NO_READERS, '[routing]\ncooldown = "soon"')

    check = doctor()[1]["config", "value"]

    assert check["detail"].startswith("routing.cooldown ")
    assert check["fix"] == "frugal config set routing.cooldown DURATION"
