"""Talks to `frugal-kernel` line by line, for what no well-behaved client would send."""

import json
import subprocess

from tests.support.frugal import FRUGAL_KERNEL, environment, write_config

MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def request(method, params=None, request_id=1):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params or {}}


def tool_call(tool, request_id=1, meta=MODERN, **arguments):
    params = {"name": f"frugal__{tool}", "arguments": arguments, "_meta": meta}
    return request("tools/call", params, request_id)


class RawClient:
    def __init__(self, *layers, env=None, **popen_options):
        write_config(*layers)
        self.process = subprocess.Popen(
            [FRUGAL_KERNEL],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(**(env or {})),
            **popen_options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.__exit__(*exception)

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline().decode("utf-8"))

    def ask(self, message):
        self.send(message)
        return self.receive()

    def initialize(self, revision):
        client = {"name": "test", "version": "1"}
        params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}
        reply = self.ask(request("initialize", params))
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return reply["result"]
