"""Keeps the passages of a page that answer a question."""

import heapq
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from mcp_front.shaping.gaps import Focused, Part, Source
from mcp_front.shaping.names import sole_name
from mcp_front.shaping.paging import cut
from mcp_front.shaping.passages import NO_PARENT, Passage, split_passages
from mcp_front.shaping.phrases import find_phrase, quoted_in
from mcp_front.shaping.ranking import score, share_held, terms_of
from protocol.words import fold

# The answer often has none of the question's words: it is the example after the sentence that
# matches, or the text under the heading that does.
_FROM_HEADING = 0.5
_FROM_PREVIOUS = 0.5
_FROM_NEXT = 0.3
_FADING = 0.8
# A page's opening sums it up. The bonus is halved at this many characters from the start.
_OPENING_BONUS = 0.6
_OPENING_CHARS = 6000
_WEAKEST_SHARE = 0.2  # of the best score. Room left over is not filled with worse.
_WEAK_BELOW = 0.4  # of the question, in the best passage. bench/focus.py shows what it flags.


def best_passages(
    source: Source,
    question: str,
    max_chars: int,
    passages: list[Passage] | None = None,
    *,
    page_url: str | None = None,
) -> Focused | None:
    """Return the best passages in page order, under their headings, or None if nothing matches."""
    text = source.text
    if passages is None:
        passages = split_passages(text, max_chars, markdown=source.is_markdown)
    folded, scores = _scored([text[p.start : p.end] for p in passages], question, page_url)
    if scores and (name := sole_name(question)):
        # Where the page has `is_leap_day`, the passages with only "day" are of no use.
        needle = fold(name).strip()
        if any(has_name := [needle in each for each in folded]):
            scores = [points if has else 0.0 for points, has in zip(scores, has_name, strict=True)]
    most = max_chars // 40 + 10
    if phrases := quoted_in(question):
        ranked = _rank_by_phrases(text, passages, phrases, scores)[:most]
    else:
        ranked = _rank(passages, scores, most) if scores else []
    if not ranked:
        return None
    if chosen := _choose(passages, ranked, max_chars, source.gap_cost):
        focused = source.join(_parts(source, passages, chosen))
    else:  # There is no room for gap marks, and perhaps not for all of the passage.
        best = passages[ranked[0]]
        shown = cut(_show(source, best, best).shown, 0, max_chars, markdown=source.is_markdown)
        focused = Focused(shown.text, [(best.start, best.end)])
    found = b"".join(folded[i] for i in _with_titles(passages, ranked[0]))
    focused.is_weak = not phrases and share_held(question, found, folded) < _WEAK_BELOW
    return focused


def _scored(
    texts: list[str], question: str, page_url: str | None
) -> tuple[list[bytes], list[float] | None]:
    """Each text folded, and its score.

    A question often names the product, and so does the address of every link within its site.
    Those addresses count only if nothing else matches.
    """
    terms = terms_of(question)
    opening = page_url and f"]({'/'.join(page_url.split('/')[:3])}/"
    if opening and any(opening in text for text in texts):
        address = re.compile(rf"{re.escape(opening)}[^\s)]*+")
        folded = [fold(address.sub("", text)) for text in texts]
        if scores := score(folded, terms):
            return folded, scores
    folded = list(map(fold, texts))
    return folded, score(folded, terms)


def _with_titles(passages: list[Passage], index: int) -> Iterator[int]:
    while index != NO_PARENT:
        yield index
        index = passages[index].parent


def _rank_by_phrases(
    text: str, passages: list[Passage], phrases: list[str], scores: list[float] | None
) -> list[int]:
    """Only the passages that hold a phrase, and what each introduces. More phrases rank higher."""
    starts = [passage.start for passage in passages]
    held: dict[int, set[str]] = {}
    for phrase in phrases:
        for start, end in find_phrase(text, phrase):
            for i in range(max(bisect_right(starts, start) - 1, 0), bisect_left(starts, end)):
                if start < passages[i].end:
                    held.setdefault(i, set()).add(phrase)
    ranked = []
    for i in sorted(held, key=lambda i: (-len(held[i]), -scores[i] if scores else 0, i)):
        start, end, _, is_title, _ = passages[i]
        introduces = is_title or text[start:end].rstrip().endswith(":")
        ranked += [i, i + 1] if introduces and i + 1 < len(passages) else [i]
    return ranked


def _rank(passages: list[Passage], own: list[float], most: int) -> list[int]:
    own = [
        points * (1 + _OPENING_BONUS * _OPENING_CHARS / (_OPENING_CHARS + passage.start))
        for points, passage in zip(own, passages, strict=True)
    ]
    scores = own.copy()
    inherited = [0.0] * len(passages)
    echo = 0.0  # of the passages before, within the section
    for i, passage in enumerate(passages):
        if passage.parent != NO_PARENT:
            inherited[i] = _FROM_HEADING * (own[passage.parent] + inherited[passage.parent])
        if passage.is_title:
            echo = 0.0
        elif i and not passages[i - 1].is_title:
            scores[i - 1] += _FROM_NEXT * own[i]
        scores[i] += inherited[i] + echo
        echo = max(_FROM_PREVIOUS * own[i], _FADING * echo)
    weakest = _WEAKEST_SHARE * max(scores)
    worthy = (i for i, value in enumerate(scores) if value >= weakest)
    return heapq.nlargest(most, worthy, key=scores.__getitem__)


def _choose(passages: list[Passage], ranked: list[int], max_chars: int, gap_cost: int) -> list[int]:
    chosen: set[int] = set()
    room = max_chars - gap_cost
    for best in ranked:
        group = [i for i in _with_titles(passages, best) if i not in chosen]
        # A passage that follows on from another needs no gap mark before it.
        costs = [
            _cost(passages[i]) + (2 if _follows(passages, i, chosen, group) else gap_cost)
            for i in group
        ]
        if not chosen:
            # The best passage matters more than its outer headings, or any lesser passage.
            while group and sum(costs) > room:
                del group[-1], costs[-1]
                if costs:
                    costs[-1] = _cost(passages[group[-1]]) + gap_cost
            if not group:
                break
        if sum(costs) <= room:
            room -= sum(costs)
            chosen.update(group)
    return sorted(chosen)


def _follows(passages: list[Passage], i: int, chosen: set[int], group: list[int]) -> bool:
    return (i - 1 in chosen or i - 1 in group) and passages[i - 1].end == passages[i].start


def _cost(passage: Passage) -> int:
    fence = passage.fence
    wrapping = len(fence.opening + fence.margin + fence.closing) + 1 if fence else 0
    return passage.end - passage.start + wrapping


def _parts(source: Source, passages: list[Passage], chosen: list[int]) -> list[Part]:
    stretches: list[list[int]] = []
    for i in chosen:
        if stretches and stretches[-1][-1] == i - 1 and passages[i - 1].fence is passages[i].fence:
            stretches[-1].append(i)
        else:
            stretches.append([i])
    return [_show(source, passages[stretch[0]], passages[stretch[-1]]) for stretch in stretches]


def _show(source: Source, first: Passage, last: Passage) -> Part:
    return source._replace(fence=first.fence).part(first.start, last.end)
