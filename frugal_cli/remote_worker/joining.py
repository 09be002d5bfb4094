"""Connects to the kernel, and reconnects. No state carries over between connections."""

import asyncio
import logging
import re
import signal
import sys
import time
from functools import partial

import zmq
import zmq.asyncio
from zmq.utils.monitor import parse_monitor_message

from frugal_cli.remote_worker.lease import SILENCE_S, Lease
from frugal_cli.remote_worker.relay import Relay
from kernel import LocalWorker, own_keys
from kernel.config import Config, ConfigError, Provider, nearest
from protocol.codec import MAX_FRAME_BYTES, BadFrame
from protocol.messages import VERSION, Heartbeat, Hello, Message
from workers.runtime import Session

log = logging.getLogger(__name__)

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 4.0
_LAST_REPLIES_S = 0.3
_DISCONNECT_REASONS = {
    zmq.Event.CLOSED: "nothing can be reached at that address",
    zmq.Event.DISCONNECTED: "the connection was closed",
    zmq.Event.HANDSHAKE_FAILED_AUTH: (
        "it refused this machine's key, which is not in any provider's remote_keys"
    ),
    zmq.Event.HANDSHAKE_FAILED_NO_DETAIL: "the handshake failed; check --kernel-key",
    zmq.Event.HANDSHAKE_FAILED_PROTOCOL: "the handshake failed; check --kernel and --kernel-key",
}


class _RemoteSession(Session):
    def __init__(self, socket: zmq.asyncio.Socket, relay: Relay) -> None:
        self.was_welcomed = False
        self._lease = Lease(time.time())
        super().__init__(socket, partial(relay.answer, self._lease))

    async def receive(self) -> Message | None:
        async with asyncio.timeout(SILENCE_S):
            message = await super().receive()
        self._lease.renew(time.time())
        if isinstance(message, Heartbeat) and not self.was_welcomed:
            self.was_welcomed = True
            log.info("joined the kernel")
        return message


class RemoteWorker:
    """Raises ConfigError for a problem that retrying cannot fix."""

    def __init__(self, config: Config, name: str, address: str, kernel_key: str) -> None:
        self._config, self._address, self._kernel_key = config, address, kernel_key.encode()
        self._provider = _local_provider(config, name)
        self._keys = own_keys(config)
        place = re.fullmatch(r"tcp://(?:\w[\w.-]*|\[[\w:.%]+\]):(\d{1,5})", address, re.ASCII)
        if not place or not 0 < int(place[1]) < 65536:
            raise ConfigError("--kernel must be an address such as tcp://10.0.0.5:7410")
        if not _is_key(self._kernel_key):
            raise ConfigError("--kernel-key must be a key of 40 characters, in single quotes")

    async def run(self) -> None:
        """Serve until SIGTERM or Ctrl-C, and then finish the calls in flight."""
        worker = LocalWorker(self._config, self._provider)
        relay, stop = Relay(worker), asyncio.Event()
        if sys.platform != "win32":
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        name, key = self._provider.name, self._keys.public.decode()
        log.info("serving %s to %s, with the key %s", name, self._address, key)
        try:
            async with asyncio.TaskGroup() as tasks:
                joined = tasks.create_task(self._stay_joined(relay))
                await stop.wait()
                relay.is_stopping = True
                log.info("stopping once %d calls in flight have finished", worker.calls)
                while worker.calls:  # Each ends with its time-out at the latest.
                    await asyncio.sleep(0.05)
                await asyncio.sleep(_LAST_REPLIES_S)
                joined.cancel()
        finally:
            await worker.close()

    async def _stay_joined(self, relay: Relay) -> None:
        wait_s, last_why = _FIRST_WAIT_S, None
        while True:
            with self._new_socket() as socket:
                session = _RemoteSession(socket, relay)
                why = await self._run_connection(socket, session)
            if session.was_welcomed:
                wait_s, last_why = _FIRST_WAIT_S, None
            if why != last_why:
                verb = "lost" if session.was_welcomed else "cannot join"
                log.warning("%s the kernel at %s: %s; trying again", verb, self._address, why)
            await asyncio.sleep(wait_s)
            wait_s, last_why = min(wait_s * 2, _LONGEST_WAIT_S), why

    def _new_socket(self) -> zmq.asyncio.Socket:
        socket = zmq.asyncio.Context.instance().socket(zmq.DEALER)
        socket.linger = 0
        socket.reconnect_ivl = -1  # libzmq's own reconnection would keep the old queues.
        socket.maxmsgsize = MAX_FRAME_BYTES
        socket.ipv6 = "[" in self._address
        socket.curve_publickey, socket.curve_secretkey = self._keys
        socket.curve_serverkey = self._kernel_key
        return socket

    async def _run_connection(self, socket: zmq.asyncio.Socket, session: Session) -> str:
        """Returns why the connection ended."""
        with socket.get_monitor_socket(sum(_DISCONNECT_REASONS)) as monitor:
            disconnect = asyncio.ensure_future(monitor.recv_multipart())
            socket.connect(self._address)
            serving = asyncio.create_task(session.run(Hello(VERSION, "", self._provider.name)))
            try:
                await asyncio.wait([serving, disconnect], return_when="FIRST_COMPLETED")
                if serving.done():
                    reason = serving.result()
                    return (
                        f"it told this worker to stop: {reason[:200]!r}"
                        if reason
                        else "it told this worker to stop"
                    )
                return _DISCONNECT_REASONS[
                    zmq.Event(parse_monitor_message(disconnect.result())["event"])
                ]
            except TimeoutError:
                return f"it was silent for {SILENCE_S:g} s"
            except BadFrame as error:
                return f"it broke the protocol: {error}"
            finally:
                socket.disable_monitor()
                disconnect.cancel()
                serving.cancel()
                await asyncio.wait([serving])


def _is_key(text: bytes) -> bool:
    try:
        zmq.curve_public(text)  # Public and secret keys have the same format.
    except (ValueError, zmq.ZMQError):
        return False
    return True


def _local_provider(config: Config, name: str) -> Provider:
    if not (provider := config.provider(name)):
        raise ConfigError(f"{config.path}: no provider {name!r}{nearest(name, config.workers)}")
    if not provider.command:
        raise ConfigError(f"{config.path}: workers.{provider.name} has no command to run here")
    if provider.why_off:
        raise ConfigError(f"{provider.name} cannot run here: {provider.why_off}")
    return provider
