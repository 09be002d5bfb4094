import asyncio
import ssl
import sys
from types import SimpleNamespace

import pytest
import trustme

from protocol.errors import ErrorKind, Failure
from protocol.url_policy import DomainPolicy, parse_url
from tests.support.proxy import Proxy
from tests.support.site import Response, Site
from tests.workers.net.calls import LOOPBACK, failure_of, get, until
from workers.net import transport
from workers.net.proxies import proxy_for


@pytest.fixture(autouse=True)
def fresh_trust():
    transport._trust.cache_clear()
    yield
    transport._trust.cache_clear()


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def secure_site(authority):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "site.test").configure_cert(tls)
    with Site({"/": Response("hello" * 500_000)}, tls=tls) as site:
        yield site


@pytest.fixture
def trusted(authority, monkeypatch):
    with authority.cert_pem.tempfile() as path:
        monkeypatch.setenv("SSL_CERT_FILE", path)
        yield


async def test_a_private_authority_in_ssl_cert_file_is_trusted(secure_site, trusted):
    assert (await get(secure_site.url())).text == "hello" * 500_000


@pytest.mark.parametrize("own_file", ["missing.pem", "empty.pem"])
async def test_the_systems_store_is_trusted_whatever_ssl_cert_file_says(
    secure_site, authority, monkeypatch, tmp_path, own_file
):
    if sys.platform != "linux":
        pytest.skip("only on Linux is the store a file")
    authority.cert_pem.write_to_path(tmp_path / "system.pem")
    (tmp_path / "empty.pem").touch()
    paths = ssl.get_default_verify_paths()._replace(openssl_cafile=str(tmp_path / "system.pem"))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / own_file))

    assert (await get(secure_site.url())).is_success


async def test_the_store_of_other_systems_honours_ssl_cert_file(secure_site, trusted, monkeypatch):
    monkeypatch.setattr(transport, "sys", SimpleNamespace(platform="darwin"))

    assert (await get(secure_site.url())).is_success


async def test_an_untrusted_certificate_names_the_setting(secure_site):
    failure = await failure_of(get(secure_site.url()))

    assert "SSL_CERT_FILE" in failure.message
    assert (failure.kind, failure.cost_uncertain) == (ErrorKind.PERMANENT, False)
    assert not secure_site.visits


async def test_a_certificate_is_checked_against_the_name_not_the_address(
    secure_site, trusted, names
):
    names["site.test"] = names["other.test"] = ["127.0.0.1"]

    assert (await get(secure_site.url(host="site.test"), policy=LOOPBACK)).is_success
    failure = await failure_of(get(secure_site.url(host="other.test"), policy=LOOPBACK))
    assert "mismatch" in failure.message


@pytest.mark.parametrize("scheme", ["socks://", "socks5://", "socks5h://", "http://", ""])
async def test_https_goes_through_any_kind_of_proxy(secure_site, trusted, monkeypatch, scheme):
    with Proxy(secure_site) as proxy:
        monkeypatch.setenv("ALL_PROXY", scheme + proxy.place)

        assert (await get("https://site.test/", policy=DomainPolicy())).is_success
    assert proxy.asked == ["site.test:443"]


async def test_plain_http_is_forwarded_by_an_http_proxy(site, monkeypatch):
    with Proxy(site) as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy.place}")

        assert (await get("http://site.test/")).text == "hello"
    assert proxy.asked == ["http://site.test/"]


async def test_a_proxy_gets_its_password_and_no_message_does(site, monkeypatch, closed_port):
    with Proxy(site) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks://ann:se%40cret@{proxy.place}")
        await get("http://site.test/")
    monkeypatch.setenv("ALL_PROXY", f"socks://ann:secret@127.0.0.1:{closed_port}")
    failure = await failure_of(get("http://site.test/"))

    assert proxy.logins == [(b"ann", b"se@cret")]
    assert f"through the proxy 127.0.0.1:{closed_port}" in failure.message
    assert "secret" not in failure.message and not failure.cost_uncertain


async def test_a_proxy_that_hangs_up_while_connecting_costs_nothing(site, monkeypatch):
    class Rude(Proxy):
        def finish_request(self, request, client_address):
            request.recv(1024)

    with Rude(site) as proxy:
        for scheme in ("socks", "http"):
            monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.place}")
            failure = await failure_of(get("https://site.test/"))

            assert "proxy" in failure.message and not failure.cost_uncertain


async def test_a_call_cancelled_during_a_proxys_handshake_leaves_no_connection(site, monkeypatch):
    heard = []

    class Silent(Proxy):
        def finish_request(self, request, client_address):
            heard.append(request.recv(1024))
            heard.append(request.recv(1024))

    with Silent(site) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks://{proxy.place}")
        call = asyncio.create_task(get("https://site.test/"))
        await until(lambda: heard)
        call.cancel()
        await until(lambda: heard[1:] == [b""])


async def test_loopback_works_with_a_proxy_set(site, monkeypatch, closed_port, names):
    names["localhost"] = ["127.0.0.1"]
    monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{closed_port}")

    assert (await get(site.url())).text == (await get(site.url(host="localhost"))).text == "hello"


@pytest.mark.parametrize("host", ["inner.test", "wiki.corp", "denied.test"])
async def test_a_target_behind_a_proxy_is_still_checked(site, monkeypatch, names, host):
    names["inner.test"] = ["127.0.0.1", "127.0.0.2"]
    policy = DomainPolicy(deny=("denied.test",), allow_private=("127.0.0.1",))
    with Proxy(site) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks://{proxy.place}")
        failure = await failure_of(get(f"http://{host}/", policy=policy))

    assert "refused by domain policy" in failure.message
    assert not proxy.asked


@pytest.mark.parametrize(
    ("no_proxy", "url", "direct"),
    [
        ("", "https://a.example/", False),
        ("*", "https://a.example/", True),
        ("b.example, A.example", "https://x.a.example/", True),
        (".a.example", "https://a.example/", True),
        ("*.a.example", "https://x.a.example/", True),
        ("a.example", "https://xa.example/", False),
        ("a.example:8443", "https://a.example:8443/", True),
        ("a.example:8443", "https://a.example/", False),
        ("<local>,10.0.0.0/8", "https://10.1.2.3/", True),
        ("10.0.0.0/8", "https://a.example/", False),
        ("fd00::1", "https://[fd00::1]/", True),
    ],
)
def test_no_proxy_is_read_as_people_write_it(no_proxy, url, direct):
    settings = {"all": "proxy.example:3128", "no": no_proxy}

    assert (proxy_for("https", parse_url(url), settings) is None) is direct


def test_the_proxy_for_a_scheme_beats_the_one_for_all():
    settings = {"all": "socks://all.example", "https": "secure.example:8080"}
    target = parse_url("https://a.example/")

    assert repr(proxy_for("https", target, settings)) == "http://secure.example:8080"
    assert repr(proxy_for("http", target, settings)) == "socks5://all.example:1080"


@pytest.mark.parametrize("setting", ["socks4://ann:secret@p.example", "http://", "http://p:secret"])
def test_a_bad_proxy_setting_is_named_and_never_bypassed(setting):
    with pytest.raises(Failure, match="HTTPS_PROXY is not") as caught:
        proxy_for("https", parse_url("https://a.example/"), {"https": setting})

    assert "secret" not in caught.value.message
