"""Focus for JSON: whole values, each after its path."""

import json
import re
from typing import NamedTuple

from mcp_front.shaping.gaps import Focused, Part, Source
from mcp_front.shaping.ranking import best_matches
from mcp_front.wording import Sentence

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_SCALAR = rf"{_STRING}|-?\d[\d.eE+-]*+|true|false|null"
_TOKEN = re.compile(rf"({_STRING})\s*+:|([\[{{])|([\]}}])|{_SCALAR}|([^\s,])")
_SPACE = re.compile(rf"({_STRING})|\s++")
_STEP = re.compile(rf"\[({_STRING})\]|([^.\[\]]+)")
_MOST_DEPTH = 100
_MOST_VALUES = 500_000
_LONGEST_RECORD = 3000
_WEAKEST_SHARE = 0.6  # of the best score. Records share their keys, so most of them match a little.


class Value(NamedTuple):
    key: str | int
    start: int
    end: int
    parent: int  # -1 at the top
    is_container: bool


def parse_values(text: str) -> list[Value] | None:
    """Every value in order, parents first. None if the text is not JSON or JSON Lines."""
    values: list[Value] = []
    unclosed, counts = [-1], [0]
    key: str | None = None
    for token in _TOKEN.finditer(text):
        quoted, opener, closer, stray = token.groups()
        if stray or len(unclosed) > _MOST_DEPTH or len(values) > _MOST_VALUES:
            return None
        if quoted:
            key = _unquote(quoted)
        elif closer:
            if (index := unclosed.pop()) < 0:
                return None
            counts.pop()
            values[index] = values[index]._replace(end=token.end())
        else:
            name = counts[-1] if key is None else key
            values.append(Value(name, *token.span(), unclosed[-1], bool(opener)))
            key = None
            counts[-1] += 1
            if opener:
                unclosed.append(len(values) - 1)
                counts.append(0)
    return values if values and len(unclosed) == 1 else None


def focus_json(
    source: Source, values: list[Value], question: str, max_chars: int, question_chars: int
) -> Focused | None:
    document = _Document(source, values)
    if found := document.at_path(question.strip().strip("`")):
        focused = document.show(found, max_chars if len(found) == 1 else question_chars)
        focused.is_entry = True
        if (shown := len(focused.spans)) < len(found):
            template = "{count} values have that key and {shown} are shown: give more of the path"
            focused.warnings.append(Sentence(template, count=len(found), shown=shown))
        return focused
    ranked = document.ranked(question, min(_LONGEST_RECORD, question_chars // 2))
    return document.show(ranked, question_chars) if ranked else None


class _Document:
    def __init__(self, source: Source, values: list[Value]) -> None:
        self._source, self._values = source, values
        self._has_one_root = values[0].end >= values[-1].end

    def at_path(self, path: str) -> list[int]:
        """The values whose path ends so. If one path is the whole of it, only that one."""
        steps = [_unquote(a) if a else b for a, b in _STEP.findall(path.removeprefix("$"))]
        pointer = [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:]]
        for wanted in filter(None, ([path], steps, pointer if path[:1] in "#/" else [])):
            found = []
            for i, value in enumerate(self._values):
                if wanted[-1] in (str(value.key), "*"):
                    keys = self._keys(i)
                    pairs = zip(keys[-len(wanted) :], wanted, strict=False)
                    if len(keys) >= len(wanted) and all(w in (str(k), "*") for k, w in pairs):
                        found.append((i, len(keys) == len(wanted)))
            if found:
                return [i for i, is_whole in found if is_whole] or [i for i, _ in found]
        return []

    def ranked(self, question: str, longest: int) -> list[int]:
        records, position = [], 0
        for i, value in enumerate(self._values):
            following = self._values[i + 1 : i + 2]
            is_list_of_records = any(v.key == 0 and v.is_container for v in following)
            is_split = value.is_container and (
                value.end - value.start > longest or is_list_of_records or not self._keys(i)
            )
            if value.start >= position and not is_split:
                records.append(i)
                position = value.end
        texts = [f"{self._path(i)} {_unescape(self._raw(i))}" for i in records]
        return [records[n] for n in best_matches(texts, question, _WEAKEST_SHARE)]

    def show(self, ranked: list[int], max_chars: int) -> Focused:
        source = self._source
        parts: list[Part] = []
        room = max_chars - source.gap_cost
        for i in ranked[: max_chars // 20 + 1]:
            value = self._values[i]
            if any(part.start < value.end and value.start < part.end for part in parts):
                continue
            label = f"{self._path(i)} = "
            shown = label + _SPACE.sub(r"\1", self._raw(i))
            if len(shown) + source.gap_cost <= room:
                parts.append(Part(value.start, value.end, shown))
                room -= len(shown) + source.gap_cost
            elif not parts:
                label = label if len(label) < max_chars else ""
                focused = source.alone(value.start, value.end, max_chars - len(label))
                focused.text = label + focused.text
                return focused
        if len(ranked) == 1:
            return Focused(parts[0].shown, [(parts[0].start, parts[0].end)])
        return source.join(sorted(parts))

    def _raw(self, index: int) -> str:
        return self._source.text[self._values[index].start : self._values[index].end]

    def _keys(self, index: int) -> list[str | int]:
        keys = []
        while index >= 0:
            keys.append(self._values[index].key)
            index = self._values[index].parent
        return keys[::-1][self._has_one_root :]

    def _path(self, index: int) -> str:
        return "$" + "".join(
            f".{key}" if str(key).isidentifier() else f"[{json.dumps(key, ensure_ascii=False)}]"
            for key in self._keys(index)
        )


def _unquote(string: str) -> str:
    return _unescape(string[1:-1])


def _unescape(text: str) -> str:
    def character(escapes: re.Match[str]) -> str:
        return str(json.loads(f'"{escapes[0]}"')).encode(errors="replace").decode()

    return (
        re.sub(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+', character, text) if "\\" in text else text
    )
