"""FRUGAL_BUDGET_USD: what a session has cost so far, main loop and workers together."""

from __future__ import annotations

import os

from .prices import DOLLAR, Prices, money
from .session import SessionState, worker_transcripts
from .transcript import Transcript

WARN_FROM = 0.8


class Spending:
    def __init__(self, spent: int, limit: int) -> None:
        self.is_near_budget = spent >= limit * WARN_FROM
        self.is_over_budget = spent >= limit
        self._text = f"this session has spent {money(spent)} of its {money(limit)} budget"

    def __str__(self) -> str:
        return self._text


def limit() -> int | None:
    try:
        amount = float(os.environ.get("FRUGAL_BUDGET_USD", "").strip().removeprefix("$"))
        return round(amount * DOLLAR) if amount >= 0 else None
    except (ValueError, OverflowError):
        return None


def measure(session: SessionState) -> Spending | None:
    allowed = limit()
    if allowed is None:
        return None
    prices = Prices()
    for name, path in {"": session.transcript, **worker_transcripts(session.transcript)}.items():
        transcript = Transcript(path, session.spend_cursors.get(name, {}))
        session.spend_cursors[name] = transcript.cursor
        for request in transcript.requests:
            cost = prices.cost(request.new_usage)
            session.spent += cost or 0
            if cost is None:
                session.unpriced_model = request.usage["model"]
    return Spending(session.spent, allowed)
