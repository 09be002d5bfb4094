"""A short run of each scenario, all at once. The full soak is `python -m tests.soak`."""

import asyncio
import sys

import pytest

from tests.soak import report
from tests.soak.scenarios import SCENARIOS, check
from tests.soak.servers import FAULTS
from tests.workers.browser.kit import chromium


@pytest.mark.timeout(600)
@pytest.mark.skipif(sys.platform != "linux", reason="it freezes processes and reads /proc")
async def test_frugal_keeps_its_promises_while_things_break():
    chromium()
    runs = await asyncio.gather(*(each.run(1000, seed=1, say=print) for each in SCENARIOS.values()))
    figures, reports = {}, []
    for run in runs:
        results = check(run)
        figures |= {label: n for result in results.values() for label, n in result.figures.items()}
        if any(result.breaches for result in results.values()):
            reports.append(report.describe(run, results))
    assert not reports, "\n\n".join(reports)

    # The run was a real trial: things broke, and yet most calls had no excuse for failing.
    mixed = runs[0]
    done = {injection.kind.split()[0] for injection in mixed.injections}
    assert done == {"kill", "freeze", "pause", "serve", "lock", "reload", "burst", "wrong"}
    assert {request.fault for request in mixed.requests} >= set(FAULTS)
    assert any(call.cancelled for call in mixed.calls)
    served = {call.kind for call in mixed.calls if call.answer and not call.answer.is_error}
    assert served >= {"document", "fragment", "urls"}
    assert figures["had to succeed"] > 300
    assert figures["continued"] > 5
    assert figures["most slots held by the hung site"]
    assert figures["kernels lost"] == 3
    assert figures["of those, already sent to a paid provider"]
    assert "slowest recovery from drop packets, s" in figures
