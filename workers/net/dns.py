"""Name look-ups that cannot hold each other up.

The event loops resolve in a small shared pool of threads and wait for it at exit, so a few names
whose servers never answer would stall every call. Here each name has a daemon thread of its own.
"""

import asyncio
import socket
import threading
from concurrent.futures import Future
from ipaddress import ip_address

from protocol.url_policy import Address, as_address

_pending: dict[str, Future[list[Address]]] = {}


async def resolve(host: str) -> list[Address]:
    """The addresses of `host`, best first. Raises OSError."""
    if address := as_address(host):
        return [address]
    if not (answer := _pending.get(host)):
        answer = _pending[host] = Future()
        answer.set_running_or_notify_cancel()  # One caller's cancelling must not end it for all.
        threading.Thread(target=_look_up, args=(host, answer), daemon=True).start()
    return await asyncio.wrap_future(answer)


def _look_up(host: str, answer: Future[list[Address]]) -> None:
    try:
        found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
        addresses = list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
    except Exception as error:
        del _pending[host]
        answer.set_exception(error)
    else:
        del _pending[host]
        answer.set_result(addresses)
