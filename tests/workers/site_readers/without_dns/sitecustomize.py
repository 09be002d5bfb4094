"""Python loads this at start-up from PYTHONPATH, so that no real host name is ever looked up."""

import socket

_getaddrinfo = socket.getaddrinfo


def _loopback_only(host, *arguments, **options):
    if host not in ("127.0.0.1", b"127.0.0.1"):
        raise socket.gaierror(socket.EAI_NONAME, "no such name")
    return _getaddrinfo(host, *arguments, **options)


socket.getaddrinfo = _loopback_only
