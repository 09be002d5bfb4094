"""A short run of each scenario, all at once. The full soak is `python -m tests.soak`."""

import asyncio
import sys

import pytest

from tests.soak import report
from tests.soak.scenarios import SCENARIOS, check
from tests.soak.servers import FAULTS
from tests.support.namespaces import unshare
from tests.support.needs import program
from tests.workers.browser.kit import chromium

pytestmark = [
    pytest.mark.timeout(600),
    pytest.mark.skipif(sys.platform != "linux", reason="it freezes processes and reads /proc"),
]


@pytest.fixture(scope="module")
def runs():
    async def run_all():
        running = (each.run(calls=1000, seed=1, say=print) for each in SCENARIOS.values())
        return dict(zip(SCENARIOS, await asyncio.gather(*running), strict=True))

    chromium()
    return asyncio.run(run_all())


def figures_if_it_passed(run):
    results = check(run)
    assert not any(result.breaches for result in results.values()), report.describe(run, results)
    return {label: n for result in results.values() for label, n in result.figures.items()}


def test_mixed_calls_are_answered_while_things_break(runs):
    figures = figures_if_it_passed(run := runs["mixed"])
    # The run was a real trial: things broke, and yet most calls had no excuse for failing.
    done = {injection.kind.split()[0] for injection in run.injections}
    assert done == {"kill", "freeze", "pause", "serve", "lock", "reload", "burst", "wrong"}
    assert {request.fault for request in run.requests} >= set(FAULTS)
    assert any(call.cancelled for call in run.calls)
    served = {call.kind for call in run.calls if call.answer and not call.answer.is_error}
    assert served >= {"document", "fragment", "urls"}
    assert figures["had to succeed"] > 300
    assert figures["continued"] > 5
    assert figures["most slots held by the hung site"]


def test_windows_outlive_their_shared_kernel(runs):
    figures = figures_if_it_passed(runs["windows"])
    assert figures["kernels lost"] == 3
    assert figures["of those, already sent to a paid provider"]


def test_searches_recover_from_outages(runs):
    figures = figures_if_it_passed(runs["outages"])
    program("ip", "iproute2")
    unshare()  # Skips, where the machine could not go offline.
    assert "slowest recovery from offline, s" in figures
