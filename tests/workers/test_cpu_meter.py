import time

import psutil
import pytest

from protocol.errors import Cause, ErrorKind, Failure
from workers import congestion


@pytest.mark.parametrize(
    ("requests", "machine_percent", "own_share", "cause"),
    [
        (6, 100, 0.8, Cause.BUSY),
        (6, 100, 0.0, Cause.TARGET),  # They wait for hung sites on a loaded machine.
        (6, 30, 1.0, Cause.TARGET),  # The page had a core to itself.
        (1, 100, 1.0, Cause.TARGET),
    ],
)
def test_a_time_out_is_ours_if_requests_shared_a_full_cpu(
    monkeypatch, requests, machine_percent, own_share, cause
):
    now = 0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    monkeypatch.setattr(psutil, "cpu_percent", lambda: machine_percent)
    monkeypatch.setattr(congestion, "_cpu_seconds", lambda: {1: 50 + now * own_share})
    meter = congestion.CpuMeter()
    clock = congestion.RequestClock(20, meter)
    while now < 20:
        now += 1
        meter.sample(requests)

    assert clock.explain(Failure(ErrorKind.TRANSIENT, "timed out", Cause.TARGET)).cause is cause
