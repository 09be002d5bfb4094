"""Plays Claude Code's part: fires the hooks that hooks.json names, and writes transcripts."""

import itertools
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PLUGIN = ROOT / "plugin"
HOOKS = json.loads((PLUGIN / "hooks/hooks.json").read_text())["hooks"]
HAIKU, SONNET, OPUS = "claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"
FABLE = "claude-fable-5-2"

_ids = itertools.count()


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def append(path, *entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(entry) + "\n" for entry in entries)


def asked(text):
    return {"type": "user", "message": {"role": "user", "content": text}}


def returned(call_id, text="", failed=False):
    result = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": failed}
    return {"type": "user", "message": {"role": "user", "content": [result]}}


def answered(model=HAIKU, *, message_id=None, calls=(), **usage):
    """Each call is (id, tool, input)."""
    blocks = [
        {"type": "tool_use", "id": i, "name": name, "input": given} for i, name, given in calls
    ]
    message = {
        "id": message_id or f"msg_{next(_ids)}",
        "model": model,
        "content": blocks,
        "usage": usage or {"input_tokens": 1000},
    }
    return {"type": "assistant", "message": message}


def reading(name, tokens, model=HAIKU, call_id=None, **usage):
    """A request that reads one file, and the result."""
    call_id = call_id or f"toolu_{next(_ids)}"
    call = (call_id, "Read", {"file_path": f"/project/{name}"})
    return answered(model, calls=[call], **usage), returned(call_id, "four" * tokens)


def run_line(**changes):
    """A worker run as versions without `usage` wrote it. As it stands: $0.10 against $4."""
    return {
        "ts": time.time(),
        "session_id": "session",
        "agent_id": f"agent{next(_ids)}",
        "agent_type": "frugal:scout",
        "model": HAIKU,
        "main_model": OPUS,
        "escalated": False,
        "duration_ms": 900,
        "handoff_output_tokens": 0,
        "input_tokens": 1_000_000,
        "output_tokens": 0,
        "cache_read_input_tokens": 0,
        "cache_creation_input_tokens": 0,
        **changes,
    }


def denial(reply):
    """The reason for which a PreToolUse reply denies its call, or None."""
    output = (reply or {}).get("hookSpecificOutput", {})
    return output["permissionDecisionReason"] if "permissionDecision" in output else None


def context(reply):
    return reply["hookSpecificOutput"]["additionalContext"]


def hooks_for(event_name, subject=None):
    return [
        hook
        for entry in HOOKS.get(event_name, [])
        if "matcher" not in entry or re.fullmatch(entry["matcher"], subject or "")
        for hook in entry["hooks"]
    ]


def _output(done):
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.rstrip("\n")


class Host:
    def __init__(self, folder):
        self.shell = ["/bin/sh", "-c"]
        self.root = PLUGIN
        self.config = folder / "config"
        self.project = folder / "project"
        (self.project / ".claude").mkdir(parents=True)
        self.metrics = self.config / "frugal/metrics.jsonl"
        self.transcript = self.config / "projects/slug/session.jsonl"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "FRUGAL_PYTHON": sys.executable,
            "CLAUDE_CONFIG_DIR": str(self.config),
            "CLAUDE_PROJECT_DIR": str(self.project),
        }

    def run(self, command, stdin):
        return subprocess.run(
            [*self.shell, command],
            input=stdin,
            env=self.env | {"CLAUDE_PLUGIN_ROOT": str(self.root)},
            cwd=self.project,
            capture_output=True,
            encoding="utf-8",
        )

    def start(self, name, stdin):
        return self.run(f'. "{self.root}/start.ps1"; frugal_hook {name}', stdin)

    def command(self, name, typed=""):
        reply = self.fire("UserPromptExpansion", command_name=f"frugal:{name}", command_args=typed)
        return context(reply).partition("\n")[2]

    def output(self, name, stdin):
        return _output(self.start(name, stdin))

    def event(self, event_name, **fields):
        return {
            "session_id": "session",
            "transcript_path": str(self.transcript),
            "cwd": str(self.project),
            "hook_event_name": event_name,
            **fields,
        }

    def fire(self, event_name, **fields):
        [hook] = hooks_for(event_name, fields.get("tool_name") or fields.get("command_name"))
        output = _output(self.run(hook["command"], json.dumps(self.event(event_name, **fields))))
        return json.loads(output) if output else None

    def prompt(self, text="go"):
        return self.fire("UserPromptSubmit", prompt=text)

    def use(self, tool, tool_input=None, **fields):
        return self.fire("PreToolUse", tool_name=tool, tool_input=tool_input or {}, **fields)

    def read(self, name, **fields):
        return self.use("Read", {"file_path": str(self.project / name)}, **fields)

    def spawn(self, agent="frugal:scout", prompt="find it", *, fields=None, **tool_input):
        tool_input |= {"subagent_type": agent, "prompt": prompt, "description": "task"}
        return self.use("Agent", tool_input, **{"model": OPUS, **(fields or {})})

    def spawned(self, status="async_launched", agent_id="w1", **fields):
        response = {"status": status, "agentId": agent_id}
        return self.fire("PostToolUse", tool_name="Agent", tool_response=response, **fields)

    def work(self, *entries, agent="frugal:scout", agent_id="w1", model=HAIKU):
        path = self.transcript.with_suffix("") / f"subagents/agent-{agent_id}.jsonl"
        append(path, *entries)
        path.with_suffix(".meta.json").write_text(json.dumps({"agentType": agent, "model": model}))
        return path

    def finish(self, *entries, agent="frugal:scout", agent_id="w1", **fields):
        path = str(self.work(*entries, agent=agent, agent_id=agent_id))
        fields |= {"agent_id": agent_id, "agent_type": agent, "agent_transcript_path": path}
        self.fire("SubagentStop", **fields)

    def badge(self, session="session"):
        return self.output("badge", json.dumps({"session_id": session}))

    def runs(self):
        return [line for line in read_lines(self.metrics) if "usage" in line]
