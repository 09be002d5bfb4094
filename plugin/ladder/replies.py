"""The answers that a hook can give Claude Code."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json


def deny(reason: str) -> Json:
    return _reply("PreToolUse", permissionDecision="deny", permissionDecisionReason=reason)


def rewrite(tool_input: Json) -> Json:
    """Change a call's input. With no decision, the user's permission rules still apply."""
    return _reply("PreToolUse", updatedInput=tool_input)


def context(event_name: str, for_model: str, for_user: str | None = None) -> Json:
    reply = _reply(event_name, additionalContext=for_model) if for_model else {}
    return {**reply, "systemMessage": for_user} if for_user else reply


def _reply(event_name: str, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event_name, **fields}}
