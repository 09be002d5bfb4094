"""Each provider's refusals get the kind, cause and wait that they mean, whatever their status."""

import time

import pytest

from tests.support.providers import KEY, READERS, SEARCH, as_json, as_text
from tests.support.providers.base import CHALLENGE, as_html
from tests.support.providers.keyed import brave_error
from tests.support.providers.keyless import tool_error
from tests.support.site import Site, redirect
from tests.workers.adapters.kit import READER_NAMES, SEARCH_NAMES, failure_of

ALL = SEARCH_NAMES + READER_NAMES
KEYED = [kind.name for kind in SEARCH + READERS if kind.key_env]

REFUSALS = """
searxng      json_off           permanent  provider    -
searxng      rate_limit         transient  rate_limit  -
searxng      engines_failed     transient  provider    -
youcom-free  quota              permanent  quota       -
youcom-free  quota_in_200       permanent  quota       -
youcom-free  rate_limit         transient  rate_limit  -
exa-free     quota              permanent  quota       30000
exa-free     rate_limit         transient  rate_limit  1
exa-free     rate_limit_in_200  transient  rate_limit  -
marginalia   quota              permanent  quota       -
marginalia   rate_limit         transient  rate_limit  -
wikipedia    rate_limit         transient  rate_limit  2
wikipedia    bad_agent          permanent  blocked     -
serper       quota              permanent  quota       -
serper       rate_limit         transient  rate_limit  1
youcom       quota              permanent  quota       -
youcom       rate_limit         transient  rate_limit  -
brave        quota              permanent  quota       86000
brave        no_credit          permanent  quota       -
brave        rate_limit         transient  rate_limit  1
exa          quota              permanent  quota       -
exa          rate_limit         transient  rate_limit  1
tavily       quota              permanent  quota       -
tavily       no_credit          permanent  quota       -
tavily       rate_limit         transient  rate_limit  2
jina         bad_key            permanent  blocked     -
jina         quota              permanent  quota       -
jina         rate_limit         transient  rate_limit  2
jina         unreachable        permanent  target      -
jina         unresolvable       permanent  target      -
jina         site_refused       permanent  declined    -
firecrawl    quota              permanent  quota       -
firecrawl    rate_limit         transient  rate_limit  2
firecrawl    unreachable        permanent  target      -
firecrawl    unresolvable       permanent  target      -
firecrawl    slow_target        permanent  target      -
firecrawl    site_refused       permanent  declined    -
browserless  quota              permanent  quota       -
browserless  rate_limit         transient  rate_limit  5
browserless  unreachable        permanent  target      -
browserless  slow_target        permanent  target      -
browserless  site_refused       permanent  declined    -
"""


@pytest.mark.parametrize(
    ("name", "fault", "kind", "cause", "wait"), list(map(str.split, REFUSALS.strip().splitlines()))
)
def test_a_documented_refusal_is_understood(providers, name, fault, kind, cause, wait):
    providers[name].fail(fault)

    failure = failure_of(providers[name])

    assert (failure.kind, failure.cause) == (kind, cause)
    assert failure.retry_after_s == (None if wait == "-" else float(wait))
    assert not failure.cost_usd
    assert failure.cost_uncertain == (name == "browserless" and cause == "target")
    assert providers[name].requests == 1


@pytest.mark.parametrize("name", [*KEYED, "marginalia", "jina", "keenable", "keenable-reader"])
def test_a_wrong_key_is_called_that(providers, name):
    failure = failure_of(providers[name], key="wrong")

    assert (failure.kind, failure.cause) == ("permanent", "auth")


@pytest.mark.parametrize("key", ["“quoted”", "two\nlines"])
def test_a_key_that_no_header_can_hold_is_not_sent(providers, key):
    failure = failure_of(providers["serper"], key=key)

    assert (failure.cause, providers["serper"].requests) == ("auth", 0)
    assert key not in failure.message


@pytest.mark.parametrize("name", ALL)
def test_an_outage_is_transient_and_free(providers, name):
    providers[name].fail("outage")

    failure = failure_of(providers[name])

    assert (failure.kind, failure.cause, failure.cost_uncertain) == ("transient", "provider", False)


@pytest.mark.parametrize("name", ALL)
def test_the_providers_own_404_says_nothing_of_the_target(providers, name):
    providers[name].reply(as_text("Not Found", 404))

    failure = failure_of(providers[name])

    assert (failure.kind, failure.cause) == ("permanent", "provider")
    assert "base_url" in failure.message


@pytest.mark.parametrize("status", [200, 202, 403, 503])
@pytest.mark.parametrize("name", ["youcom-free", "marginalia", "brave", "exa", "jina", "firecrawl"])
def test_a_challenge_is_a_block_and_no_fault_of_the_key(providers, name, status):
    providers[name].reply(as_html(CHALLENGE, status))

    assert failure_of(providers[name]).cause == "blocked"


@pytest.mark.parametrize("body", ["", "{}", "[]", "null", '{"results": 3}', '{"res', "[" * 100_000])
def test_a_200_of_another_shape_is_an_error_that_may_have_been_billed(providers, body):
    for name in ALL:
        providers[name].reply(as_text(body, 200))

        failure = failure_of(providers[name])

        assert (name, failure.cause, failure.cost_uncertain) == (name, "provider", True)


def test_hits_that_all_lack_a_url_are_not_no_hits(providers):
    providers["serper"].reply(as_json({"organic": [{"title": "A", "url": "https://example.org"}]}))

    assert "none of its hits has a URL" in failure_of(providers["serper"]).message


def test_a_redirect_is_not_followed_with_the_key(providers):
    with Site() as elsewhere:
        providers["brave"].reply(redirect(elsewhere.url(), 307))

        assert failure_of(providers["brave"]).cause == "provider"
        assert elsewhere.visits == []


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (as_json({"detail": {"error": "Bad query"}}, 400), ": Bad query"),
        (as_json({"detail": [{"loc": ["q"], "msg": "Too long"}]}, 422), ": Too long"),
        (as_json({"error": "code_7", "message": "Try later"}, 500), ": Try later"),
        (as_html("<html><title>Bad Gateway</title><body>" + "x" * 9000, 502), ": Bad Gateway"),
        (as_text("plain\x1b\nwords", 500), ": plain words"),
        (as_text("", 500), "(HTTP 500)"),
        (as_text(f"no such key {KEY}", 401), ": no such key [key]"),
        (as_text("x" * 230 + KEY, 401), "x[key]"),
    ],
)
def test_an_error_quotes_the_providers_words_but_never_the_key(providers, reply, words):
    providers["tavily"].reply(reply)

    assert failure_of(providers["tavily"]).message.endswith(words)


def test_searxng_refusing_json_names_the_setting_and_no_key(providers):
    providers["searxng"].fail("json_off")

    message = failure_of(providers["searxng"]).message

    assert "add `json` to `search.formats`" in message
    assert "key" not in message


def test_a_quota_rests_until_the_reset_that_it_names(providers):
    reset_at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 7200))
    providers["youcom-free"].reply(
        as_json({"error": "payment_required", "reset_at": reset_at}, 402)
    )

    assert failure_of(providers["youcom-free"]).retry_after_s == pytest.approx(7200, abs=300)


def test_youcoms_reset_header_is_a_unix_time(providers):
    reset = {"X-RateLimit-Reset": str(int(time.time()) + 600)}
    providers["youcom"].reply(as_json({"detail": "Slow down"}, 429, reset))

    failure = failure_of(providers["youcom"])

    assert failure.cause == "rate_limit"
    assert 300 < failure.retry_after_s <= 600


@pytest.mark.parametrize(("limits", "cause"), [("50, 0", "rate_limit"), ("1, 2000", "quota")])
def test_braves_month_is_spent_only_on_a_plan_with_a_cap(providers, limits, cause):
    reply = brave_error(429, "OTHER", remaining="0, 0")
    reply.headers["X-RateLimit-Limit"] = limits
    providers["brave"].reply(reply)

    assert failure_of(providers["brave"]).cause == cause


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Query exceeds the limit of 400 characters", "declined"),
        ("Rate limit exceeded", "rate_limit"),
        ("Error: 402 Payment Required", "quota"),
        ("Upstream failed", "provider"),
    ],
)
def test_a_tool_error_inside_a_200_is_read_for_its_meaning(providers, text, cause):
    providers["youcom-free"].reply(tool_error(text))

    failure = failure_of(providers["youcom-free"])

    assert failure.cause == cause
    assert failure.message.endswith(text)
