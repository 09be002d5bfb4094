"""Scores texts against a question: BM25 over pieces of words, so that it needs no dictionary.

A word is looked for whole, by its beginning (which stands in for a stemmer) and by its inner
pieces (which find it in compounds and identifiers). Scripts without spaces are looked for by
pairs of characters. Only the question is tokenised; the page is merely searched, which is what
makes this quick.
"""

import math
import re
from bisect import bisect_right
from itertools import accumulate, pairwise
from typing import NamedTuple

from mcp_front.shaping.phrases import find_phrase, quoted_in
from protocol.words import fold, runs_of, telling_runs

_SATURATION = 0.5  # BM25's k1
_LENGTH_PENALTY = 0.5  # BM25's b
_STEM = 5
_PIECE = 4
_MOST_TERMS = 96  # Each term is one pass over the page.
_MOST_SAMPLED = 1000


class Term(NamedTuple):
    needle: str
    weight: float
    is_evidence: bool = False  # A scrap of a word ranks a match, but does not make one.
    part: str = ""  # an earlier term inside this one: only texts that hold it need searching


def terms_of(question: str) -> list[Term]:
    terms: dict[str, Term] = {}
    for unspaced, word in telling_runs(question) or runs_of(question):
        for term in _pairs(unspaced) if unspaced else _forms(word):
            if term.is_evidence or term.needle not in terms:
                terms[term.needle] = term
    if len(terms) > _MOST_TERMS:
        return [term for term in terms.values() if term.is_evidence][:_MOST_TERMS]
    return list(terms.values())


def _pairs(run: str) -> list[Term]:
    characters = [Term(character, 0.4, len(run) == 1) for character in run]
    return characters + [Term(a + b, 1.0, True, a) for a, b in pairwise(run)]


def _forms(word: str) -> list[Term]:
    if len(word) < _PIECE:
        return [Term(word, 0.4, True), Term(f" {word} ", 0.8, True, word)]
    root = word[: _PIECE if len(word) > _STEM else _PIECE - 1]
    stem = word[: max(_PIECE, min(_STEM, len(word) - 1))]
    inner = range(len(word) - _PIECE, 0, -3) if len(word) > _STEM else range(0)
    return [
        Term(root, 0.25),
        Term(f" {stem}", 0.5, True, root),
        Term(word, 0.35, True, root),
        *(Term(word[i : i + _PIECE], 0.5 / len(inner)) for i in inner),
    ]


def score(texts: list[bytes], terms: list[Term]) -> list[float] | None:
    """Return a score for each folded text, or None if none of them matches."""
    if not texts:
        return None
    per_byte = _SATURATION * _LENGTH_PENALTY * len(texts) / sum(len(text) for text in texts)
    floor = _SATURATION * (1 - _LENGTH_PENALTY)
    scores = [0.0] * len(texts)
    holders: dict[str, dict[int, int]] = {}
    for term in terms:
        needle = term.needle.encode()
        candidates = holders.get(term.part, range(len(texts)))
        counts = holders[term.needle] = {i: n for i in candidates if (n := texts[i].count(needle))}
        weight = term.weight * _rarity(len(counts), len(texts))
        for i, count in counts.items():
            scores[i] += weight * count / (count + floor + per_byte * len(texts[i]))
    evidence = (term.needle for term in terms if term.is_evidence)
    is_match = any(_is_word(needle, texts[i]) for needle in evidence for i in holders[needle])
    return scores if is_match else None


def share_held(question: str, found: bytes, texts: list[bytes]) -> float:
    """How much of the question's words `found` holds, from 0 to 1. Rare words count for more."""
    stems = {
        stem.encode()
        for unspaced, word in telling_runs(question)
        for stem in unspaced or [word[: max(_PIECE, min(_STEM, len(word) - 2))]]
    }
    sample = texts[:: len(texts) // _MOST_SAMPLED + 1]
    weights = {stem: _rarity(sum(stem in text for text in sample), len(sample)) for stem in stems}
    return sum(weights[s] for s in stems if s in found) / sum(weights.values()) if stems else 1.0


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def best_matches(texts: list[str], question: str, weakest_share: float) -> list[int]:
    """Indexes, best first, of the texts that hold what is quoted, or else score near the best."""
    scores = score(list(map(fold, texts)), terms_of(question)) or [0.0] * len(texts)
    if phrases := quoted_in(question):
        joined, ends = "\0".join(texts), list(accumulate(len(text) + 1 for text in texts))
        starts = (start for phrase in phrases for start, _ in find_phrase(joined, phrase))
        chosen = {bisect_right(ends, start) for start in starts}
    else:
        weakest = weakest_share * max(scores, default=0)
        chosen = {i for i, points in enumerate(scores) if points and points >= weakest}
    return sorted(chosen, key=lambda i: (-scores[i], i))


def _is_word(needle: str, text: bytes) -> bool:
    """Whether a needle found in `text` is more than a few letters of some other word."""
    if len(needle) >= _PIECE or not needle.isascii():
        return True
    # Spaces alone would miss it beside Chinese text or inside curly quotes.
    return re.search(rb"(?<![a-z])%s(?:s|es)?(?![a-z])" % needle.encode(), text) is not None
