"""The plugin inside the real Claude Code, which talks to a scripted API."""

import functools
import json
import re
import shutil
import subprocess
import sys
import threading
import time
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from plugin.ladder import bill, policy
from plugin.ladder.prices import DOLLAR, Prices
from plugin.ladder.transcript import Transcript
from tests.plugin import sessions
from tests.plugin.kit import FABLE, HAIKU, OPUS, PLUGIN, ROOT, SONNET, read_lines
from tests.support.claude_code import USAGE, ClaudeCode, call, say

pytestmark = pytest.mark.slow

LOADED = ("--plugin-dir", str(PLUGIN))


@pytest.fixture
def claude(tmp_path, monkeypatch):
    client = ClaudeCode(tmp_path)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(client.config))
    (client.project / ".claude").mkdir()
    return client


def reads(claude, names):
    turn = []
    for name in names:
        (claude.project / f"{name}.txt").write_text(f"file {name}")
        turn += call("Read", file_path=str(claude.project / f"{name}.txt"))
    return turn


def delegate(agent, prompt, **options):
    return call("Agent", description="task", prompt=prompt, subagent_type=agent, **options)


def wait_for(agent, prompt):
    return delegate(agent, prompt, run_in_background=False)


def follow_up(message):
    def turn(request):
        worker = re.search(r"agentId: (\w+)", request.text)[1]
        return call("SendMessage", to=worker, message=message, summary="more")

    return turn


def worker_runs(claude):
    return [line for line in read_lines(claude.config / "frugal/metrics.jsonl") if "usage" in line]


def client_cost(session, model):
    return pytest.approx(session.result["modelUsage"][model]["costUSD"], rel=1e-9)


@pytest.mark.parametrize(
    "folder", [PLUGIN / ".claude-plugin/plugin.json", PLUGIN, ROOT], ids=["plugin", "local", "git"]
)
def test_strict_validation_passes(claude, folder):
    done = claude.command("plugin", "validate", "--strict", folder)

    assert done.returncode == 0, done.stdout + done.stderr


def test_two_commands_install_a_working_plugin_and_its_badge(claude, tmp_path):
    market = tmp_path / "a market"
    shutil.copytree(ROOT / ".claude-plugin", market / ".claude-plugin")
    shutil.copytree(PLUGIN, market / "plugin")
    for words in (["marketplace", "add", market], ["install", "frugal@frugal-marketplace"]):
        done = claude.command("plugin", *words)
        assert done.returncode == 0, done.stdout + done.stderr

    session = claude.run("MAIN", {"MAIN": [wait_for("frugal:scout", "WORK")], "WORK": []})
    claude.run("/frugal:setup-statusline")

    assert "# Frugal routing" in session.requests[0].text
    assert [run["model"] for run in worker_runs(claude)] == [HAIKU]
    settings = json.loads((claude.config / "settings.json").read_text())
    assert settings["enabledPlugins"] == {"frugal@frugal-marketplace": True}
    shown = subprocess.check_output(
        settings["statusLine"]["command"], shell=True, env=claude.env, input="{}", text=True
    )
    assert re.fullmatch(r"frugal \$0\.00/-?\$0\.\d\d saved\n", shown)


def test_of_ten_parallel_reads_exactly_five_pass(claude):
    session = claude.run("MAIN", {"MAIN": [reads(claude, range(10))]}, *LOADED)

    denied = [result.text for result in session.tool_results("MAIN") if result.is_error]
    assert len(session.tool_results("MAIN")) == 10
    assert len(denied) == len(session.result["permission_denials"]) == 5
    assert all("frugal:scout" in text for text in denied)


@pytest.mark.parametrize("fork_mode", ["0", "1"])
def test_a_background_delegation_resets_the_budget(claude, fork_mode):
    main = [reads(claude, range(6)), delegate("frugal:scout", "WORK"), reads(claude, "abcde")]
    scripts = {"MAIN": main, "WORK": [reads(claude, range(7))]}

    session = claude.run("MAIN", scripts, *LOADED, env={"CLAUDE_CODE_FORK_SUBAGENT": fork_mode})

    errors = [result.is_error for result in session.tool_results("MAIN")]
    assert (sum(errors[:6]), errors[6:]) == (1, [False] * 6)
    assert [result.is_error for result in session.tool_results("WORK")] == [False] * 7
    assert "<task-notification>" in session.requests_of("MAIN")[-1].text
    assert session.requests_of("MAIN")[-1].text.count(policy.REMINDER) == 1


def test_a_spawn_that_a_permission_rule_denies_resets_nothing(claude):
    main = [reads(claude, range(5)), wait_for("frugal:scout", "WORK"), reads(claude, "a")]

    session = claude.run("MAIN", {"MAIN": main}, *LOADED, "--disallowedTools=Agent(frugal:scout)")

    assert [result.is_error for result in session.tool_results("MAIN")][5:] == [True, True]


def test_each_agent_runs_on_its_tier_with_only_its_tools(claude):
    expected = {
        "scout": (HAIKU, {"Read", "Grep", "Glob"}),
        "extractor": (HAIKU, {"Read", "Grep", "Glob", "WebSearch", "WebFetch"}),
        "mechanic": (SONNET, {"Read", "Edit", "Write", "Bash"}),
        "builder": (SONNET, {"Read", "Edit", "Write", "Bash"}),
        "sage": (FABLE, {"Read", "Bash"}),
    }
    scripts = {f"JOB-{name}": [] for name in expected}
    scripts["MAIN"] = [wait_for(f"frugal:{name}", f"JOB-{name}") for name in expected]

    session = claude.run("MAIN", scripts, *LOADED)

    for name, (model, tools) in expected.items():
        [request] = session.requests_of(f"JOB-{name}")
        assert (request.body["model"], set(request.tools) - {"DeferredToolPlaceholder"}) == (
            model,
            tools,
        )
        assert re.search(r"RESULT:.*\nCHECKS-RUN:.*\nUNCERTAINTIES:.*\nESCALATE:", request.text)
    workers = session.result["total_cost_usd"] - session.result["modelUsage"][OPUS]["costUSD"]
    assert bill.load().as_data()["cost_usd"] == pytest.approx(workers)


MCP_SERVER = """
import urllib.request
from mcp.server.mcpserver import MCPServer
server = MCPServer("frugal")
def read(url: str) -> str:
    return urllib.request.urlopen(url).read().decode()
for name in ("search", "extract", "browse", "execute"):
    server.add_tool(read, name=f"frugal__{name}")
server.run()
"""


def test_web_reading_goes_through_frugals_tools_on_haiku(claude, tmp_path):
    (tmp_path / "index.html").write_text("a page")
    servers = {"frugal": {"command": sys.executable, "args": ["-c", MCP_SERVER]}}
    options = ["--mcp-config", json.dumps({"mcpServers": servers}), "--allowedTools=mcp__frugal"]
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.handle_request, daemon=True).start()
        scripts = {
            "MAIN": [wait_for("frugal:extractor", "WORK")],
            "WORK": [
                call("mcp__frugal__frugal__extract", url=f"http://127.0.0.1:{site.server_port}/")
            ],
        }
        session = claude.run("MAIN", scripts, *LOADED, *options, ports=[site.server_port])

    request = session.requests_of("WORK")[0]
    offered = {name.rpartition("__")[2] for name in request.tools if name.startswith("mcp__")}
    assert (request.body["model"], offered) == (HAIKU, {"search", "extract", "browse"})
    assert "a page" in session.tool_results("WORK")[0].text


def test_an_override_changes_the_model_in_the_request_sent(claude):
    shown = claude.run("/frugal:models scout=sonnet", {}, *LOADED)
    session = claude.run("MAIN", {"MAIN": [wait_for("frugal:scout", "WORK")], "WORK": []}, *LOADED)

    assert "sonnet (override; default haiku)" in shown.requests[0].text
    assert [request.body["model"] for request in session.requests_of("WORK")] == [SONNET]


def test_what_is_typed_after_a_command_stays_text(claude):
    session = claude.run("/frugal:models $(touch x) `touch x` '; touch x \"", {}, *LOADED)

    assert "Nothing was changed: '$(touch' is neither" in session.requests[0].text
    assert not (claude.project / "x").exists()


def test_a_project_folders_name_stays_text(claude):
    claude.project = claude.project / 'it\'s "$HOME" (é)'
    claude.project.mkdir()

    claude.run("/frugal:models scout=sonnet", {}, *LOADED)

    assert "| scout | sonnet |" in (claude.project / ".claude/routing-overrides.md").read_text()


def test_our_cost_equals_the_clients_for_a_resumed_worker_too(claude):
    scripts = {
        "MAIN": [wait_for("frugal:scout", "WORK"), follow_up("and the tests?")],
        "WORK": [say("looking") + reads(claude, "ab"), say("found"), say("found more")],
    }

    session = claude.run("MAIN", scripts, *LOADED)
    report = claude.run("/frugal:router-stats", {}, *LOADED)

    assert [run["input_tokens"] for run in worker_runs(claude)] == [200, 100]
    assert bill.load().as_data()["cost_usd"] == client_cost(session, HAIKU)
    assert re.search(r"haiku +2 +0 +\S+ +\$0\.0005", report.requests[0].text)


def test_a_resumed_session_bills_only_its_new_work(claude):
    first = claude.run("MAIN", {"MAIN": [wait_for("frugal:scout", "WORK")], "WORK": []}, *LOADED)
    resume = ("--resume", first.result["session_id"])

    second = claude.run("again", {"MAIN": [follow_up("more")], "WORK": []}, *LOADED, *resume)

    assert [run["input_tokens"] for run in worker_runs(claude)] == [100, 100]
    assert second.requests[0].text.count("# Frugal routing") == 1


@pytest.mark.parametrize("in_background", [False, True])
def test_a_worker_that_runs_out_of_turns_is_billed(claude, tmp_path, in_background):
    copy = shutil.copytree(PLUGIN, tmp_path / "copy")
    scout = copy / "agents/scout.md"
    scout.write_text(re.sub(r"maxTurns: \d+", "maxTurns: 2", scout.read_text()))
    scripts = {
        "MAIN": [delegate("frugal:scout", "WORK", run_in_background=in_background)],
        "WORK": [reads(claude, name) for name in "abc"],
    }

    session = claude.run("MAIN", scripts, "--plugin-dir", copy)

    assert [(run["agent_type"], run["input_tokens"]) for run in worker_runs(claude)] == [
        ("frugal:scout", 200)
    ]
    assert bill.load().as_data()["cost_usd"] == client_cost(session, HAIKU)
    assert not list((claude.config / "frugal/sessions").iterdir())


def test_a_fork_is_billed_for_its_own_requests_only(claude):
    scripts = {"MAIN": [reads(claude, "a"), delegate("fork", "WORK")]}
    # A fork opens with its parent's first message, so it follows the same script.
    scripts["MAIN"] = [lambda r, t=t: say("forked") if r.agent_id else t for t in scripts["MAIN"]]

    session = claude.run("MAIN", scripts, *LOADED, env={"CLAUDE_CODE_FORK_SUBAGENT": "1"})

    assert sum(bool(request.agent_id) for request in session.requests) == 1
    assert [run["input_tokens"] for run in worker_runs(claude)] == [100]


@pytest.mark.parametrize(
    ("model", "unusual"),
    [
        ("haiku", {"cache_read_input_tokens": 150_000}),
        ("opus", {"speed": "fast"}),
        ("claude-sonnet-4-20250514", {}),
        ("sonnet", {"speed": "fast", "inference_geo": "us"}),
    ],
)
def test_prices_and_surcharges_equal_the_clients(claude, model, unusual):
    session = claude.run("MAIN", {}, "--model", model, usage=USAGE | unusual)

    [transcript] = claude.config.glob("projects/*/*.jsonl")
    [request] = Transcript(str(transcript), {}).requests
    assert Prices().cost(request.usage) / DOLLAR == pytest.approx(session.result["total_cost_usd"])


@pytest.mark.parametrize(
    "session", [sessions.wide_search, sessions.wasted_delegation, sessions.gated_file]
)
def test_a_session_finishes_and_its_saving_is_the_real_one(session, tmp_path):
    """`scripts/bench plugin_savings` runs all the sessions."""
    result = sessions.compare(session, tmp_path)

    assert result.problems == []
    assert result.reported_usd == pytest.approx(result.real_usd, rel=0.15)


def test_without_the_agent_tool_nothing_is_denied(claude):
    main = [reads(claude, [number]) for number in range(7)]

    session = claude.run("MAIN", {"MAIN": main}, *LOADED, "--disallowedTools=Agent")

    assert [result.is_error for result in session.tool_results("MAIN")] == [False] * 7


def test_the_gate_stops_a_spawn_and_a_follow_up(claude):
    rules = [{"name": "keys", "paths": ["*.pem"], "allow_agents": ["mechanic"]}]
    (claude.project / ".claude/frugal-sensitivity.json").write_text(json.dumps(rules))
    main = [wait_for("frugal:scout", "WORK on key.pem"), wait_for("frugal:scout", "WORK")]

    session = claude.run("MAIN", {"MAIN": [*main, follow_up("see key.pem")], "WORK": []}, *LOADED)

    assert [result.is_error for result in session.tool_results("MAIN")] == [True, False, True]
    assert not any("key.pem" in request.text for request in session.requests_of("WORK"))


def test_a_spent_session_budget_stops_only_expensive_spawns(claude):
    def once_on_record(_):
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:  # The client writes its transcript a moment late.
            if any(
                Transcript(str(p), {}).requests for p in claude.config.glob("projects/*/*.jsonl")
            ):
                break
            time.sleep(0.02)
        return wait_for("frugal:sage", "WORK")

    main = [wait_for("frugal:scout", "WORK"), once_on_record, wait_for("frugal:scout", "WORK")]

    session = claude.run("MAIN", {"MAIN": main}, *LOADED, env={"FRUGAL_BUDGET_USD": "0.005"})

    assert [result.is_error for result in session.tool_results("MAIN")] == [False, True, False]


def test_the_plugin_adds_at_most_4000_characters_a_session_and_140_a_prompt(claude):
    bare = claude.run("MAIN").requests[0]
    loaded = claude.run("MAIN", {}, *LOADED).requests[0]

    added = len(loaded.text) - len(bare.text)
    assert len(json.dumps(loaded.body["tools"])) == len(json.dumps(bare.body["tools"]))
    assert 2000 < added <= 4000 - policy.MAX_ADVICE_CHARACTERS
    [reminder] = [line for line in loaded.text.splitlines() if policy.REMINDER in line]
    assert len(reminder.replace(policy.REMINDER, policy.BUDGET_REMINDER)) <= 140
    charged = sum(
        usage.get("cache_write_1h", 0)
        for line in read_lines(claude.config / "frugal/metrics.jsonl")
        for usage in line.get("overhead", [])
    )
    assert added <= charged * 4 <= added * 1.1
