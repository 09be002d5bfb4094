"""What the hooks of one session remember between events: one small file, held under a lock."""

from __future__ import annotations

from . import fastjson, files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .fastjson import Json

_LABEL_CHARACTERS = 42  # Claude Code puts the hook's name before its text.


def folder() -> str:
    return files.in_config("frugal", "sessions")


def state_path(event: Json) -> str:
    return f"{folder()}/{files.fingerprint(event['session_id'])}.json"


def worker_transcripts(main_transcript: str) -> dict[str, str]:
    """Each worker's transcript, by agent id."""
    found = files.find(main_transcript.removesuffix(".jsonl") + "/subagents", ".jsonl")
    return {files.stem(path).removeprefix("agent-"): path for path in found}


class Session:
    """`with Session(event) as session` loads the attributes below, and saves them after."""

    def __init__(self, event: Json) -> None:
        self._path = state_path(event)
        self.id: str = event["session_id"]
        self.transcript: str = event.get("transcript_path") or ""
        self.metrics = files.metrics_path()
        self.main_model: str | None = None
        self.searches = 0  # since the last prompt or delegation
        self.prompt_delegated = True  # False from a prompt until its first delegation

        # How far each transcript has been billed.
        self.main_cursor: Json = {}
        self.worker_cursors: dict[str, Json] = {}
        self.stopped: list[str] = []  # workers whose stop event came, until their result does
        self.ended_silently: list[str] = []  # workers whose result came without one
        self.last_runs: dict[str, list[Json]] = {}  # usage by agent, in case the run has failed

        # Not yet in the metrics.
        self.prompts = 0
        self.delegated_prompts = 0
        self.injections: list[list[Any]] = []  # transcript size, characters, whether after a wipe
        self.denied_calls: list[str] = []
        self.carried_tokens = 0  # our text that is already in the main context

        # For FRUGAL_BUDGET_USD.
        self.spend_cursors: dict[str, Json] = {}
        self.spent = 0
        self.unpriced_model = ""  # one that `spent` has had to leave out

    def __enter__(self) -> Session:
        self._file = files.open_locked(self._path)
        saved = fastjson.parse_object(self._file.read())
        self._is_new = saved is None
        if saved:
            vars(self).update(saved)
        else:
            # Workers from before a resume were billed back then.
            for agent_id, path in worker_transcripts(self.transcript).items():
                self.worker_cursors[agent_id] = {"offset": files.size(path)}
        return self

    def __exit__(self, *_: object) -> None:
        # After an error too: a run whose line was written must not be billed again.
        kept = {name: value for name, value in vars(self).items() if name[0] != "_"}
        with self._file as file:
            file.seek(0)
            file.write(fastjson.dumps(kept).encode())
            file.truncate()

    @property
    def is_new(self) -> bool:
        return self._is_new

    def note_result(self, agent_id: str) -> None:
        """A worker's result has reached its caller.

        One that ran out of turns fires no stop event. Its transcript may not be complete yet, so
        it is billed at the next prompt or stop.
        """
        if agent_id in self.stopped:
            self.stopped.remove(agent_id)
        else:
            self.ended_silently.append(agent_id)

    def note_injection(self, characters: int, *, after_wipe: bool = False) -> None:
        """Remember text that we put in the main context, so that the bill can charge us for it."""
        characters += _LABEL_CHARACTERS
        self.injections.append([files.size(self.transcript), characters, after_wipe])

    def note_denial(self, event: Json, reason: str) -> None:
        self.denied_calls.append(event.get("tool_use_id", ""))
        self.note_injection(len(reason))
