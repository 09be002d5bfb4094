"""`frugal-kernel --attach`: joins stdio to a kernel, and to another if that one goes away."""

import os
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from frugal_cli.control.relay import Connection, NoKernel, Relay
from frugal_cli.control.shared import attach_to_any, is_frozen


def attach() -> NoReturn:
    try:
        if connection := _shared_kernel():
            Relay(connection, reconnect=lambda: _shared_kernel() or _private_kernel()).run()
    except NoKernel as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        os._exit(0)
    from mcp_front.serving.process import Options, run

    run(Options())


def _shared_kernel() -> Connection | None:
    """None if none can start. Raises NoKernel for a bad config."""
    if not (accepted := attach_to_any()):
        from frugal_cli.control.launch import BadConfig, start_and_attach

        try:
            accepted = start_and_attach()
        except BadConfig as error:
            raise NoKernel(error) from None
        except OSError as error:
            _warn(
                f"no shared kernel could start ({error}); starting a private kernel for this client"
            )
            return None
    kernel, welcome, entry = accepted
    for warning in welcome.get("warnings", ()):
        _warn(warning)

    def close_if_frozen() -> None:
        if is_frozen(entry):
            _warn("the shared kernel does not answer; the next call will go to a new one")
            kernel.shutdown(socket.SHUT_RDWR)

    replies = kernel.makefile("rb")
    return Connection(
        replies, kernel.sendall, lambda: kernel.shutdown(socket.SHUT_WR), close_if_frozen
    )


def _private_kernel() -> Connection:
    """In a child process, since this one has already read part of the client's input."""
    from subprocess import PIPE, Popen

    from frugal_cli.control.launch import KERNEL_COMMAND

    kernel = Popen(KERNEL_COMMAND, stdin=PIPE, stdout=PIPE)
    requests = kernel.stdin
    assert requests and kernel.stdout

    def send(line: bytes) -> None:
        requests.write(line)
        requests.flush()

    return Connection(kernel.stdout, send, requests.close)


def _warn(message: str) -> None:
    with suppress(OSError):
        print(f"frugal-kernel: {message}", file=sys.stderr, flush=True)
