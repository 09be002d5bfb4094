"""The kernel's side of the ledger: a recent view in memory, and writes that run off the loop.

Only a reservation under a budget must wait for the ledger. All else is written behind, and kept
until the ledger takes it.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

from kernel.config import Config
from kernel.ledger.ledger import Ledger, ReservationRequest
from kernel.ledger.records import Batch, Charge, Entry, Health, Latency, Spend, utc_day
from kernel.ledger.stores import LOCK_WAIT_S, LedgerError, ledger_path, open_store
from kernel.ledger.unwritten import UnwrittenCharges
from kernel.tasks import repeat, watched

log = logging.getLogger(__name__)
T = TypeVar("T")

BRIEF_WAIT_S = 0.5  # for what a call can go without
FULL_WAIT_S = LOCK_WAIT_S + 1  # for what a call cannot go without
_VIEW_LIFE_S = 1.0
_WRITE_EVERY_S = 0.5
_WATCH_EVERY_S = 1.0
_MAX_UNWRITTEN_ENTRIES = 100_000


class _LedgerThread:
    """A connection, and the one thread that uses it."""

    def __init__(self, config: Config) -> None:
        self._ledger = Ledger(open_store(config))
        self._thread = ThreadPoolExecutor(1, "ledger")

    def run(self, work: Callable[[Ledger], T]) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._thread.submit(self._run, work))

    def _run(self, work: Callable[[Ledger], T]) -> T:
        started = time.monotonic()
        try:
            self._ledger.follow_replacement()
            return work(self._ledger)
        except LedgerError:
            if time.monotonic() - started > BRIEF_WAIT_S:
                raise
            # A quick failure is often a connection that went stale.
            self._ledger.follow_replacement()
            return work(self._ledger)

    def close(self) -> None:
        self._thread.submit(self._ledger.store.close)
        self._thread.shutdown(wait=False)


class AsyncLedger:
    def __init__(self, config: Config) -> None:
        self.spend: Spend | None = None  # None until the ledger has been read
        self.health: dict[str, Health] = {}
        self.latency: dict[str, Latency] = {}
        self.last_error: str | None = None  # until the ledger works again
        self.on_entry: Callable[[Entry], None] = lambda _: None
        self._keeps_stats = config.keeps_stats
        # Two threads, since a reader need not wait for a writer that is locked out.
        self._reader, self._writer = _LedgerThread(config), _LedgerThread(config)
        self._reading: asyncio.Task[None] | None = None
        self._read_at = 0.0
        self._writing: asyncio.Task[None] | None = None
        self._reserving: asyncio.Task[None] | None = None
        self._unreserved: dict[asyncio.Future[Charge | None], ReservationRequest] = {}
        self._unwritten = Batch.empty()  # all but the charges
        self._charges = UnwrittenCharges()
        self._last_known = ("", Spend.empty())  # a day and its spend, kept through an outage
        self._file = None if config.ledger.url else ledger_path(config)
        self._watching: asyncio.Task[None] | None = None
        self._urgent = asyncio.Event()
        self._written = asyncio.Event()  # set once `_unwritten` is in the ledger
        self._settling: asyncio.Event | None = None  # the same, for the latest settlement

    async def refresh(self, longest_s: float = BRIEF_WAIT_S) -> None:
        """Read what other kernels wrote, but wait only briefly for it."""
        now = time.monotonic()
        if self._file and not self._watching:
            self._watching = repeat("watching the ledger's file", _WATCH_EVERY_S, self._watch)
        if not self._reading or (self._reading.done() and now > self._read_at + _VIEW_LIFE_S):
            self._reading, self._read_at = watched("reading the ledger", self._read()), now
        wait_s = min(longest_s, self._read_at + BRIEF_WAIT_S - now)
        if not self._reading.done() and wait_s > 0:
            await asyncio.wait([self._reading], timeout=wait_s)

    async def refresh_fully(self) -> None:
        """Wait longer than a call would: a report without the ledger would mislead."""
        await self.refresh()
        if self._reading and self.spend is None:
            await asyncio.wait([self._reading], timeout=FULL_WAIT_S)

    async def reserve(
        self, wanted: Charge, decide: Callable[[Spend], Charge | None], wait_s: float
    ) -> Charge | None:
        """Raises LedgerError. The charge may then be written all the same, so settle it."""
        outcome: asyncio.Future[Charge | None] = asyncio.get_running_loop().create_future()
        self._unreserved[outcome] = (wanted, decide)
        if not self._reserving or self._reserving.done():
            self._reserving = watched("reserving in the ledger", self._reserve_in_groups())
        try:
            async with asyncio.timeout(wait_s):
                return await outcome
        except TimeoutError:
            raise LedgerError(self.last_error or "the ledger is locked or too slow") from None

    def remembered_spend(self, day: str) -> Spend:
        """For an outage: the day's total as last read, plus what this kernel has spent since."""
        known_day, known = self._last_known
        spend = Spend.empty()
        spend.today[""] = self._charges.total_on(day)  # Only the sum over providers is used.
        spend.today.update(known.today if known_day == day else {})
        return spend

    def settle(self, charge: Charge) -> None:
        self._charges.put(charge)
        self._settling = self._written
        self._write_behind(urgent=True)

    async def settled(self, longest_s: float) -> None:
        """Wait briefly, so that money given back is there for the caller's next call."""
        if self._settling and not self._settling.is_set() and not self.last_error:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._settling.wait(), min(BRIEF_WAIT_S, longest_s))

    async def claim_probe(self, account: str, probing: Health) -> bool:
        """Whether this kernel is the one to try a provider after its cooldown."""
        self.health[account] = probing
        if self.last_error:
            return True
        try:
            async with asyncio.timeout(BRIEF_WAIT_S):
                stored = await self._write(lambda ledger: ledger.claim_probe(account, probing))
        except (LedgerError, TimeoutError):
            return True
        self.health[account] = stored
        return stored == probing

    def record_health(self, account: str, health: Health) -> None:
        self.health[account] = self._unwritten.health[account] = health
        self._write_behind(urgent=True)

    def record_latency(self, provider: str, latency: Latency) -> None:
        self.latency[provider] = latency
        if self._keeps_stats:
            self._unwritten.latency[provider] = latency
            self._write_behind()

    def record(self, entry: Entry) -> None:
        self.on_entry(entry)
        if self._keeps_stats and len(self._unwritten.entries) < _MAX_UNWRITTEN_ENTRIES:
            self._unwritten.entries.append(entry)
            self._write_behind()

    async def flush(self) -> None:
        """Write now what would be written behind, and wait briefly for it."""
        if self._writing and not self._writing.done():
            self._urgent.set()
            await asyncio.wait([self._writing], timeout=BRIEF_WAIT_S if self.last_error else 2)

    async def close(self) -> None:
        await self.flush()
        for task in filter(None, (self._reading, self._reserving, self._writing, self._watching)):
            task.cancel()
        self._reader.close()
        self._writer.close()

    async def _watch(self) -> None:
        """Even an idle kernel must carry its spending over to a file that replaced its ledger."""
        if self._file and self._file.exists():  # A home that was deleted is not brought back.
            with suppress(LedgerError):  # The next call reports it.
                await self._reader.run(lambda _: None)

    def _learn(self, day: str, spend: Spend) -> None:
        self.spend, self._last_known = spend, (day, spend)

    async def _read(self) -> None:
        self.health = _not_from_the_future(self.health)
        day = utc_day(time.time())
        try:
            snapshot = await self._reader.run(lambda ledger: ledger.snapshot(day))
        except LedgerError as error:
            self.spend = None
            self._report(error)
            return
        self._learn(day, snapshot.spend)
        if not self._writing or self._writing.done():
            self.last_error = None
        self.latency |= snapshot.latency | self._unwritten.latency
        for account, theirs in _not_from_the_future(snapshot.health).items():
            ours = self.health.get(account, Health())
            only_a_failure = ours.failures and not ours.cooldown_until
            if theirs.changed_at > ours.changed_at or (
                only_a_failure and theirs.cooldown_until > ours.changed_at
            ):
                self.health[account] = theirs

    async def _reserve_in_groups(self) -> None:
        """Requests that arrive during a commit share the next, so the disk is no bottleneck."""
        while waiting := {o: request for o, request in self._unreserved.items() if not o.done()}:
            day = min(wanted.day for wanted, _ in waiting.values())
            group = {o: request for o, request in waiting.items() if request[0].day == day}
            self._unreserved = {o: request for o, request in waiting.items() if o not in group}
            earlier = self._charges.latest()
            try:
                work = partial(Ledger.reserve, requests=list(group.values()), earlier=earlier)
                charges, spend = await self._write(work)
            except LedgerError as error:
                for outcome in group:
                    if not outcome.done():
                        outcome.set_exception(error)
            else:
                self._charges.forget(earlier)
                self._learn(day, spend)
                for outcome, charge in zip(group, charges, strict=True):
                    if not outcome.done():
                        outcome.set_result(charge)

    async def _write(self, work: Callable[[Ledger], T]) -> T:
        try:
            result = await self._writer.run(work)
        except LedgerError as error:
            self._report(error)
            raise
        self.last_error = None
        return result

    def _write_behind(self, *, urgent: bool = False) -> None:
        if urgent:
            self._urgent.set()
        if not self._writing or self._writing.done():
            self._writing = watched("writing the ledger", self._drain())

    async def _drain(self) -> None:
        while self._settling is self._written or any(self._unwritten):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._urgent.wait(), _WRITE_EVERY_S)
            self._urgent.clear()
            batch, self._unwritten = self._unwritten, Batch.empty()
            written, self._written = self._written, asyncio.Event()
            while not await self._try_to_write(batch):
                await asyncio.sleep(_WRITE_EVERY_S)
            written.set()

    async def _try_to_write(self, batch: Batch) -> bool:
        day, batch = utc_day(time.time()), batch._replace(charges=self._charges.latest())
        with suppress(LedgerError):
            self._learn(day, await self._write(lambda ledger: ledger.write(batch, day)))
            self._charges.forget(batch.charges)
            return True
        return False

    def _report(self, error: LedgerError) -> None:
        if str(error) != self.last_error:
            log.warning(
                "%s; paid calls are refused if a budget that you set applies to them", error
            )
        self.last_error = str(error)


def _not_from_the_future(health: dict[str, Health]) -> dict[str, Health]:
    """A cooldown that was recorded while a clock was fast would last as long as its error."""
    now = time.time()
    return {account: record for account, record in health.items() if record.changed_at <= now}
