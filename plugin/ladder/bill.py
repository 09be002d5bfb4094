"""The bill for model spend, as `/frugal:router-stats` and `frugal stats` show it."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from typing import Any

from . import files, records
from .agents import ALIASES, PREFIX, default_model
from .prices import DOLLAR, TOP_TIER, Prices, money

__all__ = ["ModelBill", "load"]

_SESSIONS_SHOWN = 5
# The row for costs that belong to no agent. With it, every table adds up to the total.
_PLUGIN_ROW = "(policy, denials)"


def load(
    since: float | None = None, before: float | None = None, *, path: str | None = None
) -> ModelBill:
    """The bill between two times in epoch seconds. A missing file gives an empty bill."""
    prices = Prices()
    bill = ModelBill(prices)
    reader = records.RecordReader(prices)
    now = time.time()
    for line, _ in files.lines(path or files.metrics_path()):
        record = reader.read(line)
        if (
            record
            and (since is None or record.time >= since)
            and (before is None or record.time < before)
        ):
            bill._add(record, now)
    bill._skipped_lines = reader.skipped_lines
    return bill


def command(typed: str) -> str:
    """`/frugal:router-stats`, with an optional number of days."""
    days = typed.lower().removesuffix("d")
    if typed and not days.isdecimal():
        return f"{typed!r} is not a number of days, as in: /frugal:router-stats 7"
    return load(time.time() - int(days[:9]) * 86400 if typed else None).as_text()


class ModelBill:
    def __init__(self, prices: Prices) -> None:
        self._prices = prices
        self._total: Counter[str] = Counter()
        self._tiers: dict[str, Counter[str]] = defaultdict(Counter)
        self._agents: dict[str, Counter[str]] = defaultdict(Counter)
        self._sessions: dict[str, Counter[str]] = defaultdict(Counter)
        self._plugin: Counter[str] = Counter()
        self._recent: dict[str, dict[str, int]] = defaultdict(dict)
        self._tier_of_agent: dict[str, str] = {}
        self._unpriced: set[str] = set()
        self._skipped_lines = 0

    @property
    def is_empty(self) -> bool:
        return not self._sessions

    def as_data(self) -> dict[str, Any]:
        def rows(tallies: dict[str, Counter[str]]) -> list[dict[str, Any]]:
            return [{"name": name, **_figures(tally)} for name, tally in tallies.items()]

        return {
            **_figures(self._total),
            "delegation_rate": _rate(self._total["delegated_prompts"], self._total["prompts"]),
            "escalation_rate": _rate(self._total["escalations"], self._total["runs"]),
            "tiers": rows(self._tiers_in_order()),
            "agents": rows(self._agents_in_order()),
            "sessions": rows(self._sessions),
            "unpriced_models": sorted(self._unpriced),
            "runs_without_main_model": self._total["runs_without_main_model"],
            "skipped_lines": self._skipped_lines,
            "advice": records.advice(self._recent),
            "notes": self._notes(),
        }

    def as_text(self) -> str:
        if self.is_empty:
            return "\n".join(["No worker runs are recorded.", *self._notes()])
        total = self._total
        summary = [
            ["Main model's cost avoided (Spared)", money(total["baseline"])],
            ["What the workers cost", money(total["cost"])],
            ["Overhead: briefs, replies, policy, denials", money(total["overhead"])],
            ["Saved (an estimate)", money(records.saved(total))],
        ]
        rates = [
            f"Delegation rate: {_share(total['delegated_prompts'], total['prompts'], 'prompts')}",
            f"Escalation rate: {_share(total['escalations'], total['runs'], 'runs')}",
        ]
        blocks = [
            _table("Tier", self._tiers_in_order()),
            _table("Agent", self._agents_in_order()),
            _table("Session", self._latest_sessions()),
            _align(summary),
            rates,
            [f"Advice: {line}" for line in records.advice(self._recent)],
            self._notes(),
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def _add(self, record: records.Record, now: float) -> None:
        self._unpriced |= record.unpriced_models
        # Re-inserted, to keep sessions in the order of their latest line.
        session = self._sessions[record.session] = self._sessions.pop(record.session, Counter())
        for agent, share in reversed(record.shares):  # A failure comes before its retry.
            tallies: list[dict[str, int]] = [self._total, session]
            if "runs" in share:
                tier = next((name for name in ALIASES if name in record.model), record.model)
                self._tier_of_agent[agent] = tier
            if agent:
                # A background worker's brief is billed before its run is.
                tier = self._tier_of_agent.get(agent) or default_model(PREFIX + agent) or "unknown"
                tallies += [self._agents[agent], self._tiers[tier]]
                if records.is_recent(record.time, now):
                    tallies.append(self._recent[agent])
            else:
                records.add(self._plugin, {"overhead": share["overhead"]})
            for tally in tallies:
                records.add(tally, share)

    def _tiers_in_order(self) -> dict[str, Counter[str]]:
        names = [name for name in (*ALIASES, *self._tiers) if name in self._tiers]
        return {name: self._tiers[name] for name in names} | self._plugin_row()

    def _agents_in_order(self) -> dict[str, Counter[str]]:
        return dict(sorted(self._agents.items())) | self._plugin_row()

    def _plugin_row(self) -> dict[str, Counter[str]]:
        return {_PLUGIN_ROW: self._plugin} if self._plugin["overhead"] else {}

    def _latest_sessions(self) -> dict[str, Counter[str]]:
        sessions = list(self._sessions.items())
        earlier: dict[str, Counter[str]] = defaultdict(Counter)
        for _, tally in sessions[:-_SESSIONS_SHOWN]:
            records.add(earlier[f"({len(sessions) - _SESSIONS_SHOWN} earlier)"], tally)
        return {**earlier, **dict(sessions[-_SESSIONS_SHOWN:])}

    def _notes(self) -> list[str]:
        notes = list(self._prices.problems)
        if self._unpriced:
            names = ", ".join(map(records.printable, sorted(self._unpriced)))
            notes.append(
                f"Left out, as their prices are unknown: {names}. "
                f"Add prices in {self._prices.path}."
            )
        if runs := self._total["old_runs"]:
            notes.append(
                f"Runs from older versions, counted as savings even if the work was redone: {runs}"
            )
        if runs := self._total["runs_without_main_model"]:
            notes.append(
                f"Runs with an unknown main model, compared with the top tier ({TOP_TIER}): {runs}"
            )
        if self._skipped_lines:
            notes.append(f"Unreadable lines skipped: {self._skipped_lines}")
        return notes


def _figures(tally: Counter[str]) -> dict[str, Any]:
    return {
        **{name: tally[name] for name in ("runs", "escalations", "unpriced_runs")},
        **{f"{name}_usd": tally[name] / DOLLAR for name in ("cost", "baseline", "overhead")},
        "saved_usd": records.saved(tally) / DOLLAR,
    }


def _rate(part: int, whole: int) -> float | None:
    return min(1.0, part / whole) if whole else None


def _share(part: int, whole: int, unit: str) -> str:
    rate = _rate(part, whole)
    return f"no {unit} recorded" if rate is None else f"{rate:.0%} ({part} of {whole} {unit})"


def _table(title: str, tallies: dict[str, Counter[str]]) -> list[str]:
    rows = [[title, "Runs", "Failed", "Spared", "Cost", "Overhead", "Saved"]]
    for name, tally in tallies.items():
        is_unpriced = tally["unpriced_runs"] and not tally["cost"]
        counts = [str(tally["runs"]), str(tally["escalations"])]
        cost = "unpriced" if is_unpriced else money(tally["cost"])
        amounts = [money(tally["baseline"]), cost, money(tally["overhead"])]
        rows.append([records.printable(name), *counts, *amounts, money(records.saved(tally))])
    return _align(rows) if tallies else []


def _align(rows: list[list[str]]) -> list[str]:
    first, *others = (max(map(len, column)) for column in zip(*rows))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows]
