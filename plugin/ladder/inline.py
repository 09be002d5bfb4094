"""The inline budget: how much the main loop may search before it has to delegate."""

from __future__ import annotations

import os

from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

DEFAULT_BUDGET = 5


def budget() -> int | None:
    """Searches allowed for each prompt, or None for no limit."""
    if os.environ.get("FRUGAL_ALLOW_INLINE") == "1":
        return None
    chosen = os.environ.get("FRUGAL_INLINE_BUDGET", "").strip()
    return int(chosen) if chosen.isdecimal() else DEFAULT_BUDGET


def on_search(event: Json) -> Json | None:
    limit = budget()
    # Not `agent_type`: under `claude --agent` the main loop has one too.
    if limit is None or event.get("agent_id"):
        return None
    if event["tool_name"] == "Bash":
        from .shell import is_search

        if not is_search(event["tool_input"]["command"]):
            return None
    with Session(event) as session:
        if session.searches < limit:
            session.searches += 1
            return None
        reason = (
            f"frugal: the main loop has used its {limit} searches for this prompt. Delegate to"
            " frugal:scout (locate) or frugal:extractor (read, summarise); that resets the count."
        )
        session.note_denial(event, reason)
    from .replies import deny

    return deny(reason)


def on_delegated(event: Json) -> None:
    """Runs after the call, so a spawn that anything has denied resets nothing."""
    response = event.get("tool_response")
    outcome = response if isinstance(response, dict) else {}
    if outcome.get("success") is False:
        return
    with Session(event) as session:
        if not event.get("agent_id"):
            session.searches = 0
            session.delegated_prompts += not session.prompt_delegated
            session.prompt_delegated = True
        if outcome.get("status") == "completed":
            session.note_result(outcome.get("agentId", ""))
        elif (resumed := outcome.get("resumedAgentId")) in session.ended_silently:
            session.ended_silently.remove(resumed)  # Its next stop bills both parts.
