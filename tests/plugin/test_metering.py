"""From hook events and transcripts to lines of the metrics."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from plugin.ladder import bill, policy
from tests.plugin.kit import HAIKU, OPUS, SONNET, answered, append, asked, context


def data():
    return bill.load().as_data()


def inputs(host):
    return [run["input_tokens"] for run in host.runs()]


@pytest.fixture(autouse=True)
def started(host):
    host.policy = context(host.fire("SessionStart", source="startup"))


def test_a_resumed_worker_is_billed_for_each_request_once(host):
    host.finish(asked("find"), answered(), answered())
    host.finish(asked("more"), answered())
    host.fire("SessionEnd")

    assert inputs(host) == [2000, 1000]


def test_a_request_is_one_request_however_many_lines_repeat_it(host):
    def block(output):
        return answered(message_id="m", input_tokens=1000, output_tokens=output)

    result = {"type": "user", "message": {"content": [{"tool_use_id": "t", "content": "usage"}]}}
    host.finish(asked("find"), block(1), result, block(80), block(1))

    assert [(run["input_tokens"], run["output_tokens"]) for run in host.runs()] == [(1000, 80)]


def test_lines_written_after_the_stop_are_billed_but_are_no_new_run(host):
    host.finish(asked("find"), answered(message_id="m", input_tokens=1000, output_tokens=1))
    host.work(answered(message_id="m", input_tokens=1000, output_tokens=200), answered())
    host.fire("SessionEnd")

    assert (data()["runs"], data()["cost_usd"]) == (1, 0.0003)


def test_a_stop_that_comes_after_the_sessions_end_bills_nothing_twice(host):
    host.work(asked("find"), answered())
    host.fire("SessionEnd")
    host.finish(answered(input_tokens=7))

    assert inputs(host) == [1000, 7]


def test_the_long_prompt_rate_applies_request_by_request(host):
    host.finish(asked("a"), *(answered(input_tokens=100_000) for _ in range(10)))
    assert data()["cost_usd"] == 0.10

    host.finish(asked("b"), answered(input_tokens=1, cache_read_input_tokens=100_000))
    assert data()["cost_usd"] == 0.1050005


def test_an_hours_cache_write_costs_twice_the_input_rate(host):
    written = {"ephemeral_1h_input_tokens": 10**6}
    host.finish(answered(SONNET, cache_creation_input_tokens=10**6, cache_creation=written))

    assert data()["cost_usd"] == 4


def test_an_error_line_does_not_relabel_the_run(host):
    host.finish(asked("find"), answered(), answered("<synthetic>", input_tokens=0))

    assert [run["model"] for run in host.runs()] == [HAIKU]
    assert data()["unpriced_models"] == []


def test_the_main_model_is_found_behind_a_huge_last_line(host):
    append(host.transcript, answered(SONNET), asked("x" * 70_000))
    host.spawn(fields={"model": None})
    host.finish(asked("find"), answered())

    assert [run["main_model"] for run in host.runs()] == [SONNET]


def test_the_main_model_is_the_one_that_delegated(host):
    append(host.transcript, answered(SONNET))
    host.spawn(fields={"model": OPUS})
    host.finish(asked("find"), answered())

    assert [run["main_model"] for run in host.runs()] == [OPUS]


@pytest.mark.parametrize("name", ["scout", "frugal:scout"])
def test_an_escalation_is_charged_to_the_agent_that_failed(host, name):
    host.spawn()
    host.finish(asked("find"), answered())
    retry = asked(f"[frugal-escalation from {name}] wrong file")
    host.finish(retry, answered(SONNET), agent="frugal:mechanic", agent_id="w2")

    mechanic, scout = data()["agents"]
    assert (scout["escalations"], mechanic["escalations"]) == (1, 0)
    assert [tier["escalations"] for tier in data()["tiers"]] == [1, 0]
    assert data()["escalation_rate"] == 0.5


def test_a_workers_own_wish_to_escalate_is_not_an_escalation(host):
    host.finish(asked("find"), answered(), last_assistant_message="ESCALATE: yes")

    assert data()["escalations"] == 0


@pytest.mark.parametrize("ending", ["foreground", "background", "killed"])
def test_a_worker_with_no_stop_event_is_billed(host, ending):
    host.work(asked("find"), answered(), answered())
    if ending == "killed":
        host.fire("SessionEnd")
    elif ending == "foreground":
        host.spawned("completed")
    else:
        host.prompt("<task-notification>\n<task-id>w1</task-id>")
    host.prompt()

    assert [(r["agent_type"], r["input_tokens"]) for r in host.runs()] == [("frugal:scout", 2000)]


def test_the_policy_is_charged_on_every_request_that_carries_it(host):
    host.prompt()
    append(host.transcript, *(answered(OPUS, cache_read_input_tokens=9000) for _ in range(3)))
    host.fire("SessionEnd")

    characters = len(host.policy) + policy.LISTINGS_CHARACTERS + len(policy.REMINDER)
    one_write_two_reads = characters / 4 * (5 + 2 * 0.2) / 1e6
    assert one_write_two_reads <= -data()["saved_usd"] <= one_write_two_reads * 1.05
    assert data()["runs"] == 0


def test_the_delegation_rate_counts_prompts_that_delegated(host):
    for delegations in (2, 0, 0, 0):
        host.prompt()
        for _ in range(delegations):
            host.spawned()
    host.prompt("/frugal:router-stats")
    host.fire("SessionEnd")

    assert data()["delegation_rate"] == 0.25


def test_the_metrics_are_private_and_hold_no_prompt_or_path(host):
    host.finish(asked("[frugal-escalation from /srv/payroll] open payroll.csv"), answered())

    assert "payroll" not in host.metrics.read_text()
    assert "/" not in host.metrics.read_text()
    assert stat.S_IMODE(host.metrics.stat().st_mode) == 0o600


def test_parallel_workers_each_get_a_whole_line_even_after_a_torn_one(host):
    host.metrics.write_text('{"ts": 17')
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: host.finish(asked("a"), answered(), agent_id=f"w{n}"), range(8)))

    assert (data()["runs"], data()["skipped_lines"]) == (8, 1)


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        ("FRUGAL_METRICS_PATH", "m.jsonl", "project/m.jsonl"),
        ("FRUGAL_METRICS_PATH", "~/logs/m.jsonl", "logs/m.jsonl"),
        ("CLAUDE_CONFIG_DIR", "~/work", "work/frugal/metrics.jsonl"),
        ("CLAUDE_CONFIG_DIR", "", ".claude/frugal/metrics.jsonl"),
    ],
)
def test_where_the_metrics_go(host, tmp_path, variable, value, expected):
    host.env[variable] = value
    host.finish(asked("find"), answered(), session_id="new")

    assert json.loads((tmp_path / expected).read_text())["model"] == HAIKU
    assert "scout" in host.command("router-stats")
