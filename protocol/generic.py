"""A provider that its config table describes. The kernel checks it; `workers.generic` runs it."""

import re
from typing import Any

from msgspec import Struct

# `{name}`, or `{{name}}` for those very characters. Other braces, such as GraphQL's, are text.
PLACEHOLDER = re.compile(r"\{(\{\w+\})\}|\{(?P<name>\w+)\}", re.ASCII)
# Each capability's placeholders, with the filter that a request honours by using one.
PLACEHOLDERS: dict[str, dict[str, str | None]] = {
    "search": {
        "query": None,
        "max_results": None,
        "freshness": "freshness",
        "since": "freshness",
        "language": "language",
        "language_code": "language",
        "include_domains": "include_domains",
        "exclude_domains": "exclude_domains",
    },
    "extract": {"url": None},
}


class Source(Struct, frozen=True, kw_only=True):
    """What `api` and `mcp` share."""

    path: str = ""
    query: dict[str, Any] = {}
    headers: dict[str, str] = {}
    max_results: int = 20


class Api(Source, frozen=True, kw_only=True):
    method: str | None = None
    body: dict[str, Any] | None = None


class McpTool(Source, frozen=True, kw_only=True):
    tool: str
    arguments: dict[str, Any]
    command: tuple[str, ...] = ()


class ResultMap(Struct, frozen=True, kw_only=True):
    """Where things lie in a reply: dotted paths into JSON, or the named groups of `pattern`."""

    pattern: str | None = None
    hits: str = "results"
    url: str | None = None
    title: str = "title"
    snippet: str = "snippet"
    date: str = "date"
    text: str | None = None
    status: str | None = None
    format: str = "markdown"
    no_hits: tuple[str, ...] = ()
    quota: tuple[str, ...] = ()


class GenericProvider(Struct, frozen=True):
    """The worker's `options`."""

    capability: str
    result: ResultMap
    api: Api | None = None
    mcp: McpTool | None = None
    base_url_env: str | None = None


def placeholders_in(template: object) -> set[str]:
    if isinstance(template, dict):
        template = list(template.values())
    if isinstance(template, list | tuple):
        return {name for part in template for name in placeholders_in(part)}
    found = PLACEHOLDER.finditer(template) if isinstance(template, str) else ()
    return {match["name"] for match in found if match["name"]}
