"""A remote machine's home, key and `frugal worker join`."""

import subprocess
import sys
from contextlib import contextmanager

import zmq

from tests.support.frugal import FRUGAL, environment, eventually, write_config
from tests.support.recording_worker import RecordingWorker

SECRET = "FRUGAL_REMOTE_SECRET_KEY"
PRICE = 0.001
KERNEL_KEY, KERNEL_SECRET = (key.decode() for key in zmq.curve_keypair())


class Remote:
    """Serves the provider `far` through a recording worker, whose hits bear this machine's name."""

    def __init__(self, folder, name, *layers, **table):
        self.home = folder / name
        self.home.mkdir()
        self.recorder = RecordingWorker(self.home, name)
        self.key, self._secret = (key.decode() for key in zmq.curve_keypair())
        self._log = self.home / "log"
        far = self.recorder.table(**{"cost_per_call": PRICE, "api_key_env": "FAR_KEY"} | table)
        write_config({"workers": {"far": far}}, *layers, home=self.home)

    @contextmanager
    def joining(self, address, *, kernel_key=KERNEL_KEY, enter=()):
        where = ["--kernel", address, "--kernel-key", kernel_key]
        env = environment(self.home, FAR_KEY="key-of-the-remote", **{SECRET: self._secret})
        with self._log.open("w") as log:
            command = [*enter, FRUGAL, "worker", "join", "far", *where]
            self.process = subprocess.Popen(command, env=env, stderr=log)
        try:
            yield self
        finally:
            self.process.kill()
            self.process.wait()
            sys.stderr.write(self._log.read_text())  # shown on a failure

    async def says(self, words, times=1):
        await eventually(lambda: self._log.read_text().count(words) >= times, timeout=40)

    async def joined(self, times=1):
        await self.says("joined the kernel", times)


def kernel_config(listen, *remotes, **table):
    far = {"capability": "search", "cost_per_call": PRICE, "timeout": "30s"} | table
    far["remote_keys"] = [remote.key for remote in remotes]
    return {"remote": {"listen": listen}, "workers": {"far": far}}
