"""A short soak. The full one is `python -m tests.soak`."""

import asyncio
import sys

import pytest

from tests.soak import checks, report
from tests.soak.run import soak
from tests.soak.world import FAULTS
from tests.workers.browser.kit import chromium


@pytest.mark.timeout(600)
@pytest.mark.skipif(sys.platform != "linux", reason="it freezes processes and reads /proc")
def test_frugal_keeps_its_promises_while_things_break():
    chromium()
    evidence = asyncio.run(soak(calls=1500, seed=1))
    verdicts = checks.judge(evidence)

    assert not any(v.breaches for v in verdicts.values()), report.describe(evidence, verdicts)
    # The run was a real trial: things broke, and yet most calls had no excuse for failing.
    done = {disturbance.kind.split()[0] for disturbance in evidence.disturbances}
    assert done == {"kill", "freeze", "pause", "spell", "lock", "reload", "burst", "wrong"}
    assert {request.fault for request in evidence.requests} >= set(FAULTS)
    assert any(call.cancelled for call in evidence.calls)
    assert verdicts["success"].figures["had to succeed"] > 300
    assert verdicts["parts"].figures["continued"] > 5
