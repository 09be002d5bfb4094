"""What a run is credited with, given what the main loop does before and after it.

The main loop runs on opus, where a million tokens cost $5 to write, $0.20 to read again and $20 to
produce. Its context is always 10,000 tokens, so one more request costs $0.002.
"""

import pytest

from plugin.ladder import bill
from tests.plugin.kit import OPUS, answered, append, asked, denial, reading, returned

CACHED = {"cache_read_input_tokens": 10_000}
TINY = {"input_tokens": 1}


def dollars(amount):
    return pytest.approx(amount, abs=0.0003)


def row(name="scout"):
    return next(row for row in bill.load().as_data()["agents"] if row["name"] == name)


def main_loop(host, *entries):
    """The rest of a turn."""
    append(host.transcript, *entries)
    host.fire("Stop")


def main_reads(name, tokens, **options):
    return reading(name, tokens, OPUS, **CACHED, **options)


def delegate(host, *work, agent="frugal:scout", answer="found", agent_id="w1", brief="find"):
    call_id = f"to_{agent_id}"
    host.spawn(agent, fields={"tool_use_id": call_id})
    work = work or (*reading("a.py", 20_000, **TINY), *reading("b.py", 20_000, **TINY))
    append(host.transcript, answered(OPUS, calls=[(call_id, "Agent", {})], **CACHED))
    main_loop(host, returned(call_id))
    fields = {"agent": agent, "agent_id": agent_id, "last_assistant_message": answer}
    host.finish(asked(brief), *work, answered(**TINY), **fields)
    host.fire("Stop")


@pytest.fixture(autouse=True)
def started(host):
    host.fire("Stop")


TWO_FILES = 0.2 + 0.002  # written to the cache once, and one request to read them


def test_reads_in_a_row_are_credited_as_one_round(host):
    delegate(host)

    assert row()["baseline_usd"] == dollars(TWO_FILES)


def test_a_round_is_credited_with_the_context_that_it_would_have_read(host):
    search = (
        answered(calls=[("g", "Grep", {"pattern": "x"})], **TINY),
        returned("g", "four" * 20_000),
    )
    delegate(host, *search, *reading("a.py", 20_000, **TINY))

    assert row()["baseline_usd"] == dollars(TWO_FILES + 0.002 + 0.004)


def test_a_worker_that_found_nothing_loses_its_credit_if_the_main_loop_finds_a_file(host):
    delegate(host, answer="RESULT: not found")
    assert row()["baseline_usd"] == dollars(TWO_FILES)

    host.read("other.py", tool_use_id="more")
    main_loop(host, *main_reads("other.py", 200, call_id="more"))

    assert row()["baseline_usd"] == 0


def test_results_kept_out_of_the_context_save_on_each_later_request_until_it_is_compacted(host):
    delegate(host)
    main_loop(host, *(answered(OPUS, **CACHED) for _ in range(3)))
    assert row()["baseline_usd"] == dollars(TWO_FILES + 3 * 0.008)

    host.fire("SessionStart", source="compact")
    main_loop(host, answered(OPUS, **CACHED))
    assert row()["baseline_usd"] == dollars(TWO_FILES + 3 * 0.008)


def test_a_run_whose_files_are_read_again_is_a_loss(host):
    delegate(host)
    assert host.badge() == "frugal $0.20/$0.20 saved"

    main_loop(host, *main_reads("a.py", 20_000), *main_reads("b.py", 20_000))

    assert row()["baseline_usd"] == 0
    assert row()["saved_usd"] < 0


def test_a_spot_check_costs_only_itself(host):
    delegate(host)
    main_loop(host, *main_reads("a.py", 200))

    assert row()["baseline_usd"] == dollars(TWO_FILES - 0.001 - 0.002)


def test_a_file_that_was_in_the_context_already_spares_nothing(host):
    main_loop(host, *main_reads("a.py", 20_000))
    delegate(host, *reading("a.py", 20_000, **TINY))

    assert row()["baseline_usd"] == 0


@pytest.mark.parametrize("is_same_prompt", [True, False])
def test_exploring_on_after_a_delegation_takes_its_credit(host, is_same_prompt):
    delegate(host)
    if not is_same_prompt:
        host.prompt()
    host.read("other.py", tool_use_id="more")
    main_loop(host, *main_reads("other.py", 30_000, call_id="more"))

    assert (row()["baseline_usd"] == 0) is is_same_prompt


@pytest.mark.parametrize("answer", ["ESCALATE: yes, too hard", "**RESULT:** not done"])
def test_a_worker_that_gives_up_is_credited_with_nothing(host, answer):
    delegate(host, answer=answer)

    assert row()["baseline_usd"] == 0


def test_a_worker_that_runs_out_of_turns_is_credited_with_nothing(host):
    host.work(asked("find"), *reading("a.py", 20_000))
    host.spawned("completed")
    main_loop(host, answered(OPUS, **CACHED))

    assert (row()["runs"], row()["baseline_usd"]) == (1, 0)


def test_a_retry_takes_back_the_failed_runs_credit(host):
    delegate(host)
    brief = "[frugal-escalation from scout] wrong file"
    work = reading("c.py", 1000, **TINY)
    delegate(host, *work, agent="frugal:mechanic", agent_id="w2", brief=brief)

    assert row()["baseline_usd"] == 0
    assert row("mechanic")["baseline_usd"] > 0


def test_a_brief_and_a_reply_are_charged_with_the_request_that_they_took(host):
    host.spawn(fields={"tool_use_id": "t"})
    request = answered(OPUS, calls=[("t", "Agent", {})], output_tokens=1000, **CACHED)
    main_loop(host, request, returned("t", "four" * 500))

    assert row()["overhead_usd"] == dollars(0.02 + 1500 * 5e-6 + 0.002)
    assert [tier["name"] for tier in bill.load().as_data()["tiers"]] == ["haiku"]


def test_a_denied_call_is_charged_its_output_and_the_request(host):
    host.env["FRUGAL_INLINE_BUDGET"] = "0"
    assert denial(host.read("a.py", tool_use_id="denied"))
    calls = [("denied", "Read", {}), ("other", "Read", {})]
    request = answered(OPUS, calls=calls, output_tokens=2000, **CACHED)
    main_loop(host, request, returned("denied"), returned("other"))

    assert bill.load().as_data()["saved_usd"] == dollars(-(0.02 + 0.005 + 0.002))


def test_a_request_whose_results_are_written_late_is_charged_once(host):
    host.spawn(fields={"tool_use_id": "t"})
    main_loop(host, answered(OPUS, calls=[("t", "Agent", {})], **CACHED))
    main_loop(host, returned("t", "four" * 1000))
    host.fire("SessionEnd")

    assert row()["overhead_usd"] == dollars(0.005 + 0.002)


def test_another_agent_saves_only_if_an_override_moved_it(host):
    work = reading("a.py", 100, input_tokens=100_000)
    delegate(host, *work, agent="Explore")
    assert row("explore")["saved_usd"] == 0

    host.command("models", "Explore=haiku")
    delegate(host, *reading("b.py", 100, input_tokens=100_000), agent="Explore", agent_id="w2")
    assert row("explore")["saved_usd"] == dollars(0.39)


def test_every_table_adds_up_to_the_total(host):
    host.fire("SessionStart")
    delegate(host)

    data = bill.load().as_data()

    assert data["agents"][-1]["saved_usd"] < 0
    for table in ("tiers", "agents", "sessions"):
        assert sum(row["saved_usd"] for row in data[table]) == pytest.approx(data["saved_usd"])
