"""A provider that drops packets, and a machine that goes offline."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.frugal import in_process
from tests.support.namespaces import Machine, unshare
from tests.support.scripted import outcomes
from tests.support.site import Response, Site

ADDRESS = "10.78.0.1"
OFFLINE_S = 6
_REPLY = {"results": [{"url": "https://example.org/", "title": "Tides", "content": "High"}]}


@contextmanager
def black_hole():
    """Yields a loopback URL whose listen queue is full, so that Linux drops every packet to it."""
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        for _ in range(3):
            filler = stack.enter_context(socket.socket())
            filler.setblocking(False)
            filler.connect_ex(server.getsockname())
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


def search_through_outage():
    """In a new network namespace, SearXNG's address is taken away, which leaves no route to it."""
    command = [*unshare(), sys.executable, "-m", __name__]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))


async def main():
    here = Machine(os.getpid(), ADDRESS, [])
    here.ip("link set lo up")
    here.ip(f"address add {ADDRESS}/32 dev lo")
    routes = {"/search": Response(json.dumps(_REPLY), "application/json")}
    with Site(routes, host=ADDRESS) as site, tempfile.TemporaryDirectory() as home:
        async with in_process(env={"SEARXNG_URL": site.url("")}, home=home) as frugal:
            here.ip(f"address delete {ADDRESS}/32 dev lo")
            offline, until = [], time.monotonic() + OFFLINE_S
            while time.monotonic() < until or len(offline) < 4:
                offline.append((await frugal.call("search", query="tides")).text)
            here.ip(f"address add {ADDRESS}/32 dev lo")
            back_at = time.monotonic()
            then = outcomes(await frugal.call("search", query="tides"))
            took_ms = (time.monotonic() - back_at) * 1000
    print(json.dumps({"offline": offline, "then": then, "took_ms": took_ms}))


if __name__ == "__main__":
    asyncio.run(main())
