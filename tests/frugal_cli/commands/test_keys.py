import os
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_cli.keys import offer_to_store_seen_keys, store_key, stored_keys
from kernel.config import load_config
from tests.frugal_cli.commands.kit import Terminal, frugal, providers, quick
from tests.support.frugal import write_config
from tests.support.providers import KEY


def test_a_stored_key_is_private_and_reaches_its_provider(searxng, serper, home):
    write_config(providers(searxng, serper))

    done = frugal("keys", "set", "serper", stdin=f"{KEY}\n".encode())

    assert (home / "keys.toml").stat().st_mode & 0o777 == 0o600
    assert "number 2 in the search chain, after searxng" in done.out
    assert "frugal config set routing.search.order serper" in done.out
    assert frugal("search", "tides", "--provider", "serper").status == 0
    assert KEY not in done.out + done.err + quick("keys", "list").out


def test_a_terminal_hides_the_key_and_offers_a_place_and_a_cap(searxng, serper):
    write_config(providers(searxng, serper))

    with Terminal("keys", "set", "SERPER_API_KEY") as terminal:
        terminal.answer("SERPER_API_KEY:", KEY)
        terminal.answer("Try serper first", "y")
        terminal.answer("A monthly budget", "lots")
        terminal.answer("A monthly budget", "$2.50")
        assert terminal.finish() == 0

    config = load_config()
    assert KEY not in terminal.screen
    assert config.workers["serper"].api_key == KEY
    assert (config.routing.search.order, config.budget.monthly_usd) == (("serper",), 2_500_000_000)


def test_pressing_enter_changes_no_setting(searxng, serper):
    path = write_config(providers(searxng, serper))
    before = path.read_text()

    with Terminal("keys", "set", "serper") as terminal:
        terminal.answer("SERPER_API_KEY:", KEY)
        terminal.answer("Try serper first", "")
        terminal.answer("A monthly budget", "")
        assert terminal.finish() == 0

    assert path.read_text() == before


def test_the_environment_wins_and_the_commands_say_so(monkeypatch):
    monkeypatch.setenv("MARGINALIA_API_KEY", "from-the-shell")

    done = quick("keys", "set", "marginalia", stdin="stored-one")

    assert "overrides the stored one" in done.err
    assert "environment, overriding a stored key" in quick("keys", "list").out
    assert load_config().workers["marginalia"].api_key == "from-the-shell"


@pytest.mark.parametrize(
    "arguments", [["serper", "s3cr3t-0"], ["SERPER_API_KEY=s3cr3t-0"], ["s3cr3t-0"]]
)
def test_a_key_on_the_command_line_is_refused_and_not_repeated(arguments):
    done = quick("keys", "set", *arguments, stdin="x")

    assert (done.status, stored_keys()) == (2, {})
    assert "s3cr3t" not in done.err


@pytest.mark.parametrize("saved", [b"\xef\xbb\xbfabc\r\n", b"\n  abc \n\n"])
def test_a_piped_key_may_have_a_bom_and_blank_space(saved):
    quick("keys", "set", "marginalia", stdin=saved)

    assert stored_keys() == {"MARGINALIA_API_KEY": "abc"}


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("marginalia", b"\n", "empty"),
        ("marginalia", b"abc\nlogin: me", "one line"),
        ("marginalia", "abc".encode("utf-16"), "UTF-8"),
        ("marginalia", b"a" * 9000, "at most"),
        ("searxng", b"localhost:8080", "must be a URL"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_value_that_cannot_be_right_is_not_stored(name, value, cause):
    done = quick("keys", "set", name, stdin=value)

    assert (done.status, stored_keys()) == (1, {})
    assert cause in done.err


def test_a_misspelt_variable_is_pointed_out():
    assert "did you mean SERPER_API_KEY" in quick("keys", "set", "SERPR_API_KEY", stdin="x").err


def test_remove_keeps_the_rest_and_leaves_no_copy(home):
    (home / "keys.toml").write_bytes(
        '\ufeff# Zoë\'s keys\r\n\r\nserper_api_key = "gone"\r\nEXA_API_KEY = "kept"\r\n'.encode()
    )

    assert quick("keys", "remove", "serper").status == 0

    assert stored_keys() == {"EXA_API_KEY": "kept"}
    assert "# Zoë's keys" in (home / "keys.toml").read_text(encoding="utf-8")
    assert not [file for file in home.iterdir() if file.is_file() and b"gone" in file.read_bytes()]
    assert quick("keys", "remove", "serper").status == 1


def test_a_stored_value_that_breaks_the_config_can_be_removed():
    store_key("SEARXNG_URL", "nonsense")

    assert quick("keys", "remove", "SEARXNG_URL").status == 0


def test_a_keys_file_that_cannot_be_read_is_left_alone(home):
    (home / "keys.toml").write_text("EXA_API_KEY=unquoted\n")

    done = quick("keys", "set", "marginalia", stdin="abc")

    assert "keys.toml: not valid TOML" in done.err
    assert (home / "keys.toml").read_text() == "EXA_API_KEY=unquoted\n"


@given(st.text(min_size=1).filter(str.isprintable))
def test_any_key_comes_back_as_it_went_in(home, value):
    store_key("A_KEY", value)

    assert tomllib.loads((home / "keys.toml").read_text(encoding="utf-8")) == {"A_KEY": value}


@pytest.mark.parametrize("assume_yes", [True, False])
def test_install_stores_seen_keys_only_with_consent(monkeypatch, assume_yes):
    store_key("EXA_API_KEY", "stored")
    for name in ("SERPER_API_KEY", "EXA_API_KEY", "GITHUB_TOKEN"):
        monkeypatch.setitem(os.environ, name, "seen")

    offer_to_store_seen_keys(assume_yes)

    added = {"SERPER_API_KEY": "seen"} if assume_yes else {}
    assert stored_keys() == {"EXA_API_KEY": "stored"} | added


@pytest.mark.parametrize("answer, calls", [("y", 1000), ("", 0)])
def test_a_free_plan_counts_only_if_the_user_says_so(searxng, answer, calls):
    write_config({"workers": {"tavily": {"base_url": searxng.url("")}}}, "budget.monthly_usd = 1")

    with Terminal("keys", "set", "tavily") as terminal:
        terminal.answer("TAVILY_API_KEY:", KEY)
        terminal.answer("Does your plan include them", answer)
        assert terminal.finish() == 0

    assert load_config().workers["tavily"].free_calls_per_month == calls


def test_a_pipe_is_told_of_a_free_plan_until_the_user_has_set_one():
    command = "config set workers.tavily.free_calls_per_month"
    write_config()

    assert f"frugal {command} 1000" in frugal("keys", "set", "tavily", stdin=b"a-key").out
    assert load_config().workers["tavily"].free_calls_per_month == 0
    quick(*command.split(), 0)
    assert "free plan" not in frugal("keys", "set", "tavily", stdin=b"a-key").out


@pytest.mark.parametrize("key", ["abc123", "YWJj==", "a=b#c"])
@pytest.mark.parametrize(
    "line",
    [
        *("{}", '"{}"', "'{}'", "“{}”", "MARGINALIA_API_KEY={}", "marginalia_api_key = '{}'"),
        *('export MARGINALIA_API_KEY="{}"  # mine', "export KEY={};", "MY_SEARCH_KEY={} # mine"),
        *('$env:MARGINALIA_API_KEY = "{}"', "set MARGINALIA_API_KEY={}", "MARGINALIA_API_KEY: {}"),
        *('"MARGINALIA_API_KEY": "{}",', '"MARGINALIA_API_KEY={}"'),
    ],
)
def test_only_the_key_in_a_pasted_line_is_stored(line, key):
    assert quick("keys", "set", "marginalia", stdin=line.format(key) + "\r\n").status == 0

    assert stored_keys() == {"MARGINALIA_API_KEY": key}


@pytest.mark.parametrize("key", ["ABCD=", "AB_CD==", "AB_KEY=", "AB_CD=ef", "id:pw", 'a"b"', "'a"])
def test_a_key_that_resembles_a_line_stays_whole(key):
    quick("keys", "set", "marginalia", stdin=key)

    assert stored_keys() == {"MARGINALIA_API_KEY": key}


@pytest.mark.parametrize(
    ("line", "cause"),
    [("BRAVE_API_KEY=s3cr3t", "sets BRAVE_API_KEY"), ("SERPER_API_KEY=", "empty"), ('""', "empty")],
)
def test_a_line_without_this_key_is_refused(line, cause):
    done = quick("keys", "set", "serper", stdin=line)

    assert (done.status, stored_keys()) == (1, {})
    assert cause in done.err and "s3cr3t" not in done.err


@pytest.mark.parametrize("name", ["jina", "JINA_API_KEY"])
def test_a_key_for_jina_comes_and_goes_with_its_price(name):
    write_config({"workers": {"jina": {"enabled": True, "base_url": "http://127.0.0.1:1"}}})
    before = load_config().workers["jina"]

    done = frugal("keys", "set", name, stdin=KEY.encode())

    jina = load_config().workers["jina"]
    assert (jina.api_key, jina.cost_per_call, done.err) == (KEY, 5_000_000, "")
    assert "bills by the token" in done.out
    assert quick("keys", "remove", name).status == 0
    assert load_config().workers["jina"] == before


def test_a_price_of_the_users_own_for_jina_is_kept():
    write_config({"workers": {"jina": {"enabled": False, "cost_per_call": 0.001}}})

    frugal("keys", "set", "jina", stdin=KEY.encode())

    assert "workers.jina.api_key_env" in quick("keys", "remove", "jina").out
    assert load_config().workers["jina"].cost_per_call == 1_000_000


def test_a_key_for_jina_in_the_shell_alone_is_not_used(monkeypatch):
    monkeypatch.setenv("JINA_API_KEY", KEY)

    assert not load_config().workers["jina"].api_key


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("tavily-free", "frugal keys set tavily"),
        ("firecrawl-free-reader", "frugal keys set firecrawl"),
        ("wikipedia", "works without a key"),
        ("mine", "workers.mine.api_key_env"),
    ],
)
def test_a_provider_that_reads_no_key_says_what_to_do(name, advice):
    write_config({"workers": {"mine": {"capability": "search", "command": ["true"]}}})

    assert advice in quick("keys", "set", name, stdin="x").err


@pytest.mark.parametrize(("own", "price"), [({}, 5_000_000), ({"cost_per_call": 0}, 0)])
def test_jina_with_a_variable_already_named_gets_a_price_unless_it_has_one(own, price):
    write_config({"workers": {"jina": {"enabled": False, "api_key_env": "MY_JINA", **own}}})

    frugal("keys", "set", "jina", stdin=KEY.encode())

    assert stored_keys() == {"MY_JINA": KEY}
    assert load_config().workers["jina"].cost_per_call == price


def test_github_names_its_token():
    quick("keys", "set", "github", stdin="abc")

    assert stored_keys() == {"FRUGAL_GITHUB_TOKEN": "abc"}
