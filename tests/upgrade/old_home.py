"""A home as 0.1.0 leaves it, made by running that release's commands and hooks."""

import json
import runpy

import httpx2
import psutil

from tests.support.scripted import HANG, WORKER, error
from tests.upgrade.installs import call, http_client

TOKENS = {"ada": "ada-7c1d5e0b9a3f4d62a1b8", "ci": "ci-51e0c7d2b8a94f36e0d4"}
CLIENTS = {
    "claude-code": ".claude.json",
    "cursor": ".cursor/mcp.json",
    "vscode": ".config/Code/User/mcp.json",
    "codex": ".codex/config.toml",
}
# `keenable` is the user's own, under a name that a later release gave to a hosted provider.
BY_HAND = """\
# Nothing goes to a provider that I have no account with.
[routing.search]
deny = ["youcom-free", "marginalia", "wikipedia"]

[routing.extract]
deny = ["jina"]    # not this one either

[http.tokens]
ada = "ADA_TOKEN"
ci = "CI_TOKEN"

[cache]
enabled = true

[workers.playwright]
enabled = false

[workers.wikipedia]
options = {{ contact = "ada@example.org" }}

[workers.serper]
base_url = "{serper}"
daily_budget_usd = 0.5

[workers.spent]
capability = "search"
command = {worker}
base_url = "{own}/spent"

[workers.hangs]
capability = "search"
command = {worker}
base_url = "{own}/hangs"
cost_per_call = 0.000137
timeout = "200ms"
pinned_only = true

[workers.keenable]
capability = "search"
command = {worker}
base_url = "{own}/keenable"
pinned_only = true
"""
SPENT_USD = 0.002137
MONTHLY_USD = 0.0035  # room for one more of Serper's calls


def write_settings(user, serper, providers, site):
    providers.add("spent", error("permanent", "quota", "no credit is left"))
    providers.add("hangs", HANG)
    providers.add("keenable")
    user.config.parent.mkdir()
    places = {"serper": serper.table["base_url"], "own": providers.url("")}
    user.config.write_text(BY_HAND.format(worker=json.dumps(WORKER), **places))
    user.run("config", "set", "budget.monthly_usd", str(MONTHLY_USD))
    user.run("config", "allow", site.url())
    for name, key in (serper.env | {f"{n.upper()}_TOKEN": t for n, t in TOKENS.items()}).items():
        user.run("keys", "set", name, stdin=key)


async def use_the_tools(user, site):
    """Returns what only a running kernel can tell."""
    async with user.http_kernel() as address:
        async with http_client(address, TOKENS["ada"]) as ada:
            await call(ada, "search", query="tides")  # `spent` fails, and Serper is paid.
            await call(ada, "search", query="tides")  # from the cache
            await call(ada, "search", query="moon", provider="keenable")
            page = await call(ada, "extract", url=site.url(), max_chars=300)
        async with http_client(address, TOKENS["ci"]) as ci:
            await call(ci, "search", query="harbours")
            assert (await call(ci, "search", query="fog", provider="hangs"))["cost_uncertain"]
        status = user.json("status")
        [pid] = next(w["pids"] for w in status["kernels"][0]["workers"] if w["name"] == "serper")
        return {
            "page": page,
            "status": status,
            "metrics": await metrics(address),
            "worker_python": psutil.Process(pid).cmdline()[0],
        }


async def metrics(address):
    async with httpx2.AsyncClient(trust_env=False) as http:
        headers = {"Authorization": f"Bearer {TOKENS['ada']}"}
        return (await http.get(f"{address}/metrics", headers=headers)).text


def add_to_clients(user, team_url):
    (user.home / ".cursor").mkdir()
    (user.home / CLIENTS["cursor"]).write_text('{"mcpServers": {"other": {"command": "other"}}}')
    user.run("mcp", "install", "--yes", "--client=claude-code", "--client=cursor", "--client=codex")
    with_token = user.using(user.bin)
    with_token.env["FRUGAL_AUTH_TOKEN"] = TOKENS["ada"]
    with_token.run("mcp", "install", "--yes", "--client=vscode", f"--url={team_url}")


def use_the_plugin(user, release):
    """The release's own test kit fires its hooks. The session is left open."""
    kit = runpy.run_path(str(release / "tests/plugin/kit.py"))
    asked, answered = kit["asked"], kit["answered"]
    host = kit["Host"](user.home)
    del host.env["CLAUDE_CONFIG_DIR"]
    host.fire("SessionStart", source="startup", model=kit["OPUS"])
    host.prompt()
    kit["append"](host.transcript, answered(kit["OPUS"], input_tokens=9000, output_tokens=70))
    host.finish(asked("Find it"), answered(input_tokens=412_345, output_tokens=678))
    retry = asked("[frugal-escalation from scout] Find it")
    work = answered(kit["SONNET"], input_tokens=98_765, cache_read_input_tokens=4_321_000)
    host.finish(retry, work, agent="frugal:mechanic", agent_id="w2")
    host.finish(asked("Find more"), answered(input_tokens=300_001), agent_id="w3")
    host.command("setup-statusline")
    return host.badge()
