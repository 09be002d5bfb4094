"""The calls. Each holds a tag, which the providers log and put in their answers."""

import itertools
import random
import re

from tests.soak.evidence import Call
from tests.soak.terms import DOLLAR, KERNELS, PROVIDERS

# A page that `read_top` reads has its search's tag and a number.
TAG = re.compile(r"(tag\d+x)(\d*)")
SECRET = "sesame"

# A render costs about a hundred searches' CPU.
_MIX = {
    "search": 560,
    "read_top": 10,
    "extract": 270,
    "gone": 10,
    "archive": 10,
    "signed": 10,
    "execute_search": 80,
    "execute_read": 50,
    "execute_shell": 2,
    "extract_shell": 2,
    "browse": 5,
    "bad_input": 12,
}
_CEILINGS = (0, 1_000_000, 2_000_000, 8_000_000, 9_000_000)


class Workload:
    def __init__(self, seed, site):
        self._random = random.Random(f"{seed} calls")
        self._site = site
        self._tags = (f"tag{number}x" for number in itertools.count())
        # Apart, so that the timing of these reads does not change which call gets which fault.
        self._changing_tags = (f"tag{number}x" for number in itertools.count(10**9))
        self._ids = itertools.count(1)

    def next_calls(self):
        """One call, or several alike that are made together and may share a request."""
        chance = self._random.random
        (kind,) = self._random.choices(list(_MIX), list(_MIX.values()))
        kernel, tag = self._random.choice(KERNELS), next(self._tags)
        tool, arguments, capabilities = self._shape(kind, tag)
        if len(capabilities) == 1 and chance() < 0.15:
            names = [name for name, terms in PROVIDERS.items() if terms.capability in capabilities]
            arguments["provider"] = self._random.choice(names)
        alike = 3 if kind in ("search", "extract") and chance() < 0.03 else 1
        calls = []
        for _ in range(alike):
            call = Call(next(self._ids), kernel, tag, kind, tool, dict(arguments), capabilities)
            if chance() < (0.2 if alike == 1 else 0.4):
                call.arguments["max_cost_usd"] = self._random.choice(_CEILINGS) / DOLLAR
            if chance() < (0.04 if alike == 1 else 0.25):
                call.cancel_after_s = self._random.choice((0.005, 0.05, 1.0)) * chance()
            call.wants_progress = chance() < 0.2
            calls.append(call)
        return calls

    def pinned_call(self, kernel, provider):
        capability, tag = PROVIDERS[provider].capability, next(self._tags)
        tool, arguments, capabilities = self._shape(capability, tag)
        arguments["provider"] = provider
        return Call(next(self._ids), kernel, tag, capability, tool, arguments, capabilities)

    def read_call(self, kernel):
        tag = next(self._tags)
        return Call(next(self._ids), kernel, tag, "extract", *self._shape("extract", tag))

    def changing_page(self, kernel):
        """Makes the calls that read one page, which is different at each fetch."""
        tag = next(self._changing_tags)
        page = {"url": self._site.url(f"/changing?{tag}"), "provider": "readability"}
        return lambda **arguments: Call(
            next(self._ids), kernel, tag, "changing", "extract", page | arguments, ("extract",)
        )

    def _shape(self, kind, tag):
        """The tool, its arguments, and the capabilities whose providers make up its chain."""
        pick, query = self._random.choice, f"harbour tides {tag}"
        article, shell = (self._site.url(f"/{page}?{tag}") for page in ("article", "shell"))
        match kind:
            case "search":
                extra = pick(({}, {}, {"max_results": 2}, {"freshness": "week"}))
                return "search", {"query": query} | extra, ("search",)
            case "read_top":
                return "search", {"query": query, "read_top": 2}, ("search",)
            case "extract":
                extra = pick(({}, {}, {"formats": ["text"]}, {"max_chars": 300}))
                return "extract", {"url": article} | extra, ("extract",)
            case "gone":
                return "extract", {"url": self._site.url(f"/gone?{tag}")}, ("extract",)
            case "archive":
                return "extract", {"url": self._site.url(f"/archive?{tag}")}, ("extract",)
            case "signed":
                return "extract", {"url": f"{article}&sig={SECRET}#token={SECRET}"}, ("extract",)
            case "execute_search":
                priority = pick(("cheap", "balanced", "balanced", "premium"))
                return "execute", {"intent": f"search {query}", "priority": priority}, ("search",)
            case "execute_read":
                return "execute", {"intent": f"read {article}"}, ("extract",)
            case "execute_shell":
                return "execute", {"intent": f"read {shell}"}, ("extract", "browse")
            case "extract_shell":
                return "extract", {"url": shell}, ("extract", "browse")
            case "browse":
                return "browse", {"url": shell}, ("browse",)
        return "search", {"query": query, "max_results": "many"}, ()
