from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernel.config import ConfigError, build_config
from mcp_front.transports.http.access import Access, RateLimit
from tests.support.frugal import environment

SECOND = 10**9


def access(http=None, bound="127.0.0.1", allow_anon=False, **variables):
    config = build_config({"http": http or {}}, Path("supervisor.toml"), environment(**variables))
    return Access(config, bound, allow_anon=allow_anon)


@pytest.mark.parametrize(
    ("host", "admitted"),
    [
        ("127.0.0.1:8765", True),
        ("LOCALHOST:8765", True),
        ("[::1]:8765", True),
        ("192.0.2.7:8765", True),
        ("frugal.example.com", True),
        ("Frugal.Example.com.:443", True),
        ("evil.example", False),
        ("localhost.evil.example", False),
        ("127.0.0.1.evil.example", False),
        ("a.frugal.example.com", False),
        ("localhost, evil.example", False),
        ("[::1", False),
        ("", False),
    ],
)
def test_a_host_must_be_an_address_localhost_or_allowed(host, admitted):
    rules = access({"allowed_hosts": ["frugal.example.com:443"]})
    assert (not rules.check_origin({"host": host})) == admitted


@pytest.mark.parametrize(
    ("origin", "admitted"),
    [
        ("http://localhost:6274", True),
        ("http://127.0.0.1", True),
        ("https://frugal.example.com", True),
        ("https://evil.example", False),
        ("http://192.0.2.7", False),
        ("http://localhost@evil.example", False),
        ("null", False),
        ("", False),
    ],
)
def test_an_origin_must_be_loopback_or_allowed(origin, admitted):
    rules = access({"allowed_hosts": ["https://frugal.example.com/"]})
    assert (not rules.check_origin({"host": "localhost", "origin": origin})) == admitted


def test_a_wildcard_host_is_refused_rather_than_ignored():
    with pytest.raises(ConfigError, match="exact host names"):
        access({"allowed_hosts": ["*"]})


@pytest.mark.parametrize(
    ("peer", "host", "forwarded", "address"),
    [
        ("127.0.0.1", "frugal.example.com", "198.51.100.1, 192.0.2.7", "192.0.2.7"),
        ("127.0.0.1", "frugal.example.com", "ada", "127.0.0.1"),
        ("127.0.0.1", "localhost", "192.0.2.7", "127.0.0.1"),
        ("192.0.2.9", "frugal.example.com", "192.0.2.7", "192.0.2.9"),
    ],
)
def test_only_a_local_proxy_may_name_the_callers_address(peer, host, forwarded, address):
    rules = access({"allowed_hosts": ["frugal.example.com"]})
    assert rules.address_of(peer, {"host": host, "x-forwarded-for": forwarded}) == address


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Bearer shared", ""),
        ("bearer  adas ", "ada"),
        ("Bearer ADAS", None),
        ("Bearer adas2", None),
        ("Basic adas", None),
        ("adas", None),
        ("Bearer ", None),
        ("Bearer é", None),
        ("", None),
    ],
)
def test_a_token_names_its_caller(header, name):
    tokens = {"ada": "ADA", "unset": "UNSET"}
    assert (
        access({"tokens": tokens}, FRUGAL_AUTH_TOKEN="shared", ADA="adas").name_for(header) == name
    )


def test_anonymous_access_still_names_tokens_and_refuses_wrong_ones():
    rules = access({"tokens": {"ada": "ADA"}}, allow_anon=True, ADA="adas")
    assert [rules.name_for(h) for h in ("", "Bearer adas", "Bearer x")] == ["", "ada", None]


def test_two_callers_cannot_share_a_token():
    with pytest.raises(ConfigError, match=r"tokens\.bo is the same token as ada") as error:
        access({"tokens": {"ada": "A", "bo": "B"}}, A="s3cret", B="s3cret")
    assert "s3cret" not in str(error.value)


def test_any_header_text_gets_a_verdict():
    rules = access({"allowed_hosts": ["a.example"]}, FRUGAL_AUTH_TOKEN="shared-token-0123456789")

    @given(st.text(st.characters(max_codepoint=255)) | st.text("[]:@/.%1af "))
    def check(text):
        headers = {"host": text, "origin": f"http://{text}", "x-forwarded-for": text}
        assert isinstance(rules.check_origin(headers), str | None)
        assert rules.address_of("127.0.0.1", headers)
        assert rules.name_for(text) is None

    check()


def test_the_rate_limit_allows_a_burst_and_says_when_to_return():
    limit = RateLimit()
    assert [limit.wait_s("ada", 3, 0) for _ in range(5)] == [0, 0, 0, 20, 20]
    assert limit.wait_s("bo", 3, 0) == 0
    assert limit.wait_s("ada", 3, 19 * SECOND) == 1
    assert limit.wait_s("ada", 3, 20 * SECOND) == 0


@given(st.integers(1, 20), st.lists(st.integers(0, 30 * SECOND), max_size=200))
def test_no_pattern_of_requests_beats_the_rate(per_minute, gaps):
    limit, now, admitted = RateLimit(), 0, 0
    for gap in gaps:
        now += gap
        admitted += not limit.wait_s("ada", per_minute, now)
        assert admitted <= per_minute * (1 + now / (60 * SECOND)) + 1e-6
