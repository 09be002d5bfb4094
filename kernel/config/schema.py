"""Every config key, with the reader that checks it.

Once read, durations are seconds and amounts are `Nanos`. Sections take their defaults from the
built-in file; only a worker's table has defaults here.
"""

from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct, defstruct

from kernel.billing.money import Nanos
from kernel.config import values as v
from kernel.config.files import ConfigError
from protocol.capabilities import CAPABILITIES, FILTERS
from protocol.url_policy import DomainPolicy, looks_private

STRATEGIES = ("cheap", "fast", "premium")
FORGIVING = "a bad value warns and the default is used"

Flag = Annotated[bool, v.flag]
Count = Annotated[int, v.whole(0)]
Positive = Annotated[int, v.whole(1)]
Timeout = Annotated[float, v.positive_duration]
Period = Annotated[float, v.duration, FORGIVING]
Cap = Annotated[Nanos | None, v.cap]
Variable = Annotated[str, v.variable]
Names = Annotated[tuple[str, ...], v.list_of(v.name)]
AnyTable = Annotated[dict[str, Any], v.table_of(lambda anything: anything)]
Domains = Annotated[tuple[str, ...], v.list_of(v.domain)]


class Limits(Struct, frozen=True):
    call_timeout: Timeout
    retries: Annotated[int, v.whole(0, 5)]
    max_chars: Positive
    max_calls: Positive


class Mcp(Struct, frozen=True):
    structured_content: Annotated[str, v.choice("auto", "always", "never")]


class Policy(Struct, frozen=True):
    strategy: Annotated[str, v.choice(*STRATEGIES)] = "cheap"
    order: Names = ()
    deny: Names = ()


class DomainRules(DomainPolicy, frozen=True):
    allow: Domains
    deny: Domains
    allow_private: Annotated[tuple[str, ...], v.list_of(v.private_exception)]


class _Routing(Struct, frozen=True):
    keyless: Flag
    cooldown: Period
    failure_threshold: Count
    hedge_after: Annotated[float, v.duration]
    loop_limit: Count
    loop_window: Period
    domains: DomainRules

    def policy(self, capability: str) -> Policy:
        policy: Policy = getattr(self, capability)
        return policy


class Caps(Struct, frozen=True):
    daily_usd: Cap = None
    monthly_usd: Cap = None


class Budget(Caps, frozen=True):
    # The loader reads each caller's table as a section.
    callers: Annotated[dict[str, Caps], v.table_of(lambda table: table)] = {}


class _Cache(Struct, frozen=True):
    enabled: Flag
    max_entries: Count
    max_mb: Count

    def ttl(self, capability: str) -> float:
        """0 when this capability is not cached."""
        key = CAPABILITIES[capability].cache_ttl_key
        is_on = self.enabled and self.max_entries and self.max_mb
        return float(getattr(self, key)) if key and is_on else 0


# Each capability has a [routing.NAME] table, and may have a TTL in [cache].
if TYPE_CHECKING:
    Routing = _Routing
    Cache = _Cache
else:
    _TTL_KEYS = filter(None, (row.cache_ttl_key for row in CAPABILITIES.values()))
    _POLICIES = [(name, Policy, Policy()) for name in CAPABILITIES]
    Routing = defstruct("Routing", _POLICIES, bases=(_Routing,))
    Cache = defstruct("Cache", [(key, Period, 0.0) for key in _TTL_KEYS], bases=(_Cache,))


class LedgerSection(Struct, frozen=True):
    url: Annotated[str, v.starting_with("postgresql://", "postgres://")]


class Supervision(Struct, frozen=True):
    start_timeout: Timeout
    heartbeat_timeout: Timeout


class Http(Struct, frozen=True):
    allowed_hosts: Names
    rate_limit_rpm: Count
    max_request_bytes: Positive
    tokens: Annotated[dict[str, str], v.table_of(v.variable)]


class RemoteSection(Struct, frozen=True):
    listen: Annotated[str, v.starting_with("tcp://")]
    secret_key_env: Variable


class WorkerTable(Struct, frozen=True, kw_only=True):
    capability: Annotated[str, v.choice(*CAPABILITIES)]
    enabled: Flag = True
    description: Annotated[str, v.text] = ""
    aliases: Names = ()
    generation: Positive = 1  # built-in providers that a later release added have a higher one

    command: Annotated[tuple[str, ...], v.list_of(v.text)] = ()
    remote_keys: Annotated[tuple[str, ...], v.list_of(v.curve_key)] = ()
    base_url: Annotated[str, v.url] = ""
    base_url_env: Variable = ""
    api_key_env: Variable = ""
    api_key_required: Flag = True
    env: Annotated[dict[str, str], v.table_of(v.text)] = {}
    options: AnyTable = {}
    api: AnyTable = {}  # These three are checked in generic.py.
    mcp: AnyTable = {}
    result: AnyTable = {}

    cost_per_call: Annotated[Nanos, v.dollars] = 0
    daily_budget_usd: Cap = None
    free_calls_per_month: Count = 0
    free_plan_calls: Count = 0  # a month's, which `frugal keys set` offers; routing ignores it
    quota: Annotated[str, v.name] = ""

    filters: Annotated[tuple[str, ...], v.list_of(v.choice(*FILTERS))] = ()
    narrow: Flag = False
    pinned_only: Flag = False
    hosts: Domains = ()
    hosted: Annotated[bool | None, v.flag] = None
    guards_addresses: Flag = False

    timeout: Timeout = 10.0
    rate_limit: Annotated[v.Rate | None, v.rate] = None
    max_concurrency: Positive = 128
    processes: Annotated[int, v.whole(1, 64)] = 1
    idle_timeout: Annotated[float, v.duration] = 300.0
    memory_limit_mb: Count = 512


class Provider(WorkerTable, frozen=True, kw_only=True):
    """A worker's table, joined with what the environment gives it."""

    name: str
    folder: Path  # where `command` runs
    api_key: str = ""
    contact: str = ""
    has_own_address: bool = False  # it takes its address from the user, as SearXNG does
    denial: str | None = None  # which routing key bars it
    needs_opt_in: bool = False  # the denial ends once the user enables it by name

    def __repr__(self) -> str:
        return f"Provider({self.name!r})"  # The key must never reach a log.

    @property
    def is_paid(self) -> bool:
        return self.cost_per_call > 0

    @property
    def missing(self) -> str | None:
        """What it lacks to be configured."""
        if not self.enabled:
            return f"workers.{self.name}.enabled is false"
        if not self.command:  # A remote worker brings its own key.
            return None
        if self.api_key_env and self.api_key_required and not self.api_key:
            return f"{self.api_key_env} is not set"
        if self.base_url_env and not self.base_url:
            return f"{self.base_url_env} is not set"
        return None

    @property
    def why_off(self) -> str | None:
        """Why it is never called, pinned or not."""
        return self.missing or self.denial

    @property
    def is_hosted(self) -> bool:
        """Whether what we send it leaves the operator's network."""
        if self.hosted is not None:
            return self.hosted
        if self.base_url:
            return not looks_private(urlsplit(self.base_url).hostname or "")
        return self.is_paid or bool(self.api_key_env)

    @property
    def is_own(self) -> bool:
        """Whether the user runs it. Their own instance may well have a public address."""
        return not self.is_hosted or (self.has_own_address and self.hosted is None)

    @property
    def is_keyless(self) -> bool:
        """Whether it is someone else's service, with which the user has no account."""
        key_is_remote = not self.command and self.api_key_env and self.api_key_required
        return not (self.is_own or self.is_paid or any(self.secrets) or key_is_remote)

    @property
    def secrets(self) -> tuple[str, ...]:
        return (self.api_key, urlsplit(self.base_url).password or "")

    @property
    def account(self) -> str:
        """Whose cooldown it has. Another key, or none, or another address is another account."""
        digest = sha256(f"{self.base_url} {self.api_key}".encode()).hexdigest()[:12]
        return f"{self.quota or self.name}:{digest}"


class Sections(Struct, frozen=True):
    contact: Annotated[str, v.contact]
    limits: Limits
    routing: Routing
    budget: Budget
    cache: Cache
    ledger: LedgerSection
    supervision: Supervision
    mcp: Mcp
    http: Http
    remote: RemoteSection


class ConfigWarning(NamedTuple):
    """A bad value, for which the default is used, or a setting that has no effect."""

    path: Path
    key: str
    problem: str
    default: Any = None

    def __str__(self) -> str:
        instead = "" if self.default is None else f'; using "{self.default}"'
        return f"{self.as_error()}{instead}"

    def as_error(self) -> ConfigError:
        return ConfigError.about(self.path, self.key, self.problem)


class Config(Sections, frozen=True):
    workers: dict[str, Provider]  # in the files' order
    home: Path
    path: Path  # the user's file, which need not exist
    environment: dict[str, str]  # the stored keys, under the process's variables
    warnings: tuple[ConfigWarning, ...]
    has_default_budget: bool = False  # `budget.daily_usd` is the default, not the user's

    def __repr__(self) -> str:
        return f"Config({str(self.path)!r})"

    @property
    def keeps_stats(self) -> bool:
        return self.environment.get("FRUGAL_STATS", "").lower() not in ("off", "0", "false")

    def callable_providers(self) -> list[Provider]:
        return [provider for provider in self.workers.values() if not provider.why_off]

    def provider(self, name: str) -> Provider | None:
        """Find a provider by its name or an alias, in any case."""
        name = name.strip().lower()
        by_alias = (provider for provider in self.workers.values() if name in provider.aliases)
        return self.workers.get(name) or next(by_alias, None)
