"""The calls. Each holds a tag, which the providers log and put in their answers."""

import itertools
import random
import re

from tests.soak.config import DOLLAR, KERNELS, PROVIDERS
from tests.soak.pages import DOCUMENTS, PARTS
from tests.soak.records import Call

# Each of a call's several pages has the call's tag and a number.
TAG = re.compile(r"(tag\d+x)(\d*)")
SECRET = "sesame"
SLOWLY = "slowly"  # A request that holds this word takes a while.

# A render costs about a hundred searches' CPU.
_MIX = {
    "search": 560,
    "read_top": 10,
    "extract": 220,
    "document": 30,
    "fragment": 10,
    "urls": 12,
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
    def __init__(self, seed, servers):
        self._random = random.Random(f"{seed} calls")
        self._site, self._hung_site = servers.site, servers.hung_site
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
            names = [name for name, spec in PROVIDERS.items() if spec.capability in capabilities]
            arguments["provider"] = self._random.choice(names)
        alike = 3 if kind in ("search", "extract") and chance() < 0.03 else 1
        alike = len(PARTS) if kind == "fragment" else alike
        calls = []
        for number in range(alike):
            call = Call(next(self._ids), kernel, tag, kind, tool, dict(arguments), capabilities)
            if kind == "fragment":
                call.arguments["url"] += str(PARTS[number])
            if chance() < (0.2 if alike == 1 else 0.4):
                call.arguments["max_cost_usd"] = self._random.choice(_CEILINGS) / DOLLAR
            if chance() < (0.04 if alike == 1 else 0.25):
                call.cancel_after_s = self._random.choice((0.005, 0.05, 1.0)) * chance()
            call.wants_progress = chance() < 0.2
            calls.append(call)
        return calls

    def call(self, kernel, kind, **more):
        tag = next(self._tags)
        tool, arguments, capabilities = self._shape(kind, tag)
        return Call(next(self._ids), kernel, tag, kind, tool, arguments | more, capabilities)

    def pinned_call(self, kernel, provider):
        return self.call(kernel, PROVIDERS[provider].capability, provider=provider)

    def window_call(self, window):
        """Most are paid and slow, so that some are in flight whenever the kernel dies."""
        paid = [("slow_search", {"provider": name}) for name in ("serper", "mcp-http")]
        free = [("search", {"provider": "mcp-stdio"}), ("extract", {})]
        kind, more = self._random.choice(paid * 3 + free)
        call = self.call(window, kind, **more)
        if self._random.random() < 0.1:
            call.cancel_after_s = self._random.uniform(0.01, 0.5)
        return call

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
            case "slow_search":
                return "search", {"query": f"{query} {SLOWLY}"}, ("search",)
            case "slow_read":
                return "extract", {"url": f"{article}&{SLOWLY}"}, ("extract",)
            case "hung":
                return "extract", {"url": self._hung_site.url(f"/article?{tag}")}, ("extract",)
            case "document":
                return "extract", {"url": self._site.url(f"/{pick(DOCUMENTS)}?{tag}")}, ("extract",)
            case "fragment":  # Each of the calls adds the number of its part.
                path = pick(
                    (f"/manual?{tag}#s", f"/manual?{tag}#section-", f"/report.pdf?{tag}#page=")
                )
                return "extract", {"url": self._site.url(path)}, ("extract",)
            case "urls":
                names = self._random.sample(["article", "article", "gone", *DOCUMENTS], 3)
                urls = [self._site.url(f"/{name}?{tag}{n}") for n, name in enumerate(names)]
                return "extract", {"urls": urls}, ("extract",)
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
