"""What tokens cost. Money is in whole picodollars, so sums are exact.

Usage is a plain dict, as stored in the metrics: `model`, a count for each of KINDS, and whichever
of the flags `long`, `fast` and `us` changed the rate.
"""

from __future__ import annotations

from . import fastjson, files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

DOLLAR = 10**12
KINDS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")
TOP_TIER = "claude-fable-5-2"
LONG_PROMPT_TOKENS = 100_000

# Dollars per million tokens: input, output, cache read.
_LIST_PRICES = {
    "haiku-5-5": (0.10, 0.50, 0.01),
    "sonnet-5-5 sonnet-5-6": (2, 10, 0.10),
    "opus-5-5 opus-5-6": (4, 20, 0.20),
    "fable-5-2 mythos-5-2": (8, 40, 0.20),
    "haiku-4-5": (1, 5, 0.10),
    "sonnet-4-5 sonnet-4-6": (3, 15, 0.30),
    "sonnet-5": (2, 10, 0.20),
    "opus-4-5 opus-4-6 opus-4-7 opus-4-8 opus-5": (5, 25, 0.50),
    "fable-5 mythos-5": (10, 50, 1),
    "fable-5-1 mythos-5-1": (10, 50, 0.25),
    "opus-4 opus-4-0 opus-4-1": (15, 75, 1.50),
    "sonnet-4 sonnet-4-0 3-7-sonnet 3-5-sonnet": (3, 15, 0.30),
    "3-5-haiku": (0.80, 4, 0.08),
}
_LONG_PROMPT_FACTOR = {"haiku-5-5": 5}
_FAST_FACTOR = dict.fromkeys(("opus-4-8", "opus-5", "opus-5-5", "opus-5-6", "fable-5-2"), 2)
_FAST_FACTOR |= {"opus-4-6": 6, "opus-4-7": 6}


class Prices:
    """The list prices, with the user's prices.json overriding them."""

    def __init__(self) -> None:
        self.path = files.in_config("frugal", "prices.json")
        self.problems: list[str] = []
        self._rates: dict[str, list[int]] = {}
        self._names: dict[str, str] = {}
        for names, listed in _LIST_PRICES.items():
            self._rates |= dict.fromkeys(names.split(), _rates(dict(zip(KINDS, listed))))
        content = files.read_bytes(self.path)
        own = fastjson.parse_object(content) if content.strip() else {}
        if own is None:
            self.problems.append(f"{self.path} is ignored: it is not a JSON object.")
        for model, price in (own or {}).items():
            if _is_price(price):
                self._rates[_bare_name(model)] = _rates(price)
            else:
                self.problems.append(
                    f"{self.path}: {model!r} is ignored: give numbers for input and output,"
                    f" and optionally for {', '.join(KINDS[2:])}."
                )

    def fingerprint(self) -> str:
        return files.fingerprint(repr((self._rates, _LONG_PROMPT_FACTOR, _FAST_FACTOR)))

    def cost(self, usage: Json, model: str | None = None) -> int | None:
        """The cost of `usage` on its own model or on another. None if that one has no price."""
        model = model or usage["model"]
        name = self._names.get(model) or self._names.setdefault(model, _bare_name(model))
        rates = self._rates.get(name)
        if rates is None:
            return None
        total: int = sum([usage.get(kind, 0) * rate for kind, rate in zip(KINDS, rates)])
        if usage.get("long"):
            total *= _LONG_PROMPT_FACTOR.get(name, 1)
        if usage.get("fast"):
            total *= _FAST_FACTOR.get(name, 1)
        return total * 11 // 10 if usage.get("us") else total


def dollars(amount: int, places: int = 2) -> str:
    digits = f"{abs(amount) / DOLLAR:,.{places}f}"
    return f"-${digits}" if amount < 0 and digits.strip("0.") else f"${digits}"


def money(amount: int) -> str:
    """Rounded, since it is an estimate, and written as `frugal` writes every amount."""
    text = dollars(amount, 2 if abs(amount) >= DOLLAR else 4).replace(",", "")
    whole, _, fraction = text.rstrip("0").partition(".")
    return f"{whole}.{fraction:0<2}" if fraction else whole


def _rates(price: Json) -> list[int]:
    base = price["input"]
    usual = {"cache_read": base / 10, "cache_write_5m": base * 1.25, "cache_write_1h": base * 2}
    return [round({**usual, **price}[kind] * 10**6) for kind in KINDS]


def _is_price(price: object) -> bool:
    return (
        isinstance(price, dict)
        and {"input", "output"} <= set(price) <= set(KINDS)
        and all(type(rate) in (int, float) and 0 <= rate < 10**9 for rate in price.values())
    )


def _bare_name(model: str) -> str:
    """`us.anthropic.claude-haiku-4-5-20251001-v1:0` and `claude-haiku-4-5[1m]` are `haiku-4-5`."""
    name = model.strip().lower().partition("[")[0]
    if "claude-" not in name:
        return name
    name = name.rpartition("claude-")[2].partition("@")[0].partition("-v")[0].replace(".", "-")
    rest, _, last = name.rpartition("-")
    return rest if last == "latest" or (len(last) == 8 and last.isdigit()) else name
