"""What GitLab and Gitea share. They may be on any host, so a reply must show that it is theirs."""

from urllib.parse import unquote, urlsplit

import httpx

from protocol.results import Page
from workers.site_readers.diffs import read_diff
from workers.site_readers.visit import Visit


async def file_at(visit: Visit, path: str) -> Page | None:
    reply = await _get(visit, path)
    if "html" in reply.headers.get("content-type", "").lower():
        return None  # Both send even an HTML file as plain text.
    page = await visit.read_file(reply, url=visit.url.partition("?")[0])
    page.title = page.title or unquote(path.rpartition("/")[2])
    return page


async def diff_at(visit: Visit, path: str) -> Page | None:
    return await read_diff(visit, await _get(visit, path), unquote(path[1:].rpartition(".")[0]))


async def _get(visit: Visit, path: str) -> httpx.Response:
    url = urlsplit(visit.url)._replace(path=path, fragment="").geturl()
    return await visit.get(url, gap_s=0.05)
