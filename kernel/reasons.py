"""Why a provider was skipped, why a call failed, and what to know about an answer.

Each is a value with a kind and fields. `describe` words it, by default for an agent.
"""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from msgspec import Struct

from kernel.billing.budgets import Meter
from kernel.billing.money import Nanos, format_usd
from protocol.errors import ErrorCode


class ArgumentNames(NamedTuple):
    """How the reader spells the arguments that a message mentions."""

    ceiling: str = "max_cost_usd"
    pin: str = 'pin provider="{}"'


_AGENT = ArgumentNames()


class Reason(StrEnum):
    UNCONFIGURED = auto()
    DENIED = auto()
    SET_APART = auto()  # it serves only its own hosts, or only when pinned
    CEILING = auto()
    BUDGET = auto()
    LEDGER = auto()  # a budget cannot be checked
    COOLDOWN = "resting"  # the word in execute's `reason` field
    PRIVATE = auto()  # this provider may not see this URL
    UNFIXABLE = auto()  # the target is gone, invalid or refused
    NEEDS_JS = auto()
    NO_BROWSER = auto()  # it needs JavaScript, and no browser is installed or allowed
    EXHAUSTED = auto()
    DEADLINE = auto()
    LOOP = auto()
    BUSY = auto()


# When every provider was skipped, the first of these that applies is reported.
ALL_SKIPPED = {
    Reason.CEILING: "no {} provider fits under {ceiling}",
    Reason.LEDGER: "no paid {} provider can be called until the ledger works",
    Reason.BUDGET: "every configured {} provider is over its budget",
    Reason.COOLDOWN: "no {} provider is available right now",
    Reason.PRIVATE: "no {} provider may be given this URL",
    Reason.DENIED: "every configured {} provider is denied",
    Reason.UNCONFIGURED: "no {} provider is configured",
}
_PIN_SKIPPED = {
    Reason.UNCONFIGURED: "provider {} not configured: {}",
    Reason.DENIED: 'provider "{}" is {}',
    Reason.CEILING: "{} {}",
}


class Skip(Struct, frozen=True):
    provider: str
    reason: Reason
    detail: str | None = None  # None for CEILING, which has a price instead
    price: Nanos = 0
    passes_in_s: float | None = None  # for a rate limit, which is worth waiting out

    @property
    def why(self) -> str:
        return self.describe()

    def describe(self, names: ArgumentNames = _AGENT) -> str:
        return self.detail or f"costs {format_usd(self.price)} per call, above {names.ceiling}"


class Problem(Struct, frozen=True):
    reason: Reason
    detail: str | None = None
    capability: str | None = None  # instead of a detail, when all its providers were skipped
    skip: Skip | None = None  # instead of a detail, when the pinned provider was skipped
    code: ErrorCode | None = None
    body: str | None = None  # the start of the site's error reply, which is page content
    archive_url: str | None = None  # where a copy of a page that is gone may be

    @property
    def message(self) -> str:
        return self.describe()

    def describe(self, names: ArgumentNames = _AGENT) -> str:
        if self.skip:
            wording = _PIN_SKIPPED.get(self.reason, 'provider "{}" unavailable: {}')
            return wording.format(self.skip.provider, self.skip.describe(names))
        if self.capability:
            return ALL_SKIPPED[self.reason].format(self.capability, ceiling=names.ceiling)
        return self.detail or self.reason


class NoticeKind(Enum):
    IGNORED_FILTERS = auto()
    NARROW_INDEX = auto()
    WEAK_HITS = auto()
    NO_FRAGMENT = auto()
    SKIPPED = auto()
    NEARLY_SPENT = auto()


_NARROW = {
    NoticeKind.NARROW_INDEX: ", so it may miss relevant pages",
    NoticeKind.WEAK_HITS: ", and these hits match the query poorly, so they may be off topic",
}
_PAGE_FILTERS = {
    "scope": "cannot return the whole page; this is its main content",
    "screenshot": "cannot take a screenshot",
}


class Notice(Struct, frozen=True):
    """A warning that comes with an answer."""

    kind: NoticeKind
    provider: str
    filters: tuple[str, ...] = ()
    broader: str | None = None  # a provider with a wider index
    skip: Skip | None = None
    meter: Meter | None = None

    def __str__(self) -> str:
        return self.describe()

    def describe(self, names: ArgumentNames = _AGENT) -> str:
        if self.skip:
            return f"skipped {self.provider}: {self.skip.describe(names)}"
        if self.meter:
            return f"{self.meter} spent of the {self.meter.name} budget"
        if self.kind is NoticeKind.NO_FRAGMENT:
            return f"{self.provider} is hosted, so it read the URL without its #fragment"
        if self.kind in _NARROW:
            text = f"{self.provider} searches only a small part of the web{_NARROW[self.kind]}"
            if not self.broader:
                return text
            return f"{text}; for a wider search, {names.pin.format(self.broader)}"
        if lacks := [_PAGE_FILTERS[name] for name in self.filters if name in _PAGE_FILTERS]:
            return f"{self.provider} {', and it '.join(lacks)}"
        text = f"{self.provider} cannot filter by {' or '.join(self.filters)}"
        if any(name.endswith("_domains") for name in self.filters):
            return f"{text}; hits from unwanted domains were removed afterwards"
        return text
