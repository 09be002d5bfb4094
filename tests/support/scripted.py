"""Providers whose every answer a test dictates, behind real worker processes.

free = providers.add("free", error("transient"), HITS)    # the last step repeats
async with in_process(providers.config) as frugal: ...
assert len(free.requests) == 2
"""

import json
from pathlib import Path

from tests.support.site import Response, Site

WORKER = ["{python}", "-P", str(Path(__file__).with_name("scripted_worker.py"))]


def hits(*urls, delay=0, **fields):
    found = [{"url": url, "title": f"About {url}", "snippet": "Text"} for url in urls]
    return {"reply": {"search": {"hits": found, **fields}}, "delay": delay}


def page(markdown="Some words.", url="", delay=0, **fields):
    return {"reply": {"page": {"url": url, "markdown": markdown, **fields}}, "delay": delay}


def error(kind, cause="provider", message="it broke", delay=0, **fields):
    report = {"kind": kind, "cause": cause, "message": message, **fields}
    return {"reply": {"error": report}, "delay": delay}


def fault(name):
    return HITS | {"fault": name}


HITS = hits("https://example.org/a")
EMPTY = hits()
HANG = HITS | {"delay": 3600}
NEEDS_JS = error("permanent", "needs_js", "page likely requires JS")


class Scripted:
    def __init__(self, steps):
        self.steps = list(steps)
        self.requests = []

    def __call__(self, visit):
        self.requests.append(request := json.loads(visit.body))
        step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
        return Response(json.dumps(step(request) if callable(step) else step))


class Providers(Site):
    def __init__(self):
        super().__init__()
        # The local readers are off, so that only what the test adds is in a chain.
        self.workers = {"readability": {"enabled": False}, "playwright": {"enabled": False}}

    @property
    def config(self):
        return {"workers": self.workers}

    def add(self, name, *steps, **table):
        self.routes[f"/{name}"] = provider = Scripted(steps or [HITS])
        defaults = {"capability": "search", "command": WORKER, "base_url": self.url(f"/{name}")}
        # With this the kernel looks no name up, so tests can use made-up public hosts.
        self.workers[name] = defaults | {"guards_addresses": True} | table
        return provider


def outcomes(result):
    fields = getattr(result, "fields", None) or result.structured_content
    return [(attempt["provider"], attempt["outcome"]) for attempt in fields["attempts"]]
