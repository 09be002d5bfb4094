"""The port for workers on other machines: TCP with CURVE, and only the keys in the config."""

import logging
from collections.abc import Callable

import zmq
import zmq.asyncio
from zmq.auth.asyncio import AsyncioAuthenticator

from kernel.config import Config, ConfigError
from kernel.supervision.link import Link
from kernel.supervision.pool import Pool
from kernel.supervision.port import Port, Refused
from protocol.messages import Hello

log = logging.getLogger(__name__)


class RemotePort:
    def __init__(self, config: Config, pool: Callable[[str], Pool]) -> None:
        self._config = config
        self._pool = pool
        self._joined: dict[Link, tuple[str, str]] = {}  # provider and public key

        variable = config.remote.secret_key_env
        secret = config.environment.get(variable, "").encode()
        if len(secret) != 40:
            raise ConfigError(f"remote.listen needs {variable}, from `frugal worker keygen`")
        context = zmq.asyncio.Context()
        self._authenticator = AsyncioAuthenticator(context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(credentials_provider=self)
        self._port = Port(self._admit, lambda why: log.info("refused a remote: %s", why), context)
        socket = self._port.socket
        try:
            socket.curve_secretkey = secret
            socket.curve_server = True
            socket.ipv6 = "[" in config.remote.listen
            # Only to close connections that a partition left half open.
            socket.heartbeat_ivl = int(config.supervision.heartbeat_timeout * 1000)
            socket.bind(config.remote.listen)
        except zmq.ZMQError as error:
            self.close()
            raise ConfigError(f"remote.listen {config.remote.listen}: {error.strerror}") from None

    def callback(self, _domain: str, public_key: bytes) -> bool:
        """Asked by the authenticator whether a key may connect at all."""
        known = any(public_key.decode() in p.remote_keys for p in self._config.workers.values())
        if not known:
            log.warning("refused the remote key %s: not in any remote_keys", public_key.decode())
        return known

    def reconfigure(self, config: Config) -> None:
        self._config = config
        for link, (name, public_key) in self._joined.items():
            if not self._may_serve(name, public_key):
                link.close("its key was revoked")

    def close(self) -> None:
        self._port.close()
        self._authenticator.stop()

    def _may_serve(self, name: str, public_key: str) -> bool:
        provider = self._config.workers.get(name)
        return provider is not None and public_key in provider.remote_keys

    def _admit(self, hello: Hello, frame: zmq.Frame, link: Link) -> None:
        public_key = str(frame.get("User-Id"))
        if not self._may_serve(hello.provider, public_key):
            raise Refused(f"this key is not in the remote_keys of {hello.provider[:40]!r}")
        log.info("a remote %s worker joined", hello.provider)
        self._joined[link] = (hello.provider, public_key)
        link.closed.add_done_callback(lambda _: self._left(link))
        self._pool(hello.provider).add(link)

    def _left(self, link: Link) -> None:
        name, _ = self._joined.pop(link)
        log.info("a remote %s worker left: %s", name, link.closed.result() or "we are stopping")
