"""Extract with `urls`."""

import pytest

from tests.support.frugal import in_process
from tests.support.scripted import error, page

SITE = "https://example.org"
LONG = "".join(f"## Part {n}\n\nParagraph {n} is about topic{n}.\n\n" for n in range(2000))
STEPS = {"short": page("Short."), "gone": error("fatal", "target", "HTTP 404")}


def add_reader(providers, step=None, **table):
    def answer(request):
        return STEPS.get(request["params"]["url"].rpartition("/")[2], step or page(LONG))

    return providers.add("reader", answer, capability="extract", **table)


def urls(*names):
    return [f"{SITE}/{name}" for name in names]


async def test_pages_keep_their_order_and_one_failure_is_only_that_pages(providers):
    reader = add_reader(providers)
    given = [*urls("gone", "short", "short"), "example.org/short", "file:///etc/passwd"]
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", urls=given)
    gone, short, refused = result.fields["pages"]
    assert (gone["fetch_status"], gone["error_kind"]) == ("error", "fatal")
    assert (short["content"], short["content_format"]) == ("Short.", "markdown")
    assert refused["fetch_status"] == "skipped" and len(reader.requests) == 2
    assert (result.fields["pages_read"], result.fields["pages_failed"]) == (1, 2)
    assert result.fields["provider_used"] == "reader" and "HTTP 404" in result.text


@pytest.mark.parametrize("max_chars", [3, 100, 3000, None])
async def test_a_short_page_leaves_room_for_the_long_ones(providers, max_chars):
    add_reader(providers)
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", urls=urls("a", "short", "b"), max_chars=max_chars)
    sizes, limit = [each["chars_returned"] for each in result.fields["pages"]], max_chars or 20_000
    assert sum(sizes) <= limit and all(sizes)
    if limit > 100:
        assert sizes[1] == len("Short.") and min(sizes[0], sizes[2]) > 0.4 * limit


async def test_a_cut_page_is_continued_from_its_copy(providers):
    reader = add_reader(providers)
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", urls=urls("a", "b"), max_chars=1000)
        first = result.fields["pages"][1]
        more = await frugal.call("extract", url=first["url"], offset=first["next_offset"])
    assert LONG.startswith(first["content"] + more.fields["markdown"])
    assert f"more at offset {first['next_offset']}" in result.text and len(reader.requests) == 2


async def test_focus_scope_and_formats_apply_to_each_page(providers):
    reader = add_reader(providers, page(LONG, text=LONG), filters=["scope"])
    asked = {"focus": "topic1234", "scope": "page", "formats": ["text"]}
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", urls=urls("a", "b"), **asked)
    assert ["Paragraph 1234 " in each["content"] for each in result.fields["pages"]] == [True] * 2
    assert [each["params"]["scope"] for each in reader.requests] == ["page"] * 2


async def test_fragments_of_one_page_fetch_it_once(providers):
    reader = add_reader(providers)
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", urls=urls("a#part-7", "a#part-900"))
    seventh, later = (each["content"] for each in result.fields["pages"])
    assert "Paragraph 7 " in seventh and "Paragraph 900 " in later and len(seventh + later) < 200
    assert len(reader.requests) == 1


async def test_the_pages_share_one_ceiling(providers):
    reader = add_reader(providers, cost_per_call=0.001)
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", urls=urls(*range(10)), max_cost_usd=0.003)
    assert (result.fields["total_cost_usd"], result.fields["pages_read"]) == (0.003, 3)
    assert len(reader.requests) == 3


async def test_a_page_that_hangs_is_given_up_at_the_one_deadline(providers):
    add_reader(providers, page(delay=3600))
    async with in_process(providers.config, 'limits.call_timeout = "3s"') as frugal:
        await frugal.call("extract", url=urls("short")[0])  # starts the worker
        result = await frugal.call("extract", urls=urls("a", "short"))
    assert [each["fetch_status"] for each in result.fields["pages"]] == ["error", "ok"]


async def test_urls_sent_as_one_text_keep_their_own_commas(providers):
    add_reader(providers)
    wanted = urls("a,b", "c", "d")
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", urls="{},{}, {}".format(*wanted))
    assert [each["url"] for each in result.fields["pages"]] == wanted


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"urls": []}, "url is required"),
        ({"urls": urls(*range(11))}, "urls must be at most 10, not 11"),
        ({"urls": urls("a"), "url": SITE}, "cannot be used together with url"),
        ({"urls": urls("a", "b"), "offset": 5}, "offset applies to one page"),
        ({"urls": urls("a", "b"), "max_chars": 1}, "max_chars is shared by 2 pages"),
    ],
)
async def test_what_is_refused(providers, given, message):
    async with in_process(providers.config) as frugal:
        assert message in (await frugal.call("extract", **given)).text


async def test_pages_refused_by_the_default_cap_say_once_how_to_raise_it(providers):
    reader = add_reader(providers, page(), cost_per_call=6)
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", urls=urls("a", "b", "c"))
    assert result.text.count("`frugal config set budget.daily_usd 20`") == 1
    assert result.text.count("Next: ") == 1 and not reader.requests
    assert all("default budget" in each["skipped"][0]["reason"] for each in result.fields["pages"])
