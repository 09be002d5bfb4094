"""Who may be given a URL, and what may come back."""

import asyncio
import socket

import pytest

from tests.support.frugal import in_process
from tests.support.scripted import NEEDS_JS, outcomes, page

POLICY = """
[routing.domains]
deny = ["bad.org"]
allow_private = ["inside.example.org", "127.0.0.1"]
"""
ADDRESSES = {
    "inside.example.org": "10.0.0.7",
    "sly.example.org": "10.0.0.8",
    "localhost": "::1 127.0.0.1",
}


@pytest.fixture
async def extract(providers, monkeypatch):
    """Scripted readers dial nothing, and the kernel's DNS is answered from the table above."""

    async def resolve(host, port, **_):
        if host.startswith("gone."):
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        found = host if host[0].isdigit() else ADDRESSES.get(host, "93.184.215.14")
        return [(0, socket.SOCK_STREAM, 0, "", (address, port)) for address in found.split()]

    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", resolve)

    async def call(url, **arguments):
        async with in_process(providers.config, POLICY) as frugal:
            if "intent" in arguments:
                return await frugal.call("execute", **arguments)
            return await frugal.call("extract", url=url, **arguments)

    return call


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("http://127.0.0.1/", "the URL is private"),
        ("https://inside.example.org/", "the URL is private"),
        ("https://sly.example.org/", "allow_private"),
        ("https://me:secret@example.org/", "holds a password"),
        ("https://example.org/f?X-Amz-Signature=secret", "a credential in `X-Amz-Signature`"),
        ("https://example.org/reset#id_token=secret", "a credential in `id_token`"),
        ("https://example.org/#/secret", "depends on the URL's #fragment"),
        ("https://example.org/#!secret", "depends on the URL's #fragment"),
        ("https://example.org/#inbox/secret", "depends on the URL's #fragment"),
        ("https://gone.example.org/", "is not in DNS"),
        ("https://www.bad.org/", "refused by domain policy"),
        ("/etc/passwd", "local path"),
    ],
)
async def test_a_hosted_reader_never_sees(providers, extract, url, why):
    hosted = providers.add("hosted", page(), capability="extract", hosted=True)
    result = await extract(url)
    assert why in result.text and "secret" not in result.text and not hosted.requests


@pytest.mark.parametrize("url", ["http://localhost:3000/app", "https://sly.example.org/app"])
@pytest.mark.parametrize("guards_addresses", [True, False])
async def test_a_hosted_reader_is_skipped_and_never_ends_the_chain(
    providers, extract, url, guards_addresses
):
    providers.add("local", NEEDS_JS, capability="extract")
    hosted = providers.add(
        "hosted", page(), capability="extract", hosted=True, guards_addresses=guards_addresses
    )
    providers.add("browser", page(), capability="browse")
    result = await extract(url, intent=f"read {url}")
    assert outcomes(result) == [("local", "error"), ("browser", "won")] and not hosted.requests


async def test_an_unguarded_reader_is_skipped_if_only_some_addresses_are_allowed(
    providers, extract
):
    unguarded = providers.add("unguarded", page(), capability="extract", guards_addresses=False)
    providers.add("guarded", page(), capability="extract")
    assert outcomes(await extract("http://localhost/")) == [("guarded", "won")]
    assert not unguarded.requests


async def test_a_hosted_reader_gets_a_public_url(providers, extract):
    providers.add("hosted", page(), capability="extract", hosted=True)
    assert outcomes(await extract("example.org/a")) == [("hosted", "won")]


@pytest.mark.parametrize("fragment", ["install", "", "/", ":~:text=high%20tide", "page=3"])
async def test_a_hosted_reader_gets_an_ordinary_query_but_no_fragment(providers, extract, fragment):
    hosted = providers.add("hosted", page(), capability="extract", hosted=True)
    url = "https://example.org/a?page=2&keyword=tides"
    result = await extract(f"{url}#{fragment}")
    assert [request["params"]["url"] for request in hosted.requests] == [url]
    assert result.fields["url"] == url
    unserved = [
        "hosted is hosted, so it read the URL without its #fragment",
        "the URL's #fragment names no anchor in the content, so this is the start",
    ]
    assert result.fields.get("warnings") == (unserved if fragment.strip("/") else None)


async def test_a_fragment_served_from_a_hosted_readers_markdown_needs_no_warning(
    providers, extract
):
    providers.add("hosted", page("# A\n\nx\n\n# B\n\ny"), capability="extract", hosted=True)
    fields = (await extract("https://example.org/a#b")).fields
    assert fields["markdown"] == "# B\n\ny" and "warnings" not in fields


async def test_the_receipt_of_an_answer_says_who_was_kept_from_the_url(providers, extract):
    providers.add("local", NEEDS_JS, capability="extract")
    hosted = providers.add("hosted", page(), capability="extract", hosted=True)
    remote = providers.add("remote", page(), capability="browse", hosted=True)
    last = {"cost_per_call": 0.001, "hosted": False}  # A free one would go before the others.
    own = providers.add("own", page(url="https://example.org/"), capability="browse", **last)
    url = "https://example.org/a?api_key=hunter2#/b"

    result = await extract(url, intent=f"read {url}")

    why = "it is hosted, and the URL holds a credential in `api_key`"
    assert result.fields["skipped"] == [
        {"provider": n, "reason": why} for n in ("hosted", "remote")
    ]
    assert f"- hosted: skipped: {why}" in result.text and "hunter2" not in result.text
    assert own.requests[0]["params"]["url"] == url and not hosted.requests + remote.requests


async def test_a_reader_at_a_private_address_is_not_hosted(providers, extract):
    providers.add("own", page(), capability="extract", guards_addresses=False)
    assert outcomes(await extract("https://inside.example.org/")) == [("own", "won")]


async def test_the_kernel_checks_addresses_for_a_worker_that_does_not(providers, extract):
    own = providers.add("own", page(), capability="extract", guards_addresses=False)
    assert "allow_private" in (await extract("https://sly.example.org/")).text
    assert not own.requests


async def test_a_redirect_to_a_denied_host_is_withheld_but_still_billed(providers, extract):
    providers.add("paid", page("Hidden", "https://bad.org/"), capability="extract", cost_per_call=1)
    result = await extract("https://example.org/")
    assert "refused by domain policy" in result.text and "Hidden" not in result.text
    assert result.fields["total_cost_usd"] == 1


async def test_a_blank_page_moves_on_and_only_the_formats_asked_for_return(providers, extract):
    providers.add("blank", page(" \n"), capability="extract")
    providers.add("full", page("Words", html="<p>Words</p>"), capability="extract")
    result = await extract("https://example.org/", formats=["text"])
    assert outcomes(result) == [("blank", "error"), ("full", "won")]
    assert result.fields.keys() & {"markdown", "text", "html"} == {"text"}
