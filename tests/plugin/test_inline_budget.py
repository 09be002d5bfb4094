import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from plugin.ladder import policy
from tests.plugin.kit import HOOKS, answered, asked, context, denial, hooks_for


def passes(host, count, tool="Read", **fields):
    return sum(host.use(tool, **fields) is None for _ in range(count))


@pytest.fixture
def spent(host):
    host.env["FRUGAL_INLINE_BUDGET"] = "1"
    assert passes(host, 2) == 1
    return host


def test_the_budget_is_exact_under_parallel_calls(host):
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(host.use, ["Read", "Grep", "Glob", "Read"] * 5))

    assert replies.count(None) == 5


def test_the_denial_points_to_the_cheap_agents(spent):
    reason = denial(spent.use("Bash", {"command": "rg x"}))

    assert "frugal:scout" in reason
    assert "frugal:extractor" in reason


@pytest.mark.parametrize("command", ["git log | head", "pytest -q | tail", "make"])
def test_git_tests_and_builds_are_free(spent, command):
    assert spent.use("Bash", {"command": command}) is None


@pytest.mark.parametrize("status", ["async_launched", "completed"])
def test_any_delegation_resets_the_count(spent, status):
    spent.spawned(status)

    assert passes(spent, 2) == 1


@pytest.mark.parametrize(("success", "passed"), [(True, 1), (False, 0)])
def test_a_follow_up_resets_the_count_if_it_is_delivered(spent, success, passed):
    spent.fire("PostToolUse", tool_name="SendMessage", tool_response={"success": success})

    assert passes(spent, 2) == passed


def test_a_spawn_that_never_ran_resets_nothing(spent):
    assert spent.spawn(run_in_background=False) is None

    assert passes(spent, 1) == 0


def test_a_workers_own_delegation_resets_nothing(spent):
    spent.fire("PostToolUse", tool_name="Agent", tool_response={}, agent_id="w1")

    assert passes(spent, 1) == 0


def test_a_prompt_resets_the_count_and_carries_the_reminder(spent):
    assert context(spent.prompt()) == policy.REMINDER
    assert passes(spent, 2) == 1


def test_a_workers_completion_notice_is_not_a_prompt(spent):
    assert spent.prompt("<task-notification>\n<task-id>w1</task-id>") is None
    assert passes(spent, 1) == 0


def test_only_an_agent_id_marks_a_worker(spent):
    assert passes(spent, 1, agent_type="reviewer") == 0
    assert passes(spent, 1, agent_type="reviewer", agent_id="w1") == 1


def test_sessions_count_apart_whatever_their_ids(spent):
    assert passes(spent, 2, session_id="../../other") == 1
    assert len(list((spent.config / "frugal/sessions").iterdir())) == 2


@pytest.mark.parametrize(
    ("setting", "passed"),
    [
        ({"FRUGAL_ALLOW_INLINE": "1"}, 7),
        ({"FRUGAL_INLINE_BUDGET": "0"}, 0),
        ({"FRUGAL_INLINE_BUDGET": " 6 "}, 6),
        ({"FRUGAL_INLINE_BUDGET": "many"}, 5),
    ],
)
def test_settings(host, setting, passed):
    host.env |= setting

    assert passes(host, 7) == passed


def test_a_bad_setting_is_named_when_the_session_starts(host):
    host.env |= {"FRUGAL_INLINE_BUDGET": "many", "FRUGAL_BUDGET_USD": "nan"}

    message = host.fire("SessionStart")["systemMessage"]

    assert "FRUGAL_INLINE_BUDGET='many' is ignored" in message
    assert "FRUGAL_BUDGET_USD='nan' is ignored" in message


def test_a_finished_session_leaves_no_state(spent):
    spent.fire("SessionEnd")

    assert [path for path in spent.config.rglob("*") if path.is_file()] == []


def test_a_session_that_crashed_is_billed_and_cleared_a_week_later(spent):
    spent.work(asked("find"), answered())
    [state] = (spent.config / "frugal/sessions").iterdir()
    os.utime(state, (0, 0))

    spent.fire("SessionEnd", session_id="later", transcript_path=str(spent.config / "l.jsonl"))

    assert not list(state.parent.iterdir())
    assert [run["session_id"] for run in spent.runs()] == ["session"]


@pytest.mark.parametrize("stdin", ["", "{", "[]", '{"tool_name": "Bash", "tool_input": 5}'])
def test_cost_hooks_fail_open(host, stdin):
    for name in ("search", "spawn", "prompt", "delegated", "worker-stop", "session-end"):
        done = host.start(name, stdin)

        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr.startswith(f"frugal: {name} failed")


def test_a_state_folder_that_cannot_be_made_blocks_nothing(host):
    host.config.write_text("a file")

    done = host.start("search", json.dumps(host.event("PreToolUse", tool_name="Read")))

    assert (done.returncode, done.stdout) == (1, "")


def test_no_event_starts_more_than_one_process():
    for event_name in HOOKS:
        for tool in ("Read", "Grep", "Glob", "Bash", "Agent", "SendMessage", "Workflow"):
            hooks = hooks_for(event_name, tool)

            assert len(hooks) <= 1
            assert all("args" in hook for hook in hooks)  # With `args`, no shell runs first.
