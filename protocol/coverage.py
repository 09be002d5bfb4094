"""Whether hits are about the query. A small index returns something for almost any words."""

import re
import unicodedata
from itertools import pairwise

from protocol.params import SearchParams
from protocol.results import Hit, Hits
from protocol.words import runs_of, telling_runs

_ENOUGH = 0.7  # the share of the query that one hit must hold
_STEM = 5
_HEAVIEST = 6  # Longer words tell more, up to this many letters.
_MOST_CHARS = 1000  # of the query, and of each hit
_OPERATOR = re.compile(r"(?<!\S)(?:-\S+|(?:site|filetype|inurl):\S+|OR(?!\S))")
# Accents, and the vowel points of Hebrew and Arabic. Other scripts' marks are their letters.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
# Hiragana is mostly grammar, and these Chinese and Korean words only join or ask.
_PARTICLES = re.compile("[\u3040-\u309f的是谁吗呢]+|什么|如何|怎么|어디|무엇|누구|[의는은을를]$")
# Words that join, or that say what kind of answer is wanted. A good hit need not repeat them.
_SAYS_LITTLE = re.compile(
    "between|definition|explain(ed)?|guide|introduction|meaning|overview|please|tell|tutorial"
    "|versus|vs|works?|d[aeiou]|de[lmns]|een|e[nst]|het|il|l[ao]s|para|por|une?|van|von|y"
)


def covers_query(found: Hits, params: SearchParams) -> bool:
    """One hit must hold the query: a hit for each of its words answers nothing."""
    terms = _terms(params.query)
    return not terms or any(_share_held(terms, hit) >= _ENOUGH for hit in found.hits)


def _terms(query: str) -> dict[str, float]:
    """What to look for, with its weight. A space stands for the edge of a word."""
    terms: dict[str, float] = {}
    for unspaced, word in telling_runs(_OPERATOR.sub(" ", query[:_MOST_CHARS])):
        if not _SAYS_LITTLE.fullmatch(word) and (word := _unaccented(word)):
            is_exact = len(word) < 3 or _has_digit(word)
            stem = word[: max(3, min(_STEM, len(word) - 1))]
            terms[f" {word} " if is_exact else f" {stem}"] = min(len(word), _HEAVIEST)
        for piece in filter(None, _PARTICLES.split(unspaced)):
            pairs = [a + b for a, b in pairwise(piece)] or [piece]
            terms |= dict.fromkeys(pairs, 2 * len(piece) / len(pairs))
    return terms


def _share_held(terms: dict[str, float], hit: Hit) -> float:
    runs = runs_of(f"{hit.title} {hit.snippet}"[:_MOST_CHARS])
    text = f" {' '.join(unspaced or _unaccented(word) for unspaced, word in runs)} "
    missing = [term for term in terms if term not in text]
    if any(map(_has_digit, missing)):
        return 0  # Another year, version or error code is another subject.
    return 1 - sum(terms[term] for term in missing) / sum(terms.values())


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _unaccented(word: str) -> str:
    return _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word))
