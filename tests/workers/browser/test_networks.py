"""Corporate networks, and calls with different policies. DNS is replaced, so nothing leaves."""

import asyncio
import socket
import ssl
from base64 import b64encode
from ipaddress import ip_address

import pytest
import trustme

from protocol.errors import Cause, Failure
from protocol.url_policy import DomainPolicy
from tests.support.proxy import Proxy
from tests.support.site import PARAGRAPH, Response, Site, article
from tests.workers.browser.kit import ARRIVE, ARRIVED, chromium, own_renderer, page
from workers.net import dns

POLICY = DomainPolicy(allow=("harbour.test", "intranet.test"), allow_private=("harbour.test",))


@pytest.fixture(autouse=True)
def every_name_is_loopback(monkeypatch):
    async def resolve(host):
        return [ip_address("127.0.0.1")]

    chromium()
    monkeypatch.setattr(dns, "resolve", resolve)


def tls_from(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("harbour.test").configure_cert(context)
    return context


@pytest.fixture
def corporate_tls(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return tls_from(authority)


async def test_the_authority_in_ssl_cert_file_is_trusted_and_no_other(corporate_tls):
    with (
        Site({"/": article()}, tls=corporate_tls) as ours,
        Site({"/": article()}, tls=tls_from(trustme.CA())) as strangers,
    ):
        async with own_renderer() as render:
            assert PARAGRAPH in (await render(ours.url(host="harbour.test"), POLICY)).markdown
            with pytest.raises(Failure, match="SSL_CERT_FILE"):
                await render(strangers.url(host="harbour.test"), POLICY)
        assert strangers.visits == []


@pytest.mark.parametrize(("variable", "scheme"), [("HTTPS_PROXY", "http"), ("ALL_PROXY", "socks")])
async def test_the_operators_proxy_is_used_and_targets_are_still_checked(
    variable, scheme, corporate_tls, monkeypatch
):
    with Site({"/": article()}, tls=corporate_tls) as site, Proxy(site) as proxy:
        monkeypatch.setenv(variable, f"{scheme}://pilot:secret@{proxy.place}")
        async with own_renderer() as render:
            assert PARAGRAPH in (await render(site.url(host="harbour.test"), POLICY)).markdown
            with pytest.raises(Failure, match="allow_private"):
                await render(site.url(host="intranet.test"), POLICY)

        assert set(proxy.asked) == {f"harbour.test:{site.port}"}


async def test_plain_http_is_asked_of_a_proxy_by_its_url(monkeypatch):
    routes = {"/": page(f"fetch('/tides').then(() => {{ {ARRIVE} }})"), "/tides": Response("{}")}
    with Site(routes) as site, Proxy(site) as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"http://pilot:secret@{proxy.place}")
        async with own_renderer() as render:
            assert (await render(site.url(host="harbour.test"), POLICY)).markdown == ARRIVED

        assert proxy.asked[:2] == [site.url(path, "harbour.test") for path in routes]
        login = f"Basic {b64encode(b'pilot:secret').decode()}"
        assert site.visits[0].headers["Proxy-Authorization"] == login


async def test_calls_at_the_same_time_each_keep_their_own_policy():
    stricter = DomainPolicy(allow=("intranet.test",), allow_private=("intranet.test",))
    looser = DomainPolicy(allow=("test",), allow_private=("*.test",))
    with Site() as site, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        tides = site.url("/tides", "harbour.test")
        site.routes["/"] = page(f"fetch('{tides}', {{mode: 'no-cors'}}).then(() => {{ {ARRIVE} }})")
        url = site.url(host="intranet.test")
        async with own_renderer() as render:
            refused, served = await asyncio.gather(render(url, stricter), render(url, looser))
            with pytest.raises(Failure, match="connection refused") as failure:
                await render(f"http://harbour.test:{closed.getsockname()[1]}/", looser)

    assert served.markdown == ARRIVED
    assert "refused the page's requests to harbour.test" in refused.warnings[0]
    assert site.paths.count("/tides") == 1
    assert failure.value.cause is Cause.TARGET
