"""What no reader can read ends the chain, before anyone is paid to try."""

from tests.support.frugal import ALLOW_LOOPBACK, in_process
from tests.support.scripted import outcomes, page
from tests.support.site import Raw, Response

LARGE = b"HTTP/1.1 200 OK\r\nContent-Length: 900000000\r\n\r\n"
FINAL = {
    "zip": Response(b"PK\3\4" + bytes(99), "application/zip"),
    "mislabelled": Response(b"\x1f\x8b" + bytes(9000)),
    "video": Response(bytes(9000), "video/mp4"),
    "large-zip": Raw(LARGE + b"PK\3\4" + bytes(99)),
    "204": Response(status=204),
    "empty": Response(""),
    "blank": Response("\ufeff\r\n", "text/plain"),
}
WORTH_ANOTHER_READER = {
    "wall": Response("", status=202),
    "refused": Response(bytes(99), "image/png", status=403),
    "large-page": Raw(LARGE + b"<!doctype html><p>Tides"),
}


async def test_binaries_and_empty_bodies_never_reach_a_paid_reader(providers):
    paid = providers.add("paid", page(), capability="extract", cost_per_call=0.001)
    providers.workers["readability"] = {}
    providers.routes |= {f"/{name}": each for name, each in (FINAL | WORTH_ANOTHER_READER).items()}
    async with in_process(providers.config, ALLOW_LOOPBACK) as frugal:
        for name in FINAL:
            result = await frugal.call("extract", url=providers.url(f"/{name}"))
            assert [a["error_kind"] for a in result.fields["attempts"]] == ["fatal"], name
        assert not paid.requests
        for name in WORTH_ANOTHER_READER:
            result = await frugal.call("extract", url=providers.url(f"/{name}"))
            assert outcomes(result) == [("readability", "error"), ("paid", "won")], name
