"""When a page has settled. Pure: the caller looks at the page and keeps the clock.

A page has settled when its text has stayed the same for as long as its signs of life deserve.
One with nothing pending is read at once, and no sign of life is waited on for ever.
"""

import re

from msgspec import Struct

from workers.page.verdict import SHORT_PAGE, is_placeholder

MAX_WAIT_S = 10.0

_REFRESH = re.compile(r"\s*(\d{1,3})[\d.]*\s*[;,]\s*\S")
_LONGEST_REFRESH_S = 5
_CHALLENGE = re.compile(r"just a moment|checking your browser|verifying you are human", re.I)


class Sight(Struct, frozen=True):
    """One look at a frame, as `sight.js` reports it, and what its network is doing."""

    size: int = 0  # characters of visible text
    short_lines: tuple[str, ...] = ()
    has_frames: bool = False
    found: bool = True  # the caller's selector, if there is one
    state: str = "complete"  # document.readyState
    scripted: bool = False
    bundled: bool = False  # Scripts from files may be at work in ways that we cannot see.
    busy: bool = False
    next_timer_s: float | None = None
    polls: bool = False
    refresh: str = ""
    fetching: bool = False
    listening: bool = False

    @property
    def is_loading(self) -> bool:
        return self.fetching or self.state == "loading"


def patience(sight: Sight) -> float:
    """For how many seconds the text must have stayed the same."""
    says_wait = any(is_placeholder(line) or _CHALLENGE.match(line) for line in sight.short_lines)
    is_short = sight.size < SHORT_PAGE
    is_bare = (says_wait and is_short) or not (sight.size or sight.has_frames)
    is_thin = says_wait or is_short

    timer_s = MAX_WAIT_S + 1 if sight.next_timer_s is None else sight.next_timer_s
    stirs = sight.polls or sight.listening or (sight.scripted and sight.state != "complete")

    if (refresh := _REFRESH.match(sight.refresh)) and int(refresh[1]) <= _LONGEST_REFRESH_S:
        return int(refresh[1]) + 2.0
    if is_bare and (sight.is_loading or stirs or sight.busy or timer_s < MAX_WAIT_S):
        return MAX_WAIT_S
    if sight.is_loading or sight.busy:
        return 6.0 if is_thin else 2.5
    if timer_s < (3.0 if is_thin else 1.5):
        return 4.0 if is_thin else 2.0
    if stirs or (is_bare and sight.scripted):
        return 1.0
    return 0.0


def calm_needed(sight: Sight) -> float:
    """For how long nothing must have been pending, since one step may lead to the next."""
    return 0.15 if sight.bundled else 0.01 if sight.scripted else 0.0


class Settling:
    """The course of one wait."""

    def __init__(self, now: float) -> None:
        self._seen: set[tuple[int, int]] = set()
        self._changed_at = self._stirred_at = now
        self._requests_ended = -1

    def has_settled(self, sight: Sight, now: float, *, page: int, requests_ended: int) -> bool:
        needed = patience(sight)
        # A clock or a carousel soon has only sizes that it has had before.
        if (page, sight.size) not in self._seen:
            self._seen.add((page, sight.size))
            self._changed_at = self._stirred_at = now
        if needed or requests_ended != self._requests_ended:
            self._stirred_at = now
        self._requests_ended = requests_ended
        if needed:
            return now - self._changed_at >= needed
        return now - self._stirred_at >= calm_needed(sight)
