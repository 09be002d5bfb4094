"""Writes the metrics: a line for each worker run, and one for what a turn saved or lost."""

from __future__ import annotations

import time

from . import agents, fastjson, files, known_files, worker_work
from . import session as sessions
from .prices import KINDS
from .session import SessionState, worker_transcripts
from .transcript import Transcript, merge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

ABANDONED_AFTER_S = 7 * 86400
_ESCALATION_MARK = "[frugal-escalation from "


def on_worker_stop(event: Json) -> None:
    agent_id = event["agent_id"]
    with SessionState(event) as session:
        if session.is_new:
            session.worker_cursors[agent_id] = {"offset": _billed_before(session, agent_id)}
        answer = event.get("last_assistant_message") or ""
        known_files.add_mentions(session, answer, event.get("cwd") or "")
        bill_silent_endings(session)
        _bill(session, agent_id, event["agent_transcript_path"], event.get("agent_type"), answer)
        session.stopped.append(agent_id)


def bill_silent_endings(session: SessionState) -> None:
    while session.ended_silently:
        agent_id = session.ended_silently.pop(0)
        if path := worker_transcripts(session.transcript).get(agent_id):
            _bill(session, agent_id, path)


def on_turn_end(event: Json) -> None:
    with SessionState(event) as session:
        bill_silent_endings(session)
        _write_savings(session)


def on_session_end(event: Json) -> None:
    _close(event)
    for path in files.find(sessions.folder(), ".json"):
        if time.time() - files.modified_at(path) > ABANDONED_AFTER_S:
            if left := fastjson.parse_object(files.read_bytes(path)):
                _close({"session_id": left["id"]})
            files.remove(path)


def _close(event: Json) -> None:
    try:
        with SessionState(event) as session:
            for agent_id, path in worker_transcripts(session.transcript).items():
                _bill(session, agent_id, path)
            _write_savings(session)
    finally:
        files.remove(sessions.state_path(event))


def _bill(
    session: SessionState,
    agent_id: str,
    path: str,
    agent: str | None = None,
    answer: str | None = None,
) -> None:
    """`agent` and `answer` come from the stop event, if there was one."""
    cursor = session.worker_cursors.get(agent_id, {})
    transcript = Transcript(path, cursor, in_full=True)
    usages = merge([request.new_usage for request in transcript.requests])
    if not usages:
        return
    agent = agent or agents.describe(path).get("agentType") or "unknown"
    briefs = [text for _, text in transcript.messages]
    failed = _escalated_from(briefs)
    total = {kind: sum(usage.get(kind, 0) for usage in usages) for kind in KINDS}
    line = {
        "agent_id": agent_id,
        "agent_type": agent,
        "model": transcript.requests[-1].usage["model"],
        "main_model": session.main_model or _last_model(session),
        "escalated": bool(failed),
        "duration_ms": _milliseconds_between(transcript.timestamps[0], transcript.timestamps[-1]),
        "handoff_output_tokens": transcript.requests[-1].new_usage["output"],
        "input_tokens": total["input"],
        "output_tokens": total["output"],
        "cache_read_input_tokens": total["cache_read"],
        "cache_creation_input_tokens": total["cache_write_5m"] + total["cache_write_1h"],
        "usage": usages,
        "baseline": "calls",
        "transcript_bytes": transcript.cursor["offset"],
    }
    if failed:
        line["escalated_from"] = failed
        _mark_latest_run_failed(session, failed)
    if cursor.get("offset") and not briefs:
        line["kind"] = "late"  # The end of a run already billed, written after its stop event.
    if agent_id in session.worker_agents or session.is_our_delegation(agent):
        # What a run spared depends on what the main loop does next, so `savings` credits it.
        name = session.worker_agents[agent_id] = agents.short_name(agent)
        run = {
            "agent": name,
            "prompt": session.prompt_number,
            "ended_at": transcript.timestamps[-1],
        }
        session.finished_runs.append(
            run | worker_work.summarize(session, transcript.requests, answer)
        )
    else:
        # It would have run without the plugin, and on the same model unless we moved it.
        line["baseline"] = "main" if _is_moved_off_main_model(agent) else "same"
    _write(session, line)
    session.worker_cursors[agent_id] = transcript.cursor


def _mark_latest_run_failed(session: SessionState, agent: str) -> None:
    for run in reversed([*session.credited_runs, *session.finished_runs]):
        if run["agent"] == agent:
            run["failed"] = True
            return


def _is_moved_off_main_model(agent: str) -> bool:
    from .overrides import Overrides

    is_overridden = agents.short_name(agent) in Overrides().models
    return is_overridden and agents.default_model(agent) == "inherit"


def _last_model(session: SessionState) -> str | None:
    requests = Transcript(session.transcript, {"offset": session.main_offset}).requests
    rate = requests[-1].usage if requests else session.last_request.get("rate", {})
    model: str | None = rate.get("model")
    return model


def _write_savings(session: SessionState) -> None:
    from . import savings

    by_agent = savings.collect(session)
    fields = {
        "overhead": by_agent.pop(savings.PLUGIN, {}).get("overhead"),
        "agents": by_agent,
        "prompts": session.prompts,
        "delegated_prompts": session.delegated_prompts,
    }
    session.prompts = session.delegated_prompts = 0
    if present := {name: value for name, value in fields.items() if value}:
        _write(session, {"kind": "session", **present})


def _write(session: SessionState, fields: Json) -> None:
    line = {"ts": round(time.time(), 3), "session_id": session.id, **fields}
    files.append_line(session.metrics, fastjson.dumps(line))


def _escalated_from(briefs: list[str]) -> str | None:
    for line in "\n".join(brief[:300] for brief in briefs).lower().splitlines():
        if line.lstrip().startswith(_ESCALATION_MARK):
            name = agents.short_name(line.partition(_ESCALATION_MARK)[2].partition("]")[0])
            # Anything but a name would carry a piece of the prompt into the metrics.
            is_name = len(name) < 64 and name.replace("-", "_").replace(":", "_").isidentifier()
            return name if is_name else "unknown"
    return None


def _billed_before(session: SessionState, agent_id: str) -> int:
    """How far a worker was billed, for a stop event that finds no session state."""
    needle = agent_id.encode()
    found = [fastjson.parse_object(ln) for ln, _ in files.lines(session.metrics) if needle in ln]
    own = [line for line in found if line and line.get("agent_id") == agent_id]
    return max((line.get("transcript_bytes", 0) for line in own), default=0)


def _milliseconds_between(start: str, end: str) -> int | None:
    def time_of_day(stamp: str) -> float:
        hours, minutes, seconds = stamp.partition("T")[2].rstrip("Z").split(":")
        return int(hours) * 3600 + int(minutes) * 60 + float(seconds)

    try:
        return round((time_of_day(end) - time_of_day(start)) % 86400 * 1000)
    except ValueError:
        return None
