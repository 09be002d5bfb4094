"""GitHub. Files, READMEs and diffs spend no API quota; threads and releases need the API."""

import re
from urllib.parse import quote, unquote

import httpx

from protocol.errors import Cause, ErrorKind, Failure, declined
from protocol.results import Page
from workers.site_readers import github_pages
from workers.site_readers.diffs import read_diff
from workers.site_readers.visit import FinalFailure, Visit

_API_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_MAX_PAGES = 5  # of 100 comments, each a request of the 60 that an hour allows


async def read(visit: Visit) -> Page | None:
    _, owner, name, rest = f"{visit.path.rstrip('/')}/".split("/", 3)
    repo, rest = f"{owner}/{name.removesuffix('.git')}", rest.rstrip("/")
    if not rest and visit.query.get("tab", "readme").startswith("readme"):
        return await _readme(visit, repo)
    if found := re.fullmatch(r"(?:blob|raw)/(.+/.+)", rest):
        return await _file(visit, repo, found[1])  # Whole, since a ref may hold slashes.
    if found := re.fullmatch(r"(issues|pull)/([0-9]+)", rest):
        return await _thread(visit, repo, found[2], is_pull=found[1] == "pull")
    if found := re.fullmatch(r"pull/([0-9]+)/(?:files|changes)", rest):
        return await _diff(visit, repo, f"pull/{found[1]}", f"pulls/{found[1]}", "diff")
    if found := re.fullmatch(r"(?:commit|pull/[0-9]+/commits)/([0-9a-f]{7,64})", rest):
        return await _diff(visit, repo, f"commit/{found[1]}", f"commits/{found[1]}", "patch")
    if re.fullmatch(r"compare/.+\.\.\..+", rest) and not rest.endswith((".diff", ".patch")):
        return await _diff(visit, repo, rest, rest, "diff")
    if rest == "releases" and "q" not in visit.query:
        return await _releases(visit, repo, f"?per_page=10&page={int(visit.query.get('page', 1))}")
    if found := re.fullmatch(r"releases/(?:latest|tag/(.+))", rest):
        which = f"/tags/{quote(unquote(found[1]), safe='')}" if found[1] else "/latest"
        return await _releases(visit, repo, which)
    return None


async def _readme(visit: Visit, repo: str) -> Page | None:
    if page := await _file(visit, repo, "HEAD/README.md"):
        page.warnings.append(
            f"this is the README, whose relative links start at https://github.com/{repo}/blob/HEAD/"
            f" (the files are listed at https://github.com/{repo}/tree/HEAD)"
        )
        if page.markdown and visit.url.endswith(("#readme", "#readme-ov-file")):
            whole = visit.url.rpartition("#")[2]
            page.anchors, page.anchor_ends = {whole: 0}, {whole: len(page.markdown)}
    return page


async def _file(visit: Visit, repo: str, tail: str) -> Page | None:
    """None if there is no such file. It may be a folder, or a README by another name."""
    url, token = f"https://raw.githubusercontent.com/{repo}/{tail}", None
    reply = await visit.get(url, gap_s=0.05, accept=(404,))
    if reply.status_code == 404 and (token := _authorization(visit)):
        reply = await visit.get(url, gap_s=0.05, accept=(404,), authorization=token)
    if reply.status_code == 404:
        return None
    try:
        if reply.content.startswith(_LFS_POINTER):
            url = f"https://media.githubusercontent.com/media/{repo}/{tail}"
            reply = await visit.get(url, authorization=token)
        page = await visit.read_file(reply, url=f"https://github.com/{repo}/blob/{tail}")
    except Failure:
        if token:  # No other reader may learn of it, and a parser's message may quote it.
            message = "the file is in a private repository, and has nothing that can be read"
            raise FinalFailure(ErrorKind.FATAL, message, Cause.TARGET) from None
        raise
    page.title = page.title or f"{repo}: {unquote(tail)}"
    return page


async def _diff(visit: Visit, repo: str, path: str, api_path: str, form: str) -> Page | None:
    private = (404,) if visit.github_token else ()
    reply = await visit.get(f"https://github.com/{repo}/{path}.{form}", gap_s=0.5, accept=private)
    if reply.status_code == 404:
        reply = await _api(visit, f"{repo}/{api_path}", Accept=f"application/vnd.github.{form}")
    return await read_diff(visit, reply, f"{repo} {unquote(path)}")


async def _thread(visit: Visit, repo: str, number: str, *, is_pull: bool) -> Page:
    reply = await _api(visit, f"{repo}/{'pulls' if is_pull else 'issues'}/{number}")
    head = reply.json()
    if not is_pull and "pull_request" in head:
        return await _thread(visit, repo, number, is_pull=True)
    lists = {
        f"issues/{number}/comments": head["comments"],
        f"pulls/{number}/comments": head.get("review_comments"),
        f"pulls/{number}/reviews": is_pull,
    }
    pages: list[bytes] = []
    warnings = []
    for path in (path for path, has_items in lists.items() if has_items):
        try:
            await _read_list(visit, f"{repo}/{path}", pages)
        except Failure as failure:
            if not pages and not visit.github_token:
                raise  # The ordinary page has some of the comments.
            warnings.append(f"some comments are missing: {failure.message}")
    page = await visit.render(github_pages.thread, b"[%b]" % b",".join(pages), reply.content, repo)
    page.warnings += dict.fromkeys(warnings)
    return page


async def _read_list(visit: Visit, path: str, pages: list[bytes]) -> None:
    for number in range(1, _MAX_PAGES + 1):
        reply = await _api(visit, f"{path}?per_page=100&page={number}")
        pages.append(reply.content)
        if "next" not in reply.links:
            return
    raise declined(f"only the first {_MAX_PAGES * 100} are read")


async def _releases(visit: Visit, repo: str, which: str) -> Page:
    reply = await _api(visit, f"{repo}/releases{which}")
    page = await visit.render(github_pages.releases, reply.content, repo)
    if "next" in reply.links:
        onward = f"https://github.com/{repo}/releases?page={int(visit.query.get('page', 1)) + 1}"
        page.warnings.append(f"older releases are at {onward}")
    return page


async def _api(visit: Visit, path: str, **headers: str) -> httpx.Response:
    token = _authorization(visit)
    reply = await visit.get(
        f"https://api.github.com/repos/{path}",
        headers=_API_HEADERS | headers,
        authorization=token,
        accept=(401, 403) if token else (403,),
    )
    if reply.status_code == 401:
        raise declined("GitHub refused the token: run `frugal keys set FRUGAL_GITHUB_TOKEN`")
    if reply.status_code == 403:
        if b"rate limit" in reply.content:  # A secondary limit may come with no header.
            raise visit.cool_down("api.github.com", 60)
        raise declined("api.github.com answered HTTP 403")
    return reply


def _authorization(visit: Visit) -> str | None:
    return f"Bearer {visit.github_token}" if visit.github_token else None
