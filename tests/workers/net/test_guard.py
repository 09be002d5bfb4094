import asyncio
import socket
import subprocess
import sys
import threading
from ipaddress import ip_address

from protocol.errors import Cause, ErrorKind
from protocol.url_policy import DomainPolicy, Target
from tests.workers.net.calls import LOOPBACK, failure_of, get
from workers.net.client import open_client
from workers.net.guard import checked_addresses


async def test_a_name_that_resolves_to_a_private_address_is_not_dialled(site, names):
    names["inner.test"] = ["127.0.0.1"]
    failure = await failure_of(get(site.url(host="inner.test"), policy=DomainPolicy()))

    assert failure.kind is ErrorKind.FATAL
    assert "inner.test resolves to a private address" in failure.message
    assert not site.connections


async def test_only_the_addresses_that_pass_are_offered(names):
    names["both.test"] = ["::1", "127.0.0.2", "127.0.0.1"]

    assert await checked_addresses(Target("both.test", 80), LOOPBACK) == [ip_address("127.0.0.1")]


async def test_the_address_that_passed_is_the_one_dialled(site, names):
    answers = iter([["127.0.0.1"]])
    names["shifty.test"] = lambda: next(answers, ["127.0.0.2"])

    assert (await get(site.url(host="shifty.test"), policy=LOOPBACK)).text == "hello"
    assert site.visits[0].headers["Host"] == f"shifty.test:{site.port}"


async def test_the_next_address_is_tried_when_one_is_dead(site, names):
    names["two.test"] = ["127.0.0.2", "127.0.0.1"]
    policy = DomainPolicy(allow_private=("two.test",))

    assert (await get(site.url(host="two.test"), policy=policy)).text == "hello"


async def test_a_pooled_connection_does_not_outlive_a_tightened_policy(site, names):
    names["inner.test"] = ["127.0.0.1"]
    url = site.url(host="inner.test")
    async with open_client() as client:
        await get(url, client)
        await get(url, client, policy=LOOPBACK)
        failure = await failure_of(get(url, client, policy=DomainPolicy()))

    assert "private address" in failure.message
    assert len(site.visits) == 2


async def test_a_missing_name_and_a_silent_dns_are_told_apart(names):
    def silent():
        raise socket.gaierror(socket.EAI_AGAIN, "try again")

    names["silent.test"] = silent
    missing = await failure_of(checked_addresses(Target("missing.test", 80), LOOPBACK))
    unanswered = await failure_of(checked_addresses(Target("silent.test", 80), LOOPBACK))

    assert (missing.kind, missing.cause) == (ErrorKind.PERMANENT, Cause.TARGET)
    assert (unanswered.kind, unanswered.cause) == (ErrorKind.TRANSIENT, Cause.TARGET)


async def test_slow_names_hold_up_no_other(names):
    answer = threading.Event()
    names.update({f"slow{n}.test": lambda: answer.wait() and ["127.0.0.1"] for n in range(64)})
    names["quick.test"] = ["127.0.0.1"]
    slow = [asyncio.create_task(checked_addresses(Target(n, 80), LOOPBACK)) for n in [*names][:64]]
    await asyncio.sleep(0)

    assert await checked_addresses(Target("quick.test", 80), LOOPBACK)
    assert not any(task.done() for task in slow)
    answer.set()
    await asyncio.gather(*slow)


async def test_cancelling_one_look_up_spares_another_of_the_same_name(names):
    answer = threading.Event()
    names["slow.test"] = lambda: answer.wait() and ["127.0.0.1"]
    target = Target("slow.test", 80)
    first, second = (asyncio.create_task(checked_addresses(target, LOOPBACK)) for _ in range(2))
    await asyncio.sleep(0)
    first.cancel()
    await asyncio.wait([first])
    answer.set()

    assert await second == [ip_address("127.0.0.1")]


def test_a_look_up_that_never_ends_does_not_keep_the_process_alive():
    program = """
import asyncio, socket, threading
from workers.net.dns import resolve
socket.getaddrinfo = lambda *_, **__: threading.Event().wait()
async def main():
    await asyncio.wait([asyncio.create_task(resolve("slow.test"))], timeout=0.05)
asyncio.run(main())
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0
