"""From a tool's arguments to the kernel's `Call`, and execute's account of what it chose."""

from collections import defaultdict

from kernel import Call, Nanos, RouteResult, to_nanos
from kernel.config import Config
from mcp_front.arguments import BadArgument, domains, language, with_scheme
from mcp_front.catalog import TOOLS
from mcp_front.intent import classify
from mcp_front.receipt import Fields
from protocol.params import BrowseParams, ExtractParams, Params, SearchParams


def build(config: Config, tool: str, arguments: Fields, caller: str = "") -> tuple[Call, str]:
    """Also returns how an intent was classified, which is empty for the direct tools."""
    pin = arguments.get("provider", "").lower()
    pin = "" if pin == "auto" else pin
    loop_key = None if arguments.get("offset") else (tool, *sorted(arguments.items()))
    if capability := TOOLS[tool].capability:
        return Call(_params(capability, arguments), caller, pin, loop_key=loop_key), ""

    intent = classify(arguments["intent"])
    capability = intent.capability
    pinned = config.provider(pin)
    if pinned and "search" not in (capability, pinned.capability):
        capability = pinned.capability  # The pin says how the page is to be read.
    target_name = "query" if capability == "search" else "url"
    try:
        target = TOOLS[f"frugal__{capability}"].arguments[target_name].read(intent.target)
    except ValueError as problem:
        raise BadArgument(f"the intent's {target_name} {problem}") from None
    params = _params(capability, {target_name: target or "", "freshness": intent.freshness})
    priority = arguments.get("priority", "balanced")
    strategy = "" if priority == "balanced" else priority
    return Call(params, caller, pin, strategy, not pin, loop_key), intent.reason


def ceiling(arguments: Fields) -> Nanos | None:
    return to_nanos(arguments["max_cost_usd"]) if "max_cost_usd" in arguments else None


def _params(capability: str, arguments: Fields) -> Params:
    if capability == "search":
        return SearchParams(
            arguments["query"],
            arguments.get("max_results") or 5,
            arguments.get("freshness"),
            domains("include_domains", arguments.get("include_domains", ())),
            domains("exclude_domains", arguments.get("exclude_domains", ())),
            language(arguments.get("language")),
        )
    url = with_scheme(arguments["url"])
    if capability == "extract":
        return ExtractParams(url, tuple(sorted(set(arguments.get("formats", ["markdown"])))))
    formats = (arguments.get("format", "markdown"),)
    return BrowseParams(url, formats, arguments.get("wait_ms", 0), arguments.get("wait_for"))


def describe_policy(config: Config, call: Call) -> str:
    policy = config.routing.policy(call.params.capability)
    if call.pin:
        return "provider pinned"
    if policy.order and not call.strategy:
        return f"policy: explicit order, then {policy.strategy}"
    return f"policy={call.strategy or policy.strategy}"


def reason(config: Config, call: Call, classification: str, routed: RouteResult) -> str:
    assert routed.answer
    provider = routed.answer.provider
    if routed.cache_age_s is not None:
        return f"{classification}; served from result cache; provider={provider}"
    parts = [classification, describe_policy(config, call)]
    if (call.params.capability, routed.answer.capability) == ("extract", "browse"):
        parts.append("extract produced no content, so the page was rendered")
    skipped = defaultdict(list)
    for skip in routed.skips:
        skipped[skip.reason.value].append(skip.provider)
    parts += [f"{why}: skipped {', '.join(names)}" for why, names in skipped.items()]
    verb = "won" if routed.answer.outcome == "won" else "found nothing"
    parts.append(
        f"provider={provider} {verb} on attempt {routed.attempts.index(routed.answer) + 1}"
    )
    return "; ".join(parts)
