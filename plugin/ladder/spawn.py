"""What happens to a delegation: the sensitivity gate, then the override, then the cost guards."""

from __future__ import annotations

import os

from . import agents, replies, sensitivity
from .overrides import Overrides
from .session import SessionState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

_EXPENSIVE = ("opus", "fable", "inherit")


def on_spawn(event: Json) -> Json | None:
    reason = _sensitivity_refusal(event)
    must_work_inline = bool(reason)
    agent, reply = "", None
    if not reason:
        agent, model = _target(event)
        chosen = Overrides().models.get(agents.short_name(agent))
        if chosen and event["tool_name"] == "Agent" and agent != "fork":
            model, reply = chosen, replies.rewrite({**event["tool_input"], "model": chosen})
        if any(name in model for name in _EXPENSIVE):
            reason = _cost_refusal(event, agent, "the main model" if model == "inherit" else model)
            must_work_inline = bool(reason) and agent in agents.SEARCH_AGENTS
    try:
        if not event.get("agent_id"):
            with SessionState(event) as session:
                session.main_model = event.get("model") or session.main_model
                session.delegation_refused |= must_work_inline
                if reason:
                    session.record_denial(event)
                elif session.is_our_delegation(agent):
                    name = agents.short_name(agent)
                    session.delegating_calls[event.get("tool_use_id", "")] = name
    except Exception:
        # A refusal stands even when it cannot be recorded.
        if not reason and not reply:
            raise
    return replies.deny(reason) if reason else reply


def _target(event: Json) -> tuple[str, str]:
    """The agent that a call reaches and the model that it asks for, each "" if unknown."""
    call = event["tool_input"]
    if event["tool_name"] == "SendMessage":
        meta = agents.describe_recipient(event.get("transcript_path", ""), str(call.get("to")))
        return meta.get("agentType", ""), meta.get("model", "")
    if event["tool_name"] == "Workflow":
        return "workflow", "inherit"
    agent = call.get("subagent_type") or "general-purpose"
    if agent == "fork":
        return agent, "inherit"
    return agent, call.get("model") or agents.default_model(agent) or ""


def _sensitivity_refusal(event: Json) -> str | None:
    try:
        paths = sensitivity.rule_files(event.get("cwd"))
        return sensitivity.refusal(paths, _target(event)[0], event["tool_input"]) if paths else None
    except Exception as error:
        return (
            f"frugal: the sensitivity gate could not check this delegation, so it is blocked:"
            f" {error}. Do the work in the main loop and tell the user."
        )


def _cost_refusal(event: Json, agent: str, model: str) -> str | None:
    instead = "Use a haiku or sonnet agent, or do the work in the main loop."
    blocking = os.environ.get("FRUGAL_BLOCK_EXPENSIVE") == "1"
    if blocking and os.environ.get("FRUGAL_ALLOW_EXPENSIVE") != "1":
        return f"frugal: {agent} would run on {model}, and FRUGAL_BLOCK_EXPENSIVE is on. {instead}"
    if os.environ.get("FRUGAL_BUDGET_USD"):
        from . import spend

        with SessionState(event) as session:
            spending = spend.measure(session)
        if spending and spending.is_over_budget:
            return f"frugal: {spending}, and {agent} would run on {model}. {instead}"
    return None
