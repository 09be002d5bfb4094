import re
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_cli.keys import store_key
from frugal_cli.settings.catalog import TYPES
from frugal_cli.settings.editing import UserFile, lookup
from kernel.config import load_config, read_table
from tests.frugal_cli.commands.kit import frugal, quick
from tests.support.frugal import mcp_client
from tests.support.needs import ROOT

LAYOUTS = [
    "",
    "# Only a comment",
    "[limits]\nretries = 1  # Flaky café line\n\n# About routing\n[routing.search]\ndeny = []\n",
    "limits.retries = 1\nrouting.search.strategy = 'fast'  # Dotted\n",
    "routing = { search = { strategy = 'fast' } }  # Inline\n",
    "[routing.search]\norder = []\n[cache]\n# Between\n[routing.domains]\n[routing]\n",
    "[workers.wikipedia]\noptions = { other = 1 }\n[workers.serper.env]\nA = 'b'  # Kept\n",
]
CHANGES = {
    "contact": "ops@example.org",
    "limits.retries": 3,
    "routing.cooldown": "5m",
    "routing.search.order": ["serper", "brave"],
    "routing.domains.allow_private": ["localhost:3000"],
    "budget.monthly_usd": 2.5,
    "workers.serper.enabled": False,
    "workers.wikipedia.options.contact": 'a "quoted" \\ name\n[limits]',
}


@pytest.fixture
def file(home):
    return home / "supervisor.toml"


def test_init_changes_no_setting_and_overwrites_nothing(file):
    defaults = load_config()

    assert quick("config", "init").status == 0

    assert load_config() == defaults
    assert '# call_timeout = "60s"' in file.read_text(encoding="utf-8")
    file.write_text("# Mine")
    assert (quick("config", "init").status, file.read_text()) == (1, "# Mine")


@pytest.mark.parametrize(
    ("key", "typed", "stored"),
    [
        ("limits.max_chars", "5000", 5000),
        ("limits.call_timeout", "90s", "90s"),
        ("cache.enabled", "True", True),
        ("cache.enabled", "yes", True),
        ("cache.enabled", "OFF", False),
        ("workers.jina.hosted", "No", False),
        ("cache.search_ttl", "0", "0"),
        ("routing.search.order", "serper, brave", ["serper", "brave"]),
        ("routing.search.order", '["exa"]', ["exa"]),
        ("routing.search.deny", "", []),
        ("routing.domains.allow_private", "[::1]:80", ["[::1]:80"]),
        ("workers.serper.description", "2024", "2024"),
        ("workers.firecrawl.options.credits_per_call", "30", 30),
        ("http.tokens.ci", "CI_TOKEN", "CI_TOKEN"),
    ],
)
def test_set_reads_a_value_as_its_key_needs(file, key, typed, stored):
    assert quick("config", "set", key, typed).status == 0

    assert lookup(read_table(file), tuple(key.split("."))) == stored


@pytest.mark.parametrize(
    ("key", "typed", "cause"),
    [
        ("limits.max_char", "5", "did you mean max_chars"),
        ("limits.max_chars", "-1", "1 or more"),
        ("limits.retries", "1\n[cache]\nenabled = true", "whole number"),
        ("routing.cooldown", "soon", "must be a duration"),
        ("routing.search.deny", "serpr", "did you mean serper"),
        ("workers.serpr.enabled", "false", "did you mean serper"),
        ("budget", "5", "must be a table"),
    ],
)
def test_a_bad_change_is_named_and_not_written(file, key, typed, cause):
    file.write_text("# Mine\n")

    done = quick("config", "set", key, typed)

    assert (done.status, file.read_text()) == (1, "# Mine\n")
    assert cause in done.err


@given(st.sampled_from(LAYOUTS), st.lists(st.sampled_from(list(CHANGES)), min_size=1, max_size=4))
def test_edits_change_only_their_keys_and_keep_every_comment(file, layout, keys):
    file.write_text(layout, encoding="utf-8")
    user, expected = UserFile(), tomllib.loads(layout)

    for key in keys:
        user.set(tuple(key.split(".")), CHANGES[key])
        *tables, last = key.split(".")
        table = expected
        for name in tables:
            table = table.setdefault(name, {})
        table[last] = CHANGES[key]

    assert tomllib.loads(user.text) == expected
    assert re.findall("#.*", user.text) == re.findall("#.*", layout)


def test_a_file_from_windows_keeps_its_line_endings(file):
    file.write_bytes("\ufeff# Zoë\r\n[limits]\r\nretries = 1  # why\r\n".encode())

    quick("config", "set", "limits.retries", "4")

    assert file.read_bytes().decode() == "# Zoë\r\n[limits]\r\nretries = 4  # why\r\n"


def test_set_finds_a_table_under_an_alias(file):
    file.write_text("[workers.GoReadability]\ntimeout = '5s'\n")

    quick("config", "set", "workers.readability.timeout", "7s")

    assert load_config().workers["readability"].timeout == 7


def test_set_and_unset_mend_a_file_that_does_not_load(file):
    file.write_text("[limits]\nretries = 99\n")
    assert quick("config", "set", "limits.retries", "1").status == 0

    file.write_text("[limits]\n# Mine\nretrys = 1\n")
    assert quick("config", "unset", "limits.retrys").status == 0

    assert file.read_text() == "[limits]\n# Mine\n"


def test_allow_adds_each_place_once():
    for place in ("localhost:3000", "10.0.0.0/8", "http://LOCALHOST:3000/docs"):
        assert quick("config", "allow", place).status == 0

    assert load_config().routing.domains.allow_private == ("localhost:3000", "10.0.0.0/8")
    assert quick("config", "allow", "not a host").status == 1


async def test_the_command_in_a_refusal_opens_the_address_for_a_running_kernel(site):
    async with mcp_client() as client:
        refused = await client.call_tool("frugal__extract", {"url": site.url("/")})
        command = re.search(r"frugal (config allow \S+)", refused.content[0].text)[1]

        assert frugal(*command.split()).status == 0

        read = await client.call_tool("frugal__extract", {"url": site.url("/")})
    assert read.structured_content["title"] == "Tide tables"


def test_show_gives_each_value_in_force_and_its_source(file, monkeypatch):
    file.write_text("[limits]\nretries = 1\n[routing]\ncooldown = 'soon'\n")
    monkeypatch.setenv("SEARXNG_URL", "http://localhost:8888")

    shown = {key: tuple(s.values()) for key, s in quick("config", "show", "--json").json.items()}

    assert shown["limits.retries"] == (1, "file")
    assert shown["limits.max_chars"] == (20000, "default")
    assert shown["routing.cooldown"] == ("60s", "default")
    assert shown["workers.serper.timeout"] == ("10s", "default")
    assert shown["workers.searxng.base_url"] == (
        "http://localhost:8888",
        "SEARXNG_URL (environment)",
    )


@pytest.mark.parametrize("options", [[], ["--all"], ["--json"]])
def test_show_holds_no_secret(file, options):
    store_key("SERPER_API_KEY", "secret-1")
    store_key("SEARXNG_URL", "http://me:secret-2@localhost:8888")
    file.write_text(
        """
        ledger.url = "postgresql://me:se@cret-3@localhost/frugal?password=secret-4"
        [workers.own]
        capability = "search"
        command = ["own", "--api-key", "secret-5", "--token=secret-6", "secret-1"]
        env = { ANYTHING = "secret-7" }
        options = { nested = { password = "secret-8" }, region = "eu" }
        """
    )

    shown = quick("config", "show", *options).out

    assert "cret-" not in shown
    assert '"eu"' in shown


def test_the_manual_lists_every_key_and_no_other():
    manual = (ROOT / "docs/config.md").read_text(encoding="utf-8")
    documented, tables = set(), []
    for line in manual.splitlines():
        if line.startswith("## "):
            tables = re.findall(r"`\[([\w.]+)\]`", line) or [""] * (line == "## Top level")
        elif row := re.match(r"\| `(\w+)` \|", line):
            documented |= {f"{table}.{row[1]}".lstrip(".") for table in tables}

    assert documented == {".".join(key) for key in TYPES}


def test_edits_made_at_the_same_moment_are_all_kept(home):
    def edit(number):
        frugal("config", "allow", f"127.0.0.1:{3000 + number}")
        frugal("keys", "set", f"FRUGAL_TOKEN_{number}", stdin=b"a-token\n")

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(edit, range(6)))

    assert len(load_config().routing.domains.allow_private) == 6
    assert (home / "keys.toml").read_text().count("a-token") == 6


@pytest.mark.parametrize(
    ("key", "word", "quoted"),
    [
        ("cache.enabled", "maybe", '"true"'),
        ("limits.retries", "few", '"3"'),
        ("budget.daily_usd", "$5", '"2.5"'),
    ],
)
def test_quotes_are_blamed_only_when_they_are_the_fault(key, word, quoted):
    refused = quick("config", "set", key, word)

    assert refused.status == 1 and "quotes" not in refused.err
    assert "without quotes" in quick("config", "set", key, quoted).err


@pytest.mark.parametrize(
    ("key", "printed"),
    [
        ("cache.enabled", "false"),
        ("limits.retries", "0"),
        ("Limits.Call_Timeout", "60s"),
        ("routing.search.order", '["exa"]'),
        ("workers.goreadability.timeout", "20s"),
        ("workers.firecrawl.options.credits_per_call", "1"),
    ],
)
def test_get_prints_the_value_in_force_alone(file, key, printed):
    file.write_text('limits.retries = 0\nrouting.search.order = ["exa"]\n')

    assert quick("config", "get", key) == (0, f"{printed}\n", "")


@pytest.mark.parametrize(
    ("key", "status", "cause"),
    [
        ("cache.enabld", 2, "did you mean cache.enabled"),
        ("cache", 2, "frugal config show cache"),
        ("workers.serper.options.none", 1, "is not set"),
    ],
)
def test_get_says_why_there_is_no_value(key, status, cause):
    done = quick("config", "get", key)

    assert (done.status, done.out) == (status, "")
    assert cause in done.err


@pytest.mark.parametrize("key", ["env", "env.A", "options", "options.token", "base_url"])
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_get_prints_no_secret(file, key, flags):
    file.write_text(
        '[workers.serper]\nenv.A = "s3cr3t"\noptions.token = "s3cr3t"\n'
        'base_url = "http://me:s3cr3t@127.0.0.1:1"\n'
    )

    done = quick("config", "get", f"workers.serper.{key}", *flags)

    assert "[hidden]" in done.out and "s3cr3t" not in done.out + done.err


def test_set_takes_an_assignment(file):
    assert quick("config", "set", "routing.search.order=exa,brave").status == 0
    assert read_table(file) == {"routing": {"search": {"order": ["exa", "brave"]}}}
    assert "Missing argument 'VALUE'" in quick("config", "set", "cache.enabled").err


@pytest.mark.parametrize(
    ("key", "advice"),
    [
        ("SERPER_API_KEY", "frugal keys set SERPER_API_KEY"),
        ("workers.serper.api_key", "frugal keys set serper"),
        ("serper.enabled", "workers.serper.enabled"),
    ],
)
def test_a_usual_mistake_gets_the_right_command(file, key, advice):
    done = quick("config", "set", key, "s3cr3t")

    assert advice in done.err and "s3cr3t" not in done.err
    assert (done.status, file.exists()) == (2, False)
