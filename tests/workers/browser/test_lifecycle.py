"""Browsers that are missing, die or freeze, and tabs that spin or crash."""

import asyncio
import os
import sys
from contextlib import suppress

import psutil
import pytest

from protocol.errors import Cause, Failure
from protocol.url_policy import DomainPolicy
from tests.support.frugal import eventually, is_alive, kernels, mcp_client
from tests.support.site import PARAGRAPH, Site, article
from tests.workers.browser.kit import (
    ARRIVE,
    ARRIVED,
    LOOPBACK_ONLY,
    Visitor,
    chromium,
    descendants,
    own_renderer,
    page,
)
from workers.browser.find import install_command

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")

BROWSER, DRIVER = "--remote-debugging-pipe", "run-driver"
NO_RETRIES = {"limits": {"retries": 0}}
LOOPBACK = DomainPolicy(allow=("127.0.0.1",), allow_private=("127.0.0.1",))


@pytest.fixture
def site():
    chromium()
    with Site({"/": article()}) as site:
        yield site


def playwright_table(**keys):
    return {"workers": {"playwright": keys}}


def main_process(kernel, word):
    return next(p for p in descendants(kernel, word) if "--type=" not in " ".join(p.cmdline()))


async def all_gone(processes):
    try:
        await eventually(lambda: not any(map(is_alive, processes)))
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()


async def test_spinning_pages_give_what_they_showed_and_hold_up_nobody(visitor):
    spins = [page("fetch('/spun'); for (;;);"), page("setInterval(() => { for (;;); })")]
    calls = asyncio.gather(*map(visitor.browse, spins))
    await eventually(lambda: "/spun" in visitor.site.paths)

    assert await visitor.read(page(ARRIVE)) == ARRIVED

    for fields in await calls:
        assert fields["markdown"] == "The harbour office."
        assert "scripts were stopped" in fields["warnings"][0]


async def test_a_flood_of_requests_is_stopped(site, monkeypatch):
    monkeypatch.setattr("workers.browser.tab.MAX_REQUESTS", 50)
    site.routes["/flood"] = page("setInterval(() => fetch('/more'))")
    async with own_renderer() as render:
        flood = await render(site.url("/flood"), LOOPBACK, wait_for="#never")

    assert flood.markdown == "The harbour office."
    assert "limit of 50 requests" in flood.warnings[-1]


@pytest.mark.parametrize(("cpu_s", "text"), [(60, ARRIVED), (0, "The harbour office.")])
async def test_a_slow_page_is_stopped_only_once_it_has_had_its_cpu_time(
    cpu_s, text, site, monkeypatch
):
    monkeypatch.setattr("workers.browser.loading._STUCK_AFTER_S", 0.3)
    monkeypatch.setattr("workers.browser.loading._STUCK_CPU_S", cpu_s)
    work = f"for (const end = Date.now() + {1500 if cpu_s else 1e9}; Date.now() < end;);"
    site.routes["/slow"] = page(f"{work} setTimeout(() => {ARRIVE}, 300)")
    async with own_renderer() as render:
        slow = await render(site.url("/slow"), LOOPBACK)

    assert slow.markdown == text
    assert any("stopped responding" in warning for warning in slow.warnings) == (not cpu_s)


async def test_a_page_that_eats_memory_costs_only_its_own_call(site, monkeypatch):
    monkeypatch.setattr("workers.browser.chromium.MAX_TAB_BYTES", 300_000_000)
    site.routes["/glutton"] = page("self.hoard = new Uint8Array(3e8).fill(1)")
    async with own_renderer() as render:
        glutton, bystander = await asyncio.gather(
            render(site.url("/glutton"), LOOPBACK, wait_for="#never"),
            render(site.url(), LOOPBACK, wait_ms=2000),
            return_exceptions=True,
        )

    assert "memory limit" in glutton.message
    assert glutton.cause is Cause.TARGET
    assert PARAGRAPH in bystander.markdown
    assert site.paths.count("/") == 1


async def test_a_crashed_tab_fails_its_call_and_the_browser_lives_on(site):
    async with mcp_client(LOOPBACK_ONLY, NO_RETRIES) as client:
        visitor = Visitor(client, site)
        call = asyncio.create_task(visitor.browse(page("fetch('/running')"), wait_for="#never"))
        await eventually(lambda: "/running" in site.paths)
        (kernel,) = kernels()
        browser = main_process(kernel, BROWSER)

        for renderer in descendants(kernel, "--type=renderer"):
            renderer.kill()

        assert "crashed its tab" in (await call)["error"]
        assert PARAGRAPH in await visitor.read(article())
        assert is_alive(browser)


async def test_a_dead_or_frozen_browser_or_driver_is_replaced_within_the_call(site):
    async with mcp_client(LOOPBACK_ONLY, NO_RETRIES) as client:
        visitor = Visitor(client, site)
        await visitor.read(article())
        (kernel,) = kernels()
        worker = main_process(kernel, DRIVER).parent()

        for word in (BROWSER, DRIVER):
            for harm in (psutil.Process.kill, psutil.Process.suspend):
                old = [main_process(kernel, DRIVER), *descendants(main_process(kernel, DRIVER))]
                harm(main_process(kernel, word))

                assert PARAGRAPH in await visitor.read(article())
                await all_gone(old)
        assert is_alive(worker)


@pytest.mark.parametrize("frozen", [(), (BROWSER, DRIVER)], ids=["running", "frozen"])
async def test_nothing_outlives_a_kernel_that_is_killed(frozen, site):
    async with mcp_client(LOOPBACK_ONLY) as client:
        await Visitor(client, site).read(article())
        (kernel,) = kernels()
        family = descendants(kernel)
        for word in frozen:
            main_process(kernel, word).suspend()

        kernel.kill()

        await all_gone(family)


async def test_two_clients_browse_at_once_and_leave_nothing_behind(site, tmp_path):
    homes = [tmp_path / "a", tmp_path / "b"]
    async with (
        mcp_client(LOOPBACK_ONLY, home=homes[0]) as first,
        mcp_client(LOOPBACK_ONLY, home=homes[1]) as second,
    ):
        pages = await asyncio.gather(*(Visitor(c, site).read(article()) for c in (first, second)))
        family = [each for home in homes for each in descendants(*kernels(home))]
        profiles = [
            word.partition("=")[2]
            for home in homes
            for word in " ".join(main_process(*kernels(home), BROWSER).cmdline()).split()
            if word.startswith("--user-data-dir=")
        ]

    assert all(PARAGRAPH in markdown for markdown in pages)
    await all_gone(family)
    assert len(set(profiles)) == 2
    await eventually(lambda: not any(map(os.path.exists, profiles)))


async def test_a_missing_browser_names_the_cure_and_is_found_without_a_restart(site, tmp_path):
    executable = tmp_path / "chromium"
    options = playwright_table(options={"executable": str(executable)})
    async with mcp_client(LOOPBACK_ONLY, options) as client:
        visitor = Visitor(client, site)
        for _ in range(4):  # More than would rest a provider that was to blame.
            assert install_command() in (await visitor.browse(article()))["error"]

        executable.write_text("#!/bin/sh\necho 'libnss3.so: cannot open' >&2; exit 127\n")
        executable.chmod(0o755)
        assert "libnss3.so" in (await visitor.browse(article()))["error"]

        executable.write_text(f'#!/bin/sh\nexec "{chromium()}" "$@"\n')
        assert PARAGRAPH in await visitor.read(article())


async def test_a_short_time_out_bounds_each_wait_and_is_not_the_providers_fault(site):
    async with mcp_client(LOOPBACK_ONLY, NO_RETRIES, playwright_table(timeout="6s")) as client:
        visitor = Visitor(client, site)

        async def is_warm():
            return "error" not in await visitor.browse(article())

        await eventually(is_warm, timeout=60)
        hung = await asyncio.gather(
            *(visitor.browse(lambda _: site.closing.wait() and None) for _ in "123")
        )
        unmatched = await visitor.browse(article(), wait_for="#never", wait_ms=20_000)

    assert all("timed out" in fields["error"] for fields in hung)
    assert PARAGRAPH in unmatched["markdown"]
    assert "nothing matched wait_for" in unmatched["warnings"][0]
    assert "wait_ms was cut" in unmatched["warnings"][1]


async def test_only_root_goes_without_the_sandbox(site, monkeypatch):
    is_root = os.geteuid() == 0
    async with own_renderer() as render:
        await render(site.url(), LOOPBACK)
        command = " ".join(main_process(psutil.Process(), BROWSER).cmdline())
    assert ("--no-sandbox" in command) == is_root

    if is_root:  # For whom Chromium's sandbox cannot start.
        monkeypatch.setattr(os, "geteuid", lambda: 1000)
        async with own_renderer() as render:
            with pytest.raises(Failure, match="apt-get install chromium-sandbox") as refusal:
                await render(site.url(), LOOPBACK)
        assert refusal.value.cause is Cause.DECLINED


@pytest.mark.skipif(sys.platform != "linux", reason="replaces xdg-email")
async def test_a_page_cannot_open_the_users_mail_program(site, tmp_path):
    program, opened = tmp_path / "xdg-email", tmp_path / "opened"
    program.write_text(f"#!/bin/sh\ntouch '{opened}'\n")
    program.chmod(0o755)
    async with mcp_client(
        LOOPBACK_ONLY, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    ) as client:
        mail = page("location = 'mailto:office@harbour.test'")
        await Visitor(client, site).browse(mail, wait_ms=1500)

    assert not opened.exists()
