import itertools
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from plugin.ladder import policy
from tests.plugin.kit import HOOKS, answered, append, asked, context, denial, hooks_for, returned

_numbers = itertools.count()


def passes(host, count, **fields):
    return sum(host.read(f"new{next(_numbers)}.py", **fields) is None for _ in range(count))


@pytest.fixture
def spent(host):
    host.env["FRUGAL_INLINE_BUDGET"] = "1"
    assert passes(host, 2) == 1
    return host


def test_the_budget_is_exact_under_parallel_calls(host):
    with ThreadPoolExecutor(20) as pool:
        inputs = [{"file_path": f"/{n}.py", "pattern": str(n)} for n in range(20)]
        replies = list(pool.map(host.use, ["Read", "Grep", "Glob", "Read"] * 5, inputs))

    assert replies.count(None) == 5


def test_the_denial_points_to_the_cheap_agents(spent):
    reason = denial(spent.use("Bash", {"command": "rg x"}))

    assert "frugal:scout" in reason
    assert "frugal:extractor" in reason
    assert "FRUGAL_ALLOW_INLINE=1" in reason


@pytest.mark.parametrize("command", ["git log | head", "pytest -q | tail", "make && ls dist"])
def test_git_tests_and_builds_are_free(spent, command):
    assert spent.use("Bash", {"command": command}) is None


@pytest.mark.parametrize(
    ("prompt", "name"),
    [
        ("edit a.py.", "src/a.py"),
        ("see `src/a.py:12`, please", "src/a.py"),
        ("@src/A.py#L3", "src/a.py"),
        (r"open .\src\a.py", "src/a.py"),
        ("fix **a.py**", "a.py"),
        ("请修改a.py文件", "a.py"),
        ("change src/*.py", "src/a.py"),
        ("the Makefile", "lib/Makefile"),
        ("update the README", "README.md"),
        ('read "my notes.txt"', "my notes.txt"),
        ("app/[id]/page.tsx is broken", "app/[id]/page.tsx"),
        ("look at .env.example", ".env.example"),
    ],
)
def test_a_file_that_the_user_named_is_neither_counted_nor_denied(host, prompt, name):
    host.env["FRUGAL_INLINE_BUDGET"] = "0"
    assert denial(host.read(name))

    host.prompt(prompt)

    assert host.read(name) is None


@pytest.mark.parametrize("prompt", ["lib/a.py", "data.py", "search src/", "all *.py", "a py"])
def test_a_mention_of_something_else_frees_nothing(host, prompt):
    host.env["FRUGAL_INLINE_BUDGET"] = "0"
    host.prompt(prompt)

    assert denial(host.read("src/a.py"))


@pytest.mark.parametrize(
    "meet",
    [
        lambda host: host.read("a.txt"),
        lambda host: host.use("Bash", {"command": "head -n 5 a.txt"}),
        lambda host: host.use("Edit", {"file_path": str(host.project / "a.txt")}),
        lambda host: host.use("Write", {"file_path": str(host.project / "a.txt")}, agent_id="w"),
        lambda host: host.use("Bash", {"command": "make > a.txt"}),
        lambda host: host.use("Bash", {"command": "sed -i s/a/b/ a.txt"}),
        lambda host: host.finish(answered(), last_assistant_message="It is at a.txt:3."),
        lambda host: host.prompt("<task-notification><task-id>w</task-id><result>a.txt</result>"),
    ],
    ids=["read", "head", "edit", "worker", "redirect", "sed", "answer", "notification"],
)
def test_a_file_that_the_session_has_met_is_free_in_later_prompts_too(host, meet):
    host.env["FRUGAL_INLINE_BUDGET"] = "1"
    (host.project / "a.txt").touch()
    meet(host)
    host.prompt()

    for _ in range(2):
        assert host.read("a.txt") is None
        assert host.use("Bash", {"command": "tail -n 20 a.txt | grep x"}) is None
        assert host.use("Grep", {"pattern": "x", "path": "a.txt"}) is None
        passed = passes(host, 1)
    assert passed == 0
    assert denial(host.use("Bash", {"command": "cat a.txt; ls"}))


def test_saved_output_is_free(spent, tmp_path):
    assert spent.read(spent.transcript.with_suffix("") / "tool-results/b1.txt") is None
    assert spent.read(tmp_path / "claude-0/slug/session/tasks/b2.output") is None


def test_a_resumed_session_still_knows_its_files(host):
    host.env["FRUGAL_INLINE_BUDGET"] = "0"
    read = ("t", "Read", {"file_path": str(host.project / "read.py")})
    append(host.transcript, asked("fix named.py"), answered(calls=[read]), returned("t", "in.py"))

    host.fire("SessionStart", source="resume")

    assert [host.read(name) for name in ("named.py", "read.py")] == [None, None]
    assert denial(host.read("in.py"))


def test_no_prompt_text_or_path_is_kept(spent):
    spent.prompt("edit pay.py for Zanzibar")
    for name in ("pay.py", "ledger/salary.csv", "ledger/bonus.csv"):
        spent.read(name)
    read = ("t", "Read", {"file_path": "/srv/wages.csv"})
    spent.finish(asked("Zanzibar"), answered(calls=[read]), returned("t", "x" * 99), answered())

    kept = "".join(path.read_text() for path in (spent.config / "frugal").rglob("*.json*"))

    for word in ("pay.py", "zanzibar", "salary", "bonus", "wages"):
        assert word not in kept.lower()
        assert word.encode().hex() not in kept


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
    for name in ("tool", "spawn", "prompt", "delegated", "worker-stop", "turn-end", "session-end"):
        done = host.start(name, stdin)

        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr.startswith(f"frugal: {name} failed")


def test_a_state_folder_that_cannot_be_made_blocks_nothing(host):
    host.config.write_text("a file")

    done = host.start("tool", json.dumps(host.event("PreToolUse", tool_name="Read", tool_input={})))

    assert (done.returncode, done.stdout) == (1, "")


def test_no_event_runs_more_than_one_hook():
    for event_name in HOOKS:
        for tool in ("Read", "Grep", "Glob", "Bash", "Agent", "SendMessage", "Workflow"):
            assert len(hooks_for(event_name, tool)) <= 1
