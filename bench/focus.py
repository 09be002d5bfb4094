"""How many answers `focus` keeps, when it calls a match weak, and how its time grows with the page.

The natural questions were asked without sight of the answer, so they are the nearer to real use.
docs/datasets.md has their sources. An answer is kept if half of its three-word runs on the page
are in the result. Every other page, and every other question on the one manual, was tuned on.
With 60 questions in each half, the sampling error is about 5 points. These 120 are an easy sample:
version 0.1.0 keeps 82% of them at 4,000 characters, and 73% of the 253 that they were drawn from.

The other questions are regrouped from XQuAD. They were written while looking at the answer and
share its words, which makes them easy. Of each language's two pages, the first was tuned on.
"""

import gzip
import json
import re
import time
from collections import defaultdict
from typing import NamedTuple

from bench.peers import CORPUS
from bench.report import Row, figure, ratio_row
from mcp_front.shaping.lookup import look_up
from mcp_front.shaping.paging import cut
from protocol.results import Page

TARGET = 0.98


class Question(NamedTuple):
    kind: str
    page: str
    question: str
    answer: str
    is_held_out: bool


def measure() -> list[Row]:
    by_language = defaultdict(list)
    for page in _read("xquad-dev"):
        by_language[page["lang"]].append(page)
    rows = [_quality(f"`{language}`", pages, TARGET) for language, pages in by_language.items()]
    untuned = [pages[1] for pages in by_language.values()]
    rows.append(_quality("the pages not tuned on", untuned))
    return [*_natural(), *rows, *_speed(by_language["en"][0])]


def _read(name) -> list[dict]:
    with gzip.open(CORPUS / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def _focus(text, question, size):
    return look_up(Page("", markdown=text), "markdown", question, size, question_chars=size)


def _shown(text, question, size) -> str:
    found = _focus(text, question, size)
    return found.text if found else text[:size]


def _natural() -> list[Row]:
    questions, numbers = [], {}
    for page in _read("questions-dev"):
        kind, text = page["kind"], page["markdown"]
        number = numbers.setdefault(text, len(numbers))
        for i, pair in enumerate(page["questions"]):
            is_held_out = (i if kind == "manual" else number) % 2 == 1
            questions.append(Question(kind, text, pair["question"], pair["answer"], is_held_out))
    held_out = [each for each in questions if each.is_held_out]
    return [
        *(_natural_quality("natural questions", questions, size) for size in (2000, 4000, 8000)),
        _natural_quality("natural questions not tuned on", held_out, 4000),
        *_weak_matches(held_out),
    ]


def _natural_quality(label, questions, size) -> Row:
    kept = sum(_is_kept(q, _shown(q.page, q.question, size)) for q in questions) / len(questions)
    baseline = sum(_is_kept(q, q.page[:size]) for q in questions) / len(questions)
    return Row(
        f"`focus`, answers kept in {size:,} characters: {len(questions)} {label}",
        f"{kept:.1%}",
        f"the page's start: {baseline:.1%}",
        f"{kept / baseline:.1f}x",
    )


def _weak_matches(questions) -> list[Row]:
    cases = defaultdict(list)
    for i, each in enumerate(questions):
        is_kept = _is_kept(each, _shown(each.page, each.question, 4000))
        cases[f"the answer was {'kept' if is_kept else 'lost'}"].append((each.page, each.question))
        others = [other.page for other in questions if other.kind != each.kind]
        cases["the page is on another subject"].append((others[i % len(others)], each.question))
    rows = []
    for label, pairs in sorted(cases.items()):
        weak = sum(not (found := _focus(*pair, 4000)) or found.is_weak for pair in pairs)
        measure = f"`focus` warns of a weak match or none, on questions not tuned on: {label}"
        rows.append(Row(measure, f"{weak} of {len(pairs)}"))
    return rows


def _is_kept(question, shown) -> bool:
    length = min(3, len(re.findall(r"\w+", question.answer)))

    def runs(text):
        words = re.findall(r"\w+", text.lower())
        return set(zip(*(words[i:] for i in range(length)), strict=False))

    wanted = runs(question.answer) & runs(question.page)
    return 2 * len(wanted & runs(shown)) >= len(wanted)


def _quality(label, pages, target=None) -> Row:
    ours, start = [], []
    for page in pages:
        text = _markdown(page)
        allowance = len(text) // 20
        for pair in page["questions"]:
            ours.append(pair["answer"] in _shown(text, pair["question"], allowance))
            start.append(pair["answer"] in text[:allowance])
    kept, baseline = sum(ours) / len(ours), sum(start) / len(start)
    return Row(
        f"`focus`, answers kept in 5% of the page: XQuAD, {label}",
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
        return _mean_ms(lambda q: _focus(text, q, 20_000), questions[:count])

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
