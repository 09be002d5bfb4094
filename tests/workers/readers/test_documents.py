"""Documents through a real client and worker."""

import gzip

from tests.support.frugal import ALLOW_LOOPBACK, in_process
from tests.support.site import Response
from tests.workers.page.test_notebooks_and_feeds import NOTEBOOK, RSS
from tests.workers.page.test_office import saved


async def test_documents_work_with_fragments_outline_and_paging(providers):
    providers.workers["readability"] = {}
    files = {
        "/talk": saved("talk.ppt"),
        "/fees": saved("fees.xlsx"),
        "/notebook": NOTEBOOK.encode(),
        "/feed.gz": gzip.compress(RSS.encode()),
    }
    providers.routes |= {
        path: Response(body, "application/octet-stream") for path, body in files.items()
    }
    async with in_process(providers.config, ALLOW_LOOPBACK) as frugal:

        async def extract(path, **arguments):
            return (await frugal.call("extract", url=providers.url(path), **arguments)).fields

        slide = (await extract("/talk#slide=2"))["markdown"]
        sheet = (await extract("/fees#tides"))["markdown"]
        outline = str((await extract("/notebook", formats=["outline"]))["outline"])
        first = await extract("/feed.gz", max_chars=100)
        rest = await extract("/feed.gz", offset=first["next_offset"])

    assert slide.strip() == "## Slide 2\n\nNo title here"
    assert "Leith" in sheet and "Berth" not in sheet
    assert "Tides" in outline and "plot" not in outline
    assert "Shut" in rest["markdown"] and "Shut" not in first["markdown"]
