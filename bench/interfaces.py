"""Every feature through every interface, on a small and a large input, beside the quickest peer.

The inputs are documents from several Debian packages: HTML of 18 kB and 180 kB, PDFs of 2
and 63 pages, and workbooks of 25 kB and 590 kB. (`mcp-searxng` takes 40 s over a page of 1 MB;
`scripts/bench extract` goes up to 10 MB.) A search has 5 or 20 hits. Each figure is the median of
three or more calls, in ms, after a second of calls to warm up. A peer that has used two seconds is
not called again. The ratio is stdio's time over the quickest peer's.

Every call has a new URL or query, and is checked to have reached the site and to hold the right
words. Only a later part is read from memory, by Frugal and by its peer; a command fetches it again.
`liteparse` and `markitdown` are libraries, timed in a warm process with no MCP around them. A peer
that gives no right answer is left out, as `mcp-server-fetch` is for the small page.
"""

import asyncio
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, redirect_stderr
from dataclasses import dataclass
from functools import partial
from io import StringIO
from itertools import count
from math import inf
from mimetypes import guess_type
from pathlib import Path
from statistics import median

import uvloop

from bench import browse, office, pdf
from bench.extract import PEER as FETCH
from bench.peers import from_debian, from_npm, from_pypi
from bench.report import Row, figure
from bench.stdio import SEARXNG, SEARXNG_REPLY
from tests.support.frugal import ALLOW_LOOPBACK, FRUGAL, FRUGAL_KERNEL, environment, write_config
from tests.support.http_kernel import TOKEN, http_kernel
from tests.support.raw_client import HttpClient, stdio_client
from tests.support.shared_kernel import stop_shared_kernels
from tests.support.site import Response, Site

COLUMNS = ("stdio", "`--attach`", "HTTP", "Command", "Command, shared kernel")
LEAST_CALLS, LEAST_S, PEER_PATIENCE_S = 3, 0.25, 2.0
WARM_UP_S = 1.0  # Node needs many calls to reach its full speed.
WHOLE, PART, PAGES = 999_999, 4_000, 3
IMAGE = "Saved the image"  # What the command says of one.
BROWSE_PAUSE_S = 0.5  # An agent thinks between calls. `scripts/bench browse` also has no pause.

# These run in the library's own environment, and answer each URL with a line of JSON.
_DOWNLOAD = """
import json, pathlib, sys, urllib.request
get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
for url in sys.stdin:
    path = pathlib.Path(url.partition("?")[0].rpartition("/")[2])
    path.write_bytes(get(url.strip()).read())
    print(json.dumps(read(str(path))), flush=True)
"""


@dataclass(frozen=True)
class File:
    package: str
    name: str
    words: str  # near its start


@dataclass(frozen=True)
class Inputs:
    hits: int
    page: File
    anchor: str
    heading: str
    section_words: str
    pdf: File
    workbook: File


SIZES = {
    "small": Inputs(
        hits=5,
        page=File("maint-guide", "checkit.en.html", "package"),
        anchor="lintians",
        heading="lintian",
        section_words="common packaging errors",
        pdf=File("r-cran-zoo", "zoo-design.pdf", "design principles"),
        workbook=File("r-cran-readxl", "deaths.xlsx", "musician"),
    ),
    "large": Inputs(
        hits=20,
        page=File("r-doc-html", "R-data.html", "Import"),
        anchor="Reading-Excel-spreadsheets",
        heading="Reading Excel spreadsheets",
        section_words="most common R data",
        pdf=File("maint-guide", "maint-guide.en.pdf", "Maintainers"),
        workbook=File("r-cran-openxlsx", "readTest.xlsx", "Var1"),
    ),
}

Call = Callable[..., Awaitable[str]]  # takes a tool's name and arguments, and returns its text
Use = Callable[[Call, str], Awaitable[str]]  # one use of a feature, on a new URL or query


@dataclass(frozen=True)
class Case:
    name: str
    subject: str  # a URL or a query, to which each call adds a number
    words: str  # that a right answer holds
    ours: Use
    peers: dict[str, Use]
    visits: int = 1  # requests that must reach the site
    is_later_part: bool = False
    pause_s: float = 0


def measure() -> list[Row]:
    return uvloop.run(_measure())


async def _measure() -> list[Row]:
    async with AsyncExitStack() as stack:
        site = stack.enter_context(Site())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site.routes["/search"] = partial(_hits, site)
        by_size = [_cases(site, size, inputs) for size, inputs in SIZES.items()]
        servers = _peers(site, folder)
        peers = {name: await stack.enter_async_context(servers[name]) for name in servers}
        ours = await stack.enter_async_context(_interfaces(site, folder))
        cases = [case for pair in zip(*by_size, strict=True) for case in pair]
        return [await _row(site, case, ours, peers) for case in cases]


async def _row(site: Site, case: Case, ours: list[Call], peers: dict[str, Call]) -> Row:
    """Frugal is timed right after its peers, so that the machine is much the same for both."""
    tried = {name: await _peer_ms(site, case, name, peers[name]) for name in case.peers}
    theirs = {name: ms for name, ms in tried.items() if ms}
    times = [
        await _median_ms(site, case, case.ours, call, is_command=column.startswith("Command"))
        for column, call in zip(COLUMNS, ours, strict=True)
    ]
    if not theirs:
        return Row(case.name, tuple(map(figure, times)), "none answered")
    best = min(theirs, key=theirs.__getitem__)
    beside = f"`{best}`: {figure(theirs[best])}"
    return Row(case.name, tuple(map(figure, times)), beside, f"{times[0] / theirs[best]:.2f}x")


async def _peer_ms(site: Site, case: Case, name: str, call: Call) -> float | None:
    try:
        return await _median_ms(site, case, case.peers[name], call, PEER_PATIENCE_S)
    except AssertionError as error:
        print(f"{name} gave no right answer to {case.name!r}: {error!s:.200}")
        return None


@asynccontextmanager
async def _interfaces(site: Site, folder: Path):
    """A way to call Frugal for each of COLUMNS."""
    searxng = {"workers": {"searxng": {"base_url": site.url("")}}}
    config = (ALLOW_LOOPBACK, searxng, {"http": {"rate_limit_rpm": 0}})
    # A command would use any shared kernel in its home.
    alone, shared = folder / "alone", folder / "shared"
    for home in (alone, shared):
        write_config(*config, home=home)
    env = partial(environment, LANG="C.UTF-8")
    async with AsyncExitStack() as stack:
        stack.callback(stop_shared_kernels, shared)
        stdio = await stack.enter_async_context(_server([FRUGAL_KERNEL], env(alone)))
        attach = await stack.enter_async_context(_server([FRUGAL_KERNEL, "--attach"], env(shared)))
        stack.enter_context(redirect_stderr(StringIO()))  # Its log has a line for each request.
        kernel = await stack.enter_async_context(http_kernel(*config, home=folder / "http"))
        http = partial(_text, stack.enter_context(HttpClient(kernel.url, TOKEN)))
        yield [stdio, attach, http, *(partial(_command, env(h), h) for h in (alone, shared))]


_numbers = count()


async def _median_ms(
    site: Site, case: Case, use: Use, call: Call, most_s: float = inf, *, is_command: bool = False
) -> float:
    if case.name.endswith("small") and not is_command:  # This warms up for the large one too.
        await use(call, f"{case.subject}{next(_numbers)}")
        warm_at = time.perf_counter() + WARM_UP_S
        while time.perf_counter() < warm_at:
            await use(call, f"{case.subject}{next(_numbers)}")
            await asyncio.sleep(case.pause_s)
    times, began = [], time.perf_counter()
    while time.perf_counter() - began < (most_s if len(times) < LEAST_CALLS else LEAST_S):
        subject = f"{case.subject}{next(_numbers)}"
        site.visits.clear()
        if case.is_later_part and not is_command:
            await use(call, subject, start=0)
        started = time.perf_counter()
        text = await use(call, subject)
        times.append((time.perf_counter() - started) * 1000)
        assert case.words in re.sub(r"\s+", " ", text), (case.name, text[:1000])
        assert len(site.visits) >= case.visits, f"{case.name} was answered from a cache"
        await asyncio.sleep(0 if is_command else case.pause_s)
    return median(times)


def _cases(site: Site, size: str, inputs: Inputs) -> list[Case]:
    def served(file: File) -> str:
        body = next(from_debian(file.package).rglob(file.name)).read_bytes()
        site.routes[f"/{file.name}"] = Response(body, guess_type(file.name)[0])
        return site.url(f"/{file.name}?")

    def tool(name: str, subject: str = "url", form: str = "{}", **arguments) -> Use:
        return lambda call, new: call(name, **{subject: form.format(new)}, **arguments)

    def copies(url: str) -> list[str]:
        return [f"{url}-{number}" for number in range(PAGES)]

    async def read_each(use: Use, call: Call, urls: list[str]) -> str:
        return "".join(await asyncio.gather(*(use(call, url) for url in urls)))

    def on_copies(use: Use) -> Use:
        return lambda call, url: read_each(use, call, copies(url))

    async def search_and_read(call: Call, query: str) -> str:
        urls = re.findall(r"URL: (\S+)", await call("searxng_web_search", query=query))
        return await read_each(tool("web_url_read", maxLength=PART), call, urls[:PAGES])

    async def navigate(call: Call, url: str) -> str:
        await call("browser_navigate", url=url)
        return await call("browser_snapshot")

    async def photograph(call: Call, url: str) -> str:
        await call("browser_navigate", url=url)
        return await call("browser_take_screenshot")

    def our_part(call: Call, url: str, start: int = PART):
        return call("frugal__extract", url=url, offset=start, max_chars=PART)

    def their_part(call: Call, url: str, start: int = PART):
        return call("web_url_read", url=url, startChar=start, maxLength=PART)

    extract = partial(tool, "frugal__extract")
    search = partial(tool, "frugal__search", "query", max_results=inputs.hits)
    read, convert = {"mcp-searxng": tool("web_url_read")}, tool("convert")
    fetch = {"mcp-server-fetch": tool("fetch", max_length=WHOLE)}
    section = fetch | {"mcp-searxng": tool("web_url_read", section=inputs.heading)}
    page, words, query = served(inputs.page), inputs.page.words, f"{size} {inputs.heading} "

    def case(name: str, *fields, **options) -> Case:
        return Case(f"{name}, {size}", *fields, **options)

    return [
        case(
            "Search",
            query,
            "Tide tables",
            search(),
            {"mcp-searxng": tool("searxng_web_search", "query")},
        ),
        case(
            f"Search, read {PAGES} hits",
            query,
            words,
            search(read_top=PAGES),
            {"mcp-searxng": search_and_read},
            visits=1 + PAGES,
        ),
        case(
            "HTML",
            page,
            inputs.section_words,
            extract(max_chars=WHOLE),
            read | fetch,
        ),
        case(
            "Fragment", page, inputs.section_words, extract(form=f"{{}}#{inputs.anchor}"), section
        ),
        case("Focus", page, inputs.section_words, extract(focus=inputs.heading), section),
        case(
            "Later part", page, " the ", our_part, {"mcp-searxng": their_part}, is_later_part=True
        ),
        case(
            f"{PAGES} URLs",
            page,
            words,
            lambda call, url: call("frugal__extract", urls=copies(url), max_chars=PAGES * PART),
            {name: on_copies(use) for name, use in (read | fetch).items()},
            visits=PAGES,
        ),
        case(
            "PDF",
            served(inputs.pdf),
            inputs.pdf.words,
            extract(max_chars=WHOLE),
            read | {"liteparse": convert},
        ),
        case(
            "Workbook",
            served(inputs.workbook),
            inputs.workbook.words,
            extract(max_chars=WHOLE),
            {"markitdown": convert},
        ),
        case(
            "Browse",
            page,
            inputs.section_words,
            tool("frugal__browse", max_chars=WHOLE),
            {"@playwright/mcp": navigate},
            pause_s=BROWSE_PAUSE_S,
        ),
        case(
            "Screenshot",
            page,
            IMAGE,
            tool("frugal__browse", screenshot=True, max_chars=PART),
            {"@playwright/mcp": photograph},
            pause_s=BROWSE_PAUSE_S,
        ),
        case("Execute", page, words, tool("frugal__execute", "intent", "read {}"), read | fetch),
    ]


def _hits(site: Site, visit) -> Response:
    """SearXNG's reply. The query names its size, and the hits are copies of that size's page."""
    inputs = SIZES[re.search(r"q=([a-z]+)", visit.path)[1]]
    hit = SEARXNG_REPLY["results"][0]
    hit = hit | {"content": f"{inputs.heading}. {hit['content']}"}
    urls = (site.url(f"/{inputs.page.name}?{next(_numbers)}") for _ in range(inputs.hits))
    reply = SEARXNG_REPLY | {"results": [hit | {"url": url} for url in urls]}
    return Response(json.dumps(reply), "application/json")


def _peers(site: Site, folder: Path) -> dict:
    searxng = {
        "SEARXNG_URL": site.url(""),
        "MCP_HTTP_ALLOW_PRIVATE_URLS": "true",
        "MCP_TOOL_RATE_MAX": "10000",
        "FETCH_TIMEOUT_MS": "120000",
    }
    fetch, playwright = from_pypi(FETCH), browse.peer_server(folder)
    return {
        "mcp-searxng": _server(
            [from_npm(SEARXNG) / "mcp-searxng"], {"PATH": os.environ["PATH"], **searxng}
        ),
        # It is quicker when it finds no Node.
        "mcp-server-fetch": _server(
            [fetch / "mcp-server-fetch", "--allow-private-ips"], {"PATH": str(fetch)}
        ),
        "@playwright/mcp": _server([playwright.command, *playwright.args], playwright.env, folder),
        "liteparse": _library(from_pypi(pdf.PEERS["liteparse"]), "liteparse", folder),
        "markitdown": _library(from_pypi(*office.PEER), "markitdown", folder),
    }


@asynccontextmanager
async def _server(command: list, env: dict, cwd: Path | None = None):
    async with stdio_client(command, env, cwd) as client:
        yield partial(_text, client)


async def _text(client, tool: str, **arguments) -> str:
    result = await client.call(tool, **arguments)
    assert not result.get("isError"), result
    return "\n".join(IMAGE if b["type"] == "image" else b["text"] for b in result["content"])


@asynccontextmanager
async def _library(programs: Path, name: str, folder: Path):
    command, pipe = [programs / "python", "-c", pdf.READERS[name] + _DOWNLOAD], subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True) as process:

        async def convert(_tool: str, url: str) -> str:
            print(url, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield convert


async def _command(env: dict, cwd: Path, tool: str, **arguments) -> str:
    (_, subject), *options = arguments.items()
    words = [tool.removeprefix("frugal__"), *([subject] if isinstance(subject, str) else subject)]
    flags = [f"--{name.replace('_', '-')}={value}".removesuffix("=True") for name, value in options]
    return subprocess.check_output([FRUGAL, *words, *flags], env=env, cwd=cwd, encoding="utf-8")
