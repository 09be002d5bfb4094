from hypothesis import given
from hypothesis import strategies as st

from frugal_cli.remote_worker.lease import Lease


def heard_at(*times):
    lease = Lease(0)
    for now in times:
        lease.renew(now)
    return lease


@given(st.lists(st.floats(0, 1.99), max_size=30))
def test_it_holds_while_the_kernel_is_heard(gaps):
    lease, now = Lease(0), 0
    for gap in gaps:
        lease.renew(now := now + gap)
        assert lease.holds(now)


def test_it_lapses_in_silence():
    assert heard_at(1).holds(3)
    assert not heard_at(1).holds(3.01)


def test_the_backlog_behind_a_gap_is_doubted_for_a_second():
    assert not heard_at(1, 4, 4.01, 4.5).holds(4.99)
    assert heard_at(1, 4, 4.01, 4.5).holds(5)


def test_a_clock_that_is_set_back_costs_one_second():
    assert not heard_at(1, -3600).holds(-3600)
    assert heard_at(1, -3600).holds(-3599)
