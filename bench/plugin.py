"""What the Claude Code plugin itself costs, in characters of context and in CPU time.
A hook's time includes the shell that starts it; the bare Python beside it starts with no shell."""

import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from bench.report import Row, ratio_row
from plugin.ladder import policy
from tests.plugin.kit import (
    OPUS,
    PLUGIN,
    Host,
    answered,
    append,
    asked,
    hooks_for,
    reading,
    run_line,
)
from tests.support.claude_code import ClaudeCode

ROUNDS = 101
PYTHON = [os.path.realpath(sys.executable), "-I", "-S"]


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        return [*_characters(folder / "client"), *_hooks(folder), *_badge(folder)]


def _characters(folder):
    try:
        claude = ClaudeCode(folder)
    except pytest.skip.Exception as reason:
        return [Row("Characters added to a request", f"not measured: {reason}")]
    bare = claude.run("hello").requests[0].text
    loaded = claude.run("hello", {}, "--plugin-dir", PLUGIN).requests[0].text
    [reminder] = [len(line) for line in loaded.splitlines() if policy.REMINDER in line]
    session = len(loaded) - len(bare) - reminder
    return [
        Row(
            f"Plugin text {name}",
            f"{size:,} characters",
            "",
            "",
            f"at most {limit:,}",
            size <= limit,
        )
        for name, size, limit in [
            ("for a session, listings included", session, 4000),
            ("for a prompt", reminder, 140),
        ]
    ]


def _hooks(folder):
    host, gated = Host(folder / "hooks"), Host(folder / "gated")
    for each in (host, gated):
        each.prompt("Please change " + ", ".join(f"src/module{n}.py" for n in range(50)))
        each.command("models", "scout=sonnet")
    rules = [{"patterns": [r"\bapi[_ ]key\b"], "paths": [".env", "*.pem", "secrets/*"]}]
    (gated.project / ".claude/frugal-sensitivity.json").write_text(json.dumps(rules))
    append(host.metrics, *(_recorded_run(n) for n in range(1000)))
    worker = {"agent_id": "w1", "agent_transcript_path": str(host.work())}
    spawn = {"subagent_type": "frugal:scout", "prompt": "Find the retry logic. " * 20}
    search = {"command": "cd src && grep -rn 'def main' . 2>/dev/null | head -20"}

    numbers = itertools.count()
    read = {"tool_name": "Read", "tool_input": {"file_path": "/app/src/module7.py"}}
    unknown = {**read, "tool_input": {"file_path": "/app/other.py"}}
    edit = {**read, "tool_name": "Edit"}

    def ten_reads(*model):
        return [line for _ in range(10) for line in reading(f"{next(numbers)}.py", 2000, *model)]

    def run_a_worker():
        host.fire("SessionEnd")
        host.transcript.unlink(missing_ok=True)
        host.fire("SessionStart")
        host.work(asked("find"), *ten_reads(), answered())

    def take_a_turn():
        run_a_worker()
        host.fire("SubagentStop", agent_type="frugal:scout", **worker)
        append(host.transcript, *ten_reads(OPUS), answered(OPUS))

    def spend_the_budget():
        gated.env["FRUGAL_INLINE_BUDGET"] = "0"
        gated.prompt()

    def open_a_session():
        ending.prompt()
        append(ending.transcript, answered(OPUS))

    ending = Host(folder / "ending")
    cases = {
        "session start": (host, "SessionStart", {}, None),
        "prompt": (host, "UserPromptSubmit", {"prompt": "go"}, None),
        "Read": (host, "PreToolUse", read, host.prompt),
        "Edit": (host, "PreToolUse", edit, None),
        "denied Read, with gate rules": (gated, "PreToolUse", unknown, spend_the_budget),
        "Bash": (host, "PreToolUse", {"tool_name": "Bash", "tool_input": search}, host.prompt),
        "denied Bash, with gate rules": (
            gated,
            "PreToolUse",
            {"tool_name": "Bash", "tool_input": search},
            spend_the_budget,
        ),
        "spawn": (host, "PreToolUse", {"tool_name": "Agent", "tool_input": spawn}, None),
        "gated spawn": (gated, "PreToolUse", {"tool_name": "Agent", "tool_input": spawn}, None),
        "after a spawn": (host, "PostToolUse", {"tool_name": "Agent"}, None),
        "stop of a ten-request worker": (host, "SubagentStop", worker, run_a_worker),
        "end of a ten-request turn": (host, "Stop", {}, take_a_turn),
        "session end": (ending, "SessionEnd", {}, open_a_session),
    }
    for name, (on, event_name, fields, prepare) in cases.items():
        [hook] = hooks_for(event_name, fields.get("tool_name"))
        event = on.event(event_name, **fields)
        ours, bare = _medians(
            (on, [*on.shell, hook["command"]], event),
            (on, [*PYTHON, "-c", "pass"], event),
            prepare=prepare,
        )
        yield ratio_row(f"Plugin hook: {name}", ours, "bare Python", bare, at_most=2.5)


def _badge(folder):
    commands = []
    for count in (100_000, 10):
        host = Host(folder / str(count))
        append(host.metrics, *map(_recorded_run, range(count)))
        host.command("setup-statusline")
        launcher = host.config / "frugal/statusline.py"
        commands.append((host, [*PYTHON, launcher, PLUGIN], {"session_id": "session-0"}))
    first = _milliseconds(*commands[0])
    many, few = _medians(*commands)
    yield ratio_row("Badge at 100,000 records", many, "at 10", few, at_most=1.1)
    yield Row("Badge at 100,000 records, once after a price change", f"{first:,.0f} ms")


def _recorded_run(number):
    return run_line(session_id=f"session-{number // 10}", input_tokens=20_000)


def _medians(*commands, prepare=None):
    """Taken in turns, so that a busy machine slows every command alike."""
    rounds = []
    for _ in range(ROUNDS):
        if prepare:
            prepare()
        rounds.append([_milliseconds(*command) for command in commands])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _milliseconds(host, arguments, event):
    stdin = json.dumps(event).encode()
    env = host.env | {"CLAUDE_PLUGIN_ROOT": str(PLUGIN), "FRUGAL_PYTHON": PYTHON[0]}
    before = _children_cpu_seconds()
    subprocess.run(arguments, input=stdin, env=env, capture_output=True, check=True)
    return (_children_cpu_seconds() - before) * 1000


def _children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
