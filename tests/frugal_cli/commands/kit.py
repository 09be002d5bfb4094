"""Three ways to run `frugal`: in a pipe, on a terminal, and in this process."""

import json
import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

from click.testing import CliRunner

from frugal_cli.main import main
from tests.support.frugal import FRUGAL, environment


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def frugal(*arguments, stdin=b"", env=None):
    command = [FRUGAL, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, env=environment(**env or {}))
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return Done(done.returncode, done.stdout.decode(), done.stderr.decode())


def quick(*arguments, stdin=None):
    """Without the cost of a process, for the commands that start no kernel."""
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    return Done(result.exit_code, result.stdout, result.stderr)


def providers(*mocks):
    return {"workers": {mock.name: mock.table for mock in mocks}}


class Terminal:
    def __init__(self, *arguments, env=None):
        self.screen = ""
        self._seen = 0
        self._ours, theirs = os.openpty()
        self.process = subprocess.Popen(
            [FRUGAL, *arguments],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=environment(TERM="xterm", **env or {}),
            start_new_session=True,  # so that a hidden prompt cannot find the developer's terminal
            # A suite that runs in the background inherits an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def expect(self, text):
        while (at := self.screen.find(text, self._seen)) < 0:
            assert self._read(), f"{text!r} is not in {self.screen!r}"
        self._seen = at + len(text)

    def answer(self, question, typed):
        self.expect(question)
        os.write(self._ours, f"{typed}\n".encode())

    def finish(self):
        while self._read():
            pass
        return self.process.wait()

    def _read(self):
        with suppress(OSError):  # Linux reports the other end's closing as an error.
            if select.select([self._ours], [], [], 90)[0] and (data := os.read(self._ours, 65536)):
                self.screen += data.decode(errors="replace")
                return True
        return False


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
