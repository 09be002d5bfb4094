import signal

import psutil
import pytest

from mcp_front.tools import TOOLS
from tests.frugal_cli.commands.kit import Terminal, frugal, providers, quick, wait_for
from tests.support.frugal import ALLOW_LOOPBACK, in_process, is_alive, write_config
from tests.support.providers import Result
from tests.support.site import PARAGRAPH, Response
from tests.workers.browser.kit import chromium


@pytest.mark.parametrize("tool", TOOLS)
def test_every_tool_argument_is_an_option(tool):
    shown = quick(tool.removeprefix("frugal__"), "--help").out

    for name in list(TOOLS[tool].arguments)[1:]:
        assert ("URL..." if name == "urls" else f"--{name.replace('_', '-')}") in shown


def test_search_prints_hits_and_a_receipt_without_the_sdk(searxng):
    write_config(providers(searxng))

    done = frugal(
        "search", "tide", "tables", "--max-results", 2, env={"PYTHONPROFILEIMPORTTIME": "1"}
    )

    assert done.status == 0
    assert searxng.sent["q"] == "tide tables"
    assert "2. Tides 2\n   https://example.org/2" in done.out
    assert "Tides 3" not in done.out
    assert "Receipt: searxng, $0," in done.out
    imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "mcp_front.toolbox" in imported
    assert not imported & {"mcp", "pydantic", "rich", "httpx"}


async def test_json_is_what_the_tool_returns(site):
    async with in_process(ALLOW_LOOPBACK) as tools:
        expected = await tools.call("extract", url=site.url("/"), formats=["text", "html"])

    printed = frugal("extract", site.url("/"), "--format", "text", "--formats", "html", "--json")

    timeless = {"latency_ms": 0, "attempts": []}
    assert printed.json | timeless == expected.fields | timeless


def test_a_paid_search_is_on_the_bill_as_soon_as_it_ends(serper):
    write_config(providers(serper))

    frugal("search", "tides", env=serper.env)

    bill = quick("stats", "--json").json
    assert (bill["calls"], bill["spent_usd"], serper.requests) == (1, 0.001, 1)


def test_a_ceiling_of_zero_spends_nothing(serper):
    write_config(providers(serper))

    done = frugal("search", "tides", "--max-cost-usd", 0, "--json", env=serper.env)

    assert (done.status, serper.requests) == (1, 0)
    assert "no search provider fits" in done.json["error"]
    assert "Raise --max-cost-usd" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", "x", "--max-results", "many"], "--max-results must be a whole number"),
        (["search", " "], "query is required"),
        (["execute", "x", "--priority", "top", "--dry-run"], "--priority must be one of"),
        (["browse", "a.com", "b.com"], "one URL"),
    ],
)
def test_bad_input_exits_with_2(arguments, message):
    write_config()

    done = frugal(*arguments)

    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_a_cut_page_says_how_to_read_on(site):
    write_config(ALLOW_LOOPBACK)
    site.routes["/long"] = Response(f"call again with offset=7\n\n{PARAGRAPH}\n" * 9, "text/plain")

    shown = frugal("extract", site.url("/long"), "--max-chars", 400).out

    assert "run again with --offset " in shown
    assert "call again with offset=7" in shown  # The page itself is never reworded.


def test_advice_names_flags_and_the_users_own_words_are_not_reworded(searxng):
    write_config(providers(searxng))

    done = frugal("search", "tides", "--provider", "frugal__max_cost_usd")

    assert "provider frugal__max_cost_usd not configured" in done.err
    assert "Next: Leave `--provider` out." in done.err


def test_a_bare_localhost_is_read_whole_and_a_file_name_is_refused(site):
    write_config(ALLOW_LOOPBACK)
    site.routes["/docs"] = Response(f"<nav>Main menu</nav><main><p>{PARAGRAPH * 3}</p></main>")

    whole = frugal("extract", f"localhost:{site.port}/docs", "--scope", "page")

    assert "Main menu" in whole.out and PARAGRAPH.strip() in whole.out
    assert "that is a local path" in frugal("extract", "README.md").err


def test_a_page_that_needs_javascript_points_to_browse_which_reads_it(site):
    chromium()
    write_config(ALLOW_LOOPBACK)
    script = f'<script>root.innerHTML = "<p>{PARAGRAPH}</p>"</script>'
    site.routes["/app"] = Response(f'<html><body><div id="root"></div>{script}</body></html>')

    refused = frugal("extract", site.url("/app"), "--provider", "readability")
    rendered = frugal("browse", site.url("/app"))

    assert (refused.status, refused.out) == (1, "")
    assert "Run `frugal browse`" in refused.err
    assert PARAGRAPH in rendered.out


def test_a_page_cannot_drive_the_terminal(site):
    write_config(ALLOW_LOOPBACK)
    site.routes["/odd"] = Response(f"{PARAGRAPH} \x1b]0;title\x07 \x9b2J end", "text/plain")

    with Terminal("extract", site.url("/odd"), env={"NO_COLOR": "1"}) as terminal:
        assert terminal.finish() == 0

    page = terminal.screen[terminal.screen.index("The harbour") :]
    assert " end" in page
    assert not set(page) & {"\x1b", "\x07", "\x9b"}


def test_an_answer_survives_a_narrow_encoding(searxng):
    write_config(providers(searxng))
    searxng.results = [Result("https://example.org/", "Tides 潮汐")]

    done = frugal("search", "tides", env={"PYTHONIOENCODING": "latin-1"})

    assert "1. Tides ??" in done.out


def test_a_slow_call_spins_and_ctrl_c_ends_it_quietly(searxng):
    write_config(providers(searxng), {"workers": {"searxng": {"timeout": "60s"}}})
    searxng.delay_s = 60

    with Terminal("search", "tides") as terminal:
        terminal.expect("Waiting for search")
        wait_for(lambda: searxng.requests)
        descendants = psutil.Process(terminal.process.pid).children(recursive=True)
        terminal.process.send_signal(signal.SIGINT)

        assert terminal.finish() == 130
    assert "Traceback" not in terminal.screen
    assert terminal.screen.rfind("\x1b[?25h") > terminal.screen.rfind("\x1b[?25l")  # the cursor
    wait_for(lambda: not any(map(is_alive, descendants)))


def test_extract_takes_several_urls_and_fails_only_if_none_is_read(site):
    write_config(ALLOW_LOOPBACK)
    urls = [site.url("/?a,b"), site.url("/missing")]

    done, plan = frugal("extract", *urls, "--json"), frugal("extract", *urls, "--dry-run", "--json")

    assert (done.status, done.json["pages_read"], done.json["pages_failed"]) == (0, 1, 1)
    assert [each["url"] for each in plan.json["pages"]] == urls
    assert [step["provider"] for step in plan.json["pages"][0]["js_fallback"]] == ["playwright"]
    assert frugal("extract", urls[1], urls[1] + "2").status == 1


def test_execute_runs_an_intent(site):
    write_config(ALLOW_LOOPBACK)

    done = frugal("execute", "read", site.url("/"), "--json")

    assert (done.json["capability"], done.json["title"]) == ("extract", "Tide tables")


def test_a_dry_run_explains_and_calls_nobody(searxng, serper):
    write_config(providers(searxng, serper))

    intent = ["search for latest tides", "--priority", "premium"]
    plan = frugal("execute", *intent, "--dry-run", "--json", env=serper.env).json

    assert (plan["capability"], plan["query"]) == ("search", "latest tides")
    called = [(step["provider"], step["price_usd"]) for step in plan["chain"] if not step["out"]]
    assert called == [("serper", 0.001), ("searxng", 0)]
    assert searxng.requests == serper.requests == 0


def test_a_dry_run_that_would_be_refused_fails(site):
    write_config()

    done = frugal("extract", site.url("/"), "--dry-run")

    assert (done.status, site.visits) == (1, [])
    assert f"frugal config allow 127.0.0.1:{site.port}" in done.err
