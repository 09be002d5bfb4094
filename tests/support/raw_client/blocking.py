"""The client for tests that go line by line."""

import json
import subprocess

from tests.support.frugal import FRUGAL_KERNEL, environment, write_config
from tests.support.raw_client.messages import HANDSHAKE, encode, handshake, notification


class Lines:
    """One message a line, over a pair of binary files."""

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def send(self, message):
        self.writer.write(encode(message) + b"\n")
        self.writer.flush()

    def receive(self):
        line = self.reader.readline()
        assert line, "the other side has closed its output"
        return json.loads(line.decode("utf-8"))

    def ask(self, message):
        """Returns the next message, whatever it is."""
        self.send(message)
        return self.receive()

    def initialize(self, revision=HANDSHAKE):
        reply = self.ask(handshake(revision))
        self.send(notification("initialized"))
        return reply["result"]


class RawClient(Lines):
    """Starts a `frugal-kernel` with this config, and kills it on the way out."""

    def __init__(self, *layers, env=None, args=(), **popen_options):
        write_config(*layers)
        self.process = subprocess.Popen(
            [FRUGAL_KERNEL, *args],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(**(env or {})),
            **popen_options,
        )
        super().__init__(self.process.stdout, self.process.stdin)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.__exit__(*exception)
