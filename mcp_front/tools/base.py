"""What a tool is, and what it can use while it runs."""

from collections.abc import Awaitable, Callable, Mapping
from copy import copy as shallow_copy
from typing import Any, NamedTuple

from msgspec.structs import replace

from kernel import Call, Kernel, Nanos, Progress, RouteResult, to_nanos
from kernel.config import Config
from mcp_front.advice import advise
from mcp_front.arguments import Argument, Arguments, read_arguments
from mcp_front.copies import PageCopies
from mcp_front.results import CallFailed, Content
from mcp_front.wording import Words

ROUTING_ARGUMENTS = {
    "provider": Argument("string", "Use only this provider, with no fallback.", limit=100),
    "max_cost_usd": Argument(
        "number", "Total cost limit; 0 uses only free providers.", limit=10**6
    ),
}


class Choice(NamedTuple):
    """The call that a tool's arguments come to, and why, if the tool had to guess."""

    call: Call
    reason: str | None = None
    implied: Arguments | None = None  # further arguments that the guess comes to


class ToolRequest(NamedTuple):
    arguments: Arguments
    call: Call
    reason: str | None
    ceiling: Nanos | None


class Tool(NamedTuple):
    name: str  # also the capability that it asks for, except for execute
    description: str
    arguments: dict[str, Argument]  # the subject first
    choose: Callable[[Config, Arguments], Choice]  # raises BadArgument
    run: Callable[["Invocation"], Awaitable[Content]]  # raises CallFailed
    is_idempotent: bool = False

    def read(
        self, config: Config, given: Mapping[str, Any], caller: str | None = None
    ) -> ToolRequest:
        """Raises BadArgument."""
        arguments = read_arguments(self.arguments, given)
        call, reason, implied = self.choose(config, arguments)
        loop_key = (self.name, *sorted(arguments.items()))
        call = replace(call, caller=caller, pin=pin_of(arguments), loop_key=loop_key)
        ceiling = to_nanos(arguments["max_cost_usd"]) if "max_cost_usd" in arguments else None
        return ToolRequest(arguments | (implied or {}), call, reason, ceiling)


class Invocation:
    """One tool call. All its routes share one deadline, one cost limit and one receipt."""

    def __init__(
        self, kernel: Kernel, copies: PageCopies, request: ToolRequest, progress: Progress
    ) -> None:
        self.kernel, self.copies, self.request = kernel, copies, request
        self.config = kernel.config  # as it was before any route began
        self.budget = kernel.new_budget(request.ceiling)
        self.routes: list[RouteResult] = []
        self.warnings: list[Words] = []
        self._progress = progress

    def for_call(self, call: Call, arguments: Arguments) -> "Invocation":
        """One of several reads. It has the same budget, but routes and warnings of its own."""
        part = shallow_copy(self)
        part.request = self.request._replace(call=call, arguments=arguments)
        part.routes, part.warnings = [], []
        return part

    async def route(self, call: Call) -> RouteResult:
        """A further request, whose failure does not fail the tool call."""
        route = await self.kernel.route(call, self.budget, self._progress)
        self.routes.append(route)
        return route

    async def answer(
        self, call: Call | None = None, copy: RouteResult | None = None
    ) -> RouteResult:
        """Route the tool's own call, unless a copy already answers it. Raises CallFailed."""
        if copy:
            self.routes.append(copy)
        call = call or self.request.call
        route = copy or await self.route(call)
        if route.problem:
            raise CallFailed(route.problem, advise(route, call, self.config), route.skips)
        assert route.result
        self.warnings += [*route.result.warnings, *route.warnings, *route.budget_warnings]
        return route


def pin_of(arguments: Arguments) -> str | None:
    pin: str = arguments.get("provider", "auto").lower()
    return None if pin == "auto" else pin
