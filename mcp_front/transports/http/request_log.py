"""One log line for each tool call and each refusal. No text of the caller's goes into one."""

import asyncio
import json
import logging
import re
from http import HTTPStatus

from kernel import Problem
from mcp_front.results import Failed, Rejected, Success
from mcp_front.transports.server import EndedCall

log = logging.getLogger(__name__)

_PLAIN = re.compile(r"[\w.:@,-]+", re.ASCII)


def tool_of(call: EndedCall) -> str:
    return (call.tool or "unknown").removeprefix("frugal__")


def outcome_of(call: EndedCall) -> str:
    match call.result:
        case Success():
            return "ok"
        case Failed(error=error) if isinstance(error.problem, Problem):
            return error.problem.reason.name.lower()
        case Failed() | Rejected():
            return "invalid"
        case asyncio.CancelledError():
            return "cancelled"
    return "aborted" if call.tool else "invalid"


def log_call(caller: str, address: str, call: EndedCall) -> None:
    fields: dict[str, object] = {"caller": caller, "address": address, "tool": tool_of(call)}
    fields |= {"outcome": outcome_of(call), "latency_ms": round(call.seconds * 1000)}
    if isinstance(call.result, Success | Failed):
        receipt = call.result.receipt
        fields |= {"provider": receipt.provider_used, "attempts": len(receipt.attempts)}
        fields |= {"cost_usd": receipt.total_cost_usd, "cached": receipt.cached or None}
    _log("call", fields)


def log_refusal(caller: str | None, address: str, status: int) -> None:
    reason = HTTPStatus(status).phrase
    _log("refused", {"caller": caller, "address": address, "status": status, "reason": reason})


def _log(event: str, fields: dict[str, object]) -> None:
    fields = {name: value for name, value in fields.items() if value is not None}
    pairs = (f"{name}={_spelt(value)}" for name, value in fields.items())
    log.info("%s %s", event, " ".join(pairs), extra={"fields": {"event": event} | fields})


def _spelt(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.9f}".rstrip("0").rstrip(".")
    return value if isinstance(value, str) and _PLAIN.fullmatch(value) else json.dumps(value)
