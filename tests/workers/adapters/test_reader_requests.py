"""What hosted readers are asked, and what is billed for it."""

import pytest

from tests.support.providers import KEY, TargetPage, as_json
from tests.support.site import Response
from tests.workers.adapters.kit import PAGE_URL, READER_NAMES, ask, failure_of


@pytest.mark.parametrize("name", READER_NAMES)
def test_the_url_holds_no_target_and_a_key_only_if_the_provider_wants_it_there(providers, name):
    ask(providers[name], key=KEY, url=f"{PAGE_URL}?q=1#part")

    assert (KEY in providers[name].paths[0]) == (name == "browserless")
    if providers[name].method == "POST":  # Keenable's keyless door takes only a GET.
        assert "example.org" not in providers[name].paths[0]
    assert providers[name].sent["url"] == f"{PAGE_URL}?q=1#part"


def test_readers_are_asked_for_a_fresh_copy_and_not_to_keep_it(providers):
    ask(providers["jina"])
    ask(providers["firecrawl"])

    headers, body = providers["jina"].visits[0].headers, providers["firecrawl"].sent
    assert (headers["X-No-Cache"], headers["DNT"]) == ("true", "1")
    assert (body["maxAge"], body["storeInCache"], body["skipTlsVerification"]) == (0, False, False)


@pytest.mark.parametrize(
    ("scope", "respond_with", "only_main"), [("main", None, True), ("page", "markdown", False)]
)
def test_readers_are_asked_for_the_scope(providers, scope, respond_with, only_main):
    ask(providers["jina"], scope=scope)
    ask(providers["firecrawl"], scope=scope)

    assert providers["jina"].visits[0].headers["X-Respond-With"] == respond_with
    assert providers["firecrawl"].sent["onlyMainContent"] is only_main


def test_a_reader_gives_up_on_a_slow_target_before_we_give_up_on_the_reader(providers):
    for name in READER_NAMES:
        ask(providers[name], timeout_ms=10_000)

    assert providers["jina"].visits[0].headers["X-Timeout"] == "7"
    assert providers["firecrawl"].sent["timeout"] == 7_500
    assert providers["browserless"].paths == [f"/content?timeout=7500&token={KEY}"]


@pytest.mark.parametrize(
    ("usd", "credits", "pdf_pages", "credits_billed", "cost", "is_cut"),
    [
        (0.001, 1, 200, 1, 0.001, False),
        (0.0043, 1, 200, 1, 0.0043, False),
        (0.03, 30, 200, 30, 0.03, True),
        (0.03, 30, 7, 7, 0.007, False),
        (0.03, 30, 0, 1, 0.001, False),
        (0, 1, 200, 200, 0, False),
    ],
)
def test_firecrawl_reads_no_more_of_a_pdf_than_was_reserved(
    providers, usd, credits, pdf_pages, credits_billed, cost, is_cut
):
    firecrawl = providers["firecrawl"]
    firecrawl.pages[PAGE_URL] = TargetPage(pdf_pages=pdf_pages)

    capture, warnings = ask(firecrawl, usd=usd, options={"credits_per_call": credits})

    assert (firecrawl.credits_billed, capture.cost_usd) == (credits_billed, cost)
    assert any(f"only up to page {credits}" in warning for warning in warnings) == is_cut


@pytest.mark.parametrize("url", ["https://x.com/a", "https://Mobile.Twitter.com./a"])
def test_firecrawl_is_not_sent_a_site_that_costs_more_than_was_reserved(providers, url):
    failure = failure_of(providers["firecrawl"], url=url)

    assert (failure.cause, providers["firecrawl"].requests) == ("declined", 0)
    assert ask(providers["firecrawl"], url=url, usd=0)[0].cost_usd == 0
    assert ask(providers["firecrawl"], url="https://netflix.com/")[0].cost_usd == 0.001


def test_firecrawl_reports_a_redirect_to_a_dear_site_at_its_real_cost(providers):
    providers["firecrawl"].pages[PAGE_URL] = TargetPage(final_url="https://x.com/a")

    assert ask(providers["firecrawl"])[0].cost_usd == 0.03


def test_firecrawl_may_choose_its_proxy_at_no_surcharge(providers):
    providers["firecrawl"].pages[PAGE_URL] = TargetPage(status=403)

    ask(providers["firecrawl"])

    assert (providers["firecrawl"].sent["proxy"], providers["firecrawl"].credits_billed) == (
        "auto",
        1,
    )


def test_firecrawls_own_count_of_credits_and_pages_is_believed(providers):
    facts = {"title": ["A", "B"], "creditsUsed": 2, "numPages": 1, "totalPages": 1}
    providers["firecrawl"].reply(as_json({"success": True, "data": {"metadata": facts}}))

    capture, warnings = ask(providers["firecrawl"])

    assert (capture.title, capture.cost_usd, warnings) == ("A", 0.002, [])


@pytest.mark.parametrize("value", [0, -1, "30", True])
def test_a_bad_option_is_named_and_nothing_is_sent(providers, value):
    failure = failure_of(providers["firecrawl"], options={"credits_per_call": value})

    assert "`credits_per_call` in the options of [workers.firecrawl]" in failure.message
    assert providers["firecrawl"].requests == 0


def test_jina_with_a_key_bills_by_the_token_up_to_the_price(providers):
    jina = providers["jina"]
    jina.pages[PAGE_URL] = TargetPage(text="word" * 20_000)

    assert ask(jina, key=KEY, usd=0.005)[0].cost_usd == 0.001
    assert failure_of(jina, key=KEY, usd=0.0009).cause == "declined"
    assert ask(jina, key=KEY, usd=0)[0].cost_usd == 0


def jina_reply(content, **more):
    return as_json({"code": 200, "data": {"content": content, **more}})


def test_jina_may_give_the_targets_status_as_a_field_or_among_its_warnings(providers):
    warning = "This is a cached snapshot\nTarget URL returned error 410"
    for reply in (jina_reply("Gone", httpStatus=410), jina_reply(None, warning=warning)):
        providers["jina"].reply(reply)
        assert ask(providers["jina"])[0].status == 410


def test_jinas_captcha_warning_is_a_wall_only_on_a_page_with_nothing_else(providers):
    warning = "This page maybe requiring CAPTCHA"
    providers["jina"].reply(jina_reply("Tick the box", warning=warning))
    assert failure_of(providers["jina"]).cause == "target"

    providers["jina"].reply(jina_reply(TargetPage().text, warning=warning))
    assert ask(providers["jina"])[1] == [f"jina says: {warning}"]


def test_a_paid_render_stays_within_one_unit(providers):
    browserless = providers["browserless"]

    ask(browserless, timeout_ms=60_000)
    failure = failure_of(browserless, timeout_ms=60_000, wait_ms=30_000)
    ask(browserless, timeout_ms=60_000, wait_ms=30_000, usd=0)

    assert failure.cause == "declined"
    assert browserless.paths == [f"/content?timeout={ms}&token={KEY}" for ms in (29000, 57500)]


def test_browserless_may_outlast_a_busy_network_but_not_hide_a_missing_selector(providers):
    browserless = providers["browserless"]

    ask(browserless, wait_ms=500)
    assert (browserless.sent["bestAttempt"], browserless.sent["waitForTimeout"]) == (True, 500)

    ask(browserless, wait_for='a[href="/next"]')
    assert browserless.sent["waitForSelector"]["selector"] == 'a[href="/next"]'
    assert "bestAttempt" not in browserless.sent


def test_chromiums_error_page_is_not_the_targets_content(providers):
    providers["browserless"].reply(Response('<html><div id="main-frame-error">Not reached</div>'))

    failure = failure_of(providers["browserless"])

    assert (failure.cause, failure.cost_usd) == ("target", 0.001)


def test_a_final_url_that_is_no_web_address_is_ignored(providers):
    providers["browserless"].pages[PAGE_URL] = TargetPage(final_url="about:blank")

    assert ask(providers["browserless"])[0].url == PAGE_URL
