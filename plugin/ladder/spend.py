"""FRUGAL_BUDGET_USD: what a session has cost so far, main loop and workers together."""

from __future__ import annotations

import os

from .prices import DOLLAR, Prices, dollars
from .session import Session, worker_transcripts
from .transcript import Reading

WARN_FROM = 0.8


class Standing:
    def __init__(self, spent: int, limit: int) -> None:
        self.is_close = spent >= limit * WARN_FROM
        self.is_spent = spent >= limit
        self._text = f"this session has spent {dollars(spent)} of its {dollars(limit)} budget"

    def __str__(self) -> str:
        return self._text


def limit() -> int | None:
    try:
        amount = float(os.environ.get("FRUGAL_BUDGET_USD", "").strip().removeprefix("$"))
        return round(amount * DOLLAR) if amount >= 0 else None
    except (ValueError, OverflowError):
        return None


def standing(session: Session) -> Standing | None:
    allowed = limit()
    if allowed is None:
        return None
    prices = Prices()
    for name, path in {"": session.transcript, **worker_transcripts(session.transcript)}.items():
        reading = Reading(path, session.spend_cursors.get(name, {}))
        session.spend_cursors[name] = reading.cursor
        for request in reading.requests:
            cost = prices.cost(request.new_usage)
            session.spent += cost or 0
            if cost is None:
                session.unpriced_model = request.usage["model"]
    return Standing(session.spent, allowed)
