"""Writes the metrics: a line for each worker run, and one for what a session cost besides."""

from __future__ import annotations

import time

from . import agents, fastjson, files, overhead
from . import session as sessions
from .prices import KINDS
from .session import Session, worker_transcripts
from .transcript import Reading, estimate_tokens, merge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

ABANDONED_AFTER_S = 7 * 86400
_ESCALATION_MARK = "[frugal-escalation from "


def on_worker_stop(event: Json) -> None:
    agent_id = event["agent_id"]
    with Session(event) as session:
        if session.is_new:
            session.worker_cursors[agent_id] = {"offset": _billed_before(session, agent_id)}
        bill_silent_endings(session)
        _bill(session, agent_id, event["agent_transcript_path"], event.get("agent_type"))
        session.stopped.append(agent_id)


def bill_silent_endings(session: Session) -> None:
    while session.ended_silently:
        agent_id = session.ended_silently.pop(0)
        if path := worker_transcripts(session.transcript).get(agent_id):
            _bill(session, agent_id, path)


def on_session_end(event: Json) -> None:
    _close(event)
    for path in files.find(sessions.folder(), ".json"):
        if time.time() - files.modified_at(path) > ABANDONED_AFTER_S:
            if left := fastjson.parse_object(files.read_bytes(path)):
                _close({"session_id": left["id"]})
            files.remove(path)


def _close(event: Json) -> None:
    try:
        with Session(event) as session:
            for agent_id, path in worker_transcripts(session.transcript).items():
                _bill(session, agent_id, path)
            if rest := _session_costs(session):
                _write(session, {"kind": "session", **rest})
    finally:
        files.remove(sessions.state_path(event))


def _bill(session: Session, agent_id: str, path: str, agent: str | None = None) -> None:
    cursor = session.worker_cursors.get(agent_id, {})
    reading = Reading(path, cursor, with_briefs=True)
    usages = merge([request.new_usage for request in reading.requests])
    if not usages:
        return
    agent = agent or agents.describe(path).get("agentType") or "unknown"
    session_costs = _session_costs(session)
    failed = _escalated_from(reading.briefs)
    total = {kind: sum(usage.get(kind, 0) for usage in usages) for kind in KINDS}
    line = {
        "agent_id": agent_id,
        "agent_type": agent,
        "model": reading.requests[-1].usage["model"],
        "main_model": session.main_model or session.main_cursor.get("usage", {}).get("model"),
        "escalated": bool(failed),
        "duration_ms": _milliseconds_between(reading.timestamps[0], reading.timestamps[-1]),
        "brief_tokens": estimate_tokens(sum(map(len, reading.briefs))),
        "handoff_output_tokens": reading.requests[-1].new_usage["output"],
        "input_tokens": total["input"],
        "output_tokens": total["output"],
        "cache_read_input_tokens": total["cache_read"],
        "cache_creation_input_tokens": total["cache_write_5m"] + total["cache_write_1h"],
        "usage": usages,
        "transcript_bytes": reading.cursor["offset"],
        **session_costs,
    }
    if failed:
        line |= {"escalated_from": failed, "failed_usage": session.last_runs.pop(failed, [])}
    if cursor.get("offset") and not reading.briefs:
        line["kind"] = "late"  # The end of a run already billed, written after its stop event.
    else:
        session.last_runs[agents.short_name(agent)] = usages
    _write(session, line)
    session.worker_cursors[agent_id] = reading.cursor


def _session_costs(session: Session) -> Json:
    """Take what the session has run up since its last line."""
    costs = {
        "overhead": overhead.collect(session),
        "prompts": session.prompts,
        "delegated_prompts": session.delegated_prompts,
    }
    session.prompts = session.delegated_prompts = 0
    return {name: value for name, value in costs.items() if value}


def _write(session: Session, fields: Json) -> None:
    line = {"ts": round(time.time(), 3), "session_id": session.id, **fields}
    files.append_line(session.metrics, fastjson.dumps(line))


def _escalated_from(briefs: list[str]) -> str:
    for line in "\n".join(brief[:300] for brief in briefs).lower().splitlines():
        if line.lstrip().startswith(_ESCALATION_MARK):
            name = agents.short_name(line.partition(_ESCALATION_MARK)[2].partition("]")[0])
            # Anything but a name would carry a piece of the prompt into the metrics.
            is_name = len(name) < 64 and name.replace("-", "_").replace(":", "_").isidentifier()
            return name if is_name else "unknown"
    return ""


def _billed_before(session: Session, agent_id: str) -> int:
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
