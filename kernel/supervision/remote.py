"""The listener for workers on other machines: TCP with CURVE, and only the keys in the config."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import zmq
import zmq.asyncio
from zmq.auth.asyncio import AsyncioAuthenticator

from kernel.config import Config, ConfigError
from kernel.supervision.connection import WorkerConnection
from kernel.supervision.pool import Pool
from kernel.supervision.router_socket import HelloRefused, RouterSocket
from kernel.tasks import repeat
from protocol.messages import Heartbeat, Hello

log = logging.getLogger(__name__)

# A gap in these tells a remote worker that what follows it may have been given up long ago.
_HEARTBEAT_INTERVAL_S = 0.25
_KEEPALIVE_IDLE_S = 60


class KeyPair(NamedTuple):
    public: bytes
    secret: bytes

    def __repr__(self) -> str:
        return f"KeyPair({self.public!r})"


def own_keys(config: Config) -> KeyPair:
    """This machine's, whether it runs the kernel or a worker. Raises ConfigError."""
    variable = config.remote.secret_key_env
    if not (secret := config.environment.get(variable, "").encode(errors="replace")):
        raise ConfigError(f"remote workers need a key in {variable}; run: frugal worker keygen")
    try:
        return KeyPair(zmq.curve_public(secret), secret)
    except (ValueError, zmq.ZMQError):
        raise ConfigError(f"{variable} is not a key; run: frugal worker keygen --replace") from None


class RemoteListener:
    def __init__(self, config: Config, pool: Callable[[str], Pool]) -> None:
        self._config = config
        self._pool = pool
        self._joined: dict[WorkerConnection, tuple[str, str]] = {}  # provider and public key

        keys = own_keys(config)
        context = zmq.asyncio.Context()
        self._authenticator = AsyncioAuthenticator(context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(credentials_provider=self)
        self._router = RouterSocket(
            self._admit, lambda why: log.info("refused a remote worker: %s", why), context
        )
        self._beating = repeat("the remote heartbeat", _HEARTBEAT_INTERVAL_S, self._beat)
        socket = self._router.socket
        socket.curve_secretkey = keys.secret
        socket.curve_server = True
        socket.ipv6 = "[" in config.remote.listen
        # Only to close connections that a partition left half open.
        socket.tcp_keepalive, socket.tcp_keepalive_idle = 1, _KEEPALIVE_IDLE_S
        try:
            socket.bind(config.remote.listen)
        except zmq.ZMQError as error:
            self.close()
            cause = zmq.strerror(error.errno or 0)
            raise ConfigError(f"remote.listen {config.remote.listen}: {cause}") from None
        self.address = socket.getsockopt_string(zmq.LAST_ENDPOINT)
        log.info("remote workers may join at %s, key %s", self.address, keys.public.decode())

    def callback(self, _domain: str, public_key: bytes) -> bool:
        """Asked by the authenticator whether a key may connect at all."""
        known = any(public_key.decode() in p.remote_keys for p in self._config.workers.values())
        if not known:
            log.warning("refused the remote key %s: not in any remote_keys", public_key.decode())
        return known

    def reconfigure(self, config: Config) -> None:
        self._config = config
        for connection, (name, public_key) in self._joined.items():
            if not self._may_serve(name, public_key):
                connection.close("its key was revoked")

    def close(self) -> None:
        self._beating.cancel()
        self._router.close()
        self._authenticator.stop()

    def _beat(self) -> None:
        for connection in self._joined:
            if not connection.send(Heartbeat()):
                connection.close("its connection is gone")

    def _may_serve(self, name: str, public_key: str) -> bool:
        provider = self._config.workers.get(name)
        return provider is not None and public_key in provider.remote_keys

    def _admit(self, hello: Hello, frame: zmq.Frame, connection: WorkerConnection) -> None:
        public_key = str(frame.get("User-Id"))
        if not self._may_serve(hello.provider, public_key):
            raise HelloRefused(f"this key is not in the remote_keys of {hello.provider[:40]!r}")
        log.info("a remote %s worker joined, key %s", hello.provider, public_key)
        self._joined[connection] = (hello.provider, public_key)
        connection.closed.add_done_callback(lambda _: self._left(connection))
        connection.send(Heartbeat())  # The welcome.
        self._pool(hello.provider).add(connection)

    def _left(self, connection: WorkerConnection) -> None:
        name, _ = self._joined.pop(connection)
        log.info(
            "a remote %s worker left: %s",
            name,
            connection.closed.result() or "the kernel is stopping",
        )
