"""Edits one value in JSON, with or without comments, leaving every other character in place.

Comments and trailing commas are blanked out in a copy of the same length. The standard parser
reads that copy, and the positions that it reports hold for the original.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

PathPart = str | int

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])")
_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: PathPart
    start: int
    value_start: int
    end: int


def loads(text: str) -> Any:
    """Raises ValueError, naming the line. A file with no value at all reads as `{}`."""
    plain = _plain(text)
    return json.loads(plain) if plain.strip() else {}


def put(text: str, path: Sequence[PathPart], value: Any) -> str:
    """Set the value at `path`, creating objects on the way. A new index appends to its array."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _plain(text).strip():
        text = f"{text.rstrip()}{newline}{{}}{newline}".lstrip()
    plain = _plain(text)
    first_indent = re.search(r'^[ \t]+(?=")', plain, re.MULTILINE)
    step = first_indent[0] if first_indent else "  "

    def spell(value: Any, margin: str) -> str:
        return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", newline + margin)

    opening = _skip(plain, 0)
    for depth, key in enumerate(path):
        members, closing = _members(plain, opening)
        member = _last(members, key)
        if member is None:
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value} if isinstance(inner, str) else [value]
            break
        opening = member.value_start
    else:
        assert member
        return text[:opening] + spell(value, _margin(text, member.start)) + text[member.end :]

    label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
    if not members:
        outer = _margin(text, opening)
        end = len(text[:closing].rstrip())
        tail = text[end:] if "\n" in text[end:closing] else newline + outer + text[closing:]
        return text[:end] + newline + outer + step + label + spell(value, outer + step) + tail
    last = members[-1]
    if "\n" not in text[last.end : closing]:
        added = f", {label}{json.dumps(value, ensure_ascii=False)}"
        return text[: last.end] + added + text[last.end :]
    # After any comment that follows the last member, which is about that member.
    end = len(text[:closing].rstrip())
    margin = _margin(text, last.start)
    added = newline + margin + label + spell(value, margin)
    if "," in _blank(_COMMENT, text[last.end : closing]):
        return f"{text[:end]}{added},{text[end:]}"
    return f"{text[: last.end]},{text[last.end : end]}{added}{text[end:]}"


def remove(text: str, path: Sequence[PathPart]) -> str:
    """Remove the member at `path`, which must exist."""
    plain = _plain(text)
    opening = _skip(plain, 0)
    for key in path[:-1]:
        parent = _last(_members(plain, opening)[0], key)
        assert parent
        opening = parent.value_start
    members, closing = _members(plain, opening)
    member = _last(members, path[-1])
    assert member
    index = members.index(member)

    # One comma goes with it: its own or, for the last member, the one before.
    with_commas = _blank(_COMMENT, text)
    comma = with_commas.find(",", member.end, closing)
    if comma < 0 and index:
        comma = with_commas.find(",", members[index - 1].end)
    if comma >= 0:
        text = text[:comma] + text[comma + 1 :]
    shift = 0 <= comma < member.start
    before, after = text[: member.start - shift], text[member.end - shift :]

    if len(before.rstrip()) == opening + 1 and after.lstrip()[0] in "}]":
        edited = before.rstrip() + after.lstrip()
    elif re.match(r"[ \t]*\r?\n", after):
        edited = before.rstrip(" \t").removesuffix("\n").removesuffix("\r") + after.lstrip(" \t")
    elif shift:
        edited = before.rstrip(" ") + after
    else:
        edited = before + after.lstrip(" ")
    # A key written twice would otherwise come back to life.
    is_repeated = sum(other.key == member.key for other in members) > 1
    return remove(edited, path) if is_repeated else edited


def _plain(text: str) -> str:
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the object or array that opens here, and where it closes."""
    members: list[_Member] = []
    start = _skip(plain, opening + 1)
    while plain[start] not in "}]":
        key: PathPart = len(members)
        value_start = start
        if plain[opening] == "{":
            key, key_end = _DECODER.raw_decode(plain, start)
            value_start = _skip(plain, key_end)
        end = _DECODER.raw_decode(plain, value_start)[1]
        members.append(_Member(key, start, value_start, end))
        start = _skip(plain, end)
    return members, start


def _last(members: list[_Member], key: PathPart) -> _Member | None:
    return next((member for member in reversed(members) if member.key == key), None)


def _skip(plain: str, position: int) -> int:
    separators = _SEPARATORS.match(plain, position)
    assert separators
    return separators.end()


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
