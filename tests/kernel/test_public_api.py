"""What other packages see of the kernel."""

import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from kernel import ArgumentNames, Call, Reason
from protocol.params import ExtractParams, SearchParams
from tests.support.frugal import environment, in_process, write_config
from tests.support.scripted import error

CHECK = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "check_imports.py"))
SEARCH = Call(SearchParams("q"))


def run_python(code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment(), stdout=subprocess.PIPE, text=True, check=True)


@pytest.mark.parametrize("name", CHECK["KERNEL_MODULES"])
def test_every_public_name_exists(name):
    module = import_module(name)
    assert set(module.__all__) == CHECK["exported"](name)
    assert all(getattr(module, each) is not None for each in module.__all__)


def test_the_config_and_the_value_types_load_no_machinery():
    code = "import sys, kernel.config; from kernel import format_usd, redact; print(*sys.modules)"
    assert not {"asyncio", "zmq", "sqlite3"} & set(run_python(code).stdout.split())


@pytest.mark.parametrize(
    ("line", "is_allowed"),
    [
        ("from kernel import Kernel, Call", True),
        ("from kernel.config import load_config", True),
        ("from kernel.ledger import summarise", True),
        ("from kernel.core import Kernel", False),
        ("from kernel import chain", False),
        ("from kernel.config import files", False),
        ("import kernel.routing", False),
        ("self._kernel._services.ledger", False),
    ],
)
def test_the_import_check_allows_only_public_names(tmp_path, line, is_allowed):
    (tmp_path / "mcp_front").mkdir()
    (tmp_path / "mcp_front" / "a.py").write_text(line)
    assert (not list(CHECK["offences"](tmp_path))) is is_allowed


def reasons(plan):
    skips = {c.provider.name: c.skip and c.skip.reason for c in plan.candidates}
    return {name: reason for name, reason in skips.items() if reason is not Reason.UNCONFIGURED}


async def test_a_plan_gives_the_reason_that_a_call_then_gets(providers):
    providers.add("spent", error("permanent", "quota"))
    providers.add("denied")
    providers.add("dear", cost_per_call=0.5)
    providers.add("capped", cost_per_call=0.002, daily_budget_usd=0.001)
    providers.add("pinned", pinned_only=True)
    async with in_process(providers.config, 'routing.search.deny = ["denied"]') as frugal:
        kernel = frugal.kernel
        await kernel.route(SEARCH, kernel.new_budget(0))
        plan = await kernel.plan(SEARCH, 10**7)
        result = await kernel.route(SEARCH, kernel.new_budget(10**7))
        overview = await kernel.plan("search")
    assert reasons(plan) == {skip.provider: skip.reason for skip in result.skips}
    assert reasons(plan) == {
        "spent": Reason.COOLDOWN,
        "denied": Reason.DENIED,
        "capped": Reason.BUDGET,
        "dear": Reason.CEILING,
    }
    assert plan.problem == result.problem
    assert (
        plan.problem.describe(ArgumentNames(ceiling="--max"))
        == "no search provider fits under --max"
    )
    assert reasons(overview) == reasons(plan) | {"dear": None, "pinned": Reason.SET_APART}


async def test_a_plan_blames_a_damaged_ledger_and_not_the_budget(providers):
    providers.add("free")
    providers.add("capped", cost_per_call=0.001, daily_budget_usd=1)
    providers.add("uncapped", cost_per_call=0.002)
    write_config().with_name("ledger.db").write_text("not a database, but long enough to be read")
    async with in_process(providers.config) as frugal:
        plan = await frugal.kernel.plan(SEARCH)
    assert reasons(plan) == {"free": None, "capped": Reason.LEDGER, "uncapped": None}
    assert "cannot be used" in plan.ledger_error and not plan.meters


async def test_a_plan_for_a_refused_url_has_a_problem(providers):
    async with in_process(providers.config) as frugal:
        plan = await frugal.kernel.plan(Call(ExtractParams("/a/local/path")))
    assert (plan.candidates, plan.problem.reason) == ([], Reason.UNFIXABLE)


async def test_a_request_too_large_for_a_frame_is_declined_and_costs_nothing(providers):
    paid = providers.add("paid", cost_per_call=0.001)
    call = Call(SearchParams("q", exclude_domains=("a.org",) * 200_000))
    async with in_process(providers.config) as frugal:
        result = await frugal.kernel.route(call, frugal.kernel.new_budget())
    assert "cannot be sent" in result.problem.message
    assert not result.total_cost and not paid.requests


NEW_CAPABILITY = """
from protocol.capabilities import CAPABILITIES, Capability
from protocol.params import Params
from protocol.results import Page

class Translate(Params, frozen=True, tag="translate"):
    capability = "translate"
    text: str

CAPABILITIES["translate"] = Capability(Translate, Page, "page", cache_ttl_key="translate_ttl")

import asyncio
from kernel import Call, Kernel
from kernel.config import load_config

async def main():
    kernel = Kernel(load_config())
    for _ in range(2):
        result = await kernel.route(Call(Translate("hallo")), kernel.new_budget())
        print(result.answer.provider, result.result.markdown, result.cache_age_s is not None)
    await kernel.close()

asyncio.run(main())
"""


def test_a_new_capability_is_configured_routed_and_cached_from_its_row_alone(providers):
    for name in ("first", "second"):
        providers.add(name, {"reply": {"page": {"url": "", "markdown": "hello"}}, "delay": 0})
        providers.workers[name]["capability"] = "translate"
    settings = 'routing.translate.deny = ["first"]\ncache = {enabled = true, translate_ttl = "1m"}'
    write_config(providers.config, settings)
    lines = run_python(NEW_CAPABILITY).stdout.splitlines()
    assert lines == ["second hello False", "second hello True"]
