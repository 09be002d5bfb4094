"""Drives the real Claude Code, offline, against a scripted mock server for the Messages API.

    claude = ClaudeCode(tmp_path)
    session = claude.run("hello", {"hello": [call("Bash", command="echo hi"), say("bye")]})
    assert session.tool_results("hello")[0].text == "hi"

The client is the copy in tests/node_modules. It gets a fresh profile, a clean environment and a
network namespace that holds nothing but loopback. Listening sockets are opened in there and handed
back, so the mock runs in the test's own process, and `ports=` lets the client and its MCP servers
reach the test's other loopback servers.
"""

import contextlib
import functools
import itertools
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from tests.support.namespaces import unshare
from tests.support.needs import node_modules, require

API_PORT = 1024  # Free for certain: the namespace is empty, and this is no ephemeral port.
TIMEOUT_S = 120

USAGE = {
    "input_tokens": 100,
    "output_tokens": 50,
    "cache_read_input_tokens": 2000,
    "cache_creation_input_tokens": 700,
    "cache_creation": {"ephemeral_5m_input_tokens": 300, "ephemeral_1h_input_tokens": 400},
}

_ENTER_NAMESPACE = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
listeners = [socket.create_server(("127.0.0.1", int(port))) for port in sys.argv[2].split(",")]
with socket.socket(fileno=int(sys.argv[1])) as parent:
    socket.send_fds(parent, [b"."], [listener.fileno() for listener in listeners])
os.execv(sys.argv[3], sys.argv[3:])
"""


def say(text):
    """A scripted turn that answers in words. Join turns with `+` to make one."""
    return [{"type": "text", "text": text}]


def call(tool, /, **arguments):
    """A scripted turn that calls a tool. Join turns with `+` to call several at once."""
    return [{"type": "tool_use", "name": tool, "input": arguments}]


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool


@dataclass(frozen=True)
class Request:
    marker: str | None  # the script that answered it
    agent_id: str | None  # None in the main loop
    body: dict

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", [])]

    @property
    def text(self):
        """All that the model reads, bar tool schemas."""
        parts = [self.body.get("system", ""), *(m["content"] for m in self.body["messages"])]
        return "\n".join(map(_text, parts))

    @property
    def tool_results(self):
        return [
            ToolResult(_text(block.get("content", "")), block.get("is_error", False))
            for message in self.body["messages"]
            if isinstance(message["content"], list)
            for block in message["content"]
            if block["type"] == "tool_result"
        ]


@dataclass(frozen=True)
class Session:
    result: dict  # the client's own account: result, permission_denials, modelUsage, session_id
    requests: list[Request]

    def requests_of(self, marker):
        return [request for request in self.requests if request.marker == marker]

    def tool_results(self, marker):
        return self.requests_of(marker)[-1].tool_results


class MockApi:
    """Answers each conversation from the script whose marker is in its first user message.

    A script is a list of turns; a turn may be a function of the Request. Past its end, and for a
    conversation with no script, the answer is "done". `usage` is what every request reports, or a
    function of the request's body and the reply, such as a TokenMeter.
    """

    _ids = itertools.count()

    def __init__(self, scripts, usage=USAGE):
        self.requests = []
        self._scripts = scripts
        self._usage = usage
        self._turns_taken = Counter()
        self._lock = threading.Lock()

    def answer(self, body, agent_id):
        opening = _text(next(m["content"] for m in body["messages"] if m["role"] == "user"))
        marker = next((marker for marker in self._scripts if marker in opening), None)
        request = Request(marker, agent_id, body)
        with self._lock:
            self.requests.append(request)
            position = self._turns_taken[marker, agent_id]
            self._turns_taken[marker, agent_id] += 1
        script = self._scripts.get(marker, [])
        turn = script[position] if position < len(script) else say("done")
        blocks = turn(request) if callable(turn) else turn
        with self._lock:
            usage = self._usage(body, blocks) if callable(self._usage) else self._usage
        events = self._events(body["model"], blocks, usage)
        return "".join(
            f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"
            for kind, data in events
        ).encode()

    def _events(self, model, blocks, usage):
        message = {"id": f"msg_{next(self._ids)}", "type": "message", "role": "assistant"}
        message |= {"model": model, "content": [], "usage": {**usage, "output_tokens": 1}}
        yield "message_start", {"message": message}
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                start, delta = {**block, "text": ""}, {**block, "type": "text_delta"}
            else:
                start = {**block, "id": f"toolu_{next(self._ids)}", "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield "content_block_start", {"index": index, "content_block": start}
            yield "content_block_delta", {"index": index, "delta": delta}
            yield "content_block_stop", {"index": index}
        reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
        final = {"output_tokens": usage["output_tokens"]}
        yield "message_delta", {"delta": {"stop_reason": reason}, "usage": final}
        yield "message_stop", {}


class _ApiHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        stream = self.server.answer(body, self.headers["x-claude-code-agent-id"])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(stream)))
        self.end_headers()
        self.wfile.write(stream)

    def log_message(self, *_):
        pass


class ClaudeCode:
    """One installation of the client: a home, a config folder and a project, all under `folder`."""

    def __init__(self, folder):
        self._unshare = unshare()
        builds = sorted(node_modules().glob("@anthropic-ai/claude-code-linux-*/claude"))
        self.binary = require(builds, "npm ci --ignore-scripts --prefix tests")[0]
        self.home, self.config, self.project, self.bin, temp = made = [
            folder / name for name in ("home", "config", "project", "bin", "tmp")
        ]
        for path in made:
            path.mkdir(parents=True)
        (self.bin / "python3").symlink_to(os.path.realpath(sys.executable))
        self.env = {
            "PATH": f"{self.bin}:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "CLAUDE_CONFIG_DIR": str(self.config),
            "TMPDIR": str(temp),
            "ANTHROPIC_API_KEY": "not-a-key",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{API_PORT}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def command(self, *args, env=None, ports=()):
        """Run a subcommand, such as `mcp list`, and return the CompletedProcess."""
        return self._launch(args, MockApi({}), env, ports)

    def run(self, prompt, scripts=None, *args, env=None, ports=(), usage=USAGE):
        """Run one `claude -p` session to its end. `args` are further client options."""
        api = MockApi(scripts or {}, usage)
        done = self._launch(["-p", prompt, "--output-format", "json", *args], api, env, ports)
        assert done.returncode == 0, done.stdout + done.stderr
        return Session(json.loads(done.stdout), api.requests)

    def _launch(self, args, api, env, ports):
        handlers = {API_PORT: lambda client: _ApiHandler(client, ("127.0.0.1", 0), api)}
        handlers |= {port: functools.partial(_relay, port) for port in ports}
        with contextlib.ExitStack() as stack:
            ours, theirs = map(stack.enter_context, socket.socketpair())
            enter = [sys.executable, "-I", "-c", _ENTER_NAMESPACE, theirs.fileno()]
            argv = [*self._unshare, *enter, ",".join(map(str, handlers)), self.binary, *args]
            client = subprocess.Popen(
                list(map(str, argv)),
                cwd=self.project,
                env=self.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            stack.enter_context(client)
            stack.callback(_end_group, client)
            theirs.close()
            descriptors = socket.recv_fds(ours, 1, len(handlers))[1]
            for descriptor, handler in zip(descriptors, handlers.values(), strict=False):
                listener = stack.enter_context(socket.socket(fileno=descriptor))
                stack.callback(listener.shutdown, socket.SHUT_RDWR)
                _in_background(_serve, listener, handler)
            stdout, stderr = client.communicate(timeout=TIMEOUT_S)
        return subprocess.CompletedProcess(args, client.returncode, stdout, stderr)


def _end_group(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)


def _in_background(function, *args):
    def run():
        with contextlib.suppress(OSError):  # The client hung up, or the run is over.
            function(*args)

    threading.Thread(target=run, daemon=True).start()


def _serve(listener, handler):
    def handle(connection):
        with connection:
            handler(connection)

    while True:
        _in_background(handle, listener.accept()[0])


def _relay(port, inside):
    with socket.create_connection(("127.0.0.1", port)) as outside:
        other_end = {inside: outside, outside: inside}
        while True:
            for ready in select.select(list(other_end), [], [])[0]:
                if not (data := ready.recv(65536)):
                    return
                other_end[ready].sendall(data)


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or _text(block.get("content", "")) for block in content)
