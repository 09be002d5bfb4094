"""From lines of the metrics to the report, the advice and the badge."""

import json
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugin.ladder import bill, fastjson, policy, records, totals
from plugin.ladder.prices import DOLLAR, KINDS, Prices
from tests.plugin.kit import FABLE, HAIKU, OPUS, SONNET, append, context, run_line

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["model", *KINDS]), inner, max_size=2)
    ),
    max_leaves=4,
)


def data(since=None):
    return bill.load(since).as_data()


@pytest.mark.parametrize(
    ("model", "cost"),
    [
        (HAIKU, 0.0001725),
        (SONNET, 0.00325),
        (OPUS, 0.0065),
        (FABLE, 0.0126),
        (OPUS + "[1m]", 0.0065),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 0.001725),
        ("claude-opus-4-1-20250805", 0.025875),
        ("claude-opus-4-20250514", 0.025875),
        ("claude-sonnet-4-0", 0.005175),
        ("claude-3-7-sonnet-latest", 0.005175),
        ("claude-3-5-haiku-20241022", 0.00138),
        ("claude-haiku-4-5@20251001", 0.001725),
    ],
)
def test_list_prices(host, model, cost):
    usage = {"model": model, **dict(zip(KINDS, (100, 50, 2000, 300, 400), strict=True))}

    assert Prices().cost(usage) / DOLLAR == cost


def test_lines_from_older_versions_are_priced_at_their_models_rates(host):
    reads = run_line(model=OPUS, input_tokens=0, cache_read_input_tokens=10**6)
    append(host.metrics, run_line(), reads)

    assert [(t["name"], t["cost_usd"]) for t in data()["tiers"]] == [("haiku", 0.1), ("opus", 0.2)]
    assert data()["saved_usd"] == 3.9


def test_a_file_from_the_first_release_gives_the_figures_that_it_gave_then(host):
    """Version 0.1.0 wrote this file in the real client, and reported these figures for it."""
    host.metrics.parent.mkdir(parents=True)
    host.metrics.write_bytes(Path(__file__).with_name("metrics-0.1.0.jsonl").read_bytes())
    then = {"runs": 3, "escalations": 1, "skipped_lines": 0, "delegation_rate": 2 / 3}
    then |= {"cost_usd": 0.022185905, "baseline_usd": 0.0892446, "overhead_usd": 0.0209698}

    assert {name: data()[name] for name in then} == then
    assert host.badge() == "frugal $0.00/$0.05 saved"
    assert "Runs from older versions" in host.command("router-stats")


def test_an_old_resumed_workers_repeated_total_counts_once(host):
    append(host.metrics, *(run_line(agent_id="a", input_tokens=n * 10**6) for n in (2, 3)))

    assert data()["cost_usd"] == 0.3


def test_an_old_escalation_is_counted_but_blamed_on_nobody(host):
    append(host.metrics, run_line(agent_type="frugal:mechanic", escalated=True))

    assert (data()["escalations"], data()["agents"][0]["escalations"]) == (1, 0)


@pytest.mark.parametrize("model", ["mystery", "claude-opus-5-7"])
def test_an_unknown_model_is_unpriced_until_the_user_prices_it(host, model):
    append(host.metrics, run_line(model=model))
    assert (data()["unpriced_models"], data()["saved_usd"]) == ([model], 0)
    assert "unpriced" in host.command("router-stats")
    assert host.badge() == "frugal $0.00/$0.00 saved"

    prices = json.dumps({model: {"input": 1.5, "output": 3}})
    host.metrics.with_name("prices.json").write_text(prices, encoding="utf-8-sig")
    assert (data()["unpriced_models"], data()["cost_usd"]) == ([], 1.5)
    assert host.badge() == "frugal $2.50/$2.50 saved"


@pytest.mark.parametrize(
    "content", ["{", '{"m": {"input": 1}}', '{"m": {"input": "1", "output": 1}}']
)
def test_a_broken_price_file_is_named_and_list_prices_stand(host, content):
    append(host.metrics, run_line())
    host.metrics.with_name("prices.json").write_text(content)

    assert data()["cost_usd"] == 0.1
    assert "prices.json" in data()["notes"][0]


def test_an_unknown_main_model_earns_no_saving(host):
    append(host.metrics, run_line(main_model="mystery"))

    assert (data()["cost_usd"], data()["saved_usd"]) == (0.1, 0)
    assert data()["unpriced_models"] == ["mystery"]


def test_a_run_with_no_main_model_is_compared_with_the_top_tier_and_labelled(host):
    append(host.metrics, run_line(main_model=None))

    assert data()["baseline_usd"] == 8
    assert f"compared with the top tier ({FABLE}): 1" in bill.load().as_text()


def test_bad_lines_are_skipped_and_counted(host):
    append(
        host.metrics, [], {}, run_line(input_tokens=None), run_line(output_tokens=-1), run_line()
    )

    assert (data()["runs"], data()["skipped_lines"]) == (1, 4)
    assert host.badge() == "frugal $3.90/$3.90 saved"


def test_a_file_saved_by_an_editor_reads_the_same(host):
    host.metrics.parent.mkdir(parents=True)
    text = f"\ufeff{json.dumps(run_line())}\r\n\r\n{json.dumps(run_line())}"
    host.metrics.write_bytes(text.encode())

    assert (data()["runs"], data()["skipped_lines"]) == (2, 0)
    assert host.badge() == "frugal $7.80/$7.80 saved"


@settings(max_examples=300)
@given(
    field=st.sampled_from([*run_line(), "usage", "overhead", "escalated_from", "prompts", "kind"]),
    value=json_values,
)
def test_no_value_in_any_field_breaks_the_report(tmp_path_factory, field, value):
    path = tmp_path_factory.getbasetemp() / "fuzzed.jsonl"
    path.write_text(json.dumps(run_line(**{field: value})) + "\n" + json.dumps(run_line()))

    loaded = bill.load(path=str(path))

    assert loaded.as_data()["runs"] + loaded.as_data()["skipped_lines"] == 2
    assert all(line.isprintable() for line in loaded.as_text().split("\n"))


@given(json_values.filter(lambda value: "inf" not in repr(value)))
def test_fast_json_agrees_with_the_json_package(value):
    text = json.dumps({"value": value}, separators=(",", ":"))

    assert fastjson.dumps({"value": value}) == text
    assert fastjson.parse_object(text.encode()) == json.loads(text)
    assert fastjson.parse_object(text[:-1].encode()) is None


def test_a_loss_shows_as_a_loss(host):
    append(host.metrics, run_line(model=FABLE, input_tokens=1_250_000))

    assert host.badge() == "frugal -$5.00/-$5.00 saved"
    assert "-$5\n" in host.command("router-stats")


def test_the_bill_can_start_at_a_time(host):
    append(host.metrics, run_line(ts=time.time() - 9 * 86400), run_line())

    assert (data()["runs"], data(time.time() - 60)["runs"]) == (2, 1)
    assert "of 1 runs" in host.command("router-stats", "7")
    assert "not a number of days" in host.command("router-stats", "soon")


def failures(count, of, **changes):
    retry = {"agent_type": "frugal:mechanic", "escalated": True, "escalated_from": "scout"}
    scouts = [run_line(**changes) for _ in range(of)]
    return scouts + [run_line(**retry, **changes) for _ in range(count)]


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        (failures(4, of=10), "scout failed 4 of 10 runs"),
        (failures(3, of=10), None),
        (failures(4, of=4), None),
        (failures(4, of=10, ts=time.time() - 15 * 86400), None),
        (failures(0, of=5, handoff_output_tokens=2001), "scout replies average over"),
        (failures(0, of=5, input_tokens=100, handoff_output_tokens=500), "scout cost more than"),
        (failures(0, of=5, model=FABLE, agent_type="frugal:sage"), None),
    ],
)
def test_the_report_and_the_next_session_get_the_same_advice(host, lines, advice):
    append(host.metrics, *lines)

    injected = context(host.fire("SessionStart")).partition("From recent runs:\n- ")[2]

    assert data()["advice"] == ([injected] if advice else [])
    assert injected.startswith(advice) if advice else not injected


def test_advice_cannot_crowd_the_context(host):
    plain = context(host.fire("SessionStart"))
    for number in range(30):
        append(host.metrics, *failures(0, 5, agent_type=f"a{number}", handoff_output_tokens=9000))

    added = len(context(host.fire("SessionStart"))) - len(plain)

    assert 200 < added <= policy.MAX_ADVICE_CHARACTERS


def test_deleting_the_file_resets_report_and_badge(host):
    assert host.badge() == ""
    append(host.metrics, run_line(), run_line(session_id="other"))
    assert host.badge() == "frugal $3.90/$7.80 saved"

    host.metrics.unlink()
    assert host.badge() == ""
    assert bill.load().is_empty
    assert host.command("router-stats") == "No worker runs are recorded."

    append(host.metrics, *(run_line(session_id="third") for _ in range(3)))
    assert host.badge() == "frugal $0.00/$11.70 saved"


def test_the_badge_reads_only_what_is_new(host, monkeypatch):
    append(host.metrics, *(run_line() for _ in range(1000)))
    totals.savings("session")
    seen, read = [], records.RecordReader.read
    monkeypatch.setattr(
        records.RecordReader, "read", lambda s, line: seen.append(line) or read(s, line)
    )

    append(host.metrics, run_line())

    assert totals.savings("session") == totals.savings("session") == (39039 * DOLLAR // 10,) * 2
    assert len(seen) == 1


@pytest.mark.parametrize("kept", [0, 20, -10])
def test_a_torn_cache_is_rebuilt(host, kept):
    append(host.metrics, run_line())
    host.badge()
    [cache] = host.metrics.parent.glob("totals-*")
    cache.write_bytes(cache.read_bytes()[:kept])

    assert host.badge() == "frugal $3.90/$3.90 saved"


batches = st.lists(st.tuples(st.sampled_from("abcdefgh"), st.sampled_from([HAIKU, FABLE])))


@settings(max_examples=40)
@given(batches=st.lists(batches.filter(bool), max_size=5))
def test_the_badge_always_equals_the_report(host, batches):
    host.metrics.unlink(missing_ok=True)
    for batch in batches:
        append(host.metrics, *(run_line(session_id=name, model=model) for name, model in batch))
        report = data()

        for session in report["sessions"]:
            shown = [amount / DOLLAR for amount in totals.savings(session["name"])]
            assert shown == [session["saved_usd"], report["saved_usd"]]
