"""Whatever the state, following a denial's own advice gets the work done."""

import json
import os
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from plugin.ladder import inline_budget, policy, spawn
from tests.plugin.kit import OPUS, Host, denial

RULES = [
    None,
    "{",
    '[{"paths": ["*.pem"]}]',
    '[{"paths": ["*.pem"], "allow_agents": ["sage"]}]',
    '[{"paths": ["*.pem"], "allow_agents": ["scout"]}]',
    '[{"patterns": ["payroll"]}]',
]
SETTINGS = {
    "FRUGAL_INLINE_BUDGET": st.sampled_from("012"),
    "FRUGAL_BLOCK_EXPENSIVE": st.sampled_from("01"),
    "FRUGAL_BUDGET_USD": st.sampled_from(["", "0"]),
}
subjects = st.sampled_from(["a.py", "b.py", "c.py", "key.pem", "payroll.csv"])
searches = st.one_of(
    subjects.map(lambda name: ("Read", {"file_path": f"/app/{name}"})),
    subjects.map(lambda name: ("Grep", {"pattern": name})),
    subjects.map(lambda name: ("Bash", {"command": f"grep -rn x {name}"})),
)
# A search, the brief and the agent if it has to be delegated, and whether a new prompt comes first.
tasks = st.tuples(searches, subjects, st.sampled_from(["scout", "extractor"]), st.booleans())


@settings(max_examples=200)
@given(
    environment=st.fixed_dictionaries(SETTINGS),
    rules=st.sampled_from(RULES),
    override=st.sampled_from(["haiku", "opus"]),
    can_spawn=st.booleans(),
    work=st.lists(tasks, min_size=1, max_size=8),
)
def test_a_denied_search_always_has_a_next_step(
    tmp_path_factory, environment, rules, override, can_spawn, work
):
    host = Host(tmp_path_factory.mktemp("state"))
    table = f"## Model overrides\n| scout | {override} |\n| extractor | {override} |\n"
    (host.project / ".claude/routing-overrides.md").write_text(table)
    if rules:
        (host.project / ".claude/frugal-sensitivity.json").write_text(rules)

    def denied(handler, tool, tool_input):
        fields = {"tool_name": tool, "tool_input": tool_input, "model": OPUS}
        return denial(handler(host.event("PreToolUse", **fields)))

    with mock.patch.dict(os.environ, host.env | environment):
        for search, brief, agent, is_new_prompt in work:
            if is_new_prompt:
                policy.on_prompt(host.event("UserPromptSubmit", prompt="go"))
            if not (reason := denied(inline_budget.on_tool_call, *search)):
                continue
            assert "repeat the call" in reason
            assert "FRUGAL_ALLOW_INLINE=1" in reason
            if can_spawn:
                call = {"subagent_type": f"frugal:{agent}", "prompt": brief}
                if not (refusal := denied(spawn.on_spawn, "Agent", call)):
                    inline_budget.on_delegated(host.event("PostToolUse"))
                    continue
                # The main loop is told to do the work, so it must be free to, in any way.
                assert "in the main loop" in refusal
                assert not denied(inline_budget.on_tool_call, "Glob", {"pattern": brief})
            assert not denied(inline_budget.on_tool_call, *search)


def test_a_gated_file_is_never_sent_to_a_worker(host):
    host.env["FRUGAL_INLINE_BUDGET"] = "0"
    rules = json.dumps([{"paths": ["*.pem"]}])
    (host.project / ".claude/frugal-sensitivity.json").write_text(rules)

    assert host.read("key.pem") is None
    assert denial(host.read("a.py"))


def test_a_refusal_lifts_the_budget_for_one_prompt_and_only_if_no_cheap_agent_is_left(host):
    host.env |= {"FRUGAL_INLINE_BUDGET": "0", "FRUGAL_BLOCK_EXPENSIVE": "1"}
    assert denial(host.spawn("Explore"))
    assert denial(host.read("a.py"))

    assert denial(host.spawn("frugal:scout", model="opus"))
    assert host.read("b.py") is None

    host.prompt()
    assert denial(host.read("a.py"))
