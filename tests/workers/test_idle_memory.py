import asyncio
import sys

import psutil
import pytest

from tests.support.frugal import ALLOW_LOOPBACK, eventually, in_process
from tests.support.site import Response, Site, article_html


@pytest.mark.skipif(sys.platform != "linux", reason="each allocator keeps freed memory its own way")
async def test_the_idle_reader_gives_back_what_large_pages_took():
    def reader_mb():
        children = psutil.Process().children(recursive=True)
        readers = (each for each in children if "readability" in "".join(each.cmdline()))
        return max(each.memory_info().rss for each in readers) >> 20

    large = Response(article_html(extra=f"<script>/*{'x' * 15_000_000}*/</script>").encode())
    with Site({"/": large}) as site:
        async with in_process(ALLOW_LOOPBACK) as frugal:
            calls = (frugal.call("extract", url=site.url(f"/?{n}")) for n in range(8))
            assert not any(result.is_error for result in await asyncio.gather(*calls))
            await eventually(lambda: reader_mb() < 70)
