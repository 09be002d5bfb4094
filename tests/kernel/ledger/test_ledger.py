"""The ledger's statements, on both stores."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kernel.config import load_config
from kernel.ledger import stores, summarise
from kernel.ledger.ledger import Ledger
from kernel.ledger.records import Batch, Charge, Entry, Health, Latency, new_id
from kernel.ledger.stores import LedgerError, open_store
from tests.support.frugal import write_config

DAY = "2027-03-15"


@pytest.fixture
def open_ledger(place):
    config, opened = load_config(write_config(place)), []

    def open_one():
        opened.append(Ledger(open_store(config)))
        return opened[-1]

    yield open_one
    for ledger in opened:
        ledger.store.close()


def charge(amount, day=DAY):
    return Charge(new_id(), day, "paid", "", amount)


def write(ledger, **parts):
    return ledger.write(Batch.empty()._replace(**parts), DAY)


def test_spend_is_summed_by_utc_day_and_month(open_ledger):
    charges = [charge(1), charge(10, "2027-03-01"), charge(100, "2027-02-28")]
    spend = write(open_ledger(), charges=charges)
    assert (spend.today, spend.this_month) == ({"paid": 1}, {"paid": 11})


def test_an_unsettled_reservation_stays_spent(open_ledger):
    wanted = charge(5)
    open_ledger().reserve([(wanted, lambda _: wanted)])
    assert open_ledger().spend(DAY).today == {"paid": 5}


def test_every_write_is_safe_to_repeat(open_ledger):
    ledger, wanted = open_ledger(), charge(5)
    entry = Entry(new_id(), 0, "", "search", "paid", "won", latency_ms=1234, cost=3)
    for _ in range(2):
        assert ledger.reserve([(wanted, lambda _: wanted)])[1].today == {"paid": 5}
    for _ in range(2):
        spend = write(ledger, charges=[wanted._replace(amount=3)], entries=[entry])
    assert spend.today == {"paid": 3}
    assert ledger.store.run("SELECT entries, cost FROM usage") == [(1, 3)]
    assert ledger.store.run("SELECT latency_ms, answers FROM timings") == [(1200, 1)] * 2


def test_reservations_from_many_connections_exclude_each_other(open_ledger):
    def reserve_ten(ledger):
        granted = 0
        for wanted in (charge(1) for _ in range(10)):

            def decide(spend, wanted=wanted):
                return wanted if spend.today.get("paid", 0) < 25 else None

            granted += bool(ledger.reserve([(wanted, decide)])[0][0])
        return granted

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(reserve_ten, [open_ledger() for _ in range(4)])) == 25


def test_a_reservation_counts_the_charges_that_were_waiting_to_be_written(open_ledger):
    wanted, seen = charge(1), []
    open_ledger().reserve([(wanted, lambda spend: seen.append(spend.today["paid"]))], [charge(4)])
    assert seen == [4]


def test_old_entries_past_the_limit_go_and_every_sum_stays(open_ledger, monkeypatch):
    monkeypatch.setattr("kernel.ledger.ledger.MAX_ENTRIES", 1500)

    def entries(count, at):
        ids = (f"{int(at):09x}{new_id()}" for _ in range(count))  # An id begins with its time.
        return [Entry(each, at, "ci", "search", "paid", "won", cost=2) for each in ids]

    ledger = open_ledger()
    for _ in range(5):
        write(ledger, entries=entries(1000, time.time() - 7200))
    assert ledger.store.run("SELECT COUNT(*) FROM entries") == [(1500,)]

    recent = [entries(1000, time.time()) for _ in range(3)]
    for batch in (*recent, recent[0]):  # The last is a write that is repeated.
        write(ledger, entries=batch)
    assert ledger.store.run("SELECT COUNT(*) FROM entries") == [(3000,)]
    assert ledger.store.run("SELECT SUM(entries), SUM(cost) FROM usage") == [(8000, 16000)]
    assert summarise(ledger.store).latency == {("search", "paid"): {0: 8000}}


def test_only_one_kernel_gets_the_probe(open_ledger):
    cooled = Health(3, 1, cooldown_until=100, cause="provider", changed_at=40)
    write(open_ledger(), health={"a": cooled}, latency={"a": Latency(3, 1.5, 0.5)})
    first, second = (cooled._replace(cooldown_until=at + 10, changed_at=at) for at in (101, 102))
    assert open_ledger().claim_probe("a", first) == first
    assert open_ledger().claim_probe("a", second) == first
    assert open_ledger().snapshot(DAY).latency == {"a": Latency(3, 1.5, 0.5)}


def test_a_stray_failure_does_not_end_a_cooldown_but_a_recovery_does(open_ledger):
    ledger, cooling = open_ledger(), Health(1, 1, cooldown_until=900, cause="quota", changed_at=10)
    write(ledger, health={"a": cooling})
    write(ledger, health={"a": Health(failures=1, changed_at=11)})
    assert ledger.snapshot(DAY).health["a"] == cooling
    write(ledger, health={"a": Health(changed_at=12)})
    assert ledger.snapshot(DAY).health["a"].cooldown_until == 0


def test_a_later_release_migrates_it_and_an_earlier_one_then_refuses(open_ledger, monkeypatch):
    write(open_ledger(), charges=[charge(7)])
    with monkeypatch.context() as later:
        later.setattr(stores, "MIGRATIONS", (*stores.MIGRATIONS, ("CREATE TABLE more (a TEXT)",)))
        later.setattr(stores, "VERSION", stores.VERSION + 1)
        upgraded = open_ledger()
        assert upgraded.spend(DAY).today == {"paid": 7}
        assert upgraded.store.run("SELECT * FROM more") == []
    with pytest.raises(LedgerError, match="newer Frugal"):
        open_ledger().spend(DAY)
