"""The inline budget: how much the main loop may explore before it has to delegate.

A denial must leave a way forward. So nothing is denied that no worker could take over, and since
a hook cannot see every reason why a delegation might fail, a denied call passes when repeated.
"""

from __future__ import annotations

import os

from . import fastjson, files, known_files
from .agents import SEARCH_AGENTS
from .file_access import FileAccess
from .session import SessionState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

DEFAULT_BUDGET = 5

_LISTINGS_BYTES = 500_000  # Claude Code lists the agents at the start of a transcript.


def budget() -> int | None:
    """Searches allowed for each prompt, or None for no limit."""
    if os.environ.get("FRUGAL_ALLOW_INLINE") == "1":
        return None
    chosen = os.environ.get("FRUGAL_INLINE_BUDGET", "").strip()
    return int(chosen) if chosen.isdecimal() else DEFAULT_BUDGET


def on_tool_call(event: Json) -> Json | None:
    access = FileAccess(event["tool_name"], event["tool_input"], event.get("cwd") or "")
    # Not `agent_type`: under `claude --agent` the main loop has one too.
    is_main_loop_search = access.is_search and not event.get("agent_id")
    if not is_main_loop_search and not access.written:
        return None
    with SessionState(event) as session:
        known_files.add_paths(session, access.written)
        if not is_main_loop_search:
            return None
        if not access.read or not all(known_files.is_known(session, p) for p in access.read):
            if reason := _denial(session, event, access):
                from .replies import deny

                session.record_denial(event)
                return deny(reason)
            session.record_search(event)
        known_files.add_paths(session, access.read)
    return None


def on_delegated(event: Json) -> None:
    """Runs after the call, so a spawn that anything has denied resets nothing."""
    response = event.get("tool_response")
    outcome = response if isinstance(response, dict) else {}
    if outcome.get("success") is False:
        return
    with SessionState(event) as session:
        if not event.get("agent_id"):
            session.searches = 0
            session.delegated_prompts += not session.prompt_delegated
            session.prompt_delegated = True
        if outcome.get("status") == "completed":
            answer = "\n".join(fastjson.strings(outcome.get("content")))
            known_files.add_mentions(session, answer, event.get("cwd") or "")
            session.record_result(outcome.get("agentId", ""))
        elif (resumed := outcome.get("resumedAgentId")) in session.ended_silently:
            session.ended_silently.remove(resumed)  # Its next stop bills both parts.


def _denial(session: SessionState, event: Json, access: FileAccess) -> str | None:
    limit = budget()
    if limit is None or session.searches < limit or session.delegation_refused:
        return None
    call = {key: value for key, value in event["tool_input"].items() if key != "description"}
    digest = session.digest(repr(access.read or (event["tool_name"], sorted(call.items()))))
    if digest in session.denied_searches or not _can_delegate(session, event):
        return None
    session.denied_searches.append(digest)
    return (
        f"frugal: the main loop has used its {limit} searches for this prompt. Delegate to"
        " frugal:scout (locate) or frugal:extractor (read, summarise); that resets the count."
        " If you cannot delegate this, or need the file in order to edit it, repeat the call and"
        " it will pass. The user can turn this budget off with FRUGAL_ALLOW_INLINE=1."
    )


def _can_delegate(session: SessionState, event: Json) -> bool:
    from . import sensitivity

    paths = sensitivity.rule_files(event.get("cwd"))
    # A hook has time for the shell parser or for `re`, not both. If a pattern then refuses the
    # delegation, that lifts the budget.
    paths_only = event["tool_name"] == "Bash"
    try:
        is_gated = all(
            sensitivity.refusal(paths, agent, event["tool_input"], paths_only=paths_only)
            for agent in SEARCH_AGENTS
        )
    except ValueError:  # Broken rules block every delegation.
        is_gated = True
    return not is_gated and _agents_are_offered(session.transcript)


def _agents_are_offered(transcript: str) -> bool:
    """False only if the transcript has the listings, and no agent of ours that searches."""
    has_listings = False
    for line, end in files.lines(transcript):
        if b'"agent_listing_delta"' in line and any(a.encode() in line for a in SEARCH_AGENTS):
            return True
        has_listings |= b'"type":"skill_listing"' in line or b'"type":"prompt_snapshot"' in line
        if end > _LISTINGS_BYTES:
            return True  # A session that began without the plugin lists its agents later.
    return not has_listings
