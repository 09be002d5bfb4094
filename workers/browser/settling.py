"""When a page has settled. Pure: the caller polls the page and keeps the clock.

A page has settled when its text has stayed the same for a period that depends on what is pending.
One with nothing pending is read at once, and nothing is waited on for ever.
"""

import re

from msgspec import Struct

from workers.page.verdict import SHORT_PAGE, is_placeholder

MAX_WAIT_S = 10.0
VITE_CLIENT = "/@vite/client"

_REFRESH = re.compile(r"\s*(\d{1,3})[\d.]*\s*[;,]\s*\S")
_LONGEST_REFRESH_S = 5
_AFTER_SCROLL_S = 0.4
_CHALLENGE = re.compile(r"just a moment|checking your browser|verifying you are human", re.I)
_LIVE_RELOAD = re.compile(r"/(?:__webpack_hmr|_next/(?:webpack-)?hmr|livereload|ng-cli-ws)$")


class FrameState(Struct, frozen=True):
    """A frame at one moment, as `scripts/state.js` reports it, and what its network is doing."""

    size: int = 0  # characters of visible text
    short_lines: tuple[str, ...] = ()
    has_frames: bool = False
    found: bool = True  # the caller's selector, if there is one
    ready_state: str = "complete"
    scripted: bool = False
    bundled: bool = False  # Scripts from files may be at work in ways that we cannot see.
    animated: bool = False
    busy: bool = False
    next_timer_s: float | None = None
    polls: bool = False
    watches_scroll: bool = False
    refresh: str | None = None
    fetching: bool = False
    listening: bool = False

    @property
    def is_loading(self) -> bool:
        return self.fetching or self.ready_state == "loading"


def is_live_reload(url: str, vite_client: str | None = None) -> bool:
    """Whether a channel is a development server's, which tells of edits and brings no content."""
    place = url.partition("://")[2].partition("?")[0]
    # Vite's socket is at the base path that its client script came from.
    is_vite = place.rstrip("/") + VITE_CLIENT == (vite_client or "").partition("://")[2]
    return is_vite or _LIVE_RELOAD.search(place) is not None


def quiet_period_s(state: FrameState) -> float:
    """For how many seconds the text must have stayed the same."""
    says_wait = any(is_placeholder(line) or _CHALLENGE.match(line) for line in state.short_lines)
    is_short = state.size < SHORT_PAGE
    is_bare = (says_wait and is_short) or not (state.size or state.has_frames)
    is_thin = says_wait or is_short

    timer_s = MAX_WAIT_S + 1 if state.next_timer_s is None else state.next_timer_s
    has_activity = (
        state.polls or state.listening or (state.scripted and state.ready_state != "complete")
    )

    if (refresh := _REFRESH.match(state.refresh or "")) and int(refresh[1]) <= _LONGEST_REFRESH_S:
        return int(refresh[1]) + 2.0
    if is_bare and (state.is_loading or has_activity or state.busy or timer_s < MAX_WAIT_S):
        return MAX_WAIT_S
    if state.is_loading or state.busy:
        return 6.0 if is_thin else 2.5
    if timer_s < (3.0 if is_thin else 1.5):
        return 4.0 if is_thin else 2.0
    if has_activity or (is_bare and state.scripted):
        return 1.0
    return 0.0


def idle_period_s(state: FrameState) -> float:
    """For how long nothing must have been pending, since one step may lead to the next."""
    return 0.15 if state.bundled else 0.01 if state.scripted else 0.0


class Settling:
    """Tracks one wait."""

    def __init__(self, now: float) -> None:
        self._seen: set[tuple[int, int]] = set()
        self._changed_at = self._active_at = now
        self._requests_ended = -1
        self._quiet_period_s = 0.0

    def resume(self, now: float) -> None:
        """Wait for what scrolling has started, but not again for what was given up on."""
        self._active_at = now
        self._changed_at = now - max(self._quiet_period_s - _AFTER_SCROLL_S, 0)

    def has_settled(self, state: FrameState, now: float, *, page: int, requests_ended: int) -> bool:
        needed = self._quiet_period_s = quiet_period_s(state)
        # A clock or a carousel soon has only sizes that it has had before.
        if (page, state.size) not in self._seen:
            self._seen.add((page, state.size))
            self._changed_at = self._active_at = now
        if needed or requests_ended != self._requests_ended:
            self._active_at = now
        self._requests_ended = requests_ended
        if needed:
            return now - self._changed_at >= needed
        return now - self._active_at >= idle_period_s(state)
