"""The client's end of a handshake, for `frugal doctor`. Each probe returns its fault, or None."""

import logging
from typing import Any, TextIO

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from mcp_front.tools import TOOLS

logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It logs the faults that we return.


async def probe_stdio(
    argv: list[str], env: dict[str, str], cwd: str | None, log: TextIO, timeout_s: float
) -> str | None:
    """The SDK adds to `env` the few variables that every client passes on, such as HOME."""
    server = StdioServerParameters(command=argv[0], args=argv[1:], env=env, cwd=cwd)
    return await _list_tools(stdio_client(server, errlog=log), timeout_s)


async def probe_http(url: str, http: httpx2.AsyncClient, timeout_s: float) -> str | None:
    return await _list_tools(streamable_http_client(url, http_client=http), timeout_s)


async def _list_tools(transport: Any, timeout_s: float) -> str | None:
    try:
        with anyio.fail_after(timeout_s):
            async with Client(transport) as client:
                names = {tool.name for tool in (await client.list_tools()).tools}
    except TimeoutError:
        return f"no answer within {timeout_s:g} s"
    except Exception as error:  # The other end may be any program.
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        return str(error) or type(error).__name__
    return "it answers, but has none of Frugal's tools" if names.isdisjoint(TOOLS) else None
