import os
import subprocess
import sys

import psutil
import pytest

from kernel.supervision.memory import MemoryUsage, measure_memory


@pytest.fixture
def child():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        process.kill()


def unreadable(process):
    raise OSError(87, "The parameter is incorrect")


def test_an_unreadable_memory_map_falls_back_to_the_resident_size(child, monkeypatch):
    monkeypatch.setattr(psutil.Process, "memory_full_info", unreadable)

    assert measure_memory([os.getpid()])[os.getpid()].memory_bytes > 0


def test_a_process_with_no_readable_figure_counts_as_nothing(child, monkeypatch):
    monkeypatch.setattr(psutil.Process, "memory_full_info", unreadable)
    monkeypatch.setattr(psutil.Process, "memory_info", unreadable)

    usage = measure_memory([os.getpid()])[os.getpid()]

    assert usage.worker_pid and usage.memory_bytes == 0


def test_a_reaper_that_has_gone_uses_nothing(child):
    child.kill()
    child.wait()

    assert measure_memory([child.pid]) == {child.pid: MemoryUsage(None, 0)}
