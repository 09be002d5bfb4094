import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_front.shaping.paging import TextPart, cut
from tests.mcp_front.shaping.pages import code_of, fences, leaves_a_fence_open, pages


def follow(text, max_chars, markdown=True):
    """Each excerpt, with the stretch of the page that its offsets claim."""
    offset = 0
    while offset is not None:
        excerpt = cut(text, offset, max_chars, markdown=markdown)
        assert len(excerpt.text) <= max_chars
        assert excerpt.next_offset is None or offset < excerpt.next_offset < len(text)
        yield excerpt.text, text[offset : excerpt.next_offset]
        offset = excerpt.next_offset


def excerpts(text, max_chars, markdown=True):
    return [shown for shown, _ in follow(text, max_chars, markdown)]


def test_a_page_that_fits_is_returned_unchanged():
    page = "# Title\n\n```py\nx\n```"

    assert cut(page, 0, len(page), markdown=True) == TextPart(page, None)


def test_an_offset_past_the_end_gives_nothing():
    assert cut("short", 5, 100, markdown=True) == TextPart("", None)


@pytest.mark.parametrize(("offset", "max_chars"), [(-1, 10), (0, 0)])
def test_impossible_bounds_are_refused(offset, max_chars):
    with pytest.raises(ValueError, match="at least"):
        cut("text", offset, max_chars, markdown=False)


@pytest.mark.parametrize(
    ("page", "first"),
    [
        ("one two\n\nthree\nfour five six", "one two\n\n"),
        ("one two\r\n\r\nthree\r\nfour five", "one two\r\n\r\n"),
        ("one two three\nfour five six seven", "one two three\n"),
        ("One two three. Four five six seven", "One two three. "),
        ("one two three four five six", "one two three four "),
        (
            "海藻在寒冷的海水里长得非常快。它们形成森林并养活很多鱼",
            "海藻在寒冷的海水里长得非常快。",
        ),
        ("x" * 30, "x" * 20),
        ("x" * 19 + "e\u0301" + "x" * 9, "x" * 19),
    ],
)
def test_the_cut_prefers_a_block_then_a_line_a_sentence_a_word_and_a_character(page, first):
    assert cut(page, 0, 20, markdown=True).text == first


def test_a_heading_stays_with_its_text():
    page = "First paragraph.\n\n## Next\n\nSecond paragraph."

    assert excerpts(page, 35) == ["First paragraph.\n\n", "## Next\n\nSecond paragraph."]


def test_a_short_lead_does_not_get_an_excerpt_to_itself_before_a_huge_block():
    assert len(cut("Lead.\n\n" + "word " * 100, 0, 100, markdown=True).text) > 90


def test_a_code_block_that_fits_in_an_excerpt_is_never_split():
    code = "```py\na = 1\n\nb = 2\n\nc = 3\n```\n"

    assert excerpts(f"Example:\n{code}", len(code)) == ["Example:\n", code]


def test_a_code_block_longer_than_an_excerpt_is_closed_and_reopened_with_its_language():
    page = "```python\n" + "".join(f"    line_{n}()\n" for n in range(4)) + "```\n"

    assert excerpts(page, 42) == [
        "```python\n    line_0()\n    line_1()\n```",
        "```python\n    line_2()\n    line_3()\n```\n",
    ]


def test_a_fence_that_the_page_never_closes_is_closed():
    assert cut("```sh\nls", 0, 100, markdown=True) == TextPart("```sh\nls\n```", None)


def test_backticks_in_a_sentence_never_begin_an_excerpt():
    page = "Open a block with ``` " + "and so on " * 5 + "`done`"

    assert not any(leaves_a_fence_open(excerpt) for excerpt in excerpts(page, 20))


def test_backticks_in_plain_text_are_only_text():
    page = "```\n" + "line\n" * 20

    assert "".join(excerpts(page, 30, markdown=False)) == page


def test_the_far_end_of_a_ten_megabyte_page_knows_that_it_is_inside_code():
    page = "Prose.\n\n```c\nint x;\n```\n\n" * 20_000 + "```rust\n" + "let y = 1;\n" * 900_000

    excerpt = cut(page, len(page) - 22, 1000, markdown=True)

    assert excerpt == TextPart("```rust\nlet y = 1;\nlet y = 1;\n```", None)


@given(st.text("ab \n\r`~>-#。", max_size=200), st.integers(1, 60))
def test_plain_excerpts_join_up_to_the_page(page, max_chars):
    assert "".join(excerpts(page, max_chars, markdown=False)) == page


@settings(max_examples=300)
@given(pages() | st.text("a \n`~>", max_size=200), st.integers(1, 400))
def test_markdown_excerpts_add_nothing_but_fence_lines(page, max_chars):
    for shown, stretch in follow(page, max_chars):
        reopening, closing = r"([ >]*[`~]{3,}\S*\n[ >]*)?", r"(\n?[ >]*[`~]{3,})?"
        starts = [0] + [n for n in range(len(shown)) if re.fullmatch(reopening, shown[:n])]
        assert any(
            shown.startswith(stretch, n) and re.fullmatch(closing, shown[n + len(stretch) :])
            for n in starts
        )


@settings(max_examples=300)
@given(pages(), st.integers(60, 600))
def test_code_stays_code_and_no_fence_is_left_open(page, max_chars):
    shown = excerpts(page, max_chars)

    assert not any(leaves_a_fence_open(excerpt) for excerpt in shown)
    assert "".join(map(code_of, shown)) == code_of(page)
    assert {f.info.partition(" ")[0] for excerpt in shown for f in fences(excerpt)} == {
        f.info.partition(" ")[0] for f in fences(page)
    }


def test_any_offset_at_all_leaves_no_fence_open():
    page = (
        "Intro.\n\n```python\n" + "value = 1\n" * 12 + "```\n\nOutro.\n\n> ~~~\n> quoted\n> ~~~\n"
    )

    for offset in range(len(page)):
        excerpt = cut(page, offset, 60, markdown=True)
        assert not leaves_a_fence_open(excerpt.text)
        assert excerpt.next_offset is None or excerpt.next_offset > offset


def test_a_heading_is_not_returned_alone_when_its_paragraph_could_be_begun():
    page = "# Tides\n\n" + "The water rises. " * 11 + "\n\nMore."
    assert cut(page, 0, 190, markdown=True).text == "# Tides\n\n" + "The water rises. " * 10
