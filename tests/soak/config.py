"""The operator's side: providers, prices, budgets and time limits. Money is in nanos."""

from typing import NamedTuple

from tests.support.frugal import config_table

DOLLAR = 10**9
DEADLINE_S = 6.0
HEARTBEAT_S = 3.0
COOLDOWN_S = 0.25
OUTAGE_COOLDOWN_S = 10  # long enough to be seen, in the scenario that is about cooldowns
READER_SLOTS, SEARCH_SLOTS = 32, 64  # of readability and of SearXNG
KERNELS = ("stdio", "http")
HTTP_CALLER = "127.0.0.1"  # With the shared token, a caller is known by its address.
SITE = "site"  # stands for a provider wherever requests and faults are counted


class ProviderSpec(NamedTuple):
    capability: str
    price: int
    timeout_s: float
    module: str


# The search time-outs add up to more than the deadline, so a call can run into it.
PROVIDERS = {
    "searxng": ProviderSpec("search", 0, 2, "workers.search.searxng"),
    "youcom-free": ProviderSpec("search", 0, 2, "workers.search.youcom_free"),
    "mcp-stdio": ProviderSpec("search", 0, 2, "workers.generic"),
    "serper": ProviderSpec("search", 1_000_000, 2, "workers.search.serper"),
    "api-search": ProviderSpec("search", 2_000_000, 2, "workers.generic"),
    "mcp-http": ProviderSpec("search", 3_000_000, 2, "workers.generic"),
    "tavily": ProviderSpec("search", 8_000_000, 10, "workers.search.tavily"),
    "readability": ProviderSpec("extract", 0, 2, "workers.readers.readability"),
    "api-reader": ProviderSpec("extract", 0, 2, "workers.generic"),
    "firecrawl": ProviderSpec("extract", 1_000_000, 10, "workers.readers.firecrawl"),
    "playwright": ProviderSpec("browse", 0, 4.5, "workers.browser"),
    "browserless": ProviderSpec("browse", 2_000_000, 10, "workers.readers.browserless"),
}
PAID = [name for name, spec in PROVIDERS.items() if spec.price]
LOCAL = ("readability", "playwright")  # They read the site themselves.


class Budgets(NamedTuple):
    """Sized to run out during the run. Tavily has no budget, so it is paid through a lock."""

    daily: dict[str, int]
    free_calls: dict[str, int]

    @classmethod
    def for_run_of(cls, calls):
        requests = {"serper": calls // 80, "api-search": calls // 80, "firecrawl": calls // 80}
        daily = {name: count * PROVIDERS[name].price for name, count in requests.items()}
        return cls(daily, {"tavily": calls // 50})


class ConfigVersion(NamedTuple):
    """What differs between scenarios, or is changed by a reload."""

    cache: bool = True
    strategy: str = "cheap"
    cooldown_s: float = COOLDOWN_S
    deny: tuple[str, ...] = ()
    restarted: tuple[str, ...] = ()  # a provider gets a new worker each time that it is added
    overall_budget: int | None = None
    caller_budget: int | None = None  # of HTTP_CALLER


def _cap(nanos):
    return "none" if nanos is None else nanos / DOLLAR


def config_for(version, budgets, servers):
    workers = {}
    for name, spec in PROVIDERS.items():
        table = workers[name] = {"timeout": f"{spec.timeout_s * 1000:.0f}ms"}
        table["env"] = {"PROVIDER": name, "GENERATION": str(version.restarted.count(name))}
        if name not in LOCAL:
            table |= servers.mocks[name].table | {"cost_per_call": spec.price / DOLLAR}
        if name in budgets.daily:
            table["daily_budget_usd"] = budgets.daily[name] / DOLLAR
        table["free_calls_per_month"] = budgets.free_calls.get(name, 0)
    workers["readability"]["max_concurrency"] = READER_SLOTS
    workers["searxng"]["max_concurrency"] = SEARCH_SLOTS
    routing = {
        "cooldown": f"{version.cooldown_s * 1000:.0f}ms",
        "hedge_after": "500ms",
        "loop_limit": 5,
        "loop_window": "5s",
        "search": {"strategy": version.strategy, "deny": list(version.deny)},
        # With `allow`, not even a broken kernel's workers are sent anywhere else.
        "domains": {"allow": ["127.0.0.1"], "allow_private": ["127.0.0.1"]},
    }
    return config_table(
        {
            "limits": {"call_timeout": f"{DEADLINE_S:.0f}s"},
            "routing": routing,
            "budget": {
                "daily_usd": "none",
                "monthly_usd": _cap(version.overall_budget),
                "callers": {HTTP_CALLER: {"monthly_usd": _cap(version.caller_budget)}},
            },
            "cache": {"enabled": version.cache},
            "supervision": {"heartbeat_timeout": f"{HEARTBEAT_S:.0f}s"},
            "http": {"rate_limit_rpm": 0},
            "workers": workers,
        }
    )
