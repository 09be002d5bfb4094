"""Tries an installed Frugal as a user would, on any system: `python scripts/smoke.py [CHECK...]`

Run it with the Python that Frugal is installed in. Every provider is off or on loopback.
`--wine` adds a check that changes the registry, which is for a throwaway Wine prefix only.
"""

import json
import os
import socket
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import psutil
import tomlkit

from kernel.config import SHIPPED, read_table

# Last on the path, so that Frugal's own packages still come from the installation.
sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support.raw_client import Lines, tool_call

BIN = Path(sysconfig.get_path("scripts"))
TITLE = "潮汐 → tide 🌊"
PAGE = f"<title>{TITLE}</title><article>{'<p>The tide turns twice a day at the quay.</p>' * 30}"
HITS = {"results": [{"title": TITLE, "url": "https://tides.example/", "content": "tide tables"}]}
PATIENCE_S = 180  # Wine on a busy machine is this slow.


class MockProvider(BaseHTTPRequestHandler):
    """SearXNG, and a site."""

    def do_GET(self):
        is_search = self.path.startswith("/search")
        body = (json.dumps(HITS) if is_search else PAGE).encode()
        self.send_response(200)
        kind = "application/json" if is_search else "text/html"
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class User:
    """A home folder with a config, and the commands run in it."""

    def __init__(self, home, site):
        self.home, self.site = home, site
        homes = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "FRUGAL_HOME")
        kept = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "WINEPREFIX", "WINEDEBUG")
        self.env = {name: os.environ[name] for name in kept if name in os.environ}
        self.env |= dict.fromkeys(homes, str(home))
        self.configure(site)

    def configure(self, searxng):
        workers = {name: {"enabled": False} for name in read_table(SHIPPED)["workers"]}
        config = {
            "supervision": {"start_timeout": "60s"},
            "routing": {"domains": {"allow_private": ["127.0.0.1"]}},
            "workers": workers | {"searxng": {"base_url": searxng}, "readability": {}},
        }
        (self.home / "supervisor.toml").write_text(tomlkit.dumps(config), encoding="utf-8")

    def frugal(self, *arguments, status=0):
        command = [BIN / "frugal", *arguments]
        done = subprocess.run(
            command, env=self.env, input=b"", capture_output=True, timeout=PATIENCE_S
        )
        printed = (done.stdout + done.stderr).decode()
        assert done.returncode == status, printed
        assert "Traceback" not in printed and "RuntimeWarning" not in printed, printed
        return printed

    @contextmanager
    def window(self, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([BIN / "frugal-kernel", *arguments], env=self.env, **pipes) as server:
            watchdog = threading.Timer(PATIENCE_S, server.kill)
            watchdog.start()
            try:
                yield Window(server)
            finally:
                watchdog.cancel()

    def kernels(self):
        """The process ids in the names of this home's control sockets."""
        return [int(path.name.split("-")[-2]) for path in self.home.glob("run/*.sock")]


class Window(Lines):
    """An MCP client. The server's output ends if it takes longer than PATIENCE_S."""

    def __init__(self, server):
        super().__init__(server.stdout, server.stdin)
        self.ids = count(2)
        self.initialize()

    def call(self, tool, **arguments):
        reply = self.ask(tool_call(tool, next(self.ids), {}, **arguments))
        assert "result" in reply, reply
        result = reply["result"]
        assert not result.get("isError"), result
        return result["content"][0]["text"]


def expect(wanted, text):
    assert wanted in text, f"no {wanted!r} in: {text}"


def expect_gone(processes, seconds):
    _, alive = psutil.wait_procs(processes, seconds)
    for process in alive:
        with suppress(psutil.Error):
            assert process.status() == psutil.STATUS_ZOMBIE, f"{process} is still running"


def family_of(pid):
    return [process := psutil.Process(pid), *process.children(recursive=True)]


def piped_output(user):
    expect(TITLE, user.frugal("search", "tide"))
    expect("turns twice", user.frugal("extract", user.site))


def refused_connection(user):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        user.configure(f"http://127.0.0.1:{closed.getsockname()[1]}")
    expect("connection refused", user.frugal("search", "tide", status=1))


def install(user):
    user.frugal("mcp", "install", "--client", "cursor", "--yes")
    entry = json.loads((user.home / ".cursor" / "mcp.json").read_bytes())["mcpServers"]["frugal"]
    assert Path(entry["command"]).is_file(), entry
    expect("Cursor", user.frugal("doctor"))


def private_kernel(user):
    with user.window() as window:
        expect(TITLE, window.call("search", query="tide"))
        expect("turns twice", window.call("extract", url=user.site))
        expect("searxng", user.frugal("status"))
        user.frugal("reload")
        family = family_of(*user.kernels())
        family[0].kill()
        expect_gone(family, 10)


def shared_kernel(user):
    with ExitStack() as later:
        with user.window("--attach") as first:
            second = later.enter_context(user.window("--attach"))
            for window in (first, second):
                expect(TITLE, window.call("search", query="tide"))
            (kernel,) = user.kernels()
        expect(TITLE, second.call("search", query="tide tables"))
        assert user.kernels() == [kernel], "the kernel ended with the window that started it"

        family = family_of(kernel)
        family[0].kill()
        expect_gone(family, 10)
        time.sleep(1)  # A call sent before the window has noticed would count as in flight.
        expect(TITLE, second.call("search", query="the tide"))
        family = family_of(*(set(user.kernels()) - {kernel}))
    expect_gone(family, 30)


def orphans(user):
    """The reaper ends a process whose parent has long exited."""
    sleeper = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
    starter = "import subprocess, sys; subprocess.Popen(sys.argv[1:], start_new_session=True)"
    worker = "import subprocess, sys, time; subprocess.run(sys.argv[1:]); print(); time.sleep(60)"
    python = getattr(sys, "_base_executable", sys.executable)
    command = [word for code in (worker, starter, sleeper) for word in (python, "-uc", code)]
    folder = tempfile.mkdtemp(dir=user.home)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "kernel.supervision.reaper", folder, *command],
        env=user.env | {"TMPDIR": folder},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as reaper:
        orphan = psutil.Process(int(reaper.stdout.readline() + reaper.stdout.readline()))
    expect_gone([orphan], 5)
    assert not Path(folder).exists()


def system_proxy(user):
    import winreg

    from protocol.url_policy import Target
    from workers.net.proxies import proxy_for

    path = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"
    for name in [name for name in os.environ if name.endswith("_PROXY")]:
        del os.environ[name]
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, path) as key:
        winreg.SetValueEx(key, "ProxyServer", 0, winreg.REG_SZ, "127.0.0.1:9")
        winreg.SetValueEx(key, "ProxyOverride", 0, winreg.REG_SZ, "*.corp.example;<local>")
        winreg.SetValueEx(key, "ProxyEnable", 0, winreg.REG_DWORD, 1)
        try:
            assert proxy_for("https", Target("tides.example", 443))
            assert not proxy_for("https", Target("wiki.corp.example", 443))
            assert not proxy_for("https", Target("wiki", 443))
        finally:
            winreg.SetValueEx(key, "ProxyEnable", 0, winreg.REG_DWORD, 0)


def main(arguments):
    sys.stdout.reconfigure(encoding="utf-8")
    checks = [piped_output, refused_connection, install, private_kernel, shared_kernel, orphans]
    if "--wine" in arguments:
        checks.append(system_proxy)
    by_name = {check.__name__: check for check in checks}
    names = [name for name in arguments if name != "--wine"] or list(by_name)
    if not set(names) <= set(by_name):
        sys.exit(f"The checks are: {', '.join(by_name)}")
    server = ThreadingHTTPServer(("127.0.0.1", 0), MockProvider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    failures = 0
    for name in names:
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="smoke é ", ignore_cleanup_errors=True) as home:
            try:
                by_name[name](User(Path(home), f"http://127.0.0.1:{server.server_port}"))
                print(f"ok      {name} ({time.monotonic() - started:.0f} s)")
            except Exception:
                failures += 1
                print(f"FAILED  {name}\n{traceback.format_exc()}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
