"""The files that a session has been pointed to or has worked on. Reading one is not exploring.

Only keyed hashes of names are stored. A name matches any path that ends with it, so `cli.py`,
`src/cli.py` and `src/*.py` all match `/app/src/cli.py`.
"""

from __future__ import annotations

import os

from . import fastjson, files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .session import SessionState

_MAX_NAMES = 5000  # The oldest go first. Every hook reads them, so they must stay few.
_RESUMED_BYTES = 2_000_000
_SEPARATORS = dict.fromkeys(map(ord, "\"'`()[]{}<>,;:!?#@=|“”‘’«»，。、：；（）「」"), " ")
_BARE_NAMES = ("readme", "changelog", "license", "contributing")


def add_paths(session: SessionState, paths: list[str]) -> None:
    _add(session, [_normalize(path) for path in paths])


def add_mentions(session: SessionState, text: str, cwd: str) -> None:
    """Add the files that a prompt or a worker's answer names."""
    words = _words(text)
    if not text.isascii():  # Chinese and Japanese put no spaces around a name.
        words += _words(text.encode("ascii", "replace").decode())
    try:
        here = {name.casefold() for name in os.listdir(cwd)}
    except OSError:
        here = set()
    _add(session, [word for word in words if word in here or _looks_like_a_file(word)])


def add_from_transcript(session: SessionState, cwd: str) -> None:
    """Recover what a resumed session knew, from the end of its transcript."""
    start = max(0, files.size(session.transcript) - _RESUMED_BYTES)
    texts, paths = [], []
    for line, _ in files.lines(session.transcript, start):
        is_message = b'"tool_use_id"' not in line and b'"user"' in line
        if not (is_message or b'"file_path"' in line or b'"agentId"' in line):
            continue
        entry = fastjson.parse_object(line) or {}
        if entry.get("type") in ("user", "assistant"):
            content = entry["message"]["content"]
            if entry["type"] == "user":
                texts += fastjson.strings(content)
            elif isinstance(content, list):
                paths += [block.get("input", {}).get("file_path") for block in content]
    add_mentions(session, "\n".join(texts), cwd)
    add_paths(session, [path for path in paths if isinstance(path, str)])


def is_known(session: SessionState, path: str) -> bool:
    parts = _normalize(path).split("/")
    if _is_saved_output(session, parts):
        return True
    stem, extension = os.path.splitext(parts[-1])
    names = ["/".join(parts[start:]) for start in range(len(parts))]
    for start in range(len(parts) - 1):
        folder = "/".join(parts[start:-1])
        names += [f"{folder}/*", f"{folder}/*{extension}"]
    # A space or a bracket in the path splits a mention of it, which leaves this last piece.
    names += _words(path)[-1:]
    if stem in _BARE_NAMES:
        names.append(stem)
    return any(session.digest(name) in session.known_files for name in names)


def _is_saved_output(session: SessionState, parts: list[str]) -> bool:
    """Claude Code keeps long results, and the output of background tasks, in these folders."""
    folders = parts[:-1]
    return session.id.casefold() in folders or folders[-1:] == ["tool-results"]


def _add(session: SessionState, names: list[str]) -> None:
    added = dict.fromkeys(map(session.digest, list(dict.fromkeys(names))[-_MAX_NAMES:]))
    if added:
        kept = [digest for digest in session.known_files.split() if digest not in added]
        session.known_files = " ".join([*kept, *added][-_MAX_NAMES:])


def _words(text: str) -> list[str]:
    words = dict.fromkeys(text.replace("**", " ").translate(_SEPARATORS).split())
    return [_normalize(word.rstrip(".")) for word in words]


def _normalize(path: str) -> str:
    parts = path.replace("\\", "/").casefold().split("/")
    return "/".join(part for part in parts if part not in ("", ".", "..", "~"))


def _looks_like_a_file(word: str) -> bool:
    is_like_makefile = word.endswith("file") and word not in ("file", "profile")
    return "." in word or "/" in word or is_like_makefile or word in _BARE_NAMES
