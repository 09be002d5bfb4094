from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.coverage import covers_query
from protocol.params import SearchParams
from protocol.results import Hit, Hits

_LINES = Path(__file__).with_name("coverage_cases.txt").read_text(encoding="utf-8").splitlines()
CASES = [line.split(" | ") for line in _LINES if not line.startswith("#")]
PARTS = {"tuned": [c for i, c in enumerate(CASES) if i % 3 != i // 3 % 3]}
PARTS["held out"] = [case for case in CASES if case not in PARTS["tuned"]]


def covers(query, *texts):
    hits = [Hit("https://a.example/", *text.split(": ", 1)) for text in texts]
    return covers_query(Hits(hits), SearchParams(query))


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("label", ["good", "weak"])
def test_the_rule_agrees_with_the_labels(part, label):
    cases = [case[1:] for case in PARTS[part] if case[0] == label]
    agreed = sum(covers(*case) == (label == "good") for case in cases)
    print(f"{part}, {label}: {agreed} of {len(cases)}")
    assert len(CASES) >= 150 and agreed >= 0.8 * len(cases)


@pytest.mark.parametrize(
    "query, hits, expected",
    [
        ("vegan ramen", ["Ramen: a dish", "Veganism: a diet"], False),
        ("vegan ramen", ["Veganism: a diet", "Ramen: it can be vegan"], True),
        ("postgres release notes 17", ["Postgres 170: release notes"], False),
        ("CAFÉ Zürich", ["Cafe: in zurich"], True),
        ("tides -moon site:example.org", ["Tide: of the sea"], True),
        ("cat", ["Education: a vocation"], False),
        ("what is it?", ["Anything: with no telling word, nothing can be missing"], True),
    ],
)
def test_what_covers_a_query(query, hits, expected):
    assert covers(query, *hits) is expected


@given(st.text(max_size=50), st.text(max_size=50))
def test_a_hit_that_repeats_the_query_covers_it_whatever_else_was_found(query, other):
    assert covers(query, other, query)
