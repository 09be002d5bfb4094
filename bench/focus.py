"""How many answers `focus` keeps in 5% of a page, and how its time grows with the page.

The pages and questions are regrouped from XQuAD (Artetxe, Ruder and Yogatama; CC BY-SA 4.0). Of
each language's two pages, the first is the one that the weights were tuned on.
"""

import gzip
import json
import time
from collections import defaultdict

from bench.peers import CORPUS
from bench.report import Row, figure, ratio_row
from mcp_front.shaping.focus import focus
from mcp_front.shaping.paging import cut

TARGET = 0.98


def measure() -> list[Row]:
    by_language = defaultdict(list)
    with gzip.open(CORPUS / "xquad-dev.jsonl.gz", "rt", encoding="utf-8") as lines:
        for page in map(json.loads, lines):
            by_language[page["lang"]].append(page)
    rows = [_quality(f"`{language}`", pages, TARGET) for language, pages in by_language.items()]
    untuned = [pages[1] for pages in by_language.values()]
    return [*rows, _quality("the pages not tuned on", untuned), *_speed(by_language["en"][0])]


def _quality(label, pages, target=None) -> Row:
    ours, start = [], []
    for page in pages:
        text = _markdown(page)
        allowance = len(text) // 20
        for pair in page["questions"]:
            shown = focus(text, pair["question"], allowance, markdown=True) or text[:allowance]
            ours.append(pair["answer"] in shown)
            start.append(pair["answer"] in text[:allowance])
    kept, baseline = sum(ours) / len(ours), sum(start) / len(start)
    return Row(
        f"`focus`, answers kept in 5% of the page: {label}",
        f"{kept:.1%}",
        f"the page's start: {baseline:.1%}",
        f"{kept / baseline:.1f}x",
        f"at least {target:.0%}" if target else "",
        kept >= target if target else None,
    )


def _speed(page) -> list[Row]:
    text = _markdown(page)
    questions = [pair["question"] for pair in page["questions"]]
    with_code = text + "\n\n```python\nprint('example')\n```\n\n" * 20
    small, large = (with_code * (size // len(with_code)) for size in (1_000_000, 10_000_000))

    def focus_ms(text, count):
        return _mean_ms(lambda q: focus(text, q, 20_000, markdown=True), questions[:count])

    last_excerpt_ms = _mean_ms(
        lambda offset: cut(large, offset, 20_000, markdown=True), [len(large) - 30_000] * 5
    )
    return [
        Row(
            f"`focus`, CPU on a page of {len(text):,} characters",
            f"{figure(focus_ms(text, 200))} ms",
        ),
        ratio_row(
            "`focus`, CPU per million characters of a 10 MB page",
            focus_ms(large, 5) / len(large) * 1e6,
            "a 1 MB page",
            focus_ms(small, 5) / len(small) * 1e6,
            at_most=1.5,
        ),
        Row(
            "Paging, CPU for an excerpt at the end of a 10 MB page", f"{figure(last_excerpt_ms)} ms"
        ),
    ]


def _markdown(page) -> str:
    return "\n\n".join(
        "\n\n".join([f"## {section['title']}", *section["paragraphs"]])
        for section in page["sections"]
    )


def _mean_ms(function, arguments) -> float:
    started = time.process_time()
    for argument in arguments:
        function(argument)
    return (time.process_time() - started) * 1000 / len(arguments)
