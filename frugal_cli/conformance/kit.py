"""Runs the rules in order, and collects their results."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from frugal_cli.conformance.rules import Experiments, NotExercised
from frugal_cli.conformance.worker_under_test import RuleBroken


class Rule(NamedTuple):
    description: str
    experiment: Callable[[Experiments], None]
    needs: tuple[str, ...] = ()  # It is skipped if one of these rules is broken.


class RuleResult(NamedTuple):
    outcome: Literal["passed", "broken", "not exercised"]
    why: str = ""


_REPLIES = ("replies",)
RULES = {
    "handshake": Rule("Sends `hello` first, with the version and its token", Experiments.handshake),
    "replies": Rule("Replies exactly once to each request", Experiments.replies),
    "results": Rule("Sends hits or pages that the kernel can use", Experiments.results, _REPLIES),
    "errors": Rule("Reports a failure as an error", Experiments.errors, _REPLIES),
    "once": Rule("Does not repeat a request to its provider", Experiments.once, _REPLIES),
    "deadline": Rule("Replies in time when its provider hangs", Experiments.deadline, _REPLIES),
    "concurrency": Rule("Starts a request while another waits", Experiments.concurrency, _REPLIES),
    "cancel": Rule("Replies within a second of a cancel", Experiments.cancel, _REPLIES),
    "heartbeat": Rule("Sends a heartbeat every second", Experiments.heartbeat),
    "busy-heartbeat": Rule(
        "Keeps sending heartbeats during a request",
        Experiments.busy_heartbeat,
        (*_REPLIES, "heartbeat"),
    ),
    "unknown-fields": Rule(
        "Ignores fields and types that it does not know", Experiments.unknown_fields, _REPLIES
    ),
    "stop": Rule("Exits when told to stop", Experiments.stop),
    "parent": Rule("Exits when its stdin ends", Experiments.parent),
    # Every message is judged as it arrives, so this one has no experiment of its own.
    "frames": Rule("Sends only valid messages, and not too many", lambda _: None),
}
RULES_WITH_REQUESTS = [name for name, rule in RULES.items() if "replies" in (name, *rule.needs)]


def check(experiments: Experiments, skipped: Mapping[str, str]) -> dict[str, RuleResult]:
    """`skipped` holds the rules that must not be tried, each with the reason."""
    results: dict[str, RuleResult] = {}
    broken: dict[str, RuleResult] = {}
    try:
        for name, rule in RULES.items():
            try:
                if name in skipped:
                    raise NotExercised(skipped[name])
                for needed in ("handshake", *rule.needs):
                    if needed in broken:
                        raise NotExercised(f"needs the rule `{needed}`, which it broke")
                rule.experiment(experiments)
                results[name] = RuleResult("passed")
            except NotExercised as why:
                results[name] = RuleResult("not exercised", str(why))
            except RuleBroken as error:
                broken.setdefault(error.rule or name, RuleResult("broken", str(error)))
                results[name] = RuleResult(
                    "not exercised", f"stopped when it broke the rule `{error.rule}`"
                )
                experiments.close_worker()
    finally:
        experiments.close_worker()
    return results | broken
