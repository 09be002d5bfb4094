"""The sensitivity gate: rules that keep a subject away from workers. Any doubt raises."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` adds only enums, slowly.
import os

from . import agents, fastjson, files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

TIME_LIMIT_S = 5

_FILE_NAME = "frugal-sensitivity.json"
_LISTS = ("patterns", "paths", "allow_agents")
_KEYS = ("name", *_LISTS, "description", "comment")


def rule_files(cwd: str | None) -> list[str]:
    paths = files.find_upwards([files.in_project(), cwd or "."], ".claude", _FILE_NAME)
    chosen = os.environ.get("FRUGAL_SENSITIVITY_CONFIG")
    return [*paths, files.in_project(chosen)] if chosen else paths


def refusal(
    config_paths: list[str], agent: str, tool_input: Json, *, paths_only: bool = False
) -> str | None:
    """Why `agent` may not be given this input, or None if it may."""
    task = [value for key, value in tool_input.items() if key not in ("subagent_type", "model")]
    text = "\n".join(fastjson.strings(task))
    # A hook that times out lets the call through, so a runaway regex has to be stopped from here.
    if hasattr(_signal, "alarm"):
        _signal.signal(_signal.SIGALRM, _give_up)
        _signal.alarm(TIME_LIMIT_S)
    try:
        for path in config_paths:
            try:
                if reason := _first_breach(_load(path), agent, text, paths_only):
                    return reason
            except Exception as error:
                raise ValueError(f"{path}: {error}") from error
        return None
    finally:
        if hasattr(_signal, "alarm"):
            _signal.alarm(0)


def _first_breach(rules: list[Json], agent: str, text: str, paths_only: bool) -> str | None:
    for number, rule in enumerate(rules, 1):
        allowed = rule.get("allow_agents", [])
        # Patterns are tried for allowed agents too, so that a broken one never goes unnoticed.
        patterns = [] if paths_only else rule.get("patterns", [])
        matches = [_has_pattern(pattern, text) for pattern in patterns]
        matches += [mentions_path(glob, text) for glob in rule.get("paths", [])]
        if any(matches) and agents.short_name(agent) not in map(agents.short_name, allowed):
            return (
                f"frugal: this task matches the sensitivity rule {rule.get('name', number)!r}."
                f" Do it in the main loop{''.join(' or with ' + name for name in allowed)};"
                " do not reword it to get past the rule."
            )
    return None


def _has_pattern(pattern: str, text: str) -> bool:
    import re

    try:
        return re.search(pattern, text, re.IGNORECASE | re.MULTILINE) is not None
    except re.error as error:
        raise ValueError(f"the pattern {pattern!r} is not a regex ({error})") from None


def mentions_path(glob: str, text: str) -> bool:
    """Whether prose names a path that fits the glob, in any folder and amid any punctuation."""
    glob = glob.strip().replace("\\", "/").removeprefix("./").removeprefix("~/")
    # Compiling is most of the gate's time, and most text lacks even the glob's plain parts.
    plain_parts = glob.partition("[")[0].replace("?", "/").replace("*", "/").casefold().split("/")
    folded = text.casefold()
    if not all(part in folded for part in plain_parts):
        return False
    import re

    glob = re.sub(r"^(\*+/)+(?=.)", "", glob)
    start = "" if glob.startswith("*") else r"(?<![\w-])(?<!\w\.)"
    end = r"(?![\w-]|\.\w)"
    regex = ""
    # Stars at either end need no regex, and would make the search quadratic.
    for token in re.findall(r"\*\*/|\*+|\[[^\]]+\]|.", glob.strip("*")):
        if token[0] == "[" and len(token) > 1:
            members = re.sub("^!", "^", token[1:-1]).replace("[", r"\[")
            regex += f"(?:[{members}]|{re.escape(token)})"
        elif token[0] == "*":
            regex += r"(?:\S*/)?" if token == "**/" else r"\S*"
        else:
            regex += r"\S" if token == "?" else re.escape(token)
    if glob.rstrip("*").endswith("/"):
        regex = f"{start}{regex}|/{regex[:-1].lstrip('/')}{end}"  # The folder itself counts too.
    else:
        regex = start + regex + ("" if glob.endswith("*") else end)
    return re.search(regex, text.replace("\\", "/"), re.IGNORECASE) is not None


def _load(path: str) -> list[Json]:
    text = files.read_text(path)
    if not text.strip():
        raise ValueError("the file is missing or empty")
    content = fastjson.parse(text.encode())
    if content is None:
        import json

        content = json.loads(text)  # This one names the line and column at fault.
    rules = content.get("rules") if isinstance(content, dict) else content
    if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
        raise ValueError('expected a list of rules, or {"rules": [...]}')
    for number, rule in enumerate(rules, 1):
        for key, value in rule.items():
            if key not in _KEYS and not key.startswith(("_", "$")):
                raise ValueError(f"rule {number} has the unknown key {key!r}")
            if key in _LISTS and not _is_list_of_text(value):
                raise ValueError(f"in rule {number}, {key!r} must be a list of non-empty strings")
        if not rule.get("patterns") and not rule.get("paths"):
            raise ValueError(f"rule {number} has neither 'patterns' nor 'paths'")
    return rules


def _is_list_of_text(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)


def _give_up(*_: object) -> None:
    raise TimeoutError(f"its rules took more than {TIME_LIMIT_S} s to match")
