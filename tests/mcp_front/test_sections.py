"""Fragments, outlines and link targets, through the tools."""

import asyncio
import json

import pytest

from mcp_front import copies
from tests.support.frugal import ALLOW_LOOPBACK, in_process
from tests.support.scripted import page
from tests.support.site import PARAGRAPH, Response, Site, article

URL = "https://example.org/guide"
GUIDE = "# Guide\n\nWelcome.\n\n" + "".join(
    f"## Step {n}\n\n{f'Words of step {n}. ' * 30}\n\n### Note\n\nNote {n} is on tool{n}x.\n\n"
    for n in range(40)
)
MANUAL = article(
    "Manual",
    f'<h2 id="Küste">Coasts</h2><p>{PARAGRAPH}</p><h3><a name="old"></a>Cliffs</h3><p>Steep.</p>'
    '<h2>API</h2><dl><dt id="tide.high">tide.high(day)</dt><dd><p>The high water.</p></dd>'
    '<dt id="tide.low">tide.low(day)</dt><dd><p>The low water.</p></dd></dl>'
    "<h2>Codes</h2><table><tr><th>Code</th><th>Meaning</th></tr>"
    + "".join(f'<tr id="e{n}"><td>E{n}</td><td>Fault {n}</td></tr>' for n in range(4))
    + "</table>",
)


@pytest.fixture
def reader(providers):
    return providers.add("reader", page(GUIDE), capability="extract")


async def read(frugal, fragment="", url=URL, tool="extract", **arguments):
    return (await frugal.call(tool, url=url + fragment, **arguments)).fields


async def test_anchors_of_a_web_page_are_served_from_one_fetch():
    with Site({"/m": MANUAL}) as site:
        async with in_process(ALLOW_LOOPBACK) as frugal:
            names = ["tide.high", "K%C3%BCste", "KÜSTE", "old", "e2", "tide.hihg"]
            entry, coded, upper, named, row, unknown = [
                await read(frugal, f"#{name}", site.url("/m")) for name in names
            ]
            after = await read(frugal, "#tide.high", site.url("/m"), offset=entry["next_offset"])
    assert site.paths == ["/m"] and "cached" not in entry and coded["cached"]
    assert "## API\n\n" in entry["markdown"] and entry["markdown"].endswith("The high water.\n\n")
    assert "Coasts" not in entry["markdown"] and "warnings" not in entry
    assert "tide.low(day)" in after["markdown"].split("\n")[0]
    assert coded["markdown"] == upper["markdown"] and coded["markdown"].endswith("Steep.\n\n")
    assert named["markdown"].endswith("## Coasts\n\n### Cliffs\n\nSteep.\n\n")
    assert named["url"] == site.url("/m#old")
    assert "Meaning" in row["markdown"] and row["markdown"].count("Fault") == 1
    assert "Part 1." in unknown["markdown"] and "names no anchor" in unknown["warnings"][0]
    assert unknown["similar_anchors"][0] == "tide.high"


async def test_lines_of_a_file_come_as_they_are():
    code = "".join(f"# [a](https://a.org/) {n}\n" for n in range(1, 31))
    with Site({"/a.py": Response(code, "text/plain")}) as site:
        async with in_process(ALLOW_LOOPBACK) as frugal:
            part = await read(frugal, "#L10-L12", site.url("/a.py"), link_targets="none")
            past = await read(frugal, "#L31", site.url("/a.py"))
    assert part["markdown"] == "".join(code.splitlines(keepends=True)[9:12])
    assert code[part["next_offset"] :].startswith("# [a](https://a.org/) 13")
    assert past["markdown"] == code and past["warnings"]


async def test_a_long_section_is_paged_to_its_end_and_then_beyond(providers, reader):
    async with in_process(providers.config) as frugal:
        parts = [await read(frugal, "#step-3", max_chars=300)]
        while "Note 3" not in parts[-1]["markdown"]:
            offset = parts[-1]["next_offset"]
            parts.append(await read(frugal, "#step-3", max_chars=300, offset=offset))
        beyond = await read(frugal, offset=parts[-1]["next_offset"])
    section = GUIDE[GUIDE.index("## Step 3") : GUIDE.index("## Step 4")]
    assert "".join(part["markdown"] for part in parts) == "# Guide\n\n" + section
    assert beyond["markdown"].startswith("## Step 4") and len(reader.requests) == 1
    assert not any("warnings" in part for part in [*parts, beyond])


async def test_focus_looks_in_the_section_first(providers, reader):
    async with in_process(providers.config) as frugal:
        inside = await read(frugal, "#step-3", focus="which note is on what?")
        outside = await read(frugal, "#step-3", focus='"tool17x"')
    assert "Note 3 is" in inside["markdown"] and "Note 4" not in inside["markdown"]
    assert "Note 17 is" in outside["markdown"] and "that section" in outside["warnings"][0]


async def test_fragments_asked_for_at_once_pay_once(providers):
    paid = providers.add("paid", page(GUIDE, delay=0.1), capability="extract", cost_per_call=0.001)
    async with in_process(providers.config) as frugal:
        parts = await asyncio.gather(*(read(frugal, f"#step-{n}") for n in range(8)))
    assert all(f"Note {n} is" in part["markdown"] for n, part in enumerate(parts))
    assert len(paid.requests) == 1 and sum(part["total_cost_usd"] for part in parts) == 0.001


async def test_a_repeated_call_or_an_old_copy_fetches_again(providers, reader, monkeypatch):
    async with in_process(providers.config) as frugal:
        parts = [await read(frugal, f"#step-{n}") for n in (1, 2, 2)]
        monkeypatch.setattr(copies, "_RECENT_S", 0)
        parts.append(await read(frugal, "#step-3"))
    assert ["cached" in part for part in parts] == [False, True, False, False]


@pytest.mark.parametrize("routes", [("#/a", "#/b"), ("#!a", "#!b"), ("#home", "#about")])
async def test_each_hash_route_is_a_page_of_its_own(providers, routes):
    texts = [f"View {n} has words.\n\n" * 100 for n in range(2)]
    providers.add("browser", *map(page, texts), capability="browse")
    async with in_process(providers.config) as frugal:
        firsts = [await read(frugal, route, tool="browse", max_chars=500) for route in routes]
        for route, first, text in zip(routes, firsts, texts, strict=True):
            rest = await read(frugal, route, tool="browse", offset=first["next_offset"])
            assert first["markdown"] + rest["markdown"] == text and "warnings" not in rest
            assert ("warnings" in first) == route[1:].isalpha()


@pytest.mark.parametrize("first", [["outline"], ["outline", "links"], ["markdown", "outline"]])
@pytest.mark.parametrize("then", [False, True])
async def test_every_offset_of_an_outline_reads_from_its_heading(providers, reader, first, then):
    async with in_process(providers.config) as frugal:
        result = await read(frugal, formats=first)
        for heading in result["outline"][:6]:
            formats = first if then and heading["offset"] else None
            part = await read(frugal, offset=heading["offset"], formats=formats)
            assert part["markdown"].startswith(f"{'#' * heading['level']} {heading['title']}\n")
            assert part["cached"] and "warnings" not in part
        assert "cached" not in await read(frugal, offset=0)
    assert len(result["outline"]) == 81 and ("markdown" in result) == ("markdown" in first)


async def test_an_outline_narrows_to_a_section_or_drops_its_deepest(providers, reader):
    async with in_process(providers.config) as frugal:
        section = await read(frugal, "#step-2", formats=["outline"])
        small = await read(frugal, formats=["outline"], max_chars=780)
    assert [each["title"] for each in section["outline"]] == ["Step 2", "Note"]
    assert [each["level"] for each in small["outline"]] == [1] + [2] * 40
    assert "41 of 81 headings" in small["warnings"][0]


@pytest.mark.parametrize("focus", [None, "what are the words of a step?"])
async def test_a_partial_result_outlines_what_it_left_out(providers, reader, focus):
    async with in_process(providers.config) as frugal:
        part = await read(frugal, max_chars=5000, focus=focus)
        last = await read(frugal, offset=part["outline"][-1]["offset"])
    assert len(json.dumps(part["outline"])) <= len(part["markdown"]) / 10
    assert not any(f"# {each['title']}\n" in part["markdown"] for each in part["outline"][:3])
    assert last["cached"] and last["markdown"].startswith("##") and "warnings" not in last


async def test_offsets_hold_whatever_the_link_targets(providers):
    text = "".join(f"See [item {n}](https://example.org/the/same/item).\n\n" for n in range(300))
    providers.add("reader", page(text), capability="extract")
    seen, offset = "", 0
    async with in_process(providers.config) as frugal:
        once = await read(frugal, max_chars=1000)
        for keep in ["none", "all", "once"] * 9:
            part = await read(frugal, offset=offset, max_chars=1000, link_targets=keep)
            assert len(part["markdown"]) <= 1000 and "warnings" not in part
            seen += part["markdown"]
            if not (offset := part.get("next_offset")):
                break
    assert once["markdown"].count("](") == 1 and once["chars_returned"] > 800
    assert [line.split()[2].split("]")[0].strip(".") for line in seen.split("\n\n")[:-1]] == [
        str(n) for n in range(300)
    ]


async def test_links_gain_their_text_and_follow_the_focus(providers):
    links, texts = [f"{URL}/{n}" for n in range(3)], ["Pricing", "Install steps", ""]
    providers.add("reader", page(None, links=links, link_texts=texts), capability="extract")
    async with in_process(providers.config) as frugal:
        every = await frugal.call("extract", url=URL, formats=["links"])
        some = await read(frugal, formats=["links"], focus="install")
    assert every.fields["links"] == links and f"Pricing: {links[0]}\n" in every.text
    assert (some["links"], some["link_texts"]) == (
        links[1:2],
        texts[1:2],
    ) and "warnings" not in some


async def test_an_anchor_on_a_box_ends_with_it_and_one_outside_the_content_is_pointed_to():
    boxes = (
        f"<div id=tip><p>Mind the tide.</p><p>Wear boots.</p></div><p>{PARAGRAPH}</p>"
        f"<div id=title>Boots</div><p>Tall ones.</p>"
        "<div id=both><h2>Ebb</h2><p>Out.</p><h2>Flood</h2><p>In.</p></div><h2>Slack</h2>"
        f"<p>{PARAGRAPH}</p></article><footer id=legal><p>All rights reserved.</p></footer>"
        '<meta property="article:published_time" content="2024-03-09">'
    )
    with Site({"/m": article("Manual", boxes)}) as site:
        async with in_process(ALLOW_LOOPBACK) as frugal:
            tip, title, both, legal = [
                await read(frugal, name, site.url("/m"))
                for name in ("#tip", "#title", "#both", "#legal")
            ]
            whole = await frugal.call("extract", url=site.url("/m#legal"), scope="page")
    assert tip["markdown"] == "# Manual\n\nMind the tide.\n\nWear boots.\n\n"
    assert title["markdown"].endswith("Boots\n\nTall ones.\n\n")
    assert both["markdown"].endswith("## Ebb\n\nOut.\n\n## Flood\n\nIn.\n\n")
    assert "outside the main content" in legal["warnings"][0]
    assert "All rights reserved." in whole.text and "\nDate: 2024-03-09\n" in whole.text


async def test_without_ids_a_fragment_finds_the_entry_of_that_name(providers):
    text = "# Tides\n\ntide.high(day)\n\nThe high water.\n\ntide.low(day)\n\nThe low water.\n"
    providers.add("reader", page(text), capability="extract")
    async with in_process(providers.config) as frugal:
        entry, unknown = await read(frugal, "#tide.high"), await read(frugal, "#tide.mean")
    assert entry["markdown"] == "# Tides\n\ntide.high(day)\n\nThe high water.\n\n"
    assert "warnings" not in entry and "names no anchor" in unknown["warnings"][0]


async def test_source_code_and_markdown_served_as_text_have_outlines():
    code = 'NAME = "tide"\n\n# Not a heading\ndef rise():\n    pass\n'
    routes = {"/a.py": Response(code, "text/plain"), "/llms.txt": Response(GUIDE, "text/plain")}
    with Site(routes) as site:
        async with in_process(ALLOW_LOOPBACK) as frugal:
            source, guide = [await read(frugal, "", site.url(p), formats="outline") for p in routes]
            rise = await read(frugal, "#rise", site.url("/a.py"))
    assert [each["title"] for each in source["outline"]] == ['NAME = "tide"', "def rise():"]
    assert len(guide["outline"]) == 81 and rise["markdown"] == code[code.index("#") :]
