import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.scripted import Providers
from tests.support.shared_kernel import stop_shared_kernels

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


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
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("FRUGAL_HOME", str(home))
    yield
    stop_shared_kernels(home)


@pytest.fixture
def providers():
    with Providers() as scripted:
        yield scripted
