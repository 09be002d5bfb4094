"""Compares the main loop's requests with those that it would have made without the plugin.

The comparison is in tokens at the main model's rates, by agent, under three headings:

    spared    A worker's tool calls, had the main loop made them in the same rounds. Their results
              would also have stayed in the context, to be read again by every later request.
    repeated  The part of that which the main loop did after all.
    overhead  What the main loop paid only because of the plugin: our own text, denied calls,
              briefs and replies, and the requests that those took.
"""

from __future__ import annotations

from . import agents
from .file_access import FileAccess
from .prices import KINDS
from .transcript import Transcript, call_sizes, estimate_tokens, merge, notified_tasks
from .worker_work import subjects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json
    from .session import SessionState
    from .transcript import ModelRequest, ToolUse

PLUGIN = ""  # in place of an agent, for the cost of the policy and of denials

_NOTIFICATION_FRAME_CHARACTERS = 750  # Claude Code wraps a notification in a warning.
_MAX_SUBJECTS_REMEMBERED = 500


def collect(session: SessionState) -> dict[str, Json]:
    """The usage under each heading, by agent, since this was last called."""
    transcript = Transcript(session.transcript, {"offset": session.main_offset}, in_full=True)
    requests = transcript.requests
    session.main_offset = transcript.cursor["offset"]
    # A request whose results are not written yet is read again next time.
    if requests and any(call.result_characters is None for call in requests[-1].calls):
        session.main_offset = requests[-1].start
    comparison = _Comparison(session)
    messages = transcript.messages[::-1]
    for position, request in enumerate(requests):
        while messages and messages[-1][0] < request.start:
            comparison.add_message(messages.pop()[1])
        if request.start < session.main_offset:
            following = requests[position + 1] if position + 1 < len(requests) else None
            comparison.add_request(request, following)
    for start, text in reversed(messages):
        if start < session.main_offset:
            comparison.add_message(text)
    comparison.credit_runs(max(transcript.timestamps, default=""))
    return comparison.totals()


class _Comparison:
    """What must outlast one call of `collect` is kept in the session."""

    def __init__(self, session: SessionState) -> None:
        self._session = session
        self._usages: dict[str, dict[str, list[Json]]] = {}

    def totals(self) -> dict[str, Json]:
        merged = {
            agent: {heading: total for heading, part in usages.items() if (total := merge(part))}
            for agent, usages in self._usages.items()
        }
        return {agent: headings for agent, headings in merged.items() if headings}

    def add_request(self, request: ModelRequest, following: ModelRequest | None) -> None:
        session = self._session
        session.last_request = session.last_request or _summary(request)
        injected = self._take_injections(request.start)
        for agent, tokens in session.added_tokens.items():
            self._book(agent, "overhead", read=tokens)
        for run in session.credited_runs:
            self._credit(run, read=run["tokens"])
        self.credit_runs(request.timestamp)
        session.last_request = _summary(request)
        self._charge(PLUGIN, injected)
        # The size that the context would have had: what one more or one fewer request is worth.
        context = request.context_tokens - sum(session.added_tokens.values())
        context += sum(run["tokens"] for run in session.credited_runs)
        session.last_request["context"] = max(0, context)
        self._add_calls(request, following)

    def add_message(self, text: str) -> None:
        """A background worker's reply comes as a message, after a request that only waited."""
        last = self._session.last_request
        workers = self._session.worker_agents
        agent = next((workers[task] for task in notified_tasks(text) if task in workers), None)
        if last and agent:
            self._charge(agent, estimate_tokens(len(text) + _NOTIFICATION_FRAME_CHARACTERS))
            if last["ended_turn"]:
                self._charge(agent, last["output"], output=last["output"], read=last["context"])
                last["ended_turn"] = False

    def credit_runs(self, timestamp: str) -> None:
        """Credit the runs that had ended by then, and take back those that were retried."""
        session = self._session
        if not session.last_request:
            return
        for run in [run for run in session.credited_runs if run.get("failed")]:
            self._cancel(run)
        for run in [run for run in session.finished_runs if run["ended_at"] <= timestamp]:
            session.finished_runs.remove(run)
            if not run.get("failed") and run["tokens"]:
                self._add_run(run)

    def _add_run(self, run: Json) -> None:
        session = self._session
        others = list(session.credited_runs)
        run |= {"initial_tokens": run["tokens"], "balance": {"write": 0, "output": 0, "read": 0}}
        read = run.pop("rounds") * session.last_request["context"] + run.pop("carried")
        self._credit(run, write=run["tokens"], output=run.pop("output"), read=read)
        session.credited_runs.append(run)
        # What was in the context already would not have been fetched twice.
        for key in list(run["subjects"]):
            had = session.main_subjects.get(key, 0)
            had += sum(other["subjects"].get(key, 0) for other in others)
            self._repeat(run, _take(run["subjects"], key, had))

    def _add_calls(self, request: ModelRequest, following: ModelRequest | None) -> None:
        # However many of its calls are extra, a request reads the context once.
        context = self._session.last_request["context"]
        for call, output, tokens in call_sizes(request, following):
            if (agent := self._cause(call)) is not None:
                self._charge(agent, tokens, output=output, read=context)
                context = 0
            elif self._deduct_if_repeated(call, tokens, output, context):
                context = 0

    def _cause(self, call: ToolUse) -> str | None:
        """The agent, or PLUGIN, because of which a call was made. None for the loop's own work."""
        session = self._session
        if call.id in session.denied_calls:
            session.denied_calls.remove(call.id)
            return PLUGIN
        if call.tool == "Skill" and str(call.input.get("skill")).startswith(agents.PREFIX):
            return PLUGIN
        return session.delegating_calls.pop(call.id, None)

    def _deduct_if_repeated(self, call: ToolUse, tokens: int, output: int, context: int) -> bool:
        session = self._session
        prompt = session.counted_calls.pop(call.id, None)
        if call.tool == "Bash" and prompt is None and not session.credited_runs:
            return False  # Not worth parsing.
        access = FileAccess(call.tool, call.input, call.cwd)
        keys = subjects(session, call, access)
        share = tokens // len(keys)
        if access.read:
            for key in keys:
                session.main_subjects[key] = max(share, session.main_subjects.pop(key, 0))
            for key in list(session.main_subjects)[:-_MAX_SUBJECTS_REMEMBERED]:
                del session.main_subjects[key]
        runs = session.credited_runs[::-1]
        for run in runs:
            if repeated := sum(_take(run["subjects"], key, share) for key in keys):
                self._repeat(run, repeated, output=output, read=context)
                return True
        # To go on exploring after a delegation is to do the worker's job, wherever it looks.
        if runs and runs[0]["prompt"] == prompt:
            self._repeat(runs[0], tokens, output=output, read=context)
            if access.read and runs[0].get("found_nothing"):  # There was something after all.
                self._cancel(runs[0])
            return True
        return False

    def _repeat(self, run: Json, tokens: int, *, output: int = 0, read: int = 0) -> None:
        tokens = min(tokens, run["tokens"])
        run["tokens"] -= tokens
        self._deduct(run, write=tokens, output=output, read=read)
        # Once most of a search has been done again, the rest of it spared nothing either.
        if run["tokens"] * 2 < run["initial_tokens"] and not run.get("edited"):
            self._cancel(run)

    def _cancel(self, run: Json) -> None:
        self._deduct(run, **run["balance"])
        self._session.credited_runs = [r for r in self._session.credited_runs if r is not run]

    def _take_injections(self, offset: int) -> int:
        """The tokens of our own text that entered the context before this offset."""
        session = self._session
        tokens = 0
        while session.injections and session.injections[0][0] <= offset:
            _, characters, is_new_context = session.injections.pop(0)
            if is_new_context:
                session.added_tokens, session.main_subjects, session.credited_runs = {}, {}, []
            tokens += estimate_tokens(characters)
        return tokens

    def _charge(self, agent: str, tokens: int, *, output: int = 0, read: int = 0) -> None:
        """Book overhead that leaves `tokens` more in the context."""
        self._book(agent, "overhead", write=tokens, output=output, read=read)
        self._session.added_tokens[agent] = self._session.added_tokens.get(agent, 0) + tokens

    def _credit(self, run: Json, **tokens: int) -> None:
        self._book(run["agent"], "spared", **tokens)
        for kind, count in tokens.items():
            run["balance"][kind] += count

    def _deduct(self, run: Json, **tokens: int) -> None:
        taken = {kind: _take(run["balance"], kind, count) for kind, count in tokens.items()}
        self._book(run["agent"], "repeated", **taken)

    def _book(self, agent: str, heading: str, **tokens: int) -> None:
        last = self._session.last_request
        usages = self._usages.setdefault(agent, {}).setdefault(heading, [])
        usages += [{**last["rate"], last["kinds"][kind]: count} for kind, count in tokens.items()]


def _take(amounts: dict[str, int], key: str, wanted: int) -> int:
    taken = min(wanted, amounts.get(key, 0))
    if taken:
        amounts[key] -= taken
    return taken


def _summary(request: ModelRequest) -> Json:
    usage = request.usage
    write = "cache_write_1h" if usage["cache_write_1h"] else "cache_write_5m"
    read = "cache_read"
    if not usage[write] and not usage[read]:  # Caching is off, as behind some gateways.
        write = read = "input"
    return {
        "rate": {key: value for key, value in usage.items() if key not in KINDS},
        "kinds": {"write": write, "read": read, "output": "output"},
        "context": request.context_tokens,
        "output": usage["output"],
        "ended_turn": not request.calls,
    }
