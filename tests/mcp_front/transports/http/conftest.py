import pytest

from tests.support.http_kernel import NO_READERS, http_kernel
from tests.support.providers import Brave, Serper

ADA, BO = "ada-token-0123456789", "bo-token-0123456789"


@pytest.fixture(scope="module")
async def _team(tmp_path_factory):
    with Serper() as serper, Brave() as brave:
        patient = {"timeout": "50s"}
        config = {
            "workers": {"serper": serper.table | patient, "brave": brave.table | patient},
            "routing": {"failure_threshold": 0},
            "http": {"tokens": {"ada": "ADA_TOKEN", "bo": "BO_TOKEN"}},
        }
        env = serper.env | brave.env | {"ADA_TOKEN": ADA, "BO_TOKEN": BO}
        home, args = tmp_path_factory.mktemp("team"), ("--request-timeout", "2s")
        async with http_kernel(config, NO_READERS, env=env, home=home, args=args) as kernel:
            kernel.serper, kernel.brave = serper, brave
            kernel.configure = lambda *layers: kernel.reload(config, NO_READERS, *layers)
            yield kernel


@pytest.fixture
async def kernel(_team):
    """One kernel for the module, with serper before brave. `configure(layer)` changes it."""
    _team.serper.reset()
    _team.brave.reset()
    assert "error" not in await _team.configure()
    return _team
