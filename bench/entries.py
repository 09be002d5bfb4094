"""One API entry out of a long manual page, over MCP, beside `mcp-searxng` and `mcp-server-fetch`.

The manuals are Debian's, served on loopback. From each come up to 30 evenly spaced entries, read by
selector, whose name no other entry on the page has. An entry is found if the result's text holds
every run of 20 letters or more in its description. Sizes are medians over the entries found, and
count the whole text, Frugal's receipt included. The rules were chosen on the first row's manuals;
the held-out ones were not used for that.

Frugal gets `URL#anchor`, or the name as `focus`. `mcp-searxng` gets the name as `section`.
`mcp-server-fetch` can only page, so its size is that of the 5,000-character parts up to the entry's
end, worked out from one read of the whole page. The peers are not given GnuTLS's page of 3 MB: a
run that included it stalled in `mcp-searxng`.
"""

import asyncio
import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from urllib.parse import quote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from bench.extract import PEER as FETCH
from bench.peers import from_debian, from_npm, from_pypi
from bench.report import Row
from bench.stdio import SEARXNG
from bench.wire import frugal
from tests.support.frugal import ALLOW_LOOPBACK
from tests.support.raw_client import stdio_client
from tests.support.site import Response, Site

ENTRIES, PAGES = 30, 3
MIN_PAGE_BYTES, MAX_PEER_BYTES = 50_000, 3_000_000
FOUND, MEDIAN_CHARS = 0.95, 1_500
FETCH_PART = 5_000
CACHE = {"cache": {"enabled": True}}  # only so that each page is read once
LINK_TARGET = re.compile(r"\]\([^\s()]*(?:\([^\s()]*\)[^\s()]*)*(?: \"[^\"]*\")?\)")


@dataclass(frozen=True)
class Manual:
    generator: str
    package: str
    pages: str  # a glob
    heads: str  # a selector; an entry's description is its siblings up to the next like it
    name: str | None = None  # a selector inside the head
    held_out: bool = False


@dataclass(frozen=True)
class Entry:
    page: Path
    anchor: str
    name: str
    runs: tuple[str, ...]


SPHINX = "dl.function > dt[id], dl.method > dt[id], dl.attribute > dt[id]"
TEXINFO = "dt[id^=index-]"
MANUALS = [
    Manual("Sphinx", "python3.11-doc", "library/*.html", SPHINX, ".descname"),
    Manual("DocBook", "postgresql-doc-15", "html/*.html", "dt[id]", "code"),
    Manual("rustdoc", "cargo-doc", "struct.*.html", "#implementations-list summary", "h4 > a"),
    Manual("Doxygen", "libeigen3-doc", "html/class*.html", "h2.memtitle"),
    Manual("Node.js", "nodejs-doc", "api/[b-z]*.html", "#apicontent h4", "code"),
    Manual("Texinfo", "bash-doc", "bashref.html", TEXINFO, "code"),
    Manual("Sphinx", "python-django-doc", "ref/**/*.html", SPHINX, ".descname", held_out=True),
    Manual("Texinfo", "gnutls-doc", "html/gnutls.html", TEXINFO, "strong", held_out=True),
    Manual("GTK-Doc", "libcairo2-doc", "cairo/*.html", ".refsect2 > h3", held_out=True),
    Manual("javadoc", "libcommons-io-java-doc", "api/org/**/*.html", "li > h4", held_out=True),
    Manual("Doxygen", "libjsoncpp-doc", "class*.html", "h2.memtitle", held_out=True),
    Manual("man page", "postfix-doc", "postconf.5.html", "dt", "b > a[name]", held_out=True),
]
WAYS = ("fragment", "name", "searxng", "fetch")
Sizes = dict[str, list[int | None]]  # by way, for each entry; None if it was not found


def measure() -> list[Row]:
    sizes = asyncio.run(_measure())

    def pooled(held_out: bool) -> Sizes:
        chosen = [sizes[manual] for manual in MANUALS if manual.held_out == held_out]
        return {way: [size for each in chosen for size in each[way]] for way in WAYS}

    return [
        *_rows("Tuned on", pooled(False)),
        *(
            row
            for manual in MANUALS
            if manual.held_out
            for row in _rows(f"{manual.generator} (`{manual.package}`, held out)", sizes[manual])
        ),
        *_rows("All held out", pooled(True), has_target=True),
    ]


def _rows(name: str, sizes: Sizes, *, has_target: bool = False) -> list[Row]:
    found = {way: list(filter(None, sizes[way])) for way in WAYS}
    counts = {way: f"{len(found[way])} of {len(sizes[way])}" for way in WAYS if sizes[way]}
    chars = {way: f"{median(found[way]):,.0f}" for way in WAYS if found[way]}
    finds_enough = all(len(found[way]) >= FOUND * len(sizes[way]) for way in WAYS[:2])
    is_short = all(found[way] and median(found[way]) <= MEDIAN_CHARS for way in WAYS[:2])

    def row(measure: str, figures: dict[str, str], target: str, met: bool) -> Row:
        shown = dict.fromkeys(WAYS, "none") | figures
        return Row(
            f"{name}: {measure}",
            "by fragment: {fragment}; by name: {name}".format_map(shown),
            "`mcp-searxng`: {searxng}; `mcp-server-fetch`: {fetch}".format_map(shown),
            target=target if has_target else "",
            met=met if has_target else None,
        )

    return [
        row("found", counts, f"at least {FOUND:.0%}", finds_enough),
        row("characters", chars, f"at most {MEDIAN_CHARS:,}", is_short),
    ]


async def _measure() -> dict[Manual, Sizes]:
    entries = {manual: sample(manual) for manual in MANUALS}
    programs = from_pypi(FETCH)
    fetch_command = [programs / "mcp-server-fetch", "--allow-private-ips"]
    paths = {e.page: f"/{m.package}/{e.page.name}" for m in MANUALS for e in entries[m]}
    with Site({path: Response(page.read_bytes()) for page, path in paths.items()}) as site:
        urls = {page: site.url(path) for page, path in paths.items()}
        settings = {"SEARXNG_URL": site.url(), "MCP_HTTP_ALLOW_PRIVATE_URLS": "true"}
        searxng_command = [from_npm(SEARXNG) / "mcp-searxng"]
        async with (
            frugal(ALLOW_LOOPBACK, CACHE) as ours,
            stdio_client(searxng_command, {"PATH": os.environ["PATH"], **settings}) as searxng,
            stdio_client(fetch_command, {"PATH": str(programs)}) as fetch,
        ):
            results = await asyncio.gather(
                _each(_our_sizes, ours, urls, entries),
                _each(_searxng_sizes, searxng, urls, entries),
                _each(_fetch_sizes, fetch, urls, entries),
            )
    return {m: {way: s for each in results for way, s in each[m].items()} for m in MANUALS}


async def _each(sizes, client, urls, entries) -> dict[Manual, Sizes]:
    return {manual: await sizes(client, urls, wanted) for manual, wanted in entries.items()}


async def _our_sizes(client, urls, entries) -> Sizes:
    texts = [(await our_texts(client, urls[entry.page], entry), entry) for entry in entries]
    return {way: [_size(each[way], entry) for each, entry in texts] for way in WAYS[:2]}


async def _searxng_sizes(client, urls, entries) -> Sizes:
    sizes = [
        _size(await _text(client, "web_url_read", url=urls[entry.page], section=entry.name), entry)
        for entry in _for_peers(entries)
    ]
    return {"searxng": sizes}


async def _fetch_sizes(client, urls, entries) -> Sizes:
    entries = _for_peers(entries)
    pages = {path: await _whole_page(client, urls[path]) for path in {e.page for e in entries}}
    return {"fetch": [_paged_size(pages[entry.page], entry) for entry in entries]}


def _for_peers(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.page.stat().st_size < MAX_PEER_BYTES]


def _size(text: str, entry: Entry) -> int | None:
    return len(text) if holds(text, entry) else None


async def our_texts(client, url: str, entry: Entry) -> dict[str, str]:
    fragment = quote(entry.anchor, safe="(),")
    return {
        "fragment": await _text(client, "frugal__extract", url=f"{url}#{fragment}"),
        "name": await _text(client, "frugal__extract", url=url, focus=entry.name),
    }


async def _text(client, tool: str, **arguments) -> str:
    result = await client.ask("tools/call", {"name": tool, "arguments": arguments})
    return "\n".join(block["text"] for block in result["content"])


async def _whole_page(fetch, url: str) -> str:
    """The whole page. One call returns less than a million characters."""
    page, most = "", 999_999
    while len(page) % most == 0:
        text = await _text(fetch, "fetch", url=url, max_length=most, start_index=len(page))
        page += text.partition("\n")[2][:most] or " "
    return page


def _paged_size(page: str, entry: Entry) -> int | None:
    ends = range(FETCH_PART, len(page) + FETCH_PART, FETCH_PART)
    index = bisect_left(ends, True, key=lambda end: holds(page[:end], entry))
    return min(ends[index], len(page)) if index < len(ends) else None


def holds(text: str, entry: Entry) -> bool:
    letters = _letters(LINK_TARGET.sub("", text))
    return all(run in letters for run in entry.runs)


def sample(manual: Manual) -> list[Entry]:
    paths = from_debian(manual.package).glob(f"**/{manual.pages}")
    long = sorted(p for p in paths if not p.is_symlink() and p.stat().st_size > MIN_PAGE_BYTES)
    pages = [found for path in _spaced(long, 40) if len(found := _entries(manual, path)) >= 10]
    return _spaced([entry for page in _spaced(pages, PAGES) for entry in page], ENTRIES)


def _spaced(items: list, count: int) -> list:
    count = min(count, len(items))
    return [items[(2 * n + 1) * len(items) // (2 * count)] for n in range(count)]


def _entries(manual: Manual, path: Path) -> list[Entry]:
    entries = []
    tree = LexborHTMLParser(path.read_bytes())
    for tooltip in tree.css("div.ttc"):  # Doxygen's, which a reader does not see
        tooltip.decompose()
    for head in tree.css(manual.heads):
        named = head.css_first(manual.name) if manual.name else head
        name = named and re.search(r"[\w~][\w.:-]*", named.text())
        if name and (anchor := _anchor(head)):
            entries.append(Entry(path, anchor, name[0], tuple(_runs(head))))
    counts = Counter(entry.name for entry in entries)
    return [entry for entry in entries if entry.runs and counts[entry.name] == 1]


def _anchor(head: LexborNode) -> str | None:
    """In the head, or just before it or before the list that it opens."""
    for node in (head, head.parent, head.parent.parent):
        before = node.prev
        while before and before.is_text_node:
            before = before.prev
        found = head.css_first("[id], a[name]") or before
        if found and (name := found.id or found.attributes.get("name")):
            return name
    return None


def _runs(head: LexborNode) -> Iterator[str]:
    node = head.next
    while node and node.tag not in (head.tag, "h2", "h3", "h5"):
        for text in node.traverse(include_text=True) if node.is_element_node else ():
            if text.is_text_node and len(letters := _letters(text.text_content)) >= 20:
                yield letters
        node = node.next


def _letters(text: str) -> str:
    return re.sub(r"[^a-z]+", "", text.lower())
