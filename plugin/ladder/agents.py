"""What is known about an agent from its file. A new tier needs no change here."""

from __future__ import annotations

from . import fastjson, files
from .session import worker_transcripts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

PREFIX = "frugal:"
SEARCH_AGENTS = ("frugal:scout", "frugal:extractor")
ALIASES = ("haiku", "sonnet", "opus", "fable")
BUILT_IN = ("explore", "plan", "general-purpose", "claude")  # These run on the main model.


def short_name(agent: str) -> str:
    return agent.strip().lower().removeprefix(PREFIX)


def ours() -> list[str]:
    return [files.stem(path) for path in files.find(files.in_plugin("agents"), ".md")]


def default_model(agent: str) -> str | None:
    """The model in an agent's file, "inherit" for the main model, or None if unknown."""
    if agent.startswith(PREFIX):
        paths = [files.in_plugin("agents", short_name(agent) + ".md")]
    else:
        name = f"agents/{agent}.md"
        paths = [files.in_project(".claude", name), files.in_config(name)]
    for text in filter(None, map(files.read_text, paths)):
        for line in text.partition("\n---")[0].splitlines():
            key, _, value = line.partition(":")
            if key == "model":
                return value.strip(" \t\"'")
        return "inherit"
    return "inherit" if agent.lower() in BUILT_IN else None


def describe(worker_transcript: str) -> Json:
    """What Claude Code recorded when it started a worker: `agentType`, `model` and any `name`."""
    path = worker_transcript.removesuffix(".jsonl") + ".meta.json"
    return fastjson.parse_object(files.read_bytes(path)) or {}


def describe_recipient(main_transcript: str, recipient: str) -> Json:
    workers = worker_transcripts(main_transcript)
    if recipient in workers:
        return describe(workers[recipient])
    named = [meta for meta in map(describe, workers.values()) if meta.get("name") == recipient]
    return named[0] if len(named) == 1 else {}
