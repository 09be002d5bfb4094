"""Checks a table's `api`, `mcp` and `result`, and makes it a table for the generic worker."""

import json
import re
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, fields, replace

from kernel.config import values as v
from kernel.config.files import Table
from kernel.config.schema import WorkerTable
from protocol.capabilities import CAPABILITIES
from protocol.generic import (
    PLACEHOLDERS,
    Api,
    GenericProvider,
    McpTool,
    ResultMap,
    placeholders_in,
)

Fail = Callable[[str, str], NoReturn]  # takes a key within the worker's table, and its problem
Part = TypeVar("Part", bound=Struct)

_COMMAND = ("{python}", "-P", "-m", "workers.generic")
_READER_MEMORY_MB = 2048
# The keys of `result` that each capability has, and which of them a pattern's groups may give.
_GROUPS = {"search": ("url", "title", "snippet", "date"), "extract": ("text", "title", "url")}
_RESULT_KEYS = {
    "search": (*_GROUPS["search"], "hits", "no_hits", "pattern", "quota"),
    "extract": (*_GROUPS["extract"], "status", "format", "pattern", "quota"),
}


def with_generic_worker(worker: WorkerTable, written: Table, fail: Fail) -> WorkerTable:
    """`written` is the table as the user wrote it."""
    kind = "mcp" if "mcp" in written else "api"
    if kind not in written:
        fail("result", "needs `api` or `mcp` in the same table")
    for other in ("api", "command", "options"):
        if other != kind and written.get(other):
            hint = (
                "; built-in providers have a `command`, so give yours another name"
                if other == "command"
                else ""
            )
            fail(other, f"cannot be used together with `{kind}`{hint}")
    if worker.capability not in PLACEHOLDERS:
        fail("capability", f"must be {' or '.join(PLACEHOLDERS)} for a table with `{kind}`")
    if worker.guards_addresses:
        fail("guards_addresses", f"cannot be true with `{kind}`: Frugal checks each URL first")

    source: Api | McpTool
    if kind == "mcp":
        source = _read(McpTool, worker.mcp, kind, fail)
    else:
        source = _read(Api, worker.api, kind, fail)
    is_stdio = isinstance(source, McpTool) and bool(source.command)
    has_address = bool(worker.base_url or worker.base_url_env)
    if is_stdio:
        for name in worker.mcp.keys() & {"path", "query", "headers"}:
            fail(f"mcp.{name}", "is for a server over HTTP, not for one with `mcp.command`")
    elif not has_address:
        fail("base_url", "is required" + (", or else `mcp.command`" if kind == "mcp" else ""))
    if isinstance(source, Api) and source.method == "get" and source.body is not None:
        fail("api.body", "cannot be sent with GET; use `api.query`")

    used = _checked_placeholders(worker, kind, source, fail)
    if worker.api_key_env and not is_stdio and "key" not in used:
        example = '{ Authorization = "Bearer {key}" }'
        fail(f"{kind}.headers", f"must say where the key goes, such as {example}")
    filters = (name for key, name in PLACEHOLDERS[worker.capability].items() if key in used)
    defaults: dict[str, Any] = {"filters": tuple(dict.fromkeys(filter(None, filters)))}
    defaults["command"] = _COMMAND  # An empty one still means that only remote workers serve.
    if is_stdio and not has_address:  # Nothing shows where it sends what it gets.
        defaults["hosted"] = True
    if is_stdio or worker.capability == "extract":
        defaults["memory_limit_mb"] = _READER_MEMORY_MB
    described = GenericProvider(
        worker.capability,
        _result_map(worker, fail),
        api=source if isinstance(source, Api) else None,
        mcp=source if isinstance(source, McpTool) else None,
        base_url_env=worker.base_url_env or None,
    )
    defaults = {name: value for name, value in defaults.items() if name not in written}
    return replace(worker, options=to_builtins(described), **defaults)


def _read(kind: type[Part], table: Table, prefix: str, fail: Fail) -> Part:
    known, read = {field.name: field for field in fields(kind)}, {}
    for name, value in table.items():
        if name not in known:
            fail(f"{prefix}.{name}", f"is not a known key{v.nearest(name, known)}")
        try:
            read[name] = _READERS.get(name, _words)(value)
        except ValueError as problem:
            fail(f"{prefix}.{name}", str(problem))
    for name, field in known.items():
        if field.required and name not in read:
            fail(f"{prefix}.{name}", "is required")
    return kind(**read)


def _checked_placeholders(
    worker: WorkerTable, kind: str, source: Api | McpTool, fail: Fail
) -> set[str]:
    known, used = [*PLACEHOLDERS[worker.capability], "key"], set()
    for part, template in asdict(source).items():
        key = f"{kind}.{part}"
        for name in sorted(placeholders_in(template)):
            if part == "command":
                if name != "python":
                    how = (
                        "put values in `mcp.arguments`; "
                        "the server gets the key from the variable that `api_key_env` names"
                    )
                    fail(key, f"cannot hold {{{name}}}: {how}")
            elif name not in known:
                fail(
                    key,
                    f"holds {{{name}}}, which is not a known placeholder{v.nearest(name, known)}",
                )
            elif name == "key" and not worker.api_key_env:
                fail("api_key_env", f"is required, since `{key}` holds {{key}}")
            elif name != "key" and (part == "headers" or (kind == "mcp" and part != "arguments")):
                fail(key, f"cannot hold {{{name}}}, only {{key}}")
            elif part == "path" and PLACEHOLDERS[worker.capability].get(name):
                fail(key, f"cannot hold {{{name}}}, which not every call has; use `api.query`")
            used.add(name)
    if (needed := CAPABILITIES[worker.capability].input_field) not in used:
        fail("mcp.arguments" if kind == "mcp" else kind, f"must hold {{{needed}}} somewhere")
    return used


def _result_map(worker: WorkerTable, fail: Fail) -> ResultMap:
    result = _read(ResultMap, worker.result, "result", fail)
    groups = _GROUPS[worker.capability]
    for name in worker.result:
        if name not in _RESULT_KEYS[worker.capability]:
            fail(f"result.{name}", f"does not apply to {worker.capability}")
        if result.pattern and name in (*groups, "hits", "status"):
            fail(f"result.{name}", "cannot be used together with `result.pattern`")
    if result.pattern:
        named = re.compile(result.pattern).groupindex
        for name in named.keys() - set(groups):
            fail("result.pattern", f"has an unknown group, {name}{v.nearest(name, groups)}")
        if groups[0] not in named:
            fail("result.pattern", f"needs a group (?P<{groups[0]}>...)")
    elif worker.api and worker.capability == "extract" and not result.text:
        fail(
            "result.text",
            'is required: the path to the text in the reply, or "." for the whole reply',
        )
    return result


def _words(value: Any) -> str:
    if not v.text(value).strip():
        raise ValueError("cannot be empty")
    return str(value)


def _path(value: Any) -> str:
    if not re.fullmatch(r"(/[^?#\s]*)?", v.text(value)):
        raise ValueError("must start with / and hold no ?, # or space; parameters go in `query`")
    return str(value)


def _json_table(value: Any) -> Table:
    try:
        json.dumps(table := v.table_of(lambda anything: anything)(value), allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("must be a table of JSON values; put dates in quotes") from None
    return dict(table)


def _parameters(value: Any) -> Table:
    for name, item in _json_table(value).items():
        if any(isinstance(one, dict | list) for one in (item if type(item) is list else [item])):
            raise ValueError(f"cannot nest values under {name}")
    return dict(value)


def _headers(value: Any) -> Table:
    for name, text in v.table_of(v.text)(value).items():
        if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and text.isascii() and text.isprintable()):
            raise ValueError(f"holds {name!r}, whose name or value is not valid in an HTTP header")
    return {name: text.strip() for name, text in value.items()}


def _pattern(value: Any) -> str:
    try:
        return re.compile(_words(value)).pattern
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None


_READERS: dict[str, v.ValueReader] = {
    "path": _path,
    "query": _parameters,
    "headers": _headers,
    "max_results": v.whole(1, 100),
    "method": v.choice("get", "post"),
    "body": _json_table,
    "arguments": _json_table,
    "command": v.list_of(v.text),
    "pattern": _pattern,
    "format": v.choice("markdown", "html"),
    "no_hits": v.list_of(_words),
    "quota": v.list_of(_words),
}
