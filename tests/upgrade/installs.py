"""An installed Frugal of any version, and a user who runs it."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import tomlkit
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from kernel.config import overlay
from tests.support.frugal import eventually
from tests.support.needs import ROOT, program, require

RELEASE = "14f25d9"  # 0.1.0
NEXT_VERSION = "99.0.0"
# The hosted providers of 0.1.0 that need no key. With these off, the newer ones are off too.
_KEYLESS = ("youcom-free", "marginalia", "wikipedia", "jina")


def unpack_release(folder):
    git = program("git", "git")
    archive = subprocess.run([git, "archive", RELEASE], cwd=ROOT, capture_output=True)
    require(archive.stdout, f"git fetch --unshallow (in a clone, for commit {RELEASE})")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def _project(source):
    return tomllib.loads((source / "pyproject.toml").read_text("utf-8"))


class Install:
    """A virtual environment with `source` installed as editable, on the tests' own libraries.

    Workers ignore PYTHONPATH, so only an interpreter of its own gives them the code in `source`.
    """

    def __init__(self, folder, source):
        self.source, self.bin = source, folder / "bin"
        venv.create(folder, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
        libraries = [entry for entry in sys.path if Path(entry).resolve() != ROOT]
        (packages / "frugal.pth").write_text("\n".join([str(source), *libraries]))
        self.write_scripts()

    def write_scripts(self):
        """As pip does at each install. `git pull` in an editable one leaves the old scripts."""
        for name, target in _project(self.source)["project"]["scripts"].items():
            module, function = target.split(":")
            code = f"from {module} import {function}\nraise SystemExit({function}())\n"
            (self.bin / name).write_text(f"#!{self.bin / 'python'}\n{code}")
            (self.bin / name).chmod(0o755)

    def replace_code(self):
        """Put this checkout in place of the code, released so that its version is another."""
        shutil.rmtree(self.source)
        (self.source / "scripts").mkdir(parents=True)
        packages = _project(ROOT)["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
        others = ["pyproject.toml", "supervisor.toml", "CHANGELOG.md", "scripts/release"]
        for name in packages + others:
            copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy2
            copy(ROOT / name, self.source / name)
        release = [sys.executable, self.source / "scripts/release", NEXT_VERSION]
        subprocess.run(release, check=True, stdout=subprocess.DEVNULL)


class User:
    """Runs the commands in `bin` with `home` as HOME, and `proxy` as the only way to the web."""

    def __init__(self, bin, home, proxy):
        self.bin, self.home, self.proxy = bin, home, proxy
        self.config = home / ".frugal/supervisor.toml"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "ALL_PROXY": proxy}
        self.env["NO_PROXY"] = "127.0.0.1"

    def using(self, bin):
        return User(bin, self.home, self.proxy)

    def configure(self, *layers):
        """Write a config that names no provider that 0.1.0 would refuse."""
        table = {"routing": {"loop_limit": 0}, "workers": {n: {"enabled": False} for n in _KEYLESS}}
        for layer in layers:
            table = overlay(table, layer)
        self.config.write_text(tomlkit.dumps(table))

    def run(self, *arguments, stdin="", status=0):
        done = subprocess.run(
            [self.bin / "frugal", *arguments],
            input=stdin,
            env=self.env,
            cwd=self.home,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def window(self, *arguments, command=None):
        """An MCP client that starts its server as an editor does."""
        command = str(command or self.bin / "frugal-kernel")
        return Client(StdioServerParameters(command=command, args=list(arguments), env=self.env))

    @asynccontextmanager
    async def http_kernel(self, *options):
        """Yields its address, such as http://127.0.0.1:4312."""
        log = self.home / "kernel.log"
        command = [self.bin / "frugal-kernel", "--http", "127.0.0.1:0", *options]
        with log.open("wb") as output:
            process = subprocess.Popen(command, env=self.env, stderr=output, cwd=self.home)

        async def address_when_ready():
            assert process.poll() is None, log.read_text()
            if found := re.search(r"listening on (http://\S+)/mcp", log.read_text()):
                return (await http.get(f"{found[1]}/readyz")).is_success and found[1]
            return None

        try:
            async with httpx2.AsyncClient(trust_env=False) as http:
                address = await eventually(address_when_ready, timeout=90)
            yield address
        finally:
            process.terminate()
            process.wait()


@asynccontextmanager
async def http_client(address, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=90, trust_env=False) as http,
        Client(streamable_http_client(f"{address}/mcp", http_client=http)) as client,
    ):
        yield client


async def call(client, tool, **arguments):
    return (await client.call_tool(f"frugal__{tool}", arguments)).structured_content
