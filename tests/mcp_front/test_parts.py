"""Parts of a page that changes, and what the loop guard makes of reading it again."""

import asyncio
import random
from itertools import count

import pytest

from mcp_front import copies
from tests.support.frugal import ALLOW_LOOPBACK, in_process
from tests.support.scripted import error, page
from tests.support.site import Response, Site

URL = "https://example.org/a"
GUARD = "routing.loop_limit = 5"
CACHE = 'cache.enabled = true\ncache.extract_ttl = "15m"'


def lines(start, stop):
    return "".join(f"line {n}\n\n" for n in range(start, stop))


def add_reader(providers, texts, **options):
    """A reader that returns whatever is last in `texts`."""
    return providers.add("reader", lambda _: page(texts[-1]), capability="extract", **options)


async def read(frugal, offset=0, max_chars=500, url=URL, **arguments):
    result = await frugal.call("extract", url=url, offset=offset, max_chars=max_chars, **arguments)
    return result.fields


async def test_two_agents_on_one_client_each_get_their_own_version(providers):
    texts = [lines(0, 300)]
    reader = add_reader(providers, texts)
    async with in_process(providers.config) as frugal:
        first = await read(frugal)
        texts.append(lines(300, 600))
        second = await read(frugal)
        rests = [await read(frugal, part["next_offset"], 9000) for part in (first, second)]
    assert [
        first["markdown"] + rests[0]["markdown"],
        second["markdown"] + rests[1]["markdown"],
    ] == texts
    assert "has changed since" in rests[0]["warnings"][0] and "warnings" not in rests[1]
    assert len(reader.requests) == 2


async def test_an_offset_that_two_versions_share_says_so(providers):
    texts = [lines(100, 400)]
    add_reader(providers, texts)
    async with in_process(providers.config) as frugal:
        first = await read(frugal)
        texts.append(lines(400, 700))
        assert (await read(frugal))["next_offset"] == first["next_offset"]
        assert "does not line up" in (await read(frugal, first["next_offset"]))["warnings"][0]


async def test_an_offset_never_goes_back_before_a_focused_read(providers):
    texts = [lines(0, 300)]
    add_reader(providers, texts)
    async with in_process(providers.config) as frugal:
        offset = (await read(frugal))["next_offset"]
        texts.append(lines(300, 600))
        await read(frugal, focus="line 450")
        later = await read(frugal, offset)
    assert texts[1][offset:].startswith(later["markdown"]) and later["cached"]
    assert "do not line up" in later["warnings"][0]


@pytest.mark.parametrize("seed", range(3))
async def test_parts_line_up_or_say_that_they_do_not(providers, monkeypatch, seed):
    monkeypatch.setattr(copies, "_MAX_COPIES", 2)
    chance, texts = random.Random(seed), [lines(0, 200)]
    add_reader(providers, texts)
    agents, checked = ["", "", ""], 0
    async with in_process(providers.config) as frugal:
        for _ in range(150):
            if chance.random() < 0.15:
                start = chance.choice((0, 0, 100, 300))
                texts.append(lines(start, start + chance.randrange(100, 300)))
            if chance.random() < 0.1:
                await read(frugal, focus="line 150")
            n = chance.randrange(3)
            part = await read(frugal, len(agents[n]))
            if "error" in part or "not line up" in str(part.get("warnings")):
                agents[n] = ""
                continue
            checked += bool(agents[n])
            agents[n] += part["markdown"]
            assert any(text.startswith(agents[n]) for text in texts)
    assert checked > 10


@pytest.mark.parametrize("cache", ["", CACHE])
@pytest.mark.parametrize("name", ["markdown", "text"])
async def test_a_growing_log_can_be_followed(cache, name):
    log = Response("step 0 done\n", "text/plain")
    with Site({"/build.log": log}) as site:
        where = {"url": site.url("/build.log"), "formats": [name]}
        async with in_process(ALLOW_LOOPBACK, GUARD, cache) as frugal:
            seen = (part := await read(frugal, **where))[name]
            for step in range(1, 9):
                log.body += f"step {step} done\n"
                part = await read(frugal, part["chars_total"], **where)
                assert "is unchanged" in part["warnings"][0]
                seen += part[name]
            assert seen.strip() == log.body.strip()
            assert "is unchanged" in (await read(frugal, part["chars_total"], **where))["error"]
            log.body = "rotated\n" * 50
            part = await read(frugal, part["chars_total"], **where)
            assert "do not line up" in part["warnings"][0]


@pytest.mark.parametrize("step", [0, 100])
@pytest.mark.parametrize("at_once", [False, True])
async def test_forty_calls_past_the_end_pay_five_times(providers, step, at_once):
    paid = add_reader(providers, [lines(0, 100)], cost_per_call=0.001)
    async with in_process(providers.config, GUARD) as frugal:
        calls = [read(frugal, 5000 + n * step) for n in range(40)]
        results = await asyncio.gather(*calls) if at_once else [await call for call in calls]
        assert sum("5 of them cost money" in result["error"] for result in results) == 35
        assert (await read(frugal, 100))["cached"]
    assert len(paid.requests) == 5


async def test_a_new_fragment_each_time_does_not_hide_calls_past_the_end(providers):
    paid = add_reader(providers, [lines(0, 100)], cost_per_call=0.001)
    async with in_process(providers.config, GUARD) as frugal:
        for n in range(12):
            await read(frugal, 5000 + n, url=f"{URL}#part{n}")
    assert len(paid.requests) == 5


@pytest.mark.parametrize("max_copies", [0, 256])
async def test_paging_is_never_a_loop_even_without_a_copy(providers, monkeypatch, max_copies):
    monkeypatch.setattr(copies, "_MAX_COPIES", max_copies)
    add_reader(providers, [text := lines(0, 1000)])
    async with in_process(providers.config, GUARD) as frugal:
        parts = [await read(frugal)]
        while offset := parts[-1].get("next_offset"):
            parts.append(await read(frugal, offset))
    assert "".join(part["markdown"] for part in parts) == text


@pytest.mark.parametrize(("cost", "answered"), [(0, 24), (0.001, 5)])
async def test_answers_that_differ_are_a_loop_only_if_paid_for(providers, cost, answered):
    numbers = count()
    build = lambda _: page(f"Build {next(numbers)}")  # noqa: E731
    providers.add("reader", build, capability="extract", cost_per_call=cost)
    async with in_process(providers.config, GUARD) as frugal:
        results = await asyncio.gather(*(read(frugal) for _ in range(12)))
        results += [await read(frugal) for _ in range(12)]
    assert sum("error" not in result for result in results) == answered


async def test_free_failures_are_no_loop_but_the_same_answer_is(providers):
    providers.add("reader", *[error("fatal", "target")] * 8, page("Up"), capability="extract")
    async with in_process(providers.config, GUARD) as frugal:
        results = [await read(frugal) for _ in range(14)]
    assert [result.get("markdown") for result in results[8:13]] == ["Up"] * 5
    assert "5 times in 60 s, with the same answer each time" in results[13]["error"]
