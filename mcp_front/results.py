"""How a tool call ends. Clients show either `fields` or `text`, so each is complete."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec import Struct, to_builtins

from kernel import Problem, Reason, Skip
from mcp_front.arguments import BadArgument
from mcp_front.delimiting import delimited, single_line
from mcp_front.receipt import Fields, Receipt
from mcp_front.wording import AGENT, Audience, Sentence, Words

ADVICE = {
    Reason.UNCONFIGURED: "Leave `{provider}` out, or {ask_user}run `frugal doctor`.",
    Reason.DENIED: "Leave `{provider}` out, or {ask_user}change the deny list.",
    Reason.CEILING: "Raise {max_cost_usd}, if the answer is worth it.",
    Reason.BUDGET: "Use a free provider, or {ask_user}run `frugal routes`.",
    Reason.LEDGER: "Use a free provider, or {ask_user}run `frugal doctor`.",
    Reason.COOLDOWN: "Try again when the rest is over.",
    Reason.PRIVATE: "Only a provider on this machine may read it; {ask_user}enable one.",
    Reason.UNFIXABLE: "No provider can get this. Check the URL, or search for the page.",
    Reason.NEEDS_JS: "{call_browse} with the same URL.",
    Reason.NO_BROWSER: "No browser is available: {ask_user}run `frugal doctor`.",
    Reason.EXHAUSTED: "If the errors are transient, try again shortly; else use another source.",
    Reason.DEADLINE: "Try again, or pin a provider that has not been tried.",
    Reason.LOOP: "Use what you have, reword it, try another source, or wait.",
    Reason.BUSY: "Make fewer calls at once, and try again in a moment.",
}

# The fields of a content that belong to its receipt.
_SIZE_FIELDS = ("truncated", "chars_returned", "chars_total", "next_offset")


class Content(Struct, kw_only=True, omit_defaults=True):
    """What one tool found. Each tool has a subclass, whose fields the caller gets."""

    def blocks(self) -> Iterator[str]:
        """Its text, in paragraphs. An agent gets all but each `OwnLine` delimited as the web's."""
        raise NotImplementedError

    def chars(self) -> int:
        """How much was returned, for the receipt's token estimate."""
        return sum(map(len, self.blocks()))

    def cut_note(self) -> Sentence | None:
        """What was left out, and how to get it."""
        return None

    def route_note(self) -> str | None:
        return None

    def fields(self) -> Fields:
        return dict(to_builtins(self))


class Success(Struct, frozen=True):
    is_error: ClassVar[bool] = False

    content: Content
    warnings: Sequence[Words]
    receipt: Receipt

    @property
    def fields(self) -> Fields:
        return self.content.fields() | self._account()

    @property
    def receipt_fields(self) -> Fields:
        """`fields` without the content."""
        content = self.content.fields()
        return {name: content[name] for name in _SIZE_FIELDS if name in content} | self._account()

    @property
    def text(self) -> str:
        return "\n\n".join([*delimited(self.content.blocks()), *self.footer(AGENT)])

    def footer(self, audience: Audience) -> Iterator[str]:
        """Our own paragraphs, which follow the content's."""
        if cut_note := self.content.cut_note():
            yield f"[frugal: {single_line(audience.word(cut_note))}]"
        lines = [f"Warning: {warning}" for warning in self._warnings(audience)]
        if route_note := self.content.route_note():
            lines.append(f"Route: {route_note}")
        yield "\n".join(map(single_line, [*lines, *self.receipt.lines()]))

    def _account(self) -> Fields:
        warnings = {"warnings": self._warnings(AGENT)} if self.warnings else {}
        return self.receipt.fields() | warnings

    def _warnings(self, audience: Audience) -> list[str]:
        return list(dict.fromkeys(map(audience.word, self.warnings)))


class CallFailed(Exception):
    """Raised by a tool that has no answer to give."""

    def __init__(
        self, problem: Problem | Sentence, advice: str, skips: Sequence[Skip] = ()
    ) -> None:
        self.problem, self.advice, self.skips = problem, Sentence(advice), skips


class Failed(Struct, frozen=True):
    is_error: ClassVar[bool] = True

    tool: str
    error: CallFailed
    receipt: Receipt

    @property
    def fields(self) -> Fields:
        return self.receipt_fields

    @property
    def receipt_fields(self) -> Fields:
        return {"error": AGENT.word(self.error.problem)} | self.receipt.fields()

    @property
    def text(self) -> str:
        problem = self.error.problem
        is_late = isinstance(problem, Problem) and problem.reason is Reason.DEADLINE
        return f"{'frugal' if is_late else self.tool}: {self.explain(AGENT)}"

    def explain(self, audience: Audience) -> str:
        error = self.error
        lines = [audience.word(error.problem), f"Next: {audience.word(error.advice)}"]
        lines += map(str, self.receipt.attempts)
        told = error.problem.skip if isinstance(error.problem, Problem) else None
        skips = (skip for skip in error.skips if skip != told)
        lines += (f"- {skip.provider}: skipped: {skip.describe(audience.terms)}" for skip in skips)
        return "\n".join(map(single_line, [*lines, *self.receipt.lines()]))


class Rejected(Struct, frozen=True):
    """A call with a bad argument. Nobody was asked, so it has no receipt."""

    is_error: ClassVar[bool] = True

    tool: str
    error: BadArgument

    @property
    def fields(self) -> Fields:
        return {"error": str(self.error)}

    receipt_fields = fields

    @property
    def text(self) -> str:
        return f"{self.tool}: {self.error}"


ToolResult = Success | Failed | Rejected
