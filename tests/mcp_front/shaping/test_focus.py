import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_front.shaping.focus import best_passages
from mcp_front.shaping.gaps import Source
from tests.mcp_front.shaping.pages import fences, leaves_a_fence_open, pages

GAP = re.compile(r"\[… offset (\d+)\]")
FILLER = "Nothing of note happens in this paragraph, which is here to take up some room. " * 3
EXAMPLE = "```python\n# not a heading\nclient = Client(wait=5)\n\nclient.go()\n```"
MANUAL = f"""# Manual

{FILLER}

## Networking

{FILLER}

### Proxies

{FILLER}

### Slow servers

A timeout bounds how long a request may take. Without one, a server that never answers will hold
the connection for ever, so always set it, as here:

{EXAMPLE}

## Storage

{FILLER}

## Licence

The licence is MIT.
"""


def focus(text, question, max_chars, *, markdown):
    found = best_passages(Source(text, markdown), question, max_chars)
    return found and found.text


def test_the_answer_comes_under_its_headings_with_its_example_and_the_gaps_marked():
    shown = focus(MANUAL, "How do I set timeouts?", 2000, markdown=True)

    answer = MANUAL[MANUAL.index("### Slow servers") : MANUAL.index("\n\n## Storage")]
    assert GAP.sub("…", shown).split("\n\n…") == [
        "# Manual",
        "\n\n## Networking",
        f"\n\n{answer}",
        "",
    ]


def test_passages_keep_the_order_of_the_page():
    shown = focus(MANUAL, "MIT licence, timeout", 2000, markdown=True)

    assert shown.index("A timeout bounds") < shown.index("The licence is MIT.")


def test_a_matching_heading_brings_the_text_under_it():
    assert f"### Proxies\n\n{FILLER.strip()}" in focus(MANUAL, "proxies", 600, markdown=True)


@pytest.mark.parametrize("question", ["What is the zebra?", "长颈鹿", "rap", "?!", ""])
def test_a_question_that_the_page_does_not_touch_matches_nothing(question):
    assert focus(MANUAL, question, 2000, markdown=True) is None


def test_an_empty_page_matches_nothing():
    assert focus("", "anything", 100, markdown=True) is None


@pytest.mark.parametrize(
    ("answer", "question"),
    [
        ("Die Donaudampfschifffahrt begann 1829.", "Wann begann die Schifffahrt?"),
        ("Столицей Австралии является Канберра.", "Какая столица у Австралии?"),
        ("澳大利亚的首都是堪培拉。", "首都在哪里？"),
        ("オーストラリアの首都はキャンベラです。", "首都はどこですか"),
        ("호주의 수도는 캔버라입니다.", "수도가 어디인가요?"),
        ("เมืองหลวงของออสเตรเลียคือแคนเบอร์รา", "เมืองหลวงคือที่ไหน"),
        ("ऑस्ट्रेलिया की राजधानी कैनबरा है।", "राजधानी क्या है?"),
        ("كانبرا هي العاصمة الأسترالية.", "ما عاصمة أستراليا؟"),
        ("Η ΠΡΩΤΕΎΟΥΣΑ είναι η Καμπέρα.", "πρωτεύουσα"),
        ("Le cafe\u0301 ouvre à huit heures.", "café"),
        ("Pass maxRetryCount to the constructor.", "retry count"),
        ("Set `pool_size` to 4.", "pool size"),
        ("使用Go编写。", "Go"),
    ],
)
def test_the_answer_is_found_in_any_script(answer, question):
    page = "\n\n".join([FILLER] * 10 + [answer] + [FILLER] * 10)

    assert answer in focus(page, question, 500, markdown=False)


def test_rows_of_a_long_table_come_under_its_head():
    head = "| Code | Meaning |\n| --- | --- |\n"
    rows = "".join(f"| E{n} | fault number {n} |\n" for n in range(1000, 1400))

    shown = focus(f"# Errors\n\n{head}{rows}", "E1234", 700, markdown=True)

    assert shown.startswith(f"# Errors\n\n{head}")
    assert "| E1234 | fault number 1234 |" in shown


def test_underlined_headings_count_as_headings():
    page = f"Guide\n=====\n\n{FILLER}\n\nSetup\n-----\n\n{FILLER}\n\n{FILLER}\n\n{FILLER} Zebra."

    assert focus(page, "zebra", 400, markdown=True).startswith(
        "Guide\n=====\n\n[… offset 13]\n\nSetup"
    )


def test_a_code_block_too_long_to_show_gives_its_matching_lines_in_a_fence():
    page = "```go\n" + "".join(f"step{n}()\n" for n in range(1000, 2000)) + "```\n"

    shown = focus(page, "step1500", 300, markdown=True)

    assert any(f.info == "go" and "step1500()\n" in f.content for f in fences(shown))


def test_a_small_allowance_goes_to_the_answer_before_its_headings():
    assert "The licence is MIT." in focus(MANUAL, "MIT", 40, markdown=True)


def test_one_sentence_is_found_in_a_megabyte_without_line_breaks():
    page = FILLER * 2000 + "The vault code is 7391. " + FILLER * 2000

    assert "The vault code is 7391." in focus(page, "vault code", 1000, markdown=True)


@settings(max_examples=300)
@given(pages(), st.sampled_from(["kelp", "海藻", "indented", "never closed"]), st.integers(1, 900))
def test_the_result_fits_and_leaves_no_fence_open(page, question, max_chars):
    shown = focus(page, question, max_chars, markdown=True)

    if max_chars < 60:
        assert len(shown or "") <= max_chars
    elif question in page:
        assert 0 < len(shown) <= max_chars
        assert not leaves_a_fence_open(shown)


@given(pages(), st.text(max_size=20) | st.just("kelp grows"), st.integers(1, 900))
def test_plain_text_comes_back_word_for_word_and_in_order(page, question, max_chars):
    position = 0
    for stretch in GAP.split(focus(page, question, max_chars, markdown=False) or "")[::2]:
        position = page.index(stretch.strip(), position) + len(stretch.strip())
    assert position <= len(page)
