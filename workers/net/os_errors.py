"""Why a connection failed, in the same numbers and words on every system."""

import errno
import os
import socket
import ssl
import sys

# Windows's event loop reports these by codes of its own, which Python turns into EINVAL.
_FROM_WINDOWS = {
    64: errno.ECONNRESET,
    121: errno.ETIMEDOUT,
    1214: errno.EADDRNOTAVAIL,
    1225: errno.ECONNREFUSED,
    1231: errno.ENETUNREACH,
    1232: errno.EHOSTUNREACH,
    1236: errno.ECONNABORTED,
}
# Windows's `strerror` knows none of them.
_WORDS = {
    errno.EADDRNOTAVAIL: "cannot assign requested address",
    errno.ECONNABORTED: "connection aborted",
    errno.ECONNREFUSED: "connection refused",
    errno.ECONNRESET: "connection reset by peer",
    errno.EHOSTUNREACH: "no route to host",
    errno.ENETDOWN: "network is down",
    errno.ENETUNREACH: "network is unreachable",
    errno.ETIMEDOUT: "timed out",
}


def errno_of(error: OSError) -> int | None:
    return _FROM_WINDOWS.get(getattr(error, "winerror", 0), error.errno)


def describe(error: OSError) -> str:
    """Never the error's own text, which may quote an address."""
    number = errno_of(error)
    if number in _WORDS:
        return _WORDS[number]
    has_own_numbers = isinstance(error, ssl.SSLError | socket.gaierror)
    if number is None or has_own_numbers or sys.platform == "win32":
        return "the connection failed"
    return os.strerror(number).lower()
