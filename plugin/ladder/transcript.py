"""Reads the API requests out of a Claude Code transcript, from where the last read stopped."""

from __future__ import annotations

from . import fastjson, files
from .prices import KINDS, LONG_PROMPT_TOKENS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

CHARACTERS_PER_TOKEN = 4
NOTIFICATION_TAG = "<task-notification>"


class ToolUse:
    def __init__(self, block: Json, cwd: str) -> None:
        self.id: str = block["id"]
        self.tool: str = block.get("name", "")
        self.input: Json = block.get("input") or {}
        self.cwd = cwd
        self.result_characters: int | None = None  # None until its result is read
        self.failed = False


class ModelRequest:
    """One API request. Each of its content blocks is a line, and each line repeats the usage."""

    def __init__(self, start: int, timestamp: str, already_read: Json) -> None:
        self.start = start  # the offset of its first line
        self.timestamp = timestamp
        self.already_read = already_read  # its usage at the last read, if that caught it midway
        self.usage: Json = dict(already_read)
        self.calls: list[ToolUse] = []

    @property
    def new_usage(self) -> Json:
        new = {kind: self.usage[kind] - self.already_read.get(kind, 0) for kind in KINDS}
        return {**self.usage, **new}

    @property
    def context_tokens(self) -> int:
        return sum(self.usage[kind] for kind in KINDS if kind != "output")


class Transcript:
    """What a transcript has gained since `cursor`, and the cursor for the next read.

    Tool results and messages are most of the file, so they are parsed only with `in_full`.
    """

    def __init__(self, path: str, cursor: Json, *, in_full: bool = False) -> None:
        self.cursor = dict(cursor)
        self.messages: list[tuple[int, str]] = []  # prompts, briefs and notifications, by offset
        self.timestamps: list[str] = []
        self._earlier = cursor
        self._requests: dict[str, ModelRequest] = {}
        self._calls: dict[str, ToolUse] = {}
        for line, end in files.lines(path, cursor.get("offset", 0)):
            self.cursor["offset"] = end
            could_be_input = in_full and (b'"user"' in line or b'"queued_command"' in line)
            if not self._is_inherited(line, end) and (could_be_input or b'"usage"' in line):
                self._add(fastjson.parse_object(line) or {}, end - len(line))
        self.requests = list(self._requests.values())

    def _add(self, entry: Json, start: int) -> None:
        message = entry.get("message")
        if queued := (entry.get("attachment") or {}).get("prompt"):  # It arrived in mid-turn.
            self.messages.append((start, _text(queued)))
        elif isinstance(message, dict) and entry.get("type") in ("user", "assistant"):
            self.timestamps.append(entry.get("timestamp", ""))
            if entry["type"] == "user":
                self._add_input(message.get("content"), start)
            elif usage := _usage(message):
                self._add_output(message, usage, start, entry.get("cwd", ""))

    def _add_input(self, content: object, start: int) -> None:
        results = [block for block in _blocks(content) if "tool_use_id" in block]
        if not results:
            self.messages.append((start, _text(content)))
        for block in results:
            if call := self._calls.get(block["tool_use_id"]):
                call.result_characters = len(_text(block.get("content")))
                call.failed = bool(block.get("is_error"))

    def _add_output(self, message: Json, usage: Json, start: int, cwd: str) -> None:
        key = message.get("id") or str(start)
        earlier = self._earlier["usage"] if key == self._earlier.get("id") else {}
        request = self._requests.setdefault(key, ModelRequest(start, self.timestamps[-1], earlier))
        # An early line can hold a partial output count.
        counts = {kind: max(usage[kind], request.usage.get(kind, 0)) for kind in KINDS}
        request.usage = {**usage, **counts}
        for block in _blocks(message.get("content")):
            if block.get("type") == "tool_use" and block["id"] not in self._calls:
                self._calls[block["id"]] = ToolUse(block, cwd)
                request.calls.append(self._calls[block["id"]])
        self.cursor |= {"id": key, "usage": request.usage}

    def _is_inherited(self, line: bytes, end: int) -> bool:
        """A fork's transcript opens with a copy of its parent's request, up to the result."""
        if len(line) == end and b'"fork-context-ref"' in line:
            self.cursor["inheriting"] = True
        elif "inheriting" in self.cursor and b'"tool_result"' in line:
            del self.cursor["inheriting"]
            self.messages.append((end - len(line), ""))  # The fork's brief is in this line.
        return "inheriting" in self.cursor


def call_sizes(
    request: ModelRequest, following: ModelRequest | None
) -> list[tuple[ToolUse, int, int]]:
    """Each call of a request, with its output tokens and the tokens that it adds to the context.

    The API counts only whole requests, so their counts are shared out by length.
    """
    written = [len(repr(call.input)) for call in request.calls]
    returned = [call.result_characters or 0 for call in request.calls]
    output = request.usage["output"]
    results = estimate_tokens(sum(returned))
    if following and following.context_tokens > request.context_tokens:
        # The context may also have grown by text that is no result.
        growth = following.context_tokens - request.context_tokens - output
        results = max(0, min(growth, 2 * results + 50 * len(returned)))
    sizes = []
    for call, input_length, result_length in zip(request.calls, written, returned):
        own_output = output * input_length // sum(written)
        own_result = results * result_length // max(1, sum(returned))
        sizes.append((call, own_output, own_output + own_result))
    return sizes


def notified_tasks(message: str) -> list[str]:
    """The ids of the background tasks whose end a message announces."""
    if not message.lstrip().startswith(NOTIFICATION_TAG):
        return []
    return [part.partition("</task-id>")[0] for part in message.split("<task-id>")[1:]]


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


def _blocks(content: object) -> list[Json]:
    if isinstance(content, list):
        return content
    return [{"text": content}] if isinstance(content, str) else []


def _text(content: object) -> str:
    return "".join(block.get("text", "") for block in _blocks(content))
