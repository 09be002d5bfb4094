"""The rounds. Each makes calls under chaos, lets it subside, and measures what is running."""

import asyncio
import gc
import tempfile
import time
from pathlib import Path

from tests.soak.chaos import Chaos
from tests.soak.evidence import Evidence
from tests.soak.lateness import Lateness
from tests.soak.ledger import read_ledger
from tests.soak.stage import Stage
from tests.soak.terms import HTTP_CALLER, KERNELS, PROVIDERS, Budgets
from tests.soak.world import World

_MOST_CALLS_PER_S = 250
# A lane waits this long for its call, not counting the machine's lateness, and then makes the next.
# So a busy machine gets fewer calls, while calls that hang do not stop the rest.
_LANES, _LANE_WAIT_S = 12, 0.25
_MOST_CALLS_PER_FAULT = 250
_RECOVERED_WITHIN_S = 45
_CENSUS_EVERY_S = 1.0


async def soak(calls, seed, say=lambda _: None):
    evidence = Evidence(seed, Budgets.for_run_of(calls), Lateness())
    started = time.monotonic()
    # A short path, since workers' sockets go in it.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, World(seed, evidence.requests) as world:
        stage = Stage(Path(folder), world, evidence)
        watchers = []
        gc.disable()  # A pass over all the evidence would make the driver late.
        try:
            await stage.start()
            pids = {kernel: family.kernel.pid for kernel, family in stage.families.items()}
            watchers += map(asyncio.create_task, (evidence.lateness.measure(pids), _census(stage)))
            await _play(stage, evidence, calls, say)
            evidence.leftovers += await stage.stop()
        finally:
            gc.enable()
            for watcher in watchers:
                watcher.cancel()
            await stage.clear_up()
        evidence.logs = {kernel: stage.log(kernel) for kernel in KERNELS}
        evidence.ledger = read_ledger(stage.ledger_path)
    for kernel, family in stage.families.items():
        evidence.births += [
            (m.born_at, kernel, m.provider, m.role) for m in family.members.values()
        ]
    evidence.seconds = time.monotonic() - started
    return evidence


async def _play(stage, evidence, calls, say):
    chaos = Chaos(evidence.seed, stage, evidence.disturbances)
    rounds = min(max(calls // 6000, 3), 8)
    calls_per_fault = min(_MOST_CALLS_PER_FAULT, calls // len(chaos.deck))
    await _rest(stage, evidence)
    for number in range(1, rounds + 1):
        if evidence.unrecovered or evidence.leftovers:  # Each round would wait for it again.
            break
        if number == rounds:  # One budget over all providers, to run out halfway through.
            charges = read_ledger(stage.ledger_path).charges
            spent = sum(charge.amount for charge in charges)
            own = sum(charge.amount for charge in charges if charge.caller == HTTP_CALLER)
            await stage.reload(
                overall_budget=spent + spent // (4 * rounds),
                caller_budget=own + own // (8 * rounds),  # It runs out sooner.
            )
        stage.world.is_calm = False
        await _make_calls(stage, chaos, evidence.lateness, -(-calls // rounds), calls_per_fault)
        await chaos.subside()
        stage.world.is_calm = True
        await _rest(stage, evidence)
        say(f"round {number} of {rounds}: {len(evidence.calls):,} calls")
    await chaos.freeze_all()


async def _make_calls(stage, chaos, lateness, count, calls_per_fault):
    lanes, made, due = asyncio.Semaphore(_LANES), 0, time.monotonic()

    async def make(calls):
        making, start = asyncio.gather(*map(stage.call, calls)), time.monotonic()
        while not (await asyncio.wait([making], timeout=_LANE_WAIT_S))[0]:
            now = time.monotonic()
            if now - start - lateness.during(calls[0].kernel, start, now) > _LANE_WAIT_S / 2:
                break
        lanes.release()
        await making

    async with asyncio.TaskGroup() as running:
        for kernel in KERNELS:
            running.create_task(_read_changing_pages(stage, kernel, lambda: made >= count))
        while made < count:
            await lanes.acquire()
            running.create_task(make(calls := stage.workload.next_calls()))
            for _ in calls:
                if made % calls_per_fault == 0:
                    chaos.deal()
                made += 1
            due = max(due + len(calls) / _MOST_CALLS_PER_S, time.monotonic() - 0.05)
            await asyncio.sleep(max(0, due - time.monotonic()))


async def _read_changing_pages(stage, kernel, is_over):
    """Each in parts, while another reader starts it again; then more often than the loop limit."""
    while not is_over():
        read, offset = stage.workload.changing_page(kernel), 0
        while offset is not None:
            answer = (await stage.call(read(max_chars=300, offset=offset or None))).answer
            offset = answer.fields.get("next_offset") if answer else None
            await stage.call(read(max_chars=100))
        for _ in range(7):
            await stage.call(read(max_chars=200))
        await asyncio.sleep(0.5)


async def _rest(stage, evidence):
    """Wait until every provider serves both kernels again, so that measurements compare."""

    async def recover(kernel, provider):
        limit = time.monotonic() + _RECOVERED_WITHIN_S
        while time.monotonic() < limit:
            answer = (await stage.call_pinned(kernel, provider)).answer
            if answer and (not answer.is_error or "budget reached" in answer.text):
                return
            await asyncio.sleep(0.3)
        evidence.unrecovered.append(f"{kernel}: {provider} stays down: {answer and answer.text}")

    await stage.reload(deny=())
    await asyncio.gather(*(recover(kernel, name) for kernel in KERNELS for name in PROVIDERS))
    stage.clients["http"].close()
    await stage.let_retired_workers_go()
    gc.collect(0)
    usage = {}
    for kernel, family in stage.families.items():
        parts = await asyncio.to_thread(family.usage)
        usage |= {f"{kernel} {part}": used for part, used in parts.items()}
    evidence.usage.append(usage)


async def _census(stage):
    while True:
        await asyncio.sleep(_CENSUS_EVERY_S)
        for family in stage.families.values():
            await asyncio.to_thread(family.living)
