import pytest

from tests.support.frugal import mcp_client
from tests.support.site import Site
from tests.workers.browser.kit import Visitor, chromium


@pytest.fixture(scope="module")
def neighbour():
    """Another origin that pages may reach. Every other port is private, and so refused."""
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
async def visitor(neighbour, tmp_path_factory):
    chromium()
    with Site() as site:
        domains = {
            "allow": ["127.0.0.1", "localhost"],
            "deny": ["denied.localhost"],
            "allow_private": [f"127.0.0.1:{site.port}", f"127.0.0.1:{neighbour.port}"],
        }
        config = {"routing": {"domains": domains}, "limits": {"retries": 0}}
        async with mcp_client(config, home=tmp_path_factory.mktemp("home")) as client:
            yield Visitor(client, site)
