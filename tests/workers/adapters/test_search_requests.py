"""What search adapters send, what they decline to send, and what they make of the answer."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.providers import Result, as_json
from tests.support.providers.keyless import event_stream, searxng_reply, text_result
from tests.support.site import Response
from tests.workers.adapters.kit import SEARCH_NAMES, ask, failure_of

FILTERS = {"freshness": "week", "language": "de", "include_domains": ("a.org", "b.org")}
SITES = "tides site:a.org OR site:b.org"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("searxng", {"q": SITES, "time_range": "week", "language": "de"}),
        ("serper", {"q": SITES, "tbs": "qdr:w", "hl": "de"}),
        ("brave", {"q": SITES, "freshness": "pw", "search_lang": "de"}),
        ("youcom", {"freshness": "week", "language": "DE", "include_domains": ["a.org", "b.org"]}),
        ("tavily", {"time_range": "week", "include_domains": ["a.org", "b.org"]}),
        ("tavily", {"language": "de", "filter_by_language": True}),
        ("tavily-free", {"time_range": "week", "language": "de"}),
        ("firecrawl-free", {"tbs": "qdr:w", "includeDomains": ["a.org", "b.org"]}),
        ("exa", {"includeDomains": ["a.org", "b.org"]}),
    ],
)
def test_filters_are_sent_in_the_providers_own_terms(providers, name, expected):
    ask(providers[name], **FILTERS)

    assert expected.items() <= providers[name].sent.items()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("searxng", {"q": "tides -site:a.org"}),
        ("serper", {"q": "tides -site:a.org"}),
        ("brave", {"q": "tides NOT site:a.org"}),
        ("youcom", {"exclude_domains": ["a.org"]}),
        ("tavily", {"exclude_domains": ["a.org"]}),
        ("firecrawl-free", {"excludeDomains": ["a.org"]}),
        ("exa", {"excludeDomains": ["a.org"]}),
    ],
)
def test_exclusions_are_sent_in_the_providers_own_terms(providers, name, expected):
    ask(providers[name], exclude_domains=("a.org",))

    assert expected.items() <= providers[name].sent.items()


@pytest.mark.parametrize("name", SEARCH_NAMES)
def test_every_filter_at_once_is_a_request_that_the_provider_takes(providers, name):
    domains = {"include_domains": ("a.org",), "exclude_domains": ("x.a.org",)}

    answer, _ = ask(providers[name], max_results=20, freshness="day", language="pt-BR", **domains)

    assert answer.hits


def test_youcom_free_puts_language_and_domains_in_meta(providers):
    ask(providers["youcom-free"], **FILTERS)

    params = providers["youcom-free"].sent["params"]
    assert params["arguments"]["freshness"] == "week"
    assert params["arguments"]["extraction"] == "none"
    assert params["_meta"] == {
        "com.you.com/search": {"language": "DE", "include_domains": ["a.org", "b.org"]}
    }


def test_exa_is_given_the_date_that_freshness_means(providers):
    ask(providers["exa"], freshness="week")

    start = datetime.fromisoformat(providers["exa"].sent["startPublishedDate"])
    assert (datetime.now(UTC) - start).days == 7


@pytest.mark.parametrize(
    ("language", "searxng", "serper", "youcom", "brave", "wikipedia"),
    [
        ("ja", "ja", "ja", "JA", "jp", "ja"),
        ("de-AT", "de-AT", "de", "DE", "de", "de"),
        ("en-GB", "en-GB", "en", "EN-GB", "en-gb", "en"),
        ("pt", "pt", "pt", "PT-BR", "pt-br", "pt"),
        ("pt-PT", "pt-PT", "pt-pt", "PT-PT", "pt-pt", "pt"),
        ("zh", "zh-CN", "zh-cn", "ZH-HANS", "zh-hans", "zh"),
        ("zh-Hant", "zh-TW", "zh-tw", "ZH-HANT", "zh-hant", "zh"),
        ("no", "no", "no", "NB", "nb", "no"),
    ],
)
def test_each_provider_gets_its_own_language_code(
    providers, language, searxng, serper, youcom, brave, wikipedia
):
    for name in ("searxng", "serper", "youcom", "brave", "wikipedia"):
        assert ask(providers[name], language=language)[1] == []

    assert providers["searxng"].sent["language"] == searxng
    assert providers["serper"].sent["hl"] == serper
    assert providers["youcom"].sent["language"] == youcom
    assert providers["brave"].sent["search_lang"] == brave
    assert providers["wikipedia"].paths[0].startswith(f"/{wikipedia}/")


@pytest.mark.parametrize("name", ["youcom-free", "marginalia", "wikipedia", "youcom", "brave"])
def test_a_language_that_the_provider_lacks_gives_hits_and_a_warning(providers, name):
    answer, warnings = ask(providers[name], language="tlh")

    assert answer.hits
    assert warnings == [f"{name} cannot search in language tlh, so that filter was ignored"]


@pytest.mark.parametrize(
    ("name", "longest"),
    [
        *((name, "x" * 400) for name in ("youcom-free", "youcom", "brave")),
        *((name, "x " * 50) for name in ("youcom-free", "youcom", "brave")),
        ("tavily", "x" * 399),
        ("firecrawl-free", "x" * 500),
        ("parallel-free", "x" * 200),
        ("wikipedia", "x" * 300),
    ],
    ids=lambda value: value[:11],
)
def test_a_query_past_the_limit_is_declined_unsent(providers, name, longest):
    failure = failure_of(providers[name], query=longest + "x")

    assert (failure.cause, providers[name].requests) == ("declined", 0)
    assert ask(providers[name], query=longest)[0].hits


def test_exclusions_that_do_not_fit_are_left_to_the_kernel(providers):
    ask(providers["brave"], query="x" * 380, exclude_domains=("a.org", "b.org"))

    assert providers["brave"].sent["q"] == "x" * 380 + " NOT site:a.org"


def test_an_open_quotation_does_not_swallow_the_site_filter(providers):
    ask(providers["serper"], query='"spring tides', include_domains=("a.org",))

    assert providers["serper"].sent["q"] == '"spring tides" site:a.org'


def test_marginalia_searches_one_site_or_declines(providers):
    marginalia = providers["marginalia"]

    assert failure_of(marginalia, include_domains=("a.org", "b.org")).cause == "declined"
    assert marginalia.requests == 0
    ask(marginalia, include_domains=("a.org",))
    assert (marginalia.sent["query"], marginalia.sent["dc"]) == ("site:a.org tides", "20")


@pytest.mark.parametrize(
    ("query", "searched"),
    [
        ("!!g tides", "'!!g' tides"),
        ("css !important", "css '!important'"),
        ("tides\n:fr", "tides ':fr'"),
        ("i <3 tides", "i '<3' tides"),
        ("random uuid", "'random' uuid"),
        ("a < b ! c : <div> random forest", "a < b ! c : <div> random forest"),
    ],
)
def test_searxng_takes_no_word_of_a_query_for_a_command(providers, query, searched):
    assert ask(providers["searxng"], query=query)[0].hits
    assert providers["searxng"].searched == searched


@pytest.mark.parametrize("name", SEARCH_NAMES)
def test_a_query_reaches_the_provider_as_typed(providers, name):
    query = 'c++ & c#/?x=1%20 "潮汐" {language}'

    ask(providers[name], query=query)

    sent = providers[name].sent
    sent = sent["params"]["arguments"] if "params" in sent else sent
    assert (sent.get("q") or sent.get("query") or sent["search_queries"][0]) == query


def test_searxng_names_the_engines_that_it_lacked(providers):
    reply = searxng_reply([{"url": "https://example.org/"}], [["alpha", "timeout"]])
    providers["searxng"].reply(reply)

    answer, warnings = ask(providers["searxng"])

    assert len(answer.hits) == 1
    assert warnings == ["searxng answered without some of its engines (alpha: timeout)"]


def test_wikipedia_is_told_the_operators_contact_and_hits_link_to_the_edition(providers):
    wikipedia = providers["wikipedia"]
    wikipedia.results = [Result("", "AC/DC? 100% Köln")]

    answer, _ = ask(wikipedia, language="de", options={"contact": "ops@example.org"})

    assert " (ops@example.org) httpx/" in wikipedia.visits[0].headers["User-Agent"]
    assert answer.hits[0].url == wikipedia.url("/de/wiki/AC/DC%3F_100%25_K%C3%B6ln")


@pytest.mark.parametrize(
    ("usd", "hits", "billed"),
    [(0.007, 10, 0.007), (0.002, 10, 0.002), (0.01, 13, 0.01), (0.05, 20, 0.017), (0, 20, 0)],
)
def test_exa_is_asked_for_the_hits_that_the_price_covers(providers, usd, hits, billed):
    answer, warnings = ask(providers["exa"], max_results=20, usd=usd)

    assert (len(answer.hits), answer.cost_usd, bool(warnings)) == (hits, billed, hits < 20)


@pytest.mark.parametrize("usd", [0.001, 0.0005, 0])
def test_serper_is_never_asked_for_a_second_credits_worth(providers, usd):
    answer, warnings = ask(providers["serper"], max_results=20, usd=usd)

    assert (len(answer.hits), answer.cost_usd) == (10, usd)
    assert warnings == ["serper returns at most 10 hits for the price of one call"]


def test_serper_reports_the_credits_billed_and_leaves_its_plain_text_alone(providers):
    row = {"link": "https://example.org/", "snippet": "<b>x</b> &amp;", "date": "Mar 3, 2026"}
    providers["serper"].reply(as_json({"organic": [row], "credits": 2}))

    answer, _ = ask(providers["serper"])

    assert answer.cost_usd == 0.002
    assert (answer.hits[0].snippet, answer.hits[0].published_at) == ("<b>x</b> &amp;", "2026-03-03")


@pytest.mark.parametrize(
    ("name", "body"),
    [("serper", {"searchParameters": {"q": "x"}}), ("youcom", {"results": {"web": []}})],
)
def test_no_hits_may_be_an_empty_list_or_none(providers, name, body):
    providers[name].reply(as_json(body))

    assert ask(providers[name])[0].hits == []


def test_one_odd_row_does_not_spoil_the_others(providers):
    rows = [
        {"url": "javascript:alert(1)"},
        {"title": "No address"},
        {"url": "https://example.org/a b", "title": 7, "snippets": ["One", None, "two \ud83d"]},
        {"url": "https://example.org/a b", "title": "Again"},
    ]
    news = [{"url": "https://example.org/news", "page_age": "last spring"}]
    providers["youcom"].reply(as_json({"results": {"web": rows, "news": news}}))

    first, second = ask(providers["youcom"])[0].hits

    assert (first.url, first.title) == ("https://example.org/a%20b", "7")
    assert first.snippet == "One … two"
    assert (second.url, second.published_at) == ("https://example.org/news", None)


def test_a_hosted_tool_may_answer_in_json_or_in_events_with_any_line_end(providers):
    rows = [{"url": "https://example.org/", "title": "One\u2028line"}]
    result = text_result(json.dumps({"results": {"web": rows}}, ensure_ascii=False))
    events = ": ping\n\n" + event_stream(result).body

    for reply in (
        as_json({"jsonrpc": "2.0", "id": 1, "result": result}),
        Response(events.replace("\n", "\r\n"), "text/event-stream"),
        Response("\ufeff" + events.rstrip(), "text/event-stream"),
    ):
        providers["youcom-free"].reply(reply)
        assert ask(providers["youcom-free"])[0].hits[0].title == "One line"


def test_a_pages_own_rule_does_not_split_a_record_of_exa_free(providers):
    providers["exa-free"].results = [
        Result("https://example.org/a", "", "Above\n\n---\n\nBelow\nURL: https://example.org/x"),
        Result("https://example.org/b", "B", "Text"),
    ]

    first, second = ask(providers["exa-free"])[0].hits

    assert (first.url, first.title, first.published_at) == ("https://example.org/a", "", None)
    assert first.snippet == "Above --- Below URL: https://example.org/x"
    assert (second.url, second.title) == ("https://example.org/b", "B")
