"""One tool call for the command line, in its own process or in a running kernel.

Over the control socket, the command sends a line with a length, then that many bytes of JSON. The
kernel sends a JSON line for each step of progress (a string), then the `Report` (an object). The
command cancels the call by hanging up.
"""

import asyncio
import json
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from msgspec import Struct, convert, to_builtins

from kernel import Kernel, Progress
from mcp_front.receipt import Fields
from mcp_front.results import Failed, Rejected
from mcp_front.toolbox import Toolbox
from mcp_front.wording import Audience
from protocol.results import Image

PERSON = Audience(
    argument=lambda name: "--" + name.replace("_", "-"),
    phrases={
        "ask_user": "",
        "pin": "pass --provider {}",
        "call_browse": "run `frugal browse`",
        "read_on": "run again with --offset {offset}",
        "read_on_with": "run `frugal {tool}` on {url} with --offset {offset}",
    },
)
_numbers = count(1)


class Report(Struct):
    """A tool's result, worded for a person."""

    fields: Fields
    body: str | None = None
    footer: str | None = None
    images: list[Image] = []
    error: str | None = None
    bad_argument: tuple[str, str] | None = None  # its name, and the problem
    setup_warnings: list[str] = []  # those of a running kernel


async def run_call(
    toolbox: Toolbox, tool: str, given: Mapping[str, Any], progress: Progress
) -> Report:
    # A caller of its own, so that the loop guard and the page copies keep commands apart. The bill
    # keeps what is before the #, which is no name.
    result = await toolbox.call(tool, given, f"#command-{next(_numbers)}", progress)
    if isinstance(result, Rejected):
        return Report(result.fields, bad_argument=(result.error.name, result.error.problem))
    if isinstance(result, Failed):
        return Report(result.fields, error=result.explain(PERSON))
    body, footer = "\n\n".join(result.content.blocks()), "\n".join(result.footer(PERSON))
    return Report(result.fields, body, footer, result.content.images())


def setup_warnings(kernel: Kernel) -> list[str]:
    return [str(each) for each in (*kernel.config.warnings, kernel.status().ledger_error) if each]


async def serve_call(
    toolbox: Toolbox, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """The kernel's end."""
    try:
        tool, given = json.loads(await reader.readexactly(int(await reader.readline())))
    except (OSError, ValueError, EOFError):
        return

    def send(message: object) -> None:
        if not writer.is_closing():
            writer.write(json.dumps(to_builtins(message)).encode() + b"\n")

    async def answer() -> None:
        report = await run_call(toolbox, tool, given, send)
        await toolbox.kernel.flush()  # The call is on the bill by the time the command exits.
        report.setup_warnings = setup_warnings(toolbox.kernel)
        send(report)

    async def wait_for_hang_up() -> None:
        with suppress(OSError):
            await reader.read(1)

    answering, hang_up = asyncio.create_task(answer()), asyncio.create_task(wait_for_hang_up())
    try:
        await asyncio.wait([answering, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if answering.done():
            answering.result()
            await hang_up  # The kernel stays up until a long report has been read.
    finally:
        answering.cancel()
        hang_up.cancel()


def send_call(
    kernel: socket.socket, tool: str, given: Mapping[str, Any], progress: Callable[[str], None]
) -> Report | None:
    """The command's end. None if the kernel went away, in which case the call may have run."""
    request = json.dumps([tool, given]).encode()
    with suppress(OSError), kernel, kernel.makefile("rb") as lines:
        kernel.settimeout(None)  # The kernel owns the deadline.
        kernel.sendall(b"%d\n%s" % (len(request), request))
        while (line := lines.readline()).endswith(b"\n"):
            if not isinstance(message := json.loads(line), str):
                return convert(message, Report)
            progress(message)
    return None
