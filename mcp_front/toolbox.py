"""Runs the tools against one kernel. Every transport and the command line come through here."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from kernel import Kernel, Progress
from kernel.config import Config
from mcp_front.arguments import Arguments, BadArgument
from mcp_front.copies import PageCopies
from mcp_front.receipt import estimate_tokens, make_receipt
from mcp_front.results import CallFailed, Failed, Rejected, Success, ToolResult
from mcp_front.tools import TOOLS
from mcp_front.tools.base import Invocation


class Toolbox:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self._copies = PageCopies(kernel)

    async def call(
        self,
        name: str,
        given: Mapping[str, Any],
        caller: str | None = None,
        progress: Progress = lambda _: None,
        largest_result: int | None = None,
    ) -> ToolResult:
        """`name` is a key of TOOLS. `caller` identifies the client to the loop guard and bill."""
        tool = TOOLS[name]
        try:
            request = tool.read(self.kernel.config, given, caller)
        except BadArgument as error:
            return Rejected(name, error)
        if largest_result:
            fitted = _fitted(request.arguments, self.kernel.config, largest_result)
            request = request._replace(arguments=fitted)
        invocation = Invocation(self.kernel, self._copies, request, progress)
        try:
            content = await tool.run(invocation)
        except CallFailed as error:
            unanswered = replace(invocation.routes[0], answer=None)
            return Failed(name, error, make_receipt([unanswered], invocation.budget.elapsed_s, 0))
        budget_warnings = [w for route in invocation.routes[1:] for w in route.budget_warnings]
        tokens = estimate_tokens(content.chars(), content.blocks())
        receipt = make_receipt(invocation.routes, invocation.budget.elapsed_s, tokens)
        return Success(content, [*invocation.warnings, *budget_warnings], receipt)

    def reload(self, config: Config) -> None:
        """Raises ConfigError, with the old config still in force."""
        self.kernel.reload(config)
        self._copies.sweep()


def _fitted(arguments: Arguments, config: Config, largest_result: int) -> Arguments:
    """Lower the size asked for, so that a page is cut here, with a `next_offset`."""
    # Text leaves room for a short outline and the receipt. Links, with their texts, and an outline
    # each have `max_chars` of their own.
    formats = arguments.get("formats", ())
    shares = 1 + 2 * ("links" in formats) + ("outline" in formats)
    most = largest_result * 7 // 8 // shares // (arguments.get("read_top") or 1)
    asked = {
        "max_chars": arguments.get("max_chars") or config.limits.max_chars,
        "page_max_chars": arguments.get("page_max_chars", 0),
    }
    return arguments | {name: most for name, size in asked.items() if size > most}
