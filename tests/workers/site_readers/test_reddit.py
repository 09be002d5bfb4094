import pytest

from tests.support.site import Response, Site, article
from tests.workers.site_readers.kit import frugal

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("tool", "provider"), [("extract", "firecrawl"), ("extract", "jina"), ("browse", "browserless")]
)
async def test_no_hosted_reader_is_asked_for_reddit(tool, provider):
    blocked, served = "http://old.reddit.com/r/tides/comments/1/", "http://www.reddit.com/policies"
    keys = {"FIRECRAWL_API_KEY": "fc-invented", "BROWSERLESS_TOKEN": "invented"}
    with Site({blocked: Response(status=403), served: article()}) as web, Site() as hosted:
        workers = {provider: {"base_url": hosted.url(""), "hosted": True}}
        config = {"workers": workers, "routing": {"browse": {"deny": ["playwright"]}}}
        async with frugal(web, config=config, env=keys) as reader:
            result = await reader.client.call_tool(f"frugal__{tool}", {"url": blocked})
            assert (await reader.read(served))["title"] == "Tide tables"
    assert result.is_error
    assert "Reddit blocks hosted readers" in result.content[0].text
    assert result.structured_content["total_cost_usd"] == 0
    assert not hosted.visits
