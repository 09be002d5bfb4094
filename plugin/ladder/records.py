"""Reads lines of the metrics as money. The report, the badge and the advice all add these up."""

from __future__ import annotations

from . import fastjson
from .agents import short_name
from .prices import KINDS, TOP_TIER, Prices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

    # Counts and picodollars by name: runs, escalations, reply_tokens, cost, baseline, overhead,
    # unpriced_runs, dearer_runs, old_runs, runs_without_main_model, prompts, delegated_prompts.
    # Absent means zero.
    Tally = dict[str, int]

ADVICE_DAYS = 14
_ADVICE_MIN_RUNS = 5
_MAX_ESCALATION_RATE = 0.3
_MAX_REPLY_TOKENS = 2000

_FLAT_COUNTS = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read_input_tokens",
    "cache_write_5m": "cache_creation_input_tokens",
}


class Record:
    def __init__(self, time: float, session: str, model: str) -> None:
        self.time = time
        self.session = session
        self.model = model
        self.shares: list[tuple[str, Tally]] = []  # by agent; "" is the session itself
        self.unpriced_models: set[str] = set()


class RecordReader:
    def __init__(self, prices: Prices) -> None:
        self.prices = prices
        self.skipped_lines = 0
        self._running_totals: dict[tuple[str, str], Json] = {}

    def read(self, line: bytes) -> Record | None:
        fields = fastjson.parse_object(line)
        try:
            if fields is not None:
                return self._record(fields)
        except (TypeError, KeyError, AttributeError):
            pass
        self.skipped_lines += bool(line.strip(b"\xef\xbb\xbf \t\r\n"))
        return None

    def _record(self, fields: Json) -> Record:
        time = fields.get("ts") or 0
        if not 0 <= time < 10**12:
            raise TypeError
        session = str(fields.get("session_id") or "unknown")
        record = Record(time, session, str(fields.get("model") or "unknown"))
        own = {name: _count(fields.get(name, 0)) for name in ("prompts", "delegated_prompts")}
        own["overhead"] = self._cost(record, _usages(fields.get("overhead", [])))
        if fields.get("kind") != "session":
            self._add_run(record, fields)
            # Old lines mark the retry without naming the agent that failed.
            if fields.get("escalated") and not fields.get("escalated_from"):
                own["escalations"] = 1
        for agent, usages in fields.get("agents", {}).items():
            spared, repeated, overhead = (
                self._cost(record, _usages(usages.get(heading, [])))
                for heading in ("spared", "repeated", "overhead")
            )
            record.shares.append((agent, {"baseline": spared - repeated, "overhead": overhead}))
        record.shares.append(("", own))
        return record

    def _add_run(self, record: Record, fields: Json) -> None:
        main = fields.get("main_model") or TOP_TIER
        usages = _usages(fields["usage"]) if "usage" in fields else self._flat(record, fields)
        reply = _count(fields.get("handoff_output_tokens") or 0)
        runs = int(fields.get("kind") != "late")
        cost, on_main_model = self._compare(record, usages, main)
        run = {"runs": runs, "reply_tokens": reply, "cost": cost}
        if "baseline" in fields:
            run["baseline"] = {"calls": 0, "same": cost, "main": on_main_model}[fields["baseline"]]
        else:
            # An old line does not say what the main loop did next, so all its tokens are credited.
            brief = _count(fields.get("brief_tokens", 0))
            handoff = self._cost(record, [{"model": main, "input": reply, "output": brief}])
            run |= {"old_runs": runs, "baseline": on_main_model, "overhead": handoff}
            if not fields.get("main_model"):
                run["runs_without_main_model"] = runs
        if cost > on_main_model:
            run["dearer_runs"] = runs
        if any(usage["model"] in record.unpriced_models for usage in usages):
            run["unpriced_runs"] = runs
        record.shares.append((short_name(fields.get("agent_type") or "unknown"), run))
        if failed := fields.get("escalated_from"):
            # An old line has the failed run's tokens, whose credit it takes back.
            credit = self._compare(record, _usages(fields.get("failed_usage", [])), main)[1]
            record.shares.append((short_name(failed), {"escalations": 1, "baseline": -credit}))

    def _flat(self, record: Record, fields: Json) -> list[Json]:
        """The usage of a line from before `usage`, when a resumed worker repeated its total."""
        if not any(name in fields for name in _FLAT_COUNTS.values()):
            raise KeyError
        counts = {kind: _count(fields.get(name, 0)) for kind, name in _FLAT_COUNTS.items()}
        if agent_id := fields.get("agent_id"):
            earlier = self._running_totals.get((record.session, agent_id))
            self._running_totals[record.session, agent_id] = counts
            if earlier and earlier != counts and all(counts[k] >= earlier[k] for k in counts):
                counts = {kind: counts[kind] - earlier[kind] for kind in counts}
        return [{"model": record.model, **counts}]

    def _compare(self, record: Record, usages: list[Json], main: str) -> tuple[int, int]:
        """What the tokens cost, and would have on the main model. No price, no saving."""
        cost = baseline = 0
        for usage in usages:
            paid = self.prices.cost(usage)
            if paid is None:
                record.unpriced_models.add(usage["model"])
                continue
            otherwise = self.prices.cost(usage, main)
            cost += paid
            baseline += paid if otherwise is None else otherwise
        return cost, baseline

    def _cost(self, record: Record, usages: list[Json]) -> int:
        costs = [(usage["model"], self.prices.cost(usage)) for usage in usages]
        record.unpriced_models.update(model for model, cost in costs if cost is None)
        return sum(cost or 0 for _, cost in costs)


def add(total: Tally, share: Tally) -> None:
    for name, amount in share.items():
        total[name] = total.get(name, 0) + amount


def saved(tally: Tally) -> int:
    return tally.get("baseline", 0) - tally.get("cost", 0) - tally.get("overhead", 0)


def is_recent(time: float, now: float) -> bool:
    """Whole days, so that totals kept by the day give the same advice as the report."""
    return now // 86400 - time // 86400 < ADVICE_DAYS


def advice(by_agent: dict[str, Tally]) -> list[str]:
    found = []
    for agent, tally in sorted(by_agent.items()):
        runs, escalations = tally.get("runs", 0), tally.get("escalations", 0)
        if runs < _ADVICE_MIN_RUNS:
            continue
        name = printable(agent)
        if escalations > runs * _MAX_ESCALATION_RATE:
            found.append(
                f"{name} failed {escalations} of {runs} runs: give hard tasks to a stronger model."
            )
        # An agent that costs more than the main model, like sage, is not there to save.
        elif saved(tally) < 0 and not tally.get("dearer_runs"):
            found.append(f"{name} cost more than it saved: keep small tasks in the main loop.")
        if tally.get("reply_tokens", 0) > runs * _MAX_REPLY_TOKENS:
            found.append(f"{name} replies average over 2,000 tokens: ask it for shorter ones.")
    return found


def printable(name: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in name[:60])


def _count(value: object) -> int:
    if type(value) is not int or not 0 <= value < 10**15:
        raise TypeError
    return value


def _usages(usages: list[Json]) -> list[Json]:
    for usage in usages:
        if not isinstance(usage["model"], str):
            raise TypeError
        for kind in KINDS:
            _count(usage.get(kind, 0))
    return usages
