"""Two kernels, one on stdio and one on HTTP, share a ledger and take mixed calls under chaos.

After each round the faults stop, every provider must recover, and the processes are measured.
"""

import asyncio
import gc
import time

from tests.soak.chaos import Chaos
from tests.soak.checks import answers, congestion, leaks, money, parts, success
from tests.soak.config import HTTP_CALLER, KERNELS, PROVIDERS, Budgets, ConfigVersion
from tests.soak.kernels import Home, Kernels
from tests.soak.ledger import read_ledger
from tests.soak.records import RunRecord

CHECKS = {
    "answers": answers.check,
    "success": success.check,
    "congestion": congestion.check,
    "money": money.check,
    "parts": parts.check,
    "leaks": leaks.check,
}

_MOST_CALLS_PER_S = 250
# A caller waits this long for its call, not counting scheduling delay, and then makes the next.
# So a busy machine gets fewer calls, while calls that hang do not stop the rest.
_CALLERS, _CALLER_WAIT_S = 12, 0.25
_MOST_CALLS_PER_FAULT = 250


async def run(calls, seed, say):
    record = RunRecord("mixed", seed, Budgets.for_run_of(calls))
    gc.disable()  # A pass over all the records would make the driver late.
    try:
        with Home(record, ConfigVersion()) as home:
            async with Kernels(home, record, KERNELS) as kernels:
                await _run_rounds(kernels, record, calls, say)
    finally:
        gc.enable()
    return record


async def _run_rounds(kernels, run, calls, say):
    chaos = Chaos(kernels, run)
    rounds = min(max(calls // 6000, 3), 8)
    calls_per_fault = min(_MOST_CALLS_PER_FAULT, calls // len(chaos.faults))
    await _recover_and_measure(kernels, run)
    for number in range(1, rounds + 1):
        if run.unrecovered or run.leftovers:  # Each round would wait for it again.
            break
        if number == rounds:  # One budget over all providers, to run out halfway through.
            charges = read_ledger(kernels.home.ledger_path).charges
            spent = sum(charge.amount for charge in charges)
            own = sum(charge.amount for charge in charges if charge.caller == HTTP_CALLER)
            await kernels.reload(
                overall_budget=spent + spent // (4 * rounds),
                caller_budget=own + own // (8 * rounds),  # It runs out sooner.
            )
        kernels.home.servers.is_healthy = False
        await _make_calls(kernels.home, chaos, run.delay, -(-calls // rounds), calls_per_fault)
        await chaos.wait()
        kernels.home.servers.is_healthy = True
        await _recover_and_measure(kernels, run)
        say(f"mixed, round {number} of {rounds}: {len(run.calls):,} calls")
    await chaos.freeze_all()


async def _make_calls(home, chaos, delay, count, calls_per_fault):
    callers, made, due = asyncio.Semaphore(_CALLERS), 0, time.monotonic()

    async def make(calls):
        making, start = asyncio.gather(*map(home.call, calls)), time.monotonic()
        while not (await asyncio.wait([making], timeout=_CALLER_WAIT_S))[0]:
            now = time.monotonic()
            if now - start - delay.during(calls[0].kernel, start, now) > _CALLER_WAIT_S / 2:
                break
        callers.release()
        await making

    async with asyncio.TaskGroup() as running:
        for kernel in KERNELS:
            running.create_task(_read_changing_pages(home, kernel, lambda: made >= count))
        while made < count:
            await callers.acquire()
            running.create_task(make(calls := home.workload.next_calls()))
            for _ in calls:
                if made % calls_per_fault == 0:
                    chaos.inject_next()
                made += 1
            due = max(due + len(calls) / _MOST_CALLS_PER_S, time.monotonic() - 0.05)
            await asyncio.sleep(max(0, due - time.monotonic()))


async def _read_changing_pages(home, kernel, is_over):
    """Each in parts, while another reader starts it again; then more often than the loop limit."""
    while not is_over():
        read, offset = home.workload.changing_page(kernel), 0
        while offset is not None:
            answer = (await home.call(read(max_chars=300, offset=offset or None))).answer
            offset = answer.fields.get("next_offset") if answer else None
            await home.call(read(max_chars=100))
        for _ in range(7):
            await home.call(read(max_chars=200))
        await asyncio.sleep(0.5)


async def _recover_and_measure(kernels, run):
    """Wait until every provider serves both kernels again, so that measurements compare."""
    await kernels.reload(deny=())
    home = kernels.home
    await asyncio.gather(*(home.until_served(each, name) for each in KERNELS for name in PROVIDERS))
    home.callers["http"].close()
    await kernels.let_retired_workers_go()
    gc.collect(0)
    usage = {}
    for kernel, tree in kernels.trees.items():
        parts = await asyncio.to_thread(tree.usage)
        usage |= {f"{kernel} {part}": used for part, used in parts.items()}
    run.usage.append(usage)
