"""What Windows and macOS report, read on any system."""

import errno
import ssl
import sys
from types import SimpleNamespace

import pytest

from protocol.url_policy import parse_url
from workers.net import proxies
from workers.net.os_errors import describe, errno_of


@pytest.mark.parametrize(
    ("bypass", "url", "direct"),
    [
        ("", "https://wiki/", False),
        ("<local>", "https://wiki/", True),
        ("<local>", "https://wiki.example/", False),
        ("<local>", "https://[2001:db8::1]/", False),
        ("<-loopback>", "https://wiki/", False),
        ("a.example; *.CORP.example", "https://wiki.corp.example/", True),
        ("*.corp.example", "https://wiki.corp.example.evil.example/", False),
        (".corp.example", "https://wiki.corp.example/", True),
        ("corp.example", "https://corp.example/", True),
        ("corp.example", "https://notcorp.example/", False),
        ("intranet*", "https://intranet2.example/", True),
        ("*", "https://a.example/", True),
        ("10.*", "https://10.1.2.3/", True),
        ("10.*", "https://10.evil.example/", False),
        ("10.1.2.3", "https://10.1.2.30/", False),
        ("172.16/12", "https://172.31.0.1/", True),
        ("172.16/12", "https://172.32.0.1/", False),
        ("fd00::/8", "https://[fd00::1]/", True),
        ("[fd00::1]", "https://[fd00::1]/", True),
        ("a.example:8443", "https://a.example:8443/", True),
        ("a.example:8443", "https://a.example/", False),
        ("https://a.example", "https://a.example/", True),
        ("http://a.example", "https://a.example/", False),
    ],
)
def test_the_systems_bypass_list_is_read_as_the_system_writes_it(bypass, url, direct):
    settings = {"https": "proxy.example:3128", "bypass": bypass}

    assert (proxies.proxy_for("https", parse_url(url), settings) is None) is direct


@pytest.mark.parametrize(
    ("environment", "settings"),
    [
        ({}, {"https": "system.example", "bypass": "*.local;<local>"}),
        ({"https": "own.example"}, {"https": "own.example"}),
    ],
)
def test_a_macs_list_applies_to_its_own_proxy_alone(monkeypatch, environment, settings):
    system = {"exclude_simple": True, "exceptions": ("*.local", None)}
    scproxy = SimpleNamespace(_get_proxy_settings=lambda: system)
    monkeypatch.setitem(sys.modules, "_scproxy", scproxy)
    monkeypatch.setattr(proxies, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(proxies, "getproxies", lambda: {"https": "system.example"})
    monkeypatch.setattr(proxies, "getproxies_environment", lambda: environment)

    assert proxies.proxy_settings() == settings


@pytest.mark.parametrize(
    ("code", "number", "words"),
    [
        (1225, errno.ECONNREFUSED, "connection refused"),
        (1231, errno.ENETUNREACH, "network is unreachable"),
        (121, errno.ETIMEDOUT, "timed out"),
    ],
)
def test_windows_own_codes_read_as_they_do_elsewhere(code, number, words):
    error = OSError(errno.EINVAL, "in the user's language")
    error.winerror = code

    assert (errno_of(error), describe(error)) == (number, words)


def test_a_tls_errors_number_is_not_read_as_the_systems():
    assert describe(ssl.SSLError(1, "wrong version")) == "the connection failed"
