"""A result's fields as readable text. Clients show one form or the other, so this is complete."""

from collections.abc import Iterator, Sequence

from kernel import Problem, Reason, Skip, format_usd, to_nanos
from mcp_front.catalog import FORMATS
from mcp_front.receipt import Fields

_ADVICE = {
    Reason.UNCONFIGURED: "Leave `provider` out, or ask the user to run `frugal doctor`.",
    Reason.DENIED: "Leave `provider` out, or ask the user to change the deny list.",
    Reason.CEILING: "Raise max_cost_usd, if the answer is worth it.",
    Reason.BUDGET: "Use a free provider, or ask the user to run `frugal routes`.",
    Reason.LEDGER: "Use a free provider, or ask the user to run `frugal doctor`.",
    Reason.PAST_THE_END: "Start again from offset 0, or use the last result's next_offset.",
    Reason.COOLDOWN: "Try again when the rest is over.",
    Reason.PRIVATE: "Only a provider on this machine may read it; ask the user to enable one.",
    Reason.UNFIXABLE: "No provider can get this. Check the URL, or search for the page.",
    Reason.NEEDS_JS: "Call frugal__browse with the same URL.",
    Reason.EXHAUSTED: "If the errors are transient, try again shortly; else use another source.",
    Reason.DEADLINE: "Try again, or pin a provider that has not been tried.",
    Reason.LOOP: "The answer will not change. Use what you have, reword it, or try another source.",
    Reason.BUSY: "Make fewer calls at once, and try again in a moment.",
}


def success_text(fields: Fields) -> str:
    blocks = list(_hits(fields) if "results" in fields else _page(fields))
    notes = [f"Warning: {warning}" for warning in fields.get("warnings", ())]
    if "reason" in fields:
        notes.append(f"Route: {fields['reason']}")
    return "\n\n".join([*blocks, "\n".join([*notes, *_receipt(fields)])])


def failure_text(tool: str, problem: Problem, skips: Sequence[Skip], fields: Fields) -> str:
    speaker = "frugal" if problem.reason is Reason.DEADLINE else tool
    return "\n".join(
        [
            f"{speaker}: {problem.message}",
            f"Next: {_ADVICE[problem.reason]}",
            *map(_attempt, fields["attempts"]),
            *(f"- {s.provider}: skipped: {s.why}" for s in skips if s.why not in problem.message),
            f"Total cost: {_money(fields['total_cost_usd'])}",
        ]
    )


def _hits(fields: Fields) -> Iterator[str]:
    if not fields["results"]:
        yield "No results."
    for number, hit in enumerate(fields["results"], 1):
        dated = f" ({hit['published_at']})" if "published_at" in hit else ""
        lines = (f"{number}. {hit['title']}{dated}", hit["url"], hit["snippet"])
        yield "\n   ".join(filter(None, lines))
    for page in fields.get("pages", ()):
        if "content" in page:
            size = f"{page['chars_returned']:,} of {page['chars_total']:,} characters"
            yield f"--- {page['url']} ({size}) ---\n{page['content']}"
        else:
            yield f"--- {page['url']} (not read: {page['error']}) ---"


def _page(fields: Fields) -> Iterator[str]:
    labels = {"title": "Title", "byline": "By", "url": "URL"}
    yield "\n".join(f"{label}: {fields[key]}" for key, label in labels.items() if key in fields)
    contents = {name: fields[name] for name in FORMATS if fields.get(name)}
    for name, content in contents.items():
        yield f"--- {name} ---\n{content}" if len(contents) > 1 else content.rstrip()
    if fields.get("links"):
        yield "\n".join(["Links:", *fields["links"]])
    if fields.get("truncated"):
        size = f"{fields['chars_returned']:,} of {fields['chars_total']:,} characters"
        more = "Leave out focus to read it all."
        if "next_offset" in fields:
            more = f"For more, call again with offset={fields['next_offset']}."
        if call := fields.get("continue_with"):
            more = f"For more, call {call['tool']} with url={call['url']} offset={call['offset']}"
        yield f"[frugal: {size}. {more}]"


def _receipt(fields: Fields) -> Iterator[str]:
    parts = [
        fields["provider_used"],
        _money(fields["total_cost_usd"]),
        f"{fields['latency_ms']} ms",
    ]
    parts.append(f"~{fields['est_tokens']:,} tokens")
    if fields.get("cached"):
        parts.append(f"cached {fields['cache_age_ms'] / 1000:.0f} s ago")
    yield f"Receipt: {', '.join(parts)}"
    if len(fields["attempts"]) > 1:
        yield from map(_attempt, fields["attempts"])


def _attempt(attempt: Fields) -> str:
    cost = _money(attempt["cost_usd"]) + " (cost_uncertain)" * ("cost_uncertain" in attempt)
    ending = attempt["outcome"]
    if "error" in attempt:
        ending = f"{attempt['error_kind']} error"
    line = f"- {attempt['provider']}: {ending}, {cost}, {attempt['latency_ms']} ms"
    return f"{line}: {attempt['error']}" if "error" in attempt else line


def _money(dollars: float) -> str:
    return format_usd(to_nanos(dollars)) if dollars else "$0"
