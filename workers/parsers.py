"""The page pipeline, run in warm child processes.

Parsing is C code that holds the interpreter, can crash and cannot be interrupted, so it stays out
of the process that sends the heartbeat. One child serves a steady stream of ordinary pages; more
are started only while pages are waiting, and go again when idle.
"""

import asyncio
import heapq
import itertools
import os
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import msgpack

from protocol.codec import decode
from protocol.errors import Cause, ErrorKind, Failure, is_shortage, out_of_resources
from protocol.launch import Settings
from protocol.messages import Reply
from protocol.results import Page
from workers.congestion import waiting_for
from workers.parser_child import LENGTH

MAX_CHILDREN = 12
# For all children together. It is below the worker's own limit, which would fail every call.
MAX_MEMORY_BYTES = 1280 * 1024 * 1024

_CHILD_COMMAND = (sys.executable, "-P", "-m", "workers.parser_child")
# Without these, glibc returns freed memory after each page, which makes parsing 10% slower.
_KEEP_FREED_MEMORY = {
    "MALLOC_TRIM_THRESHOLD_": str(32 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(8 * 2**20),
    "MALLOC_TOP_PAD_": str(4 * 2**20),
}
_SLOW_PAGE_S = 0.1  # About what it takes to start another child.
_CHECK_EVERY_S = 0.05
_SPARE_IDLE_S = 20.0
# A parsed tree takes about 30 times its page's size, so few large pages are parsed at once.
_LARGE_BYTES = 1024 * 1024
_LARGE_AT_ONCE_BYTES = 24 * 1024 * 1024
_RETIRE_ABOVE_BYTES = 128 * 1024 * 1024  # A child never gives back what a huge page took.


class _Child:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self.process = process
        self._jobs, self._replies = process.stdin, process.stdout
        self.since = time.monotonic()  # when it last became busy or idle
        self.failure = Failure(ErrorKind.PERMANENT, "the parser crashed on this page", Cause.TARGET)

    @property
    def is_gone(self) -> bool:
        """Its pipe closes before its exit is reported."""
        return self._jobs.is_closing() or self.process.returncode is not None

    def send(self, job: bytes) -> None:
        self._jobs.writelines((LENGTH.pack(len(job)), job))

    async def receive(self) -> bytes:
        header = await self._replies.readexactly(LENGTH.size)
        return await self._replies.readexactly(*LENGTH.unpack(header))

    def memory_bytes(self) -> int:
        import psutil  # Imported late, because only slow pages need it.

        try:
            return psutil.Process(self.process.pid).memory_info().rss
        except (psutil.Error, OSError):
            return 0

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()

    async def reap(self) -> None:
        self._jobs.close()
        await self._replies.read()
        await self.process.wait()


class ParserPool:
    def __init__(
        self,
        command: Sequence[str] = _CHILD_COMMAND,
        *,
        max_memory_bytes: int = MAX_MEMORY_BYTES,
        spare_idle_s: float = _SPARE_IDLE_S,
    ) -> None:
        self._command = command
        self._max_memory_bytes = max_memory_bytes
        self._spare_idle_s = spare_idle_s
        self._idle: list[_Child] = []  # longest idle first
        self._busy: dict[_Child, int] = {}  # with the size of its page
        self._waiting: list[tuple[int, int, asyncio.Future[_Child]]] = []  # smallest page first
        self._sequence = itertools.count()
        self._starting: asyncio.Task[None] | None = None
        self._reaping: set[asyncio.Task[None]] = set()
        self._in_use = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._maintenance = asyncio.create_task(self._maintain())
        self._grow()  # It warms up while the first page is fetched.
        return self

    async def __aexit__(self, *_: object) -> None:
        tasks = [task for task in (self._maintenance, self._starting) if task]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        for child in [*self._idle]:
            self._retire(child)
        for child in self._busy:
            child.kill()  # The call that is reading from it retires it.
        await asyncio.gather(*self._reaping, *(child.process.wait() for child in self._busy))

    async def read_document(
        self, body: bytes, content_type: str, url: str, formats: Sequence[str], **options: Any
    ) -> Page:
        """Runs `pipeline.read_document`, which documents the options."""
        return await self._parse("read_document", body, content_type, url, formats, **options)

    async def read_markdown(
        self, markdown: str, url: str, formats: Sequence[str], **options: Any
    ) -> Page:
        return await self._parse("read_markdown", markdown, url, formats, **options)

    async def read_site(
        self, writer: str, arguments: Sequence[Any], url: str, formats: Sequence[str]
    ) -> Page:
        """Runs a site reader's `writer`. The first of its `arguments` should be the largest."""
        return await self._parse("read_site", *arguments, writer=writer, url=url, formats=formats)

    async def _parse(self, reader: str, *arguments: Any, **options: Any) -> Page:
        with waiting_for("a parser", behind_others=bool(self._busy or self._waiting)):
            while (child := await self._acquire(len(arguments[0]))).is_gone:
                self._retire(child)
        try:
            child.send(msgpack.packb((reader, arguments, options), unicode_errors="replace"))
            reply = decode(await child.receive())
        except BaseException as error:
            self._retire(child)
            if isinstance(error, asyncio.IncompleteReadError | OSError):
                raise child.failure from None
            raise
        if (
            time.monotonic() - child.since > _SLOW_PAGE_S
            and child.memory_bytes() > _RETIRE_ABOVE_BYTES
        ):
            self._retire(child)
        else:
            self._release(child)
        assert isinstance(reply, Reply)
        if reply.error:
            raise reply.error.as_failure()
        assert reply.page
        return reply.page

    async def _acquire(self, size: int) -> _Child:
        self._in_use.set()
        waiter: asyncio.Future[_Child] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (size, next(self._sequence), waiter))
        self._dispatch()
        if not self._busy:
            self._grow()
        try:
            return await waiter
        except asyncio.CancelledError:
            if waiter.done() and not waiter.cancelled() and not waiter.exception():
                self._release(waiter.result())
            raise

    def _release(self, child: _Child) -> None:
        self._busy.pop(child, None)
        child.since = time.monotonic()
        self._idle.append(child)
        self._dispatch()

    def _dispatch(self) -> None:
        while self._idle and self._has_next():
            size, _, waiter = heapq.heappop(self._waiting)
            child = self._idle.pop()
            child.since = time.monotonic()
            self._busy[child] = size
            waiter.set_result(child)

    def _has_next(self) -> bool:
        """Whether the first page in the queue may go now. Cancelled calls are dropped."""
        while self._waiting and self._waiting[0][2].done():
            heapq.heappop(self._waiting)
        if not self._waiting:
            return False
        large = [size for size in self._busy.values() if size > _LARGE_BYTES]
        size = self._waiting[0][0]
        return size <= _LARGE_BYTES or not large or sum(large) + size <= _LARGE_AT_ONCE_BYTES

    def _retire(self, child: _Child) -> None:
        self._busy.pop(child, None)
        if child in self._idle:
            self._idle.remove(child)
        child.kill()
        reaping = asyncio.create_task(child.reap())
        self._reaping.add(reaping)
        reaping.add_done_callback(self._reaping.discard)

    def _grow(self) -> None:
        if not self._starting and len(self._busy) + len(self._idle) < MAX_CHILDREN:
            self._starting = asyncio.create_task(self._start())

    async def _start(self) -> None:
        child = None
        try:
            pipe = asyncio.subprocess.PIPE
            child = _Child(
                await asyncio.create_subprocess_exec(
                    *self._command,
                    stdin=pipe,
                    stdout=pipe,
                    env=_KEEP_FREED_MEMORY | _without_secrets(),
                    limit=2**20,
                )
            )
            await child.receive()
            self._release(child)
            child = None
        except (OSError, asyncio.IncompleteReadError) as error:
            message = "the page parser did not start; the kernel's log has its output"
            while not self._busy and self._has_next():
                failure = Failure(ErrorKind.UNKNOWN, message)
                self._waiting[0][2].set_exception(
                    out_of_resources() if is_shortage(error) else failure
                )
        finally:
            self._starting = None
            if child:
                self._retire(child)

    async def _maintain(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._spare_idle_s if self._idle[1:] else None):
                    await self._in_use.wait()
            await asyncio.sleep(_CHECK_EVERY_S)
            try:
                self._resize()
            except Exception:  # Such as no file descriptors. The next check may work.
                traceback.print_exc()

    def _resize(self) -> None:
        """Start and stop children to fit the queue and the memory limit."""
        now = time.monotonic()
        slow = [child for child in self._busy if now - child.since > _SLOW_PAGE_S]
        if slow:
            self._keep_within_memory()
        self._dispatch()  # A retired child may have made room for a large page.
        quick = len(self._busy) - len(slow)
        # If every child is on a slow page, start a spare before the next page arrives.
        wanted = (os.cpu_count() or 1) if self._has_next() else 1 if slow else 0
        if not self._idle and quick < wanted:
            self._grow()
        while self._idle[1:] and now - self._idle[0].since > self._spare_idle_s:
            self._retire(self._idle[0])
        if not self._busy and not self._has_next():
            self._in_use.clear()

    def _keep_within_memory(self) -> None:
        sizes = {child: child.memory_bytes() for child in (*self._busy, *self._idle)}
        while self._idle and sum(sizes.values()) > self._max_memory_bytes:
            del sizes[self._idle[0]]
            self._retire(self._idle[0])
        if sum(sizes.values()) > self._max_memory_bytes:
            largest = max(sizes, key=sizes.__getitem__)
            limit = f"{self._max_memory_bytes >> 20:,} MiB"
            if sizes[largest] > self._max_memory_bytes:
                largest.failure.message = f"parsing this page exceeded the memory limit of {limit}"
            else:  # It may fit when it is alone.
                message = f"the pages being parsed together exceeded the memory limit of {limit}"
                largest.failure = Failure(ErrorKind.TRANSIENT, message, Cause.BUSY)
            largest.kill()


def _without_secrets() -> dict[str, str]:
    """A child handles hostile input, and needs neither the key nor the token."""
    settings = Settings.from_environment(os.environ)
    secrets = {settings.api_key, settings.token} - {""}
    return {name: value for name, value in os.environ.items() if value not in secrets}
