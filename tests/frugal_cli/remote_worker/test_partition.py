"""`frugal-kernel --http` on one machine and a remote worker on another, with the cable pulled."""

import asyncio
import subprocess
from contextlib import asynccontextmanager, contextmanager

import pytest
from mcp import Client, StdioServerParameters

from mcp_front.serving import sockets
from tests.frugal_cli.remote_worker.kit import KERNEL_SECRET, PRICE, SECRET, Remote, kernel_config
from tests.support.frugal import FRUGAL_KERNEL, environment, eventually, write_config
from tests.support.http_kernel import NO_READERS
from tests.support.namespaces import two_machines
from tests.support.recording_worker import RecordingWorker


class Deployment:
    """`far` is the cheaper provider, on the branch's machine. `near` runs beside the kernel."""

    def __init__(self, folder, head_office):
        self.head_office, self.address = head_office, f"tcp://{head_office.address}:7410"
        self.far, self.near = Remote(folder, "far"), RecordingWorker(folder, "near")
        self.configure()

    def configure(self, *layers):
        near = {"workers": {"near": self.near.table(cost_per_call=2 * PRICE)}}
        write_config(kernel_config(self.address, self.far), near, NO_READERS, *layers)

    @contextmanager
    def kernel(self):
        command = [*self.head_office.enter, FRUGAL_KERNEL, "--http", "--allow-anon"]
        with subprocess.Popen(command, env=environment(**{SECRET: KERNEL_SECRET})) as process:
            try:
                yield
            finally:
                process.kill()


def is_listening():
    """A killed kernel leaves its socket file, so the file alone proves nothing."""
    for entry in sockets.entries(sockets.SUPERVISED):
        if connection := sockets.connect(entry, 10):
            connection.close()
            return True
    return False


@asynccontextmanager
async def searching():
    """Through `--attach`, whose socket is a file and so reaches into the namespace."""

    async def search(query):
        result = await client.call_tool("frugal__search", {"query": query})
        return result.structured_content

    await eventually(is_listening, timeout=60)
    server = StdioServerParameters(command=FRUGAL_KERNEL, args=["--attach"], env=environment())
    async with Client(server) as client:
        yield search


@pytest.fixture
def deployment(tmp_path):
    with two_machines() as (head_office, branch):
        deployment = Deployment(tmp_path, head_office)
        with deployment.far.joining(deployment.address, enter=branch.enter):
            yield deployment


async def test_a_long_partition_repeats_no_paid_request(deployment):
    far, near = deployment.far, deployment.near
    near.release()
    with deployment.kernel():
        async with searching() as search:
            await far.joined()
            in_flight = asyncio.create_task(search("hold"))
            await eventually(lambda: far.recorder.asked)
            deployment.head_office.pull_cable()
            far.recorder.release()  # Its reply is now lost on the way.
            lost = await asyncio.gather(in_flight, search("during"))
            await far.says("lost the kernel")
            alone = await search("alone")
            deployment.head_office.plug_cable()
            await far.joined(times=2)
            healed = await search("healed")

    for result in lost:
        assert [attempt["provider"] for attempt in result["attempts"]] == ["far", "near"]
        assert result["cost_uncertain"] and result["total_cost_usd"] == 0.003
    assert alone["total_cost_usd"] == 0.002
    assert healed["provider_used"] == "far"
    assert far.recorder.asked == ["hold", "healed"]
    assert sorted(near.asked) == ["alone", "during", "hold"]


async def test_a_request_that_a_short_partition_held_back_is_not_acted_on(deployment):
    """The kernel gives up before the remote worker does, so TCP delivers the request after all."""
    far = deployment.far
    deployment.configure({"supervision": {"heartbeat_timeout": "2500ms"}})
    with deployment.kernel():
        async with searching() as search:
            await far.joined()
            await search("before")
            deployment.head_office.pull_cable()
            given_up, _ = await asyncio.gather(search("late"), asyncio.sleep(2.5))
            deployment.head_office.plug_cable()
            await far.joined(times=2)
            await search("healed")

    assert given_up["provider_used"] == "near"
    assert far.recorder.asked == ["before", "healed"]


async def test_a_remote_worker_rejoins_a_kernel_that_was_killed(deployment):
    for times in (1, 2):
        with deployment.kernel():
            async with searching() as search:
                await deployment.far.joined(times)

                assert (await search("tides"))["provider_used"] == "far"
