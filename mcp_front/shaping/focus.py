"""Keeps the passages of a page that answer a question."""

import heapq

from mcp_front.shaping.paging import cut
from mcp_front.shaping.passages import NO_PARENT, Passage, split_passages
from mcp_front.shaping.ranking import fold, score, terms_of

GAP = "[…]"
_GAP_COST = len(f"\n\n{GAP}\n\n")

# The answer often has none of the question's words: it is the example after the sentence that
# matches, or the text under the heading that does.
_FROM_HEADING = 0.5
_FROM_PREVIOUS = 0.3
_FROM_NEXT = 0.2
_FADING = 0.8
_WEAKEST_SHARE = 0.2  # of the best score. Room left over is not filled with worse.


def focus(text: str, question: str, max_chars: int, *, markdown: bool) -> str | None:
    """Return the best passages in page order, under their headings, or None if nothing matches."""
    passages = split_passages(text, max_chars, markdown=markdown)
    scores = score([fold(text[p.start : p.end]) for p in passages], terms_of(question))
    if scores is None:
        return None
    ranked = _rank(passages, scores, most=max_chars // 40 + 10)
    if chosen := _choose(passages, ranked, max_chars):
        return _render(text, passages, chosen)
    # There is no room for gap marks, and perhaps not for all of the passage.
    best = passages[ranked[0]]
    return cut(_show(text, best, best), 0, max_chars, markdown=markdown).text


def _rank(passages: list[Passage], own: list[float], most: int) -> list[int]:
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


def _choose(passages: list[Passage], ranked: list[int], max_chars: int) -> list[int]:
    chosen: set[int] = set()
    room = max_chars - _GAP_COST
    for best in ranked:
        group = []
        index = best
        while index != NO_PARENT and index not in chosen:
            group.append(index)
            index = passages[index].parent
        costs = [_cost(passages[member]) for member in group]
        if not chosen:
            # The best passage matters more than its outer headings, or any lesser passage.
            while group and sum(costs) > room:
                del group[-1], costs[-1]
            if not group:
                break
        if sum(costs) <= room:
            room -= sum(costs)
            chosen.update(group)
    return sorted(chosen)


def _cost(passage: Passage) -> int:
    fence = passage.fence
    wrapping = len(fence.opening + fence.margin + fence.closing) + 1 if fence else 0
    return passage.end - passage.start + wrapping + _GAP_COST


def _render(text: str, passages: list[Passage], chosen: list[int]) -> str:
    stretches: list[list[int]] = []
    for i in chosen:
        if stretches and stretches[-1][-1] == i - 1 and passages[i - 1].fence is passages[i].fence:
            stretches[-1].append(i)
        else:
            stretches.append([i])
    parts = []
    expected = 0
    for stretch in stretches:
        if stretch[0] > expected:
            parts.append(GAP)
        parts.append(_show(text, passages[stretch[0]], passages[stretch[-1]]))
        expected = stretch[-1] + 1
    return "\n\n".join(parts if expected == len(passages) else [*parts, GAP])


def _show(text: str, first: Passage, last: Passage) -> str:
    shown = text[first.start : last.end].lstrip("\r\n").rstrip()
    if fence := first.fence:
        margin = "" if text[first.start - 1] == "\n" else fence.margin
        return f"{fence.opening}{margin}{shown}\n{fence.closing}"
    return shown
