"""What the hooks of one session remember between events: one small file, held under a lock."""

from __future__ import annotations

import _blake2  # `hashlib` loads OpenSSL, which takes as long as starting Python.
import os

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


class SessionState:
    """`with SessionState(event) as session` loads the attributes below, and saves them after."""

    def __init__(self, event: Json) -> None:
        self._path = state_path(event)
        self.id: str = event["session_id"]
        self.transcript: str = event.get("transcript_path") or ""
        self.metrics = files.metrics_path()
        self.main_model: str | None = None
        self.hash_key = os.urandom(16).hex()
        self.prompt_number = 0
        self.prompt_delegated = True  # False from a prompt until its first delegation

        # The inline budget.
        self.searches = 0  # since the last prompt or delegation
        self.denied_searches: list[str] = []  # hashes, since the last prompt
        self.delegation_refused = False  # by one of our own guards, since the last prompt
        self.known_files = ""  # hashes of names, with spaces between

        # How far each transcript has been billed.
        self.main_offset = 0
        self.worker_cursors: dict[str, Json] = {}
        self.stopped: list[str] = []  # workers whose stop event came, until their result does
        self.ended_silently: list[str] = []  # workers whose result came without one

        # What the hooks saw, until `savings` meets it in the main transcript.
        self.prompts = 0
        self.delegated_prompts = 0
        self.injections: list[list[Any]] = []  # offset, characters, whether the context is new
        self.denied_calls: list[str] = []
        self.counted_calls: dict[str, int] = {}  # the prompt number of each search
        self.delegating_calls: dict[str, str] = {}  # the agent that each call reaches
        self.worker_agents: dict[str, str] = {}  # by agent id, for workers that we caused
        self.finished_runs: list[Json] = []

        # How the main context differs from one without the plugin.
        self.last_request: Json = {}
        self.added_tokens: dict[str, int] = {}  # by agent
        self.credited_runs: list[Json] = []
        self.main_subjects: dict[str, int] = {}  # tokens, by the hash of a file that was read

        # For FRUGAL_BUDGET_USD.
        self.spend_cursors: dict[str, Json] = {}
        self.spent = 0
        self.unpriced_model: str | None = None  # one that `spent` has had to leave out

    def __enter__(self) -> SessionState:
        self._file = files.open_locked(self._path)
        saved = fastjson.parse_object(self._file.read())
        self._is_new = saved is None
        if saved:
            # State from before an update of the plugin may have other attributes.
            vars(self).update((name, saved[name]) for name in vars(self).keys() & saved.keys())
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

    def digest(self, text: str) -> str:
        """Stands for a name or a call in this session's state, and cannot be read back."""
        data, key = text.encode("utf-8", "replace"), self.hash_key.encode()
        return _blake2.blake2b(data, digest_size=6, key=key).hexdigest()

    def start_prompt(self) -> None:
        self.prompt_number += 1
        self.searches = 0
        self.denied_searches = []
        self.delegation_refused = False

    def is_our_delegation(self, agent: str) -> bool:
        """Other agents would have run without the plugin, unless a denial led to them."""
        return agent.startswith("frugal:") or bool(self.denied_searches)

    def record_result(self, agent_id: str) -> None:
        """A worker's result has reached its caller.

        One that ran out of turns fires no stop event. Its transcript may not be complete yet, so
        it is billed at the next prompt or stop.
        """
        if agent_id in self.stopped:
            self.stopped.remove(agent_id)
        else:
            self.ended_silently.append(agent_id)

    def record_injection(self, characters: int, *, is_new_context: bool = False) -> None:
        """Remember text that we put in the main context, so that the bill can charge us for it."""
        characters += _LABEL_CHARACTERS
        self.injections.append([files.size(self.transcript), characters, is_new_context])

    def record_search(self, event: Json) -> None:
        self.searches += 1
        self.counted_calls[event.get("tool_use_id", "")] = self.prompt_number

    def record_denial(self, event: Json) -> None:
        self.denied_calls.append(event.get("tool_use_id", ""))
