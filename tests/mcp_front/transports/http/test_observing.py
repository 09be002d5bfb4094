"""What an operator sees of calls and refusals: the log and the metrics."""

import json
import re

import pytest

from tests.mcp_front.transports.http.conftest import ADA, BO
from tests.mcp_front.transports.http.test_guards import metrics
from tests.support.frugal import eventually
from tests.support.http_kernel import NO_READERS, http_kernel
from tests.support.raw_client import HANDSHAKE, MODERN

FORGED = "PRIVATE\n2027-01-01T00:00:00.000+00:00 info call caller=bo"


async def lines_after(kernel, start):
    """A last refusal shows that all before it has been written."""
    await kernel.get("/PRIVATE?PRIVATE")
    await eventually(lambda: "status=404" in kernel.log[start:])
    assert "PRIVATE" not in kernel.log
    lines = re.findall(r"^\S+ info ((?:call|refused) .*)$", kernel.log[start:], re.M)
    return [re.sub(r" latency_ms=\d+", "", line) for line in lines[:-1]]


@pytest.mark.parametrize("version", [MODERN, HANDSHAKE])
async def test_each_call_is_one_line_with_none_of_its_text(kernel, version):
    start, ada = len(kernel.log), {"token": ADA, "version": version}
    await kernel.call("search", query=FORGED, **ada)
    await kernel.call("search", query="tides", max_cost_usd=0, **ada)
    await kernel.call("extract", url="https://127.0.0.1/PRIVATE", **ada)
    await kernel.call("search", query="tides", max_results=FORGED, **ada)
    await kernel.post("tools/call", {"name": "PRIVATE"}, **ada)

    who = "call caller=ada address=127.0.0.1"
    assert await lines_after(kernel, start) == [
        f"{who} tool=search outcome=ok provider=serper attempts=1 cost_usd=0.001",
        f"{who} tool=search outcome=ceiling attempts=0 cost_usd=0",
        f"{who} tool=extract outcome=unfixable attempts=0 cost_usd=0",
        f"{who} tool=search outcome=invalid",
        f"{who} tool=unknown outcome=invalid",
    ]


async def test_each_refusal_is_one_line_with_none_of_its_text(kernel):
    await kernel.configure({"http": {"allowed_hosts": ["team.example"]}})
    start = len(kernel.log)
    proxied = {"Host": "team.example", "X-Forwarded-For": "2001:db8::1%PRIVATE caller=bo"}
    await kernel.post("tools/list", token="PRIVATE", headers=proxied)
    await kernel.get("/mcp", BO)
    await kernel.post("tools/list", token=BO, headers={"Mcp-Method": "PRIVATE"})

    assert await lines_after(kernel, start) == [
        "refused address=2001:db8::1 status=401 reason=Unauthorized",
        'refused caller=bo address=127.0.0.1 status=405 reason="Method Not Allowed"',
        'refused caller=bo address=127.0.0.1 status=400 reason="Bad Request"',
    ]


async def test_a_json_log_has_each_field_by_itself():
    async with http_kernel(NO_READERS, env={"FRUGAL_LOG_FORMAT": "json"}) as kernel:
        await kernel.call("search", query="tides")
        line = await eventually(lambda: re.search(r'.*"event": "call".*\n', kernel.log))
    assert json.loads(line[0]).items() >= {"outcome": "unconfigured", "cost_usd": 0}.items()


async def test_metrics_tell_callers_apart_and_time_their_calls(kernel):
    before = await metrics(kernel)
    for token in (ADA, ADA, BO):
        await kernel.call("search", query="tides", token=token)
    after = await metrics(kernel)

    def grew(*key):
        return after[key] - before.get(key, 0)

    assert [grew("frugal_caller_calls_total", n, "ok", "search") for n in ("ada", "bo")] == [2, 1]
    assert grew("frugal_caller_cost_usd_total", "ada") == pytest.approx(0.002)
    assert grew("frugal_call_duration_seconds_bucket", "60.0", "search") == 3
    assert after["frugal_ledger_up",] == 1


async def test_metrics_show_each_budget(kernel):
    await kernel.configure({"budget": {"daily_usd": 3, "callers": {"bo": {"monthly_usd": 2}}}})
    before = await metrics(kernel)
    for token in (ADA, BO):
        await kernel.call("search", query="tides", token=token)
    after = await metrics(kernel)

    for labels, limit, spent in ((("", "daily", ""), 3, 0.002), (("bo", "monthly", ""), 2, 0.001)):
        assert after["frugal_budget_limit_usd", *labels] == limit
        used = ("frugal_budget_used_usd", *labels)
        assert after[used] - before[used] == pytest.approx(spent)


async def test_metrics_are_served_while_the_ledger_is_broken(tmp_path):
    (tmp_path / "ledger.db").mkdir()
    async with http_kernel(NO_READERS, home=tmp_path) as kernel:
        assert (await metrics(kernel))["frugal_ledger_up",] == 0
