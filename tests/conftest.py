import gc
import os
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

from tests.support.clock import Clock
from tests.support.quick import keep_quick
from tests.support.scripted import Providers
from tests.support.shared_kernel import stop_shared_kernels

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")
_homes = count()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that start no process")


def pytest_xdist_auto_num_workers(config):
    """The tests that start processes spend half their time waiting, so two share each core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores if config.option.quick else 2 * cores, 8)


def pytest_collection_modifyitems(config, items):
    if config.option.quick:
        keep_quick(config, items)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection walks every module and test, and stalls a kernel's loop.


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def private_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's keys, proxies, config or ledger, or leaves a kernel behind."""
    for name in list(os.environ):
        upper = name.upper()
        if upper.startswith("FRUGAL_") or upper.endswith(
            ("_API_KEY", "_TOKEN", "_PROXY", "SEARXNG_URL")
        ):
            monkeypatch.delenv(name)
    # Not `mktemp`, which lists all the earlier folders to number each new one.
    home = tmp_path_factory.getbasetemp() / "homes" / str(next(_homes))
    home.mkdir(mode=0o700, parents=True)
    monkeypatch.setenv("FRUGAL_HOME", str(home))
    yield
    stop_shared_kernels(home)


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def providers():
    with Providers() as scripted:
        yield scripted
