"""Runs the real `frugal-kernel --http` on a free loopback port.

async with http_kernel({"workers": {"serper": serper.table}}, env=serper.env) as kernel:
    result = await kernel.call("search", query="tides")   # one POST; the result as a dict
    async with kernel.client() as client: ...             # the official client, over HTTP
    async with kernel.attached() as client: ...           # or through `--attach`
    await kernel.reload({...})                            # a new config; the kernel's reply
    await kernel.worker("serper")                         # its row of `frugal status --json`
"""

import asyncio
import itertools
import os
import re
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2

from tests.support.frugal import FRUGAL_KERNEL, environment, eventually, write_config
from tests.support.raw_client import MODERN, http_headers, messages_in, request_in

TOKEN = "shared-token-7c1d5e0b9a3f"
NO_READERS = {"workers": {"readability": {"enabled": False}, "playwright": {"enabled": False}}}
_ids = itertools.count(1)


class HttpKernel:
    def __init__(self, process, log_path, home, http):
        self.process, self.home, self.http = process, home, http
        self._log_path = log_path
        self.url = ""  # of /mcp

    @property
    def log(self):
        return self._log_path.read_text(encoding="utf-8")

    async def get(self, path, token=None, headers=None):
        headers = _bearing(token) | (headers or {})
        return await self.http.get(self.url.removesuffix("/mcp") + path, headers=headers)

    async def post(
        self, method, params=None, *, token=TOKEN, headers=None, version=MODERN, request_id=None
    ):
        """The whole HTTP response, as an independent HTTP library reads it."""
        body = request_in(version, method, params, request_id or next(_ids))
        headers = http_headers(body, version) | _bearing(token) | (headers or {})
        return await self.http.post(self.url, headers=headers, json=body)

    async def call(self, tool, *, token=TOKEN, version=MODERN, headers=None, **arguments):
        """The result: `structuredContent`, `content` and perhaps `isError`."""
        params = {"name": f"frugal__{tool}", "arguments": arguments}
        response = await self.post(
            "tools/call", params, token=token, version=version, headers=headers
        )
        assert response.status_code == 200, response.text
        return messages_in(response.content)[-1]["result"]

    @asynccontextmanager
    async def client(self, token=TOKEN, **options):
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        async with (
            httpx2.AsyncClient(headers=_bearing(token), timeout=90, trust_env=False) as http,
            Client(streamable_http_client(self.url, http_client=http), **options) as client,
        ):
            yield client

    @asynccontextmanager
    async def attached(self, **options):
        from mcp import Client, StdioServerParameters

        env = environment(self.home)
        server = StdioServerParameters(command=FRUGAL_KERNEL, args=["--attach"], env=env)
        async with Client(server, **options) as client:
            yield client

    async def control(self, command, **arguments):
        """This kernel's reply over its control socket."""
        from frugal_cli.control.client import ask

        (entry,) = Path(self.home, "run").glob(f"http-{self.process.pid}-*.sock")
        return (await asyncio.to_thread(ask, entry, command, **arguments)).reply

    async def reload(self, *layers):
        write_config(*layers, home=self.home)
        return await self.control("reload")

    async def worker(self, name):
        workers = (await self.control("status"))["workers"]
        return next((worker for worker in workers if worker["name"] == name), None)

    async def exit_code(self):
        await eventually(lambda: self.process.poll() is not None, timeout=60)
        return self.process.returncode

    async def _until_ready(self):
        def listening():
            assert self.process.poll() is None, self.log
            return re.search(r"listening on (http://[^\s\"]+)", self.log)

        async def ready():
            return (await self.get("/readyz")).status_code == 200

        self.url = (await eventually(listening, timeout=60))[1]
        await eventually(ready, timeout=60)


@asynccontextmanager
async def http_kernel(*layers, env=None, home=None, args=(), token=TOKEN):
    """Ready, with its workers warm. Adding the layer NO_READERS makes the start quicker."""
    home = str(home or os.environ["FRUGAL_HOME"])
    write_config(*layers, home=home)
    variables = ({"FRUGAL_AUTH_TOKEN": token} if token else {}) | (env or {})
    limits = httpx2.Limits(max_connections=None)
    with tempfile.NamedTemporaryFile(prefix="frugal-log-") as log:
        process = subprocess.Popen(
            [FRUGAL_KERNEL, "--http", "127.0.0.1:0", *args],
            env=environment(home, **variables),
            stdin=subprocess.DEVNULL,
            stderr=log,
        )
        try:
            async with httpx2.AsyncClient(timeout=90, limits=limits, trust_env=False) as http:
                kernel = HttpKernel(process, Path(log.name), home, http)
                await kernel._until_ready()
                yield kernel
        finally:
            process.terminate()
            try:
                await asyncio.to_thread(process.wait, 10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            sys.stderr.write(Path(log.name).read_text(encoding="utf-8"))  # shown on a failure


def _bearing(token):
    return {"Authorization": f"Bearer {token}"} if token else {}
