"""What 0.1.0 stored opens whole, and what it printed for programs is still there."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support.needs import ROOT
from tests.upgrade import old_home
from tests.upgrade.installs import call, http_client
from tests.upgrade.old_home import CLIENTS, SPENT_USD, TOKENS

LIST_OPTIONS = """
import click
from frugal_cli.main import main

def show(command, path):
    for parameter in command.params:
        for spelling in parameter.opts + parameter.secondary_opts:
            print(*path, spelling if spelling.startswith("-") else "ARGUMENT")
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            print(*path, name)
            show(command.resolve_command(context, [name])[1], [*path, name])

show(main, [])
"""


def leaves(value, path=""):
    """Each plain value in a JSON document, by its path."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {p: v for key, item in items for p, v in leaves(item, f"{path}/{key}").items()}
    return {path: value}


def changed(old, new):
    """What `new` lacks of `old` or has otherwise. It may have more."""
    now = leaves(new)
    return {path: value for path, value in leaves(old).items() if now.get(path, ...) != value}


def fields(document):
    return {re.sub(r"/\d+", "/N", path) for path in leaves(document)}


def python(user, code):
    command = [user.bin / "python", "-P", "-c", code]
    return subprocess.run(command, env=user.env, capture_output=True, text=True, check=True).stdout


def test_the_home_was_made_by_the_old_code_and_its_old_workers(before, release):
    assert before.worker_python == str(before.user.bin / "python")
    where = python(before.user, "import workers; print(workers.__file__)")
    assert Path(where.strip()).is_relative_to(release)


def test_both_bills_are_the_same_to_the_last_digit(before, user):
    old, new = before.user.json("stats"), user.json("stats")

    assert changed(old, new) == {}
    totals = [new[name] for name in ("spent_usd", "wins", "errors", "cache_hits")]
    assert totals == [SPENT_USD, 4, 2, 1]
    assert {row["caller"]: row["spent_usd"] for row in new["callers"]} == {
        "ada": 0.001,
        "ci": 0.001137,
    }
    assert (new["plugin"]["runs"], new["plugin"]["escalations"]) == (3, 1)


async def test_tokens_keys_cooldowns_and_the_budget_go_on_working(before, user, web):
    paid, spent = web.serper.requests, len(web.own.routes["/spent"].requests)
    stored = {path: path.read_bytes() for path in user.config.parent.glob("*.toml")}
    async with user.http_kernel() as address, http_client(address, TOKENS["ci"]) as ci:
        last = await call(ci, "search", query="one")
        refused = await call(ci, "search", query="two", provider="serper")
        own = await call(ci, "search", query="three", provider="keenable")
        page = await call(ci, "extract", url=web.site.url(), max_chars=300)
        status, metrics = user.json("status"), await old_home.metrics(address)

    assert [attempt["provider"] for attempt in last["attempts"]] == ["serper"]
    assert "monthly budget" in refused["error"] and web.serper.requests == paid + 1
    assert len(web.own.routes["/spent"].requests) == spent
    assert own["results"][0]["url"] == "https://example.org/a"
    assert len(stored) == 2 and all(path.read_bytes() == text for path, text in stored.items())
    # What a program may have read of a running kernel.
    assert fields(before.page) <= fields(page) and fields(before.status) <= fields(status)
    assert series(before.metrics) <= series(metrics)


def series(metrics):
    """The names of the metrics, and each one's labels."""
    unvalued = re.sub(r'="[^"]*"', "", metrics)
    declared = re.findall(r"^# TYPE (.*)", unvalued, re.MULTILINE)
    return {*declared, *re.findall(r"^frugal_(?:calls|cost|workers)\S*", unvalued, re.MULTILINE)}


def test_the_chains_are_the_same_so_nobody_new_sees_a_query(before, user):
    def chains(routes):
        return {
            capability: [row["provider"] for row in routes[capability]["chain"] if not row["out"]]
            for capability in ("search", "extract", "browse")
        }

    old, new = before.user.json("routes"), user.json("routes")

    expected = {"search": ["serper"], "extract": ["readability"], "browse": []}
    assert chains(old) == chains(new) == expected
    assert fields(old) <= fields(new)


def test_every_setting_keeps_its_value_except_a_few_shipped_defaults(before, user):
    old, new = before.user.json("config", "show"), user.json("config", "show")

    assert old.keys() <= new.keys()
    assert changed(old, new).keys() == {
        *(f"/workers.{n}.memory_limit_mb/value" for n in ("jina", "firecrawl", "browserless")),
        *(f"/workers.readability.{k}/value" for k in ("api_key_env", "api_key_required", "hosted")),
        "/workers.tavily.filters/value/1",
        "/workers.tavily.filters/value/2",
    }


def test_an_edit_keeps_what_was_written_before(user):
    config, keys = user.config.read_text(), user.config.with_name("keys.toml")
    stored = tomllib.loads(keys.read_text())

    user.run("config", "set", "budget.monthly_usd", "20")
    user.run("keys", "set", "OTHER_TOKEN", stdin="another-secret")

    assert user.config.read_text() == config.replace("= 0.0035", "= 20")
    assert tomllib.loads(keys.read_text()) == stored | {"OTHER_TOKEN": "another-secret"}


def test_every_command_and_option_is_still_there(before, user):
    old, new = (set(python(each, LIST_OPTIONS).splitlines()) for each in (before.user, user))

    assert len(old) > 100 and old <= new


@pytest.mark.parametrize("scripts", ["left by git pull", "installed again"])
async def test_an_old_client_entry_starts_the_new_server(scripts, before, user, install, web):
    entry = json.loads((user.home / CLIENTS["cursor"]).read_text())["mcpServers"]["frugal"]
    command = install.bin / Path(entry["command"]).relative_to(before.user.bin)
    install.replace_code()
    if scripts == "installed again":
        install.write_scripts()

    async with user.window(*entry["args"], command=command) as window:
        page = await call(window, "extract", url=web.site.url(), formats=["outline"])

    assert page["outline"][0]["title"] == "Tide tables"
    assert "99.0.0" in user.using(install.bin).run("version").stdout


def test_installing_again_replaces_each_entry(before, user):
    user.run("mcp", "install", "--yes", *(f"--client={client}" for client in CLIENTS))

    for client, file in CLIENTS.items():
        text = (user.home / file).read_text()
        settings = tomllib.loads(text) if client == "codex" else json.loads(text)
        assert not settings.pop("inputs", None)  # VS Code's prompt for the token
        [servers] = settings.values()
        assert servers.keys() == ({"other", "frugal"} if client == "cursor" else {"frugal"})
        assert servers["frugal"].keys() <= {"type", "command", "args"}
        assert servers["frugal"]["command"] == str(user.bin / "frugal-kernel")
        assert servers["frugal"]["args"] == ["--attach"]
    skills = [path.read_bytes() for path in user.home.glob(".*/skills/*/SKILL.md")]
    assert skills == [(ROOT / "frugal_cli/skill/SKILL.md").read_bytes()] * 2


def test_the_plugin_takes_over_the_badge_and_a_session_that_is_open(before, user):
    def run(*arguments):
        transcript = before.user.home / "config/projects/slug/session.jsonl"
        event = json.dumps({"session_id": "session", "transcript_path": str(transcript)})
        command = [user.bin / "python", "-I", "-S", *arguments]
        return subprocess.check_output(command, input=event, env=user.env, cwd=user.home, text=True)

    old_launcher = user.home / ".claude/frugal/statusline.py"
    assert run(old_launcher, ROOT / "plugin").strip() == before.badge

    old = user.json("stats")["plugin"]
    for hook in ("prompt", "turn-end", "session-end"):
        run(ROOT / "plugin/run.py", hook)
    new = user.json("stats")["plugin"]

    unchanged = ("runs", "cost_usd", "baseline_usd", "overhead_usd")  # Nothing is billed twice.
    assert [new[name] for name in unchanged] == [old[name] for name in unchanged]
