"""What each tool does: read the arguments, ask the kernel, shape the answer. No SDK here."""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple

from kernel import Call, Kernel, Problem, Progress, Reason, RouteResult
from mcp_front import calls, rendering
from mcp_front.arguments import BadArgument, read_arguments
from mcp_front.catalog import TOOLS
from mcp_front.excerpts import excerpt, page_length
from mcp_front.receipt import Fields, receipt, source_fields, warnings_of
from protocol.params import ExtractParams, SearchParams
from protocol.results import Hit, Hits, Page

_PAGE_MAX_CHARS = 4000
_MAX_LABEL_CHARS = 300
_MAX_SNIPPET_CHARS = 1000


class ToolResult(NamedTuple):
    text: str
    fields: Fields  # for a failure: `error`, and the receipt if the kernel was asked
    is_error: bool = False
    is_bad_input: bool = False


async def call_tool(
    kernel: Kernel,
    tool: str,
    given: Mapping[str, Any],
    caller: str = "",
    progress: Progress = lambda _: None,
) -> ToolResult:
    """`tool` is a key of TOOLS. `caller` tells clients apart for the loop guard and the bill."""
    try:
        arguments = read_arguments(TOOLS[tool].arguments, given)
        return await _Invocation(kernel, tool, arguments, caller, progress).run()
    except BadArgument as problem:
        return ToolResult(f"{tool}: {problem}", {"error": str(problem)}, True, True)


class _Invocation:
    def __init__(
        self, kernel: Kernel, tool: str, arguments: Fields, caller: str, progress: Progress
    ) -> None:
        self._kernel, self._tool, self._progress = kernel, tool, progress
        self._arguments = arguments
        self._call, self._classification = calls.build(kernel.config, tool, arguments, caller)
        self._tab = kernel.new_budget(calls.ceiling(arguments))
        self._page_routes: list[RouteResult] = []

    async def run(self) -> ToolResult:
        offset = self._arguments.get("offset", 0)
        copy = self._kernel.copy_for(self._call) if offset else None
        routed = copy or await self._kernel.route(self._call, self._tab, self._progress)
        if not routed.result:
            return self._failure(routed)
        if isinstance(routed.result, Hits):
            fields, chars = await self._search_fields(routed.result)
        elif offset and offset >= (length := page_length(routed.result)):
            problem = Problem(Reason.PAST_THE_END, f"offset must be below {length}, the page's end")
            return self._failure(RouteResult(None, problem, routed.attempts))
        else:
            fields = await self._page_fields(routed, offset, is_copy=bool(copy))
            chars = fields["chars_returned"] + sum(map(len, fields.get("links", ())))
        budget_warnings = [w for page in self._page_routes for w in page.budget_warnings]
        warnings = [*warnings_of(routed), *fields.pop("warnings", ()), *budget_warnings]
        if self._classification:
            fields |= self._execute_fields(routed, fields.get("next_offset"))
        fields |= receipt(routed, self._tab, chars, self._page_routes)
        if warnings:
            fields["warnings"] = list(dict.fromkeys(warnings))
        return ToolResult(rendering.success_text(fields), fields)

    def _failure(self, routed: RouteResult) -> ToolResult:
        assert routed.problem
        fields = {"error": routed.problem.message} | receipt(routed, self._tab, 0)
        text = rendering.failure_text(self._tool, routed.problem, routed.skips, fields)
        return ToolResult(text, fields, is_error=True)

    async def _search_fields(self, found: Hits) -> tuple[Fields, int]:
        results = [_hit_fields(hit) for hit in found.hits]
        chars = sum(len(text) for hit in results for text in hit.values())
        if not (read_top := self._arguments.get("read_top")):
            return {"results": results}, chars
        pages = await asyncio.gather(*map(self._read_hit, found.hits[:read_top]))
        read = [page for page in pages if "content" in page]
        counts = {"pages_read": len(read), "pages_failed": len(pages) - len(read)}
        chars += sum(page["chars_returned"] for page in read)
        return {"results": results, "pages": pages, **counts}, chars

    async def _read_hit(self, hit: Hit) -> Fields:
        assert isinstance(self._call.params, SearchParams)
        call = Call(ExtractParams(hit.url), self._call.caller)
        routed = await self._kernel.route(call, self._tab, self._progress)
        self._page_routes.append(routed)
        latency = {"latency_ms": sum(attempt.latency_ms for attempt in routed.attempts)}
        if routed.problem:
            failure = routed.attempts[-1].failure if routed.attempts else None
            return {
                "url": hit.url,
                "fetch_status": "error" if failure else "skipped",
                "error": routed.problem.message,
                **({"error_kind": failure.kind.value} if failure else {}),
                "cost_usd": receipt(routed, self._tab, 0)["total_cost_usd"],
            } | latency
        max_chars = self._arguments.get("page_max_chars") or _PAGE_MAX_CHARS
        fields = await self._excerpt(call, routed, max_chars, 0, self._call.params.query)
        fields |= {"content": fields.pop("markdown"), "content_format": "markdown"}
        if not fields["warnings"]:
            del fields["warnings"]
        return fields | {"fetch_status": "ok"} | source_fields(routed) | latency

    async def _page_fields(self, routed: RouteResult, offset: int, *, is_copy: bool) -> Fields:
        max_chars = self._arguments.get("max_chars") or self._kernel.config.limits.max_chars
        question = self._arguments.get("focus", "")
        fields = await self._excerpt(self._call, routed, max_chars, offset, question, is_copy)
        if offset and not is_copy:
            fields["warnings"].append("the page was fetched again and may have changed since")
        return fields

    async def _excerpt(
        self,
        call: Call,
        routed: RouteResult,
        max_chars: int,
        offset: int,
        question: str,
        is_copy: bool = False,
    ) -> Fields:
        page = routed.result
        assert routed.answer and isinstance(page, Page)
        labels = {"url": page.url, "title": page.title[:_MAX_LABEL_CHARS]}
        labels["byline"] = page.byline[:_MAX_LABEL_CHARS]
        fields = await excerpt(page, max_chars, offset, question)
        if not is_copy and (offset or "next_offset" in fields):
            self._kernel.keep_copy(call, routed)
        kept_out = (0 if offset else fields["chars_total"]) - fields["chars_returned"]
        if kept_out:
            self._kernel.record_trimmed(call, routed.answer, kept_out)
        return {name: label for name, label in labels.items() if label} | fields

    def _execute_fields(self, routed: RouteResult, next_offset: int | None) -> Fields:
        assert routed.answer
        capability = routed.answer.capability
        reason = calls.reason(self._kernel.config, self._call, self._classification, routed)
        fields: Fields = {"capability": capability, "reason": reason}
        if next_offset is not None and not isinstance(self._call.params, SearchParams):
            tool, url = f"frugal__{capability}", self._call.params.url
            fields["continue_with"] = {"tool": tool, "url": url, "offset": next_offset}
        return fields


def _hit_fields(hit: Hit) -> dict[str, str]:
    snippet = hit.snippet
    if len(snippet) > _MAX_SNIPPET_CHARS:
        snippet = snippet[: _MAX_SNIPPET_CHARS - 1] + "…"
    fields = {"title": hit.title[:_MAX_LABEL_CHARS], "url": hit.url, "snippet": snippet}
    return fields | ({"published_at": hit.published_at[:40]} if hit.published_at else {})
