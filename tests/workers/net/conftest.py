import socket

import pytest

from tests.support.site import Response, Site


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The only DNS that these tests see: a name's addresses, or a function that gives them."""
    table = {}
    numeric = socket.getaddrinfo

    def look_up(host, port, *arguments, **options):
        name = host.decode() if isinstance(host, bytes) else host
        found = table.get(name, [name])
        return [
            entry
            for address in (found() if callable(found) else found)
            for entry in numeric(
                address, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST
            )
        ]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return table


@pytest.fixture
def site():
    with Site({"/": Response("hello")}) as site:
        yield site


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture(params=["asyncio", "uvloop"])
def anyio_backend(request):
    """Workers run on uvloop, and on asyncio's own loop on Windows."""
    if request.param == "uvloop":
        pytest.importorskip("uvloop")
    return "asyncio", {"use_uvloop": request.param == "uvloop"}
