"""Reads the API requests out of a Claude Code transcript, from where the last reading stopped."""

from __future__ import annotations

from . import fastjson, files
from .prices import KINDS, LONG_PROMPT_TOKENS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

CHARACTERS_PER_TOKEN = 4


class Request:
    """One API request. Each of its content blocks is a line, and each line repeats the usage."""

    def __init__(self, position: int, already_read: Json) -> None:
        self.position = position  # where its first line ends
        self.already_read = already_read  # its usage at the last reading, if that caught it midway
        self.usage: Json = dict(already_read)
        self.call_ids: list[str] = []

    @property
    def new_usage(self) -> Json:
        new = {kind: self.usage[kind] - self.already_read.get(kind, 0) for kind in KINDS}
        return {**self.usage, **new}


class Reading:
    """What a transcript has gained since `cursor`, and the cursor to give the next reading."""

    def __init__(self, path: str, cursor: Json, *, with_briefs: bool = False) -> None:
        self.briefs: list[str] = []  # what the worker was asked
        self.timestamps: list[str] = []
        self.cursor = dict(cursor)
        requests: dict[str, Request] = {}
        for line, end in files.lines(path, cursor.get("offset", 0)):
            self.cursor["offset"] = end
            if self._is_inherited(line, end):
                continue
            # Most of a transcript is tool output, which is not worth parsing.
            could_be_brief = with_briefs and b'"user"' in line and b'"tool_use_id"' not in line
            if not could_be_brief and b'"usage"' not in line:
                continue
            entry = fastjson.parse_object(line) or {}
            message = entry.get("message")
            if not isinstance(message, dict) or entry.get("type") not in ("user", "assistant"):
                continue
            self.timestamps.append(entry.get("timestamp", ""))
            if entry["type"] == "user":
                self.briefs += [_text(message)] if could_be_brief else []
            elif usage := _usage(message):
                key = message.get("id") or str(end)
                earlier = cursor["usage"] if key == cursor.get("id") else {}
                request = requests.setdefault(key, Request(end, earlier))
                # An early line can hold a partial output count.
                counts = {kind: max(usage[kind], request.usage.get(kind, 0)) for kind in KINDS}
                request.usage = {**usage, **counts}
                request.call_ids += [block["id"] for block in _blocks(message) if "id" in block]
                self.cursor |= {"id": key, "usage": request.usage}
        self.requests = list(requests.values())

    def _is_inherited(self, line: bytes, end: int) -> bool:
        """A fork's transcript opens with a copy of its parent's request, up to the result."""
        if len(line) == end and b'"fork-context-ref"' in line:
            self.cursor["inheriting"] = True
        elif "inheriting" in self.cursor and b'"tool_result"' in line:
            del self.cursor["inheriting"]
        return "inheriting" in self.cursor


def merge(usages: list[Json]) -> list[Json]:
    """Add up the usages that share a model and a rate, leaving out what is zero."""
    merged: dict[str, Json] = {}
    for usage in usages:
        rate = {key: value for key, value in usage.items() if key not in KINDS}
        for kind in KINDS:
            if usage.get(kind):
                total = merged.setdefault(repr(rate), dict(rate))
                total[kind] = total.get(kind, 0) + usage[kind]
    return list(merged.values())


def estimate_tokens(characters: int) -> int:
    return -(-characters // CHARACTERS_PER_TOKEN)


def _usage(message: Json) -> Json | None:
    given = message.get("usage") or {}
    written = given.get("cache_creation_input_tokens") or 0
    for_an_hour = (given.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    counts = {
        "input": given.get("input_tokens") or 0,
        "output": given.get("output_tokens") or 0,
        "cache_read": given.get("cache_read_input_tokens") or 0,
        "cache_write_5m": max(0, written - for_an_hour),
        "cache_write_1h": for_an_hour,
    }
    if not any(counts.values()):
        return None  # The client's own error lines, under the model `<synthetic>`.
    flags = {
        "long": sum(counts.values()) - counts["output"] > LONG_PROMPT_TOKENS,
        "fast": given.get("speed") == "fast",
        "us": given.get("inference_geo") == "us",
    }
    raised = {flag: True for flag, is_raised in flags.items() if is_raised}
    return {"model": message.get("model") or "unknown", **raised, **counts}


def _blocks(message: Json) -> list[Json]:
    content = message.get("content") or []
    return [{"text": content}] if isinstance(content, str) else content


def _text(message: Json) -> str:
    return "".join(block.get("text", "") for block in _blocks(message))
