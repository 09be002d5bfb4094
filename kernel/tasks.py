"""Background tasks that never fail in silence."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from inspect import isawaitable
from typing import Any

log = logging.getLogger(__name__)

_LOG_EVERY_S = 60  # A tick may fail five times a second.
_quiet_until: dict[str, float] = {}


@contextmanager
def surviving(job: str) -> Iterator[None]:
    """Log an error instead of raising it."""
    try:
        yield
    except Exception as error:
        _report(job, error)


def watched(job: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """Run `work` once, and log it if it fails."""

    def check(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            _report(job, error)

    task = asyncio.create_task(work, name=job)
    task.add_done_callback(check)
    return task


def repeat(
    job: str, every_s: float, tick: Callable[[], Awaitable[None] | None]
) -> asyncio.Task[None]:
    """Call `tick` now and after each pause, until cancelled. A tick that fails is logged."""

    async def run() -> None:
        while True:
            with surviving(job):
                if isawaitable(pending := tick()):
                    await pending
            await asyncio.sleep(every_s)

    return watched(job, run())


def _report(job: str, error: BaseException) -> None:
    if (now := time.monotonic()) >= _quiet_until.get(job, now):
        _quiet_until[job] = now + _LOG_EVERY_S
        log.error("%s failed: %s", job, error, exc_info=error)
