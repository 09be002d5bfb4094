"""The HTTP client of every worker."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

from protocol.errors import Cause, ErrorKind, Failure

MAX_BODY_BYTES = 20 * 1024 * 1024


@asynccontextmanager
async def open_client() -> AsyncIterator[httpx.AsyncClient]:
    async with httpx.AsyncClient(timeout=None) as client:
        yield client


async def fetch(
    client: httpx.AsyncClient, request: httpx.Request, *, max_bytes: int = MAX_BODY_BYTES
) -> httpx.Response:
    """Send `request` once and read its answer, whatever the status. Raises Failure."""
    try:
        response = await client.send(request)
    except httpx.TransportError as error:
        sent = not isinstance(error, httpx.ConnectError)
        message = f"no answer from {request.url.host}"
        raise Failure(ErrorKind.TRANSIENT, message, cost_uncertain=sent) from None
    if len(response.content) > max_bytes:
        message = f"the response is over the limit of {max_bytes:,} bytes"
        raise Failure(ErrorKind.PERMANENT, message, Cause.PROVIDER, cost_uncertain=True)
    return response
