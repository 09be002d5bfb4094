"""`scope`, from an MCP client and the command line to each local reader."""

import subprocess

import pytest

from tests.support.frugal import FRUGAL, environment, in_process, write_config
from tests.support.scripted import outcomes, page
from tests.support.site import PARAGRAPH, Response, Site, article_html
from tests.workers.browser.kit import LOOPBACK_ONLY

AROUND = (
    "<nav><a href=/a>Charts</a> <a href=/b>Buoys</a></nav>"
    "<footer><form><label>Your berth <input></label><button>Subscribe</button></form></footer>"
)
PAGE = Response(article_html().replace("</body>", f"{AROUND}</body>"))
WORDS = ["Charts", "Your berth", "Subscribe"]


@pytest.mark.parametrize("tool", ["frugal__extract", "frugal__browse"])
async def test_a_copy_kept_for_one_scope_is_not_used_for_the_other(tool, visitor):
    url = visitor.serve(PAGE)

    async def read(**arguments):
        result = await visitor.client.call_tool(tool, {"url": url, **arguments})
        return result.structured_content

    start = await read(max_chars=300)
    rest_of_page = await read(scope="page", offset=start["next_offset"])
    main = await read()

    assert PARAGRAPH in main["markdown"]
    assert [word for word in WORDS if word in main["markdown"]] == []
    assert [word for word in WORDS if word in rest_of_page["markdown"]] == WORDS


async def test_a_worker_that_does_not_declare_scope_goes_behind_and_warns(providers):
    providers.add("plain", page(), capability="extract")
    providers.add("able", page(), capability="extract", filters=["scope"])
    async with in_process(providers.config) as frugal:
        url = "https://example.org/a"
        main = await frugal.call("extract", url=url)
        whole = await frugal.call("extract", url=url, scope="page")
        pinned = await frugal.call("extract", url=url, scope="page", provider="plain")

    assert [outcomes(each)[0][0] for each in (main, whole)] == ["plain", "able"]
    assert "cannot return the whole page" in pinned.fields["warnings"][0]


async def test_a_browser_that_takes_no_screenshot_goes_behind_and_warns(providers):
    providers.add("plain", page(), capability="browse")
    providers.add("able", page(), capability="browse", filters=["screenshot"])
    async with in_process(providers.config) as frugal:
        arguments = {"url": "https://example.org/a", "screenshot": True}
        routed = await frugal.call("browse", **arguments)
        pinned = await frugal.call("browse", **arguments, provider="plain")

    assert outcomes(routed)[0][0] == "able"
    assert pinned.fields["warnings"] == ["plain cannot take a screenshot"]


def test_the_command_line_takes_a_scope():
    write_config(LOOPBACK_ONLY)
    with Site({"/": PAGE}) as site:
        command = [FRUGAL, "extract", site.url(), "--scope", "page"]
        done = subprocess.run(command, env=environment(), capture_output=True, text=True)

    assert "Subscribe" in done.stdout, done.stderr
