"""The operator's side: providers, prices, budgets and time limits. Money is in nanos."""

from typing import NamedTuple

from tests.support.frugal import config_table

DOLLAR = 10**9
DEADLINE_S = 6.0
HEARTBEAT_S = 3.0
COOLDOWN_S = 0.25
KERNELS = ("stdio", "http")
HTTP_CALLER = "127.0.0.1"  # With the shared token, a caller is known by its address.
SITE = "site"  # stands for a provider wherever requests and faults are counted


class Terms(NamedTuple):
    capability: str
    price: int
    timeout_s: float
    module: str


# The search time-outs add up to more than the deadline, so a call can run into it.
PROVIDERS = {
    "searxng": Terms("search", 0, 2, "workers.search.searxng"),
    "youcom-free": Terms("search", 0, 2, "workers.search.youcom_free"),
    "serper": Terms("search", 1_000_000, 2, "workers.search.serper"),
    "tavily": Terms("search", 8_000_000, 10, "workers.search.tavily"),
    "readability": Terms("extract", 0, 2, "workers.readers.readability"),
    "firecrawl": Terms("extract", 1_000_000, 10, "workers.readers.firecrawl"),
    "playwright": Terms("browse", 0, 4.5, "workers.browser"),
    "browserless": Terms("browse", 2_000_000, 10, "workers.readers.browserless"),
}
PAID = [name for name, terms in PROVIDERS.items() if terms.price]
LOCAL = ("readability", "playwright")  # They read the site themselves.


class Budgets(NamedTuple):
    """Sized to run out during the run. Tavily has no budget, so it is paid through a lock."""

    daily: dict[str, int]
    free_calls: dict[str, int]

    @classmethod
    def for_run_of(cls, calls):
        requests = {"serper": calls // 40, "firecrawl": calls // 40}
        daily = {name: count * PROVIDERS[name].price for name, count in requests.items()}
        return cls(daily, {"tavily": calls // 100})


class Variant(NamedTuple):
    """What a reload changes."""

    cache: bool = True
    strategy: str = "cheap"
    deny: tuple[str, ...] = ()
    restarted: tuple[str, ...] = ()  # a provider gets a new worker each time that it is added
    overall_budget: int | None = None
    caller_budget: int | None = None  # of HTTP_CALLER


def _cap(nanos):
    return "none" if nanos is None else nanos / DOLLAR


def config_for(variant, budgets, world):
    workers = {}
    for name, terms in PROVIDERS.items():
        table = workers[name] = {"timeout": f"{terms.timeout_s * 1000:.0f}ms"}
        table["env"] = {"GENERATION": str(variant.restarted.count(name))}
        if name not in LOCAL:
            table |= world.stand_ins[name].table | {"cost_per_call": terms.price / DOLLAR}
        if name in budgets.daily:
            table["daily_budget_usd"] = budgets.daily[name] / DOLLAR
        table["free_calls_per_month"] = budgets.free_calls.get(name, 0)
    routing = {
        "cooldown": f"{COOLDOWN_S * 1000:.0f}ms",
        "hedge_after": "500ms",
        "loop_limit": 5,
        "loop_window": "5s",
        "search": {"strategy": variant.strategy, "deny": list(variant.deny)},
        # With `allow`, not even a broken kernel's workers are sent anywhere else.
        "domains": {"allow": ["127.0.0.1"], "allow_private": ["127.0.0.1"]},
    }
    return config_table(
        {
            "limits": {"call_timeout": f"{DEADLINE_S:.0f}s"},
            "routing": routing,
            "budget": {
                "daily_usd": "none",
                "monthly_usd": _cap(variant.overall_budget),
                "callers": {HTTP_CALLER: {"monthly_usd": _cap(variant.caller_budget)}},
            },
            "cache": {"enabled": variant.cache},
            "supervision": {"heartbeat_timeout": f"{HEARTBEAT_S:.0f}s"},
            "http": {"rate_limit_rpm": 0},
            "workers": workers,
        }
    )
