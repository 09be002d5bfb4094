from hypothesis import given
from hypothesis import strategies as st

from workers.browser.settling import MAX_WAIT_S, Settling, Sight, patience

SIGHTS = st.builds(
    Sight,
    size=st.integers(0, 5000),
    short_lines=st.sampled_from([(), ("Loading…",), ("Tides",)]),
    state=st.sampled_from(["loading", "interactive", "complete"]),
    next_timer_s=st.none() | st.floats(-1, 100),
    refresh=st.sampled_from(["", "0;url=/", "5, /", "600; url=/", "3", "soon"]),
    **dict.fromkeys(
        ["has_frames", "scripted", "bundled", "busy", "polls", "fetching", "listening"],
        st.booleans(),
    ),
)


def settles_at(sight_at, requests_ended=lambda now: 0):
    settling = Settling(0)
    moments = (tick / 100 for tick in range(1500))
    settled = (
        now
        for now in moments
        if settling.has_settled(sight_at(now), now, page=1, requests_ended=requests_ended(now))
    )
    return next(settled, None)


def test_a_page_without_scripts_is_read_at_the_first_look():
    assert settles_at(lambda now: Sight(size=20)) == 0


def test_a_request_is_waited_for_and_so_is_what_follows_it():
    def sight_at(now):
        return Sight(size=20, scripted=True, bundled=True, fetching=now < 2)

    assert 2.1 < settles_at(sight_at) < 2.2


def test_requests_too_quick_to_be_seen_pending_still_count():
    sight = Sight(size=20, scripted=True, bundled=True)

    assert settles_at(lambda now: sight, lambda now: int(min(now, 1) * 20)) > 1


def test_a_clock_does_not_keep_a_page_waiting_but_growing_text_does():
    assert settles_at(lambda now: Sight(size=20 + int(now * 10) % 2, polls=True)) < 1.2
    assert settles_at(lambda now: Sight(size=20 + int(min(now, 3) * 10), polls=True)) == 4


def test_a_distant_timer_is_waited_for_only_by_a_page_with_nothing_to_show():
    assert patience(Sight(size=5000, next_timer_s=5)) == 0
    assert patience(Sight(size=8, short_lines=("Loading…",), next_timer_s=5)) == MAX_WAIT_S


@given(SIGHTS)
def test_a_page_that_stays_the_same_always_settles(sight):
    assert settles_at(lambda now: sight) <= MAX_WAIT_S


@given(SIGHTS)
def test_a_pending_request_is_always_waited_for(sight):
    assert not sight.fetching or patience(sight) >= 2
