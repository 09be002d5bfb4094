"""The URL policy, as pure functions: nothing here resolves or dials."""

from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol.errors import Cause, ErrorKind, Failure
from protocol.url_policy import (
    MAX_URL_CHARS,
    DomainPolicy,
    Target,
    is_loopback,
    is_public,
    looks_private,
    matches,
    normal_host,
    normal_pattern,
    parse_exception,
    parse_url,
)


def refusal(check, *arguments):
    with pytest.raises(Failure) as caught:
        check(*arguments)
    assert (caught.value.kind, caught.value.cause) == (ErrorKind.FATAL, Cause.TARGET)
    return caught.value.message


@pytest.mark.parametrize(
    ("url", "target"),
    [
        ("http://example.com", Target("example.com", 80)),
        ("HTTPS://Example.COM./a?b#c", Target("example.com", 443)),
        ("https://example.com:8443/", Target("example.com", 8443)),
        ("https://example.com:/", Target("example.com", 443)),
        ("https://my_host.example.com/a b", Target("my_host.example.com", 443)),
        ("https://Bücher.example/", Target("xn--bcher-kva.example", 443)),
        ("https://faß.example/", Target("xn--fa-hia.example", 443)),
        ("https://ｅｘａｍｐｌｅ。com/", Target("example.com", 443)),
        ("https://ann:pw@example.com/", Target("example.com", 443, True)),
        ("https://a.example@b.example/", Target("b.example", 443, True)),
        ("https://a.example#@b.example/", Target("a.example", 443)),
        ("https://a.example?@b.example/", Target("a.example", 443)),
        ("http://[2001:DB8:0::1]:81/", Target("2001:db8::1", 81)),
    ],
)
def test_a_url_has_one_target(url, target):
    assert parse_url(url) == target


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "127.0.0.1.", "127.1", "2130706433", "0x7f000001", "0X7F.1", "0177.0.0.01"),
        *("①②⑦.0.0.1", "127。0。0。1", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]", "[::127.0.0.1]"),
        *("[64:ff9b::7f00:1]", "[2002:7f00:1::]", "[::ffff:0:7f00:1]"),
    ],
)
def test_every_spelling_of_loopback_is_refused_naming_the_setting(host):
    message = refusal(DomainPolicy().check_url, f"http://{host}/")

    assert "127.0.0.1 is a private address" in message
    assert "allow_private" in message


@pytest.mark.parametrize(
    "url",
    [
        *("", "example.com", "//example.com", "http:example.com", "http://", "http:///example.com"),
        *("http://a.example\\@b.example/", "http://a.example:0/", "http://a.example:65536/"),
        *(
            "http://a.example:８０/",
            "http://a.example:-1/",
            "http://a b/",
            "http://%31%32%37.0.0.1",
        ),
        *("http://a..example/", "http://1.2.3.4.5/", "http://256.0.0.1/", "http://example.09/"),
        *("http://[::1/", "http://[v1.example]/", "http://a[::1]/", "http://[::1]a/"),
        *("http://[fe80::1%25eth0]/", "http://a.example/\r\nHost: b", "http://a.example/\ud800"),
        *(f"http://{'a' * 64}.example/", f"http://{'a.' * 127}example/", "javascript:alert(1)"),
    ],
)
def test_a_url_that_parsers_could_read_differently_is_invalid(url):
    assert refusal(parse_url, url).startswith("invalid URL")


@pytest.mark.parametrize(
    "path",
    [
        *(
            "/etc/hosts",
            "~/a.md",
            "~ann/a.md",
            "./a",
            "../a",
            "file:///a",
            "FILE:a",
            r"C:\a",
            "c:/a",
        ),
        *(r"\\host\a", "$HOME/a", "${HOME}/a", r"%USERPROFILE%\a"),
    ],
)
def test_a_local_path_is_named_as_one(path):
    assert "local path" in refusal(parse_url, path)


def test_another_scheme_is_named():
    assert "not ftp://" in refusal(parse_url, "FTP://example.com/a")


@pytest.mark.parametrize(
    "url",
    [
        *(
            "postgres://ann:hunter2@db/",
            "http://ann:hunter2/x@a.example/",
            "http://ann:hunter2@a b/",
        ),
        *(
            "http://ann:[hunter2]@a.example/",
            "http://ann:hunter2@10.0.0.1/",
            "ann:hunter2@a.example",
        ),
    ],
)
def test_a_refusal_never_quotes_a_password(url):
    assert "hunter2" not in refusal(DomainPolicy().check_url, url)


def test_the_length_limit_is_exact():
    longest = "http://a.example/".ljust(MAX_URL_CHARS, "x")

    assert parse_url(longest).host == "a.example"
    assert "limit is 8,192" in refusal(parse_url, longest + "x")


@pytest.mark.parametrize(
    "cidr",
    [
        *("10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15"),
        *("198.51.100.0/24", "203.0.113.0/24", "168.63.129.16/32", "2001:db8::/32", "3fff::/20"),
    ],
)
def test_a_reserved_range_is_private_to_its_edges_and_no_further(cidr):
    first, last = ip_network(cidr)[0], ip_network(cidr)[-1]

    assert [*map(is_public, (first - 1, first, last, last + 1))] == [True, False, False, True]


@pytest.mark.parametrize(
    "address",
    [
        *("0.0.0.0", "0.255.255.255", "224.0.0.1", "240.0.0.1", "255.255.255.255", "::", "::1"),
        *(
            "fc00::1",
            "fdff::1",
            "fe80::1",
            "fec0::1",
            "ff0e::1",
            "2001::1",
            "64:ff9b:1::1",
            "100::",
        ),
    ],
)
def test_other_special_addresses_are_private(address):
    assert not is_public(ip_address(address))


@given(st.ip_addresses(v=4))
def test_ipv4_inside_ipv6_is_judged_as_ipv4(address):
    number = int(address)
    prefixes = ("::ffff:0:0", "::ffff:0:0:0", "64:ff9b::", "::")
    wrapped = [IPv6Address(prefix) + number for prefix in prefixes]
    wrapped.append(IPv6Address("2002::") + (number << 80))

    assert {is_public(each) for each in wrapped} == {is_public(address)}


@given(st.ip_addresses(v=4), st.integers(1, 4), st.sampled_from(["{}", "0{:o}", "0x{:x}"]))
def test_any_numeric_spelling_is_its_address(address, count, style):
    octets = address.packed
    numbers = [*octets[: count - 1], int.from_bytes(octets[count - 1 :])]

    assert normal_host(".".join(map(style.format, numbers))) == str(address)


@pytest.mark.parametrize(
    ("entry", "url", "address", "allowed"),
    [
        ("127.0.0.1", "http://127.0.0.1:9/", "127.0.0.1", True),
        ("127.0.0.1", "http://localhost/", "127.0.0.1", True),
        ("127.0.0.1", "http://localhost/", "::ffff:127.0.0.1", True),
        ("127.0.0.1", "http://localhost/", "::1", False),
        ("127.0.0.1", "http://127.0.0.2/", "127.0.0.2", False),
        ("LocalHost:3000", "http://localhost:3000/", "::1", True),
        ("localhost:3000", "http://localhost:3001/", "::1", False),
        ("localhost:3000", "http://other.example:3000/", "127.0.0.1", False),
        ("wiki.corp", "http://a.wiki.corp/", "10.0.0.1", False),
        ("*.corp", "http://a.wiki.corp/", "10.0.0.1", True),
        ("10.0.0.0/8", "http://wiki.corp/", "10.255.255.255", True),
        ("10.1.0.0/16", "http://wiki.corp/", "10.2.0.0", False),
        ("::1", "http://[::1]/", "::1", True),
        ("[::1]:81", "http://[::1]:81/", "::1", True),
        ("[::1]:81", "http://[::1]/", "::1", False),
        ("fd00::/8", "http://wiki.corp/", "fd12::1", True),
        ("::/0", "http://wiki.corp/", "10.0.0.1", False),
    ],
)
def test_an_exception_covers_just_what_it_names(entry, url, address, allowed):
    check = DomainPolicy(allow_private=(entry,)).check_address
    arguments = (parse_url(url), ip_address(address))

    if allowed:
        assert check(*arguments) is None
    else:
        assert "allow_private" in refusal(check, *arguments)


@given(st.ip_addresses().filter(lambda address: not is_public(address)), st.integers(1, 65535))
def test_the_command_in_a_refusal_lifts_it(address, port):
    url = f"http://{Target(str(address), port)}/"
    entry = refusal(DomainPolicy().check_url, url).rpartition(" ")[2]

    assert DomainPolicy(allow_private=(entry,)).check_url(url).port == port


@pytest.mark.parametrize("entry", ["", "*", "a b", "a:0", "a:65536", "10.0.0.0/33", "http://a"])
def test_a_bad_exception_is_an_error(entry):
    with pytest.raises(ValueError):
        parse_exception(entry)


@pytest.mark.parametrize(
    ("pattern", "host", "covered"),
    [
        ("a.com", "a.com", True),
        ("A.com.", "x.y.a.com", True),
        ("a.com", "xa.com", False),
        ("a.com", "a.com.b.org", False),
        ("*.a.com", "a.com", False),
        ("*.a.com", "x.a.com", True),
        ("bücher.example", "xn--bcher-kva.example", True),
    ],
)
def test_a_pattern_matches_whole_labels(pattern, host, covered):
    assert matches(host, [normal_pattern(pattern)]) is covered


def test_deny_beats_allow_and_the_refusal_names_the_list():
    policy = DomainPolicy(
        allow=("a.com",), deny=("x.a.com", "10.0.0.1"), allow_private=("10.0.0.1",)
    )

    assert policy.check_url("https://y.a.com/").host == "y.a.com"
    assert "is in routing.domains.deny" in refusal(policy.check_url, "https://X.a.com./")
    assert "is in routing.domains.deny" in refusal(policy.check_url, "https://0xa.1/")
    assert "not in routing.domains.allow" in refusal(policy.check_url, "https://b.com/")


@pytest.mark.parametrize(
    ("host", "private"),
    [
        *[(host, True) for host in ("wiki", "a.localhost", "nas.local", "git.corp", "10.0.0.1")],
        *[(host, False) for host in ("example.com", "local.example.com", "192.0.1.1")],
    ],
)
def test_some_names_are_private_by_their_spelling(host, private):
    assert looks_private(host) is private


PIECES = st.sampled_from(
    [
        *"@:/\\?#[].%-_ aZ019。＠ß\u00ad",
        "::1",
        "0x7f",
        "127.0.0.1",
        "b.example",
        "xn--",
        "%2e",
        "80",
    ]
)
AWKWARD_URLS = st.lists(PIECES, max_size=8).map(lambda pieces: "http://" + "".join(pieces))


@settings(max_examples=1000)
@given(AWKWARD_URLS | st.text() | st.text().map("https://{}".format))
def test_any_text_is_refused_or_has_a_target_that_reads_back_the_same(url):
    with suppress(Failure):
        target = parse_url(url)
        try:
            again = parse_url(f"http://{target}/")
        except Failure:
            again = None
        assert again == target._replace(has_credentials=False)


@settings(max_examples=1000)
@given(AWKWARD_URLS)
def test_the_http_client_agrees_on_the_host_of_an_accepted_url(url):
    with suppress(Failure, httpx.InvalidURL):
        target = parse_url(url)
        theirs = httpx.URL(url)

        assert (normal_host(theirs.raw_host.decode()), theirs.port or 80) == target[:2]


def test_we_may_dial_any_allowed_address_but_a_proxy_needs_all_to_be_allowed():
    policy, target = DomainPolicy(allow_private=("127.0.0.1",)), Target("localhost", 80)
    allowed, other = ip_address("127.0.0.1"), ip_address("::1")

    assert policy.dialable(target, [other, allowed]) == [allowed]
    assert "allow_private" in refusal(policy.dialable, target, [other])
    policy.check_delegated(target, [allowed])
    assert "allow_private" in refusal(policy.check_delegated, target, [allowed, other])


def test_a_delegated_name_with_no_address_is_judged_by_its_spelling():
    DomainPolicy().check_delegated(Target("example.org", 80), [])
    DomainPolicy(allow_private=("wiki.corp",)).check_delegated(Target("wiki.corp", 80), [])
    assert "private" in refusal(DomainPolicy().check_delegated, Target("wiki.corp", 80), [])


def test_loopback_is_localhost_or_a_loopback_address():
    assert all(map(is_loopback, ["LocalHost", "127.0.0.1", "127.9.9.9", "::1"]))
    assert not any(map(is_loopback, ["", "0.0.0.0", "::", "localhost.example.org", "10.0.0.1"]))
