import pytest

from protocol.url_policy import DomainPolicy
from tests.support.frugal import mcp_client
from tests.support.site import Site
from tests.workers.browser.kit import Visitor, chromium, own_renderer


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


@pytest.fixture(scope="module")
async def whole_page():
    """Renders a response with `scope=page`, so that only the browser can leave text out."""
    chromium()
    policy = DomainPolicy(allow=("127.0.0.1",), allow_private=("127.0.0.1",))
    with Site() as site:
        async with own_renderer() as render:

            async def read(response):
                site.routes["/"] = response
                return await render(site.url(), policy, scope="page")

            yield read
