import asyncio
import json
import socket
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from frugal_cli.doctor.clients import check_clients
from tests.support.frugal import FRUGAL_KERNEL, write_config
from tests.support.http_kernel import NO_READERS, TOKEN, http_kernel
from tests.support.shared_kernel import shared_kernels

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def only_this_home(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


async def checked(name, timeout_s=60):
    checks = await asyncio.to_thread(check_clients, timeout_s)
    check = next(check for check in checks if check.name == name)
    assert check.status == "ok" or check.fix
    assert "s3cret" not in str(check) and TOKEN not in str(check)
    return check


async def cursor(home, timeout_s=60, **entry):
    write(home / ".cursor/mcp.json", {"mcpServers": {"frugal": entry}})
    return await checked("Cursor", timeout_s)


def bearer(reference):
    return {"Authorization": f"Bearer {reference}"}


async def test_a_url_is_tried_with_the_token_that_its_entry_refers_to(home, monkeypatch):
    monkeypatch.setenv("GOOD", TOKEN)
    monkeypatch.setenv("WRONG", "s3cret")
    monkeypatch.setenv("MANGLED", "s3cret\nmore")
    async with http_kernel(NO_READERS) as kernel:
        for headers, status, detail in [
            (bearer("${env:GOOD}"), "ok", "lists the tools"),
            (bearer("${UNSET:-" + TOKEN + "}"), "ok", "lists the tools"),
            (bearer("${WRONG}"), "fail", "refuses the token"),
            (bearer("${MANGLED}"), "fail", "HTTP does not allow"),
            (bearer("${env:UNSET}"), "fail", "UNSET is not set"),
            (bearer("${input:token}"), "warn", "only Cursor holds"),
            ({}, "fail", "names none"),
        ]:
            check = await cursor(home, url=kernel.url, headers=headers)
            assert (check.status, detail in check.detail) == (status, True), check

        misspelt = await cursor(home, url=kernel.url + "x?s3cret", headers=bearer("${GOOD}"))
        assert "HTTP 404" in misspelt.detail
        table = f'[mcp_servers.frugal]\nurl = "{kernel.url}"\nbearer_token_env_var = "GOOD"'
        write(home / ".codex/config.toml", table)
        assert (await checked("Codex")).status == "ok"


async def test_a_server_that_is_silent_or_down_fails(home):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{port.getsockname()[1]}/mcp"
        down = await cursor(home, url=url)
        port.listen()
        silent = await cursor(home, timeout_s=0.3, url=url)

    assert down.status == silent.status == "fail"
    assert "frugal-kernel --http" in down.fix
    assert "no answer within 0.3 s" in silent.detail


async def test_a_redirect_to_another_server_is_not_followed(home):
    with socket.create_server(("127.0.0.1", 0)) as other:

        class Redirect(BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response(307)
                self.send_header("Location", f"http://127.0.0.1:{other.getsockname()[1]}/mcp")
                self.end_headers()

        with HTTPServer(("127.0.0.1", 0), Redirect) as server:
            Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            check = await cursor(home, url=f"http://127.0.0.1:{server.server_port}/mcp")
            server.shutdown()

        assert "HTTP 307" in check.detail
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


@pytest.mark.parametrize("entry", [{"url": "ftp://127.0.0.1/s3cret"}, {"url": 7}, {}])
async def test_an_entry_that_leads_nowhere_fails(home, entry):
    assert (await cursor(home, **entry)).status == "fail"


async def test_attach_is_tried_with_the_entrys_own_environment(home):
    write_config(NO_READERS)
    entry = {"command": FRUGAL_KERNEL, "args": ["--attach"], "env": {"FRUGAL_HOME": str(home)}}
    write(home / "broken.toml", "[limits]\nretrys = 1\n")

    working = await cursor(home, **entry)
    entry["env"]["FRUGAL_CONFIG"] = "${env:HOME}/broken.toml"
    broken = await cursor(home, **entry)

    assert (working.status, len(shared_kernels())) == ("ok", 1)
    assert broken.status == "fail" and "did you mean retries?" in broken.detail


async def test_a_window_that_must_serve_itself_is_a_warning(home):
    write_config(NO_READERS)
    (home / "run").touch()

    env = {"FRUGAL_HOME": str(home)}
    check = await cursor(home, command=FRUGAL_KERNEL, args=["--attach"], env=env)

    assert check.status == "warn" and "no shared kernel could start" in check.detail


async def test_a_plugin_whose_installation_has_gone_fails(home):
    settings = {
        "enabledPlugins": {"frugal@frugal-local": True},
        "extraKnownMarketplaces": {"frugal-local": {"source": {"path": str(home / "gone")}}},
        "env": {"FRUGAL_PYTHON": sys.executable},
    }
    write(home / ".claude/settings.json", settings)

    check = await checked("Claude Code plugin")

    assert check.status == "fail" and check.detail.endswith(f": {home / 'gone'}")
    (home / "gone").mkdir()
    assert "fail" not in {check.status for check in await asyncio.to_thread(check_clients, 60)}
