"""What a caller can do about a failed route. Only the options that could help are given."""

import math
from collections.abc import Iterator

from kernel import Call, Problem, Reason, RouteResult
from kernel.config import Config
from mcp_front.wording import Sentence
from protocol.capabilities import CAPABILITIES
from protocol.errors import Cause, ErrorCode, ErrorKind

_ELSEWHERE = "use another source"
_DOCTOR = "{ask_user}run `frugal doctor`"

# Neither another provider nor another try changes these.
_BY_CODE = {
    ErrorCode.INVALID_URL: ["correct the URL"],
    ErrorCode.DENIED_DOMAIN: [_ELSEWHERE, "{ask_user}change routing.domains"],
    ErrorCode.PRIVATE_ADDRESS: [],  # The refusal gives the command that allows it.
    ErrorCode.NO_SUCH_HOST: ["check the spelling of the host", "search for the page"],
    ErrorCode.GONE: ["check the URL", "search for the page"],
    ErrorCode.SIGN_IN: ["use a source that needs no sign-in"],
    ErrorCode.BAD_REQUEST: ["correct the URL's path or query", _ELSEWHERE],
    ErrorCode.BROKEN_PAGE: ["fix the errors that the browser reported, then load the page again"],
}
# The reasons for which a provider is skipped.
_BY_SKIP = {
    Reason.UNCONFIGURED: _DOCTOR,
    Reason.DENIED: "{ask_user}allow or set up a provider; `frugal routes` says why each is off",
    Reason.CEILING: "raise {max_cost_usd}, if the answer is worth it",
    Reason.BUDGET: "{ask_user}look at the budgets with `frugal routes`",
    Reason.LEDGER: _DOCTOR,
    Reason.COOLDOWN: "try again when the cooldown is over",
    Reason.PRIVATE: "{ask_user}enable a local provider",
}
_BY_REASON = {
    Reason.NEEDS_JS: ["{call_browse} with the same URL"],
    Reason.NO_BROWSER: ["no browser is available: " + _DOCTOR],
    Reason.LOOP: ["use the result that you already have", "change the arguments", "wait"],
    Reason.BUSY: ["make fewer calls at once, and try again in a moment"],
}


def advise(route: RouteResult, call: Call, config: Config) -> Sentence | None:
    """None if the problem's own message says all that there is to do."""
    problem = route.problem
    assert problem
    if not (options := list(dict.fromkeys(_options(problem, route, call, config)))):
        return None
    template = ", or ".join(options) + "."
    if problem.archive_url:
        template += " The Internet Archive may have a copy: {archive_url}"
    return Sentence(template, archive_url=problem.archive_url)


def _options(problem: Problem, route: RouteResult, call: Call, config: Config) -> Iterator[str]:
    reason = problem.reason
    if problem.code in _BY_CODE:
        yield from _BY_CODE[problem.code]
    elif reason in _BY_REASON:
        yield from _BY_REASON[reason]
    elif reason is Reason.UNFIXABLE:
        is_declined = any(a.failure and a.failure.cause is Cause.DECLINED for a in route.attempts)
        yield (
            "correct the request" if is_declined else f"no provider can get this page; {_ELSEWHERE}"
        )
    elif reason is Reason.EXHAUSTED:
        yield from _after_failures(problem, route, call, config)
    elif reason is Reason.DEADLINE:
        yield "try again"
        if others := _untried(route, call, config):
            yield "leave `{provider}` out" if call.pin else f"set `{{provider}}` to {others[0]}"
    else:
        is_misfit = not (problem.skip or problem.capability)  # The pin is misspelt or unsuitable.
        if call.pin and (is_misfit or _untried(route, call, config)):
            yield "leave `{provider}` out"
        if not is_misfit:
            yield _BY_SKIP.get(reason, _DOCTOR)


def _after_failures(
    problem: Problem, route: RouteResult, call: Call, config: Config
) -> Iterator[str]:
    failures = {a.provider: a.failure for a in route.attempts if a.failure}
    if any(failure.cause is Cause.OFFLINE for failure in failures.values()):
        yield "{ask_user}check this machine's network"
        return
    passing = (ErrorKind.TRANSIENT, ErrorKind.UNKNOWN)
    if waits := [f.retry_after_s or 0 for f in failures.values() if f.kind in passing]:
        is_stated = 0 < min(waits) < math.inf
        yield f"try again in {math.ceil(min(waits)):,} s" if is_stated else "try again shortly"
    if call.pin and _untried(route, call, config):
        yield "leave `{provider}` out"
    if problem.code is ErrorCode.BOT_WALL and _browser_is_untried(route, config):
        yield "{call_browse} with the same URL"
    for skip in route.skips:
        if skip.reason in (Reason.CEILING, Reason.BUDGET, Reason.LEDGER, Reason.COOLDOWN):
            yield _BY_SKIP[skip.reason]
    for name, failure in failures.items():
        if failure.cause is Cause.AUTH:
            yield f"{{ask_user}}check the key of {name}"
        elif failure.cause is not Cause.TARGET and failure.kind is ErrorKind.PERMANENT:
            yield _DOCTOR
    yield _ELSEWHERE


def _untried(route: RouteResult, call: Call, config: Config) -> list[str]:
    """The providers that the call could have gone to, and that it neither asked nor skipped."""
    seen = {a.provider for a in route.attempts} | {skip.provider for skip in route.skips}
    return [
        provider.name
        for provider in config.callable_providers()
        if provider.capability == call.params.capability
        and not (provider.name in seen or provider.pinned_only or provider.hosts)
    ]


def _browser_is_untried(route: RouteResult, config: Config) -> bool:
    fallbacks = {CAPABILITIES[attempt.capability].js_fallback for attempt in route.attempts}
    has_browser = any(p.capability in fallbacks for p in config.callable_providers())
    return has_browser and None not in fallbacks
