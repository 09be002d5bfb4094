"""The table of site readers. A reader's module is imported when a URL first matches its row."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from protocol.url_policy import parse_url


class Site(NamedTuple):
    name: str  # its module in this package, which has `async def read(visit) -> Page | None`
    host: str  # a pattern for the whole host name, without `www.`
    path: str = "/"  # a pattern for the start of the path


_DOT_SEGMENT = re.compile(r"/(?:\.|%2[eE]){1,2}(?:/|$)")
ANY_HOST = ".+"
SITES: tuple[Site, ...] = (
    Site("github", r"github\.com", r"/[\w-]+/[\w.-]+(?:/|$)"),
    Site(
        "stackexchange",
        r"(?:[\w.-]+\.)?(?:(?:stackexchange|stackoverflow|superuser|serverfault|askubuntu"
        r"|stackapps)\.com|mathoverflow\.net)",
        r"/(?:questions|q|a)/\d",
    ),
    Site("hackernews", r"news\.ycombinator\.com", "/item$"),
    Site("arxiv", r"(?:export\.)?arxiv\.org", "/(?:pdf|html)/"),
    Site("pubmed", r"pubmed\.ncbi\.nlm\.nih\.gov", r"/\d"),
    Site("pubmed", r"ncbi\.nlm\.nih\.gov", "/pubmed/"),
    Site("pmc", r"(?:pmc\.)?ncbi\.nlm\.nih\.gov", "(?:/pmc)?/articles/"),
    Site("googledocs", r"docs\.google\.com", "/(?:document|spreadsheets)/"),
    # The first match wins, so the rows for any host come last.
    Site("gitlab", ANY_HOST, r"/.+/-/(?:blob|commit|merge_requests)/"),
    Site(
        "gitea",
        ANY_HOST,
        r"(?:/[^/]+){2,4}/(?:src/(?:branch|tag|commit)/|commit/[0-9a-f]{7}|pulls/[0-9]+/files)",
    ),
)


def site_of(url: str) -> Site | None:
    target = parse_url(url)
    if target.has_credentials:  # A login is meant for the page, and no API may see it.
        return None
    host, path = target.host.removeprefix("www."), urlsplit(url).path or "/"
    if _DOT_SEGMENT.search(path):  # It would lead elsewhere in an API than in the site.
        return None
    return next((s for s in SITES if re.fullmatch(s.host, host) and re.match(s.path, path)), None)
