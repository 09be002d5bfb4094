from hypothesis import given
from hypothesis import strategies as st

from workers.browser.settling import (
    MAX_WAIT_S,
    FrameState,
    Settling,
    is_live_reload,
    quiet_period_s,
)

STATES = st.builds(
    FrameState,
    size=st.integers(0, 5000),
    short_lines=st.sampled_from([(), ("Loading…",), ("Tides",)]),
    ready_state=st.sampled_from(["loading", "interactive", "complete"]),
    next_timer_s=st.none() | st.floats(-1, 100),
    refresh=st.sampled_from([None, "0;url=/", "5, /", "600; url=/", "3", "soon"]),
    **dict.fromkeys(
        ["has_frames", "scripted", "bundled", "busy", "polls", "fetching", "listening"],
        st.booleans(),
    ),
)


def settles_at(state_at, requests_ended=lambda now: 0):
    settling = Settling(0)
    moments = (tick / 100 for tick in range(1500))
    settled = (
        now
        for now in moments
        if settling.has_settled(state_at(now), now, page=1, requests_ended=requests_ended(now))
    )
    return next(settled, None)


def test_a_page_without_scripts_is_read_at_the_first_look():
    assert settles_at(lambda now: FrameState(size=20)) == 0


def test_a_request_is_waited_for_and_so_is_what_follows_it():
    def state_at(now):
        return FrameState(size=20, scripted=True, bundled=True, fetching=now < 2)

    assert 2.1 < settles_at(state_at) < 2.2


def test_requests_too_quick_to_be_seen_pending_still_count():
    state = FrameState(size=20, scripted=True, bundled=True)

    assert settles_at(lambda now: state, lambda now: int(min(now, 1) * 20)) > 1


def test_a_clock_does_not_keep_a_page_waiting_but_growing_text_does():
    assert settles_at(lambda now: FrameState(size=20 + int(now * 10) % 2, polls=True)) < 1.2
    assert settles_at(lambda now: FrameState(size=20 + int(min(now, 3) * 10), polls=True)) == 4


def test_a_distant_timer_is_waited_for_only_by_a_page_with_nothing_to_show():
    assert quiet_period_s(FrameState(size=5000, next_timer_s=5)) == 0
    assert (
        quiet_period_s(FrameState(size=8, short_lines=("Loading…",), next_timer_s=5)) == MAX_WAIT_S
    )


@given(STATES)
def test_a_page_that_stays_the_same_always_settles(state):
    assert settles_at(lambda now: state) <= MAX_WAIT_S


@given(STATES)
def test_a_pending_request_is_always_waited_for(state):
    assert not state.fetching or quiet_period_s(state) >= 2


def test_only_a_development_servers_own_channel_is_live_reload():
    vite = "http://localhost:5173/shop/@vite/client"

    assert is_live_reload("ws://localhost:5173/shop/?token=a", vite)
    assert is_live_reload("ws://localhost:3000/_next/webpack-hmr")
    assert not is_live_reload("ws://localhost:5173/shop/orders", vite)
    assert not is_live_reload("ws://localhost:8000/shop/", vite)
    assert not is_live_reload("ws://localhost:5173/shop/")
