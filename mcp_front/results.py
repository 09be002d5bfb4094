"""How a tool call ends. Clients show either `fields` or `text`, so each is complete."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar

from msgspec import Struct, to_builtins

from kernel import Problem, Reason, Skip
from mcp_front.arguments import BadArgument
from mcp_front.delimiting import delimit, delimited, single_line
from mcp_front.receipt import Fields, Receipt
from mcp_front.wording import AGENT, Audience, Sentence, Words
from protocol.results import Image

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

    def images(self) -> list[Image]:
        """They go beside the text, and are in neither it nor `fields`."""
        return []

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
        self, problem: Problem | Sentence, advice: Sentence | str | None, skips: Sequence[Skip] = ()
    ) -> None:
        self.problem, self.skips = problem, skips
        self.advice = Sentence(advice) if isinstance(advice, str) else advice

    def next_line(self, audience: Audience) -> str:
        assert self.advice
        advice = audience.word(self.advice)
        return f"Next: {advice[0].upper()}{advice[1:]}"


class Failed(Struct, frozen=True):
    is_error: ClassVar[bool] = True

    tool: str
    error: CallFailed
    receipt: Receipt

    @property
    def fields(self) -> Fields:
        if not isinstance(problem := self.error.problem, Problem):
            return self.receipt_fields
        found = {"error_body": problem.body, "archive_url": problem.archive_url}
        return self.receipt_fields | {name: value for name, value in found.items() if value}

    @property
    def receipt_fields(self) -> Fields:
        return {"error": AGENT.word(self.error.problem)} | self.receipt.fields()

    @property
    def text(self) -> str:
        problem = self.error.problem
        is_late = isinstance(problem, Problem) and problem.reason is Reason.DEADLINE
        return f"{'frugal' if is_late else self.tool}: {self.explain(AGENT, delimit)}"

    def explain(self, audience: Audience, quote: Callable[[str], str] = str) -> str:
        """`quote` sets the site's own words apart."""
        error = self.error
        problem = error.problem if isinstance(error.problem, Problem) else None
        lines = [error.next_line(audience)] if error.advice else []
        lines += map(str, self.receipt.attempts)
        skips = (skip for skip in error.skips if not problem or skip != problem.skip)
        lines += (f"- {skip.provider}: skipped: {skip.describe(audience.terms)}" for skip in skips)
        cause, *rest = map(
            single_line, [audience.word(error.problem), *lines, *self.receipt.lines()]
        )
        said = ["The site said:", quote(problem.body)] if problem and problem.body else []
        return "\n".join([cause, *said, *rest])


class Rejected(Struct, frozen=True):
    """A call with a bad argument. No provider was tried, so it has no receipt."""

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
