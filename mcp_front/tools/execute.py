"""`frugal__execute`: choose another tool from a plain request, run it, and say why."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from kernel import Call, Reason, RouteResult
from kernel.config import Config
from mcp_front.arguments import Argument, Arguments, BadArgument
from mcp_front.intent import classify
from mcp_front.receipt import Fields
from mcp_front.results import Content
from mcp_front.tools import browse, extract, search
from mcp_front.tools.base import ROUTING_ARGUMENTS, Choice, Invocation, Tool, pin_of
from mcp_front.tools.page import MAX_CHARS, PageContent
from mcp_front.wording import Sentence
from protocol.capabilities import CAPABILITIES
from protocol.results import Image, Page

_DELEGATES = {module.TOOL.name: module.TOOL for module in (search, extract, browse)}
# For the text. The `reason` field keeps the enum's values, since programs match on them.
_PLAIN_REASONS = {
    Reason.UNCONFIGURED: "not set up",
    Reason.CEILING: "too expensive for this call",
    Reason.BUDGET: "over budget",
    Reason.LEDGER: "budget cannot be checked",
    Reason.COOLDOWN: "in cooldown",
    Reason.PRIVATE: "may not see this URL",
}


class ExecuteContent(Content, kw_only=True):
    found: Content  # by the tool that was chosen
    capability: str
    reason: str
    plain_reason: str
    target: str  # the query or the URL
    focus: str | None = None  # the question that the intent held

    def fields(self) -> Fields:
        fields = self.found.fields() | {"capability": self.capability, "reason": self.reason}
        if self.focus:
            fields["focus"] = self.focus
        if offset := fields.get("next_offset"):
            tool = f"frugal__{self.capability}"
            fields["continue_with"] = {"tool": tool, "url": self.target, "offset": offset}
        return fields

    def chars(self) -> int:
        return self.found.chars()

    def blocks(self) -> Iterator[str]:
        return self.found.blocks()

    def images(self) -> list[Image]:
        return self.found.images()

    def cut_note(self) -> Sentence | None:
        page = self.found
        if not isinstance(page, PageContent) or not page.truncated:
            return page.cut_note()
        # Execute has no `focus` to leave out, so the whole page is read from offset 0.
        where = {"tool": self.capability, "url": self.target, "offset": page.next_offset or 0}
        return Sentence("{size}. For more, {read_on_with}", size=page.size(), **where)

    def route_note(self) -> str:
        return self.plain_reason


def _choose(config: Config, arguments: Arguments) -> Choice:
    intent, pin = classify(arguments["intent"]), pin_of(arguments)
    if intent.needs_interaction:
        raise BadArgument(
            "intent",
            "asks to click, type or sign in, which is out of scope: Frugal only searches, reads "
            "and takes screenshots. Nothing was done. Ask to read the URL that the action leads "
            "to, or use a browser automation tool",
        )
    capability = CAPABILITIES[intent.capability]
    pinned = config.provider(pin) if pin else None
    if pinned and capability.result is Page and CAPABILITIES[pinned.capability].result is Page:
        capability = CAPABILITIES[pinned.capability]  # The pin says how the page is to be read.
    tool, name = _DELEGATES[capability.name], capability.input_field
    try:
        target = tool.arguments[name].read(intent.target)
    except ValueError as problem:
        raise BadArgument(f"the intent's {name}", str(problem)) from None
    if intent.screenshot and tool is not browse.TOOL:
        raise BadArgument("provider", "cannot take the screenshot that the intent asks for")
    implied = {"freshness": intent.freshness, "screenshot": intent.screenshot}
    call = tool.choose(config, {name: target or "", **implied}).call
    priority = arguments.get("priority", "balanced")
    strategy = None if priority == "balanced" else priority
    call = replace(call, strategy=strategy, any_browser=True)
    if not intent.focus:
        return Choice(call, intent.reason)
    return Choice(call, f"{intent.reason}, with focus on: {intent.focus}", {"focus": intent.focus})


async def _run(invocation: Invocation) -> ExecuteContent:
    call = invocation.request.call
    found = await _DELEGATES[call.params.capability].run(invocation)
    route = invocation.routes[0]
    assert route.answer

    def reason(words: Mapping[Reason, str]) -> str:
        steps = _describe_route(invocation.config, call, route, words)
        return f"{invocation.request.reason}; {'; '.join(steps)}"

    return ExecuteContent(
        found=found,
        capability=route.answer.capability,
        reason=reason({}),
        plain_reason=reason(_PLAIN_REASONS),
        target=getattr(call.params, CAPABILITIES[call.params.capability].input_field),
        focus=invocation.request.arguments.get("focus"),
    )


def describe_policy(config: Config, call: Call) -> str:
    policy = config.routing.policy(call.params.capability)
    if call.pin:
        return "provider pinned"
    if policy.order and not call.strategy:
        return f"policy: explicit order, then {policy.strategy}"
    return f"policy={call.strategy or policy.strategy}"


def _describe_route(
    config: Config, call: Call, route: RouteResult, words: Mapping[Reason, str]
) -> Iterator[str]:
    answer = route.answer
    assert answer
    if route.cache_age_s is not None:
        yield f"served from result cache; provider={answer.provider}"
        return
    yield describe_policy(config, call)
    if answer.capability != call.params.capability:
        yield f"{call.params.capability} produced no content, so the page was rendered"
    skipped = defaultdict(list)
    for skip in route.skips:
        skipped[words.get(skip.reason, skip.reason.value)].append(skip.provider)
    yield from (f"{why}: skipped {', '.join(names)}" for why, names in skipped.items())
    number = route.attempts.index(answer) + 1
    yield f"provider={answer.provider} {answer.ending} on attempt {number}"


TOOL = Tool(
    "execute",
    "Take a request in plain words, and run search, extract or browse for it.",
    {
        "intent": Argument("string", "Such as: read example.com/docs", required=True, limit=10_000),
        "priority": Argument(
            "string",
            "Price order; balanced (default) follows the config.",
            choices=("cheap", "balanced", "premium"),
        ),
        "max_chars": MAX_CHARS,
        **ROUTING_ARGUMENTS,
    },
    _choose,
    _run,
)
