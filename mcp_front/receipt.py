"""The receipt that every result carries: who was asked, and what it cost."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct, to_builtins

from kernel import Attempt, Reason, RouteResult, format_usd, to_dollars, to_nanos
from protocol.results import Page

Fields = dict[str, Any]

_NAME = re.compile(r"[\w-]{1,40}")  # The receipt is outside the tags that hold a worker's text.


class AttemptLine(Struct, kw_only=True, omit_defaults=True):
    provider: str
    outcome: str
    capability: str | None = None  # only when the attempts differ in it
    error_kind: str | None = None
    error: str | None = None
    reason: str | None = None  # why hits did not end the chain
    latency_ms: int
    cost_usd: float
    cost_uncertain: bool = False

    def __str__(self) -> str:
        ending = f"{self.error_kind} error" if self.error_kind else self.outcome
        doubt = " (cost_uncertain)" if self.cost_uncertain else ""
        line = f"- {self.provider}: {ending}, {_usd(self.cost_usd)}{doubt}, {self.latency_ms} ms"
        why = self.error or self.reason
        return f"{line}: {why}" if why else line


class SkipLine(Struct):
    provider: str
    reason: str

    def __str__(self) -> str:
        return f"- {self.provider}: skipped: {self.reason}"


class Receipt(Struct, kw_only=True, omit_defaults=True):
    provider_used: str | None = None
    site_reader: str | None = None
    cost_usd: float | None = None
    cached: bool = False
    cache_age_ms: int | None = None
    total_cost_usd: float
    latency_ms: int
    est_tokens: int
    attempts: list[AttemptLine]
    skipped: list[SkipLine] = []  # the providers that might not be given the URL
    cost_uncertain: bool = False

    def fields(self) -> Fields:
        return dict(to_builtins(self))

    def lines(self) -> Iterator[str]:
        if not self.provider_used:
            yield f"Total cost: {_usd(self.total_cost_usd)}"
            return
        via = f" ({self.site_reader} site reader)" if self.site_reader else ""
        line = f"Receipt: {self.provider_used}{via}, {_usd(self.total_cost_usd)}"
        line += f", {self.latency_ms} ms, ~{self.est_tokens:,} tokens"
        if self.cache_age_ms is not None:
            line += f", cached {self.cache_age_ms / 1000:.0f} s ago"
        yield line
        if len(self.attempts) > 1:
            yield from map(str, self.attempts)
        yield from map(str, self.skipped)


def make_receipt(routes: Sequence[RouteResult], elapsed_s: float, tokens: int) -> Receipt:
    """The first route gave the answer. The same tool call paid for the others."""
    attempts = [attempt for route in routes for attempt in route.attempts]
    is_mixed = len({attempt.capability for attempt in attempts}) > 1
    skips = dict.fromkeys(skip for route in routes for skip in route.skips)
    receipt = Receipt(
        total_cost_usd=to_dollars(sum(attempt.cost for attempt in attempts)),
        latency_ms=round(elapsed_s * 1000),
        est_tokens=tokens,
        attempts=[_attempt_line(attempt, with_capability=is_mixed) for attempt in attempts],
        skipped=[SkipLine(s.provider, s.why) for s in skips if s.reason is Reason.PRIVATE],
        cost_uncertain=any(attempt.cost_uncertain for attempt in attempts),
    )
    if answer := routes[0].answer:
        receipt.provider_used, receipt.cost_usd = answer.provider, to_dollars(answer.cost)
        if isinstance(page := answer.result, Page) and _NAME.fullmatch(page.site_reader or ""):
            receipt.site_reader = page.site_reader
        if (age_s := routes[0].cache_age_s) is not None:
            receipt.cost_usd, receipt.cached, receipt.cache_age_ms = 0.0, True, round(age_s * 1000)
    return receipt


def estimate_tokens(chars: int, texts: Iterable[str]) -> int:
    """A token is about four characters of English, two of Russian, or one of Chinese.

    The length of a character in UTF-8 follows that closely enough, in any script.
    """
    extra_bytes = sum(len(t.encode(errors="replace")) - len(t) for t in texts if not t.isascii())
    return math.ceil(chars / 4 + extra_bytes * 0.3)


def _attempt_line(attempt: Attempt, *, with_capability: bool) -> AttemptLine:
    return AttemptLine(
        provider=attempt.provider,
        outcome=attempt.outcome,
        capability=attempt.capability if with_capability else None,
        error_kind=attempt.failure.kind.value if attempt.failure else None,
        error=attempt.failure.message if attempt.failure else None,
        reason=attempt.ending if attempt.outcome == "weak" else None,
        latency_ms=attempt.latency_ms,
        cost_usd=to_dollars(attempt.cost),
        cost_uncertain=attempt.cost_uncertain,
    )


def _usd(dollars: float) -> str:
    return format_usd(to_nanos(dollars)) if dollars else "$0"
