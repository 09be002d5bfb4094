import asyncio
import sys
import tomllib
from pathlib import Path

import psutil
import pytest

from kernel.config import SHIPPED
from protocol.errors import Cause, ErrorKind
from tests.support.site import article_html
from tests.workers.net.calls import failure_of, until
from workers.parsers import MAX_MEMORY_BYTES, ParserPool

UNRULY = (sys.executable, "-P", str(Path(__file__).with_name("unruly_parser.py")))


@pytest.fixture
def anyio_backend():
    return "asyncio", {"use_uvloop": sys.platform != "win32"}


def parse(parsers, body=b"fine", url=""):
    return parsers.read_document(body, "text/html", url, ["markdown"])


async def hang(parsers, pid_file, size=0):
    task = asyncio.create_task(parse(parsers, b"hang".ljust(size), str(pid_file)))
    await until(lambda: pid_file.exists() and pid_file.read_text())
    return task, int(pid_file.read_text())


async def test_both_entrances_of_the_pipeline_are_served():
    async with ParserPool() as parsers:
        page = await parse(parsers, article_html("Tides").encode(), "https://a.example/")
        notes = await parsers.read_markdown(
            "Hi \ud800 there", "https://a.example/", ["text"], title="T"
        )
        gone = await failure_of(parsers.read_markdown("Hi", "https://a.example/", [], status=404))

    assert page.markdown.startswith("# Tides")
    assert (notes.title, notes.text) == ("T", "Hi ? there")
    assert (gone.kind, gone.cause) == (ErrorKind.FATAL, Cause.TARGET)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"crash", "the parser crashed"),
        (b"bug", "could not be parsed (KeyError)"),
        (b"swell", "memory limit of 200 MiB"),
    ],
)
async def test_a_page_that_breaks_the_parser_is_at_fault_and_costs_only_itself(body, reason):
    async with ParserPool(UNRULY, max_memory_bytes=200 * 2**20) as parsers:
        results = await asyncio.gather(failure_of(parse(parsers, body)), parse(parsers))

        assert reason in results[0].message and results[0].cause is Cause.TARGET
        assert results[1].title and (await parse(parsers)).title


async def test_pages_that_pass_the_memory_limit_only_together_are_not_at_fault():
    async with ParserPool(UNRULY, max_memory_bytes=250 * 2**20) as parsers:
        tasks = [asyncio.create_task(failure_of(parse(parsers, b"plump"))) for _ in range(2)]
        (killed,), (spared,) = await asyncio.wait(tasks, return_when="FIRST_COMPLETED")
        spared.cancel()

    assert killed.result().cause is Cause.BUSY


async def test_a_page_too_large_for_a_frame_is_cut_with_a_warning():
    async with ParserPool(UNRULY) as parsers:
        page = await parse(parsers, b"huge")

    assert page.warnings == [
        f"the page is too large: its markdown ends after {len(page.markdown):,} of "
        "40,000,000 characters"
    ]


async def test_the_memory_limit_outlives_a_check_that_fails(monkeypatch):
    real, faults = ParserPool._keep_within_memory, [OSError("Too many open files")]

    def failing_once(pool):
        if faults:
            raise faults.pop()
        real(pool)

    monkeypatch.setattr(ParserPool, "_keep_within_memory", failing_once)
    async with ParserPool(UNRULY, max_memory_bytes=200 * 2**20) as parsers:
        assert "memory limit" in (await failure_of(parse(parsers, b"swell"))).message


def test_a_heavy_page_meets_the_parsers_limit_before_any_shipped_readers_own():
    for name, table in tomllib.loads(SHIPPED.read_text())["workers"].items():
        if table["capability"] in ("extract", "browse"):
            assert table.get("memory_limit_mb", 0) * 2**20 > 1.5 * MAX_MEMORY_BYTES, name


async def test_slow_pages_hold_up_no_quick_one_and_cancelling_kills_only_one(tmp_path):
    async with ParserPool(UNRULY) as parsers:
        slow = [await hang(parsers, tmp_path / str(n)) for n in range(4)]
        assert (await parse(parsers)).title

        (cancelled, pid), *others = slow
        cancelled.cancel()
        await until(lambda: not psutil.pid_exists(pid))
        assert all(psutil.pid_exists(pid) and not task.done() for task, pid in others)
        for task, _ in others:
            task.cancel()

    assert not any(psutil.pid_exists(pid) for _, pid in slow)


async def test_large_pages_take_turns_while_small_ones_pass(tmp_path):
    async with ParserPool(UNRULY) as parsers:
        first, _ = await hang(parsers, tmp_path / "pid", size=15_000_000)
        second = asyncio.create_task(parse(parsers, b"fine".ljust(15_000_000)))
        for _ in range(20):
            assert (await parse(parsers)).title
            await asyncio.sleep(0.01)

        assert not second.done()
        first.cancel()
        assert (await second).title


async def test_a_child_is_reused_whatever_it_prints_or_refuses():
    async with ParserPool(UNRULY) as parsers:
        pids = set()
        for _ in range(10):
            await failure_of(parse(parsers, b"gone"))
            pids.add((await parse(parsers, b"chatter")).title)

    assert len(pids) <= 2  # A busy machine can make one page look slow.


async def test_calls_cancelled_while_queued_lose_no_child():
    async with ParserPool(UNRULY) as parsers:
        calls = [asyncio.create_task(parse(parsers)) for _ in range(40)]
        await asyncio.sleep(0)
        for call in calls[::2]:
            call.cancel()

        assert all(page.title for page in await asyncio.gather(*calls[1::2]))


async def test_spare_children_go_when_idle_and_one_stays(tmp_path):
    def alive():
        return [child for child in psutil.Process().children() if child not in before]

    before = psutil.Process().children()
    async with ParserPool(UNRULY, spare_idle_s=0.1) as parsers:
        await until(alive)  # The first is started before any page arrives.
        slow, _ = await hang(parsers, tmp_path / "pid")
        await until(lambda: len(alive()) == 2)
        await parse(parsers)
        (tmp_path / "pid").unlink()
        await slow
        await until(lambda: len(alive()) == 1)
        await asyncio.sleep(0.3)

        assert len(alive()) == 1


async def test_a_child_that_died_while_idle_costs_no_page():
    async with ParserPool(UNRULY) as parsers:
        pid = int((await parse(parsers)).title)
        psutil.Process(pid).kill()
        await until(lambda: not psutil.pid_exists(pid))
        await asyncio.sleep(0.05)

        assert int((await parse(parsers)).title) != pid


async def test_a_child_that_is_still_dying_costs_no_page():
    async with ParserPool(UNRULY) as parsers:
        pid = (await parse(parsers, b"leave")).title
        await asyncio.sleep(0.05)

        assert (await parse(parsers)).title != pid


async def test_a_parser_that_cannot_start_is_not_the_pages_fault():
    async with ParserPool([sys.executable, "-c", "raise SystemExit(1)"]) as parsers:
        failure = await failure_of(parse(parsers))

    assert "did not start" in failure.message and failure.cause is Cause.PROVIDER


async def test_a_child_gets_neither_key_nor_token(monkeypatch):
    for name in ("FRUGAL_API_KEY", "JINA_API_KEY"):
        monkeypatch.setenv(name, "key-secret")
    monkeypatch.setenv("FRUGAL_WORKER_TOKEN", "token-secret")
    async with ParserPool(UNRULY) as parsers:
        environment = (await parse(parsers)).markdown

    assert "key-secret" not in environment and "token-secret" not in environment
