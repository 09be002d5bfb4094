import asyncio
import json
import subprocess

from tests.support.frugal import FRUGAL, environment, eventually
from tests.support.http_kernel import NO_READERS


def searching(*mocks):
    """A config with these providers alone, which wait long for a held request."""
    tables = {each.name: each.table | {"timeout": "50s"} for each in mocks}
    return {"workers": NO_READERS["workers"] | tables}


async def run(*command, env=None, **options):
    return await asyncio.to_thread(
        subprocess.run,
        command,
        env=env or environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=90,
        **options,
    )


async def frugal(*arguments, **options):
    return await run(FRUGAL, *arguments, **options)


async def running_kernels(**options):
    return json.loads((await frugal("status", "--json", **options)).stdout)["kernels"]


async def worker_when(kernel, name, condition):
    async def look():
        worker = await kernel.worker(name)
        return worker if worker and condition(worker) else None

    return await eventually(look, timeout=60)


def is_replaced(before):
    def check(now):
        pids = set(now["pids"])
        return now["state"] == "ready" and pids and pids.isdisjoint(before["pids"])

    return check
