"""Sums up the tool calls of a worker's run, as work that the main loop did not have to do."""

from __future__ import annotations

from .file_access import FileAccess
from .transcript import call_sizes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json
    from .session import SessionState
    from .transcript import ModelRequest, ToolUse

_ADMISSIONS = ("escalate: yes", "result: not done")
_ABSENCES = ("not found", "nothing", "no match", "could not", "couldn't", "unable")


def summarize(session: SessionState, requests: list[ModelRequest], answer: str | None) -> Json:
    """The run's work in tokens, marked `failed` if the worker gave up or never answered.

    `subjects` has the tokens that each file or command added to the context. `rounds` counts the
    requests that made calls, and `carried` the earlier results that those requests read again.
    Reads made one after another count as one round, since the main model might make them at once.
    """
    lines = (answer or "").replace("*", "").lower().splitlines()
    if answer is None or any(line.strip().startswith(_ADMISSIONS) for line in lines):
        return {"failed": True}
    work: Json = {"subjects": {}, "tokens": 0, "output": 0, "rounds": 0, "carried": 0}
    verdicts = lines[:1] + [line for line in lines if line.strip().startswith("result:")]
    if any(phrase in line for line in verdicts for phrase in _ABSENCES):
        work["found_nothing"] = True
    was_reading = False
    for request, following in zip(requests, [*requests[1:], None]):
        tokens_before = work["tokens"]
        for call, output, tokens in call_sizes(request, following):
            # A command that fails has still run, as a failing test does.
            if call.result_characters is None or (call.failed and call.tool != "Bash"):
                continue
            access = FileAccess(call.tool, call.input, call.cwd)
            keys = subjects(session, call, access)
            for key in keys:
                work["subjects"][key] = work["subjects"].get(key, 0) + tokens // len(keys)
            work["tokens"] += tokens
            work["output"] += output
            if access.written:
                work["edited"] = True
        is_reading = all(call.tool == "Read" for call in request.calls)
        if work["tokens"] > tokens_before and not (is_reading and was_reading):
            work["rounds"] += 1
            work["carried"] += tokens_before
        was_reading = is_reading
    return work


def subjects(session: SessionState, call: ToolUse, access: FileAccess) -> list[str]:
    """Hashes of what a call is about. Two calls with the same subject do the same work."""
    if access.read:
        return [session.digest(path) for path in access.read]
    if access.written:
        return [session.digest(f"edit {path}") for path in access.written]
    subject = call.input.get("command") or call.input.get("url") or sorted(call.input.items())
    return [session.digest(repr(subject))]
