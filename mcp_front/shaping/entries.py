"""Answers a name with the entry that it stands for: whole, and nothing else."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from mcp_front.shaping.gaps import Focused, Part, Source
from mcp_front.shaping.names import KINDS, Index, Match, names_in, owner_of
from mcp_front.shaping.outline import shorten
from mcp_front.shaping.terms import end_of_body, find_terms
from mcp_front.wording import Sentence
from protocol.results import Page, Section
from protocol.words import fold, telling_words

_MOST_NAMES = 4
_MOST_QUALIFIED = 4  # words, the name included
_MOST_MATCHES = 200
_MOST_LISTED = 10
_MOST_STACKED = 50
_VERSION = re.compile(r"(?:[Vv]ersion |v)?(\d++(?:\.\d++)++)")
_WITH_ARITY = re.compile(r"((?:\w++[.:])*+(\w++))/\d")  # Erlang's `lists:sort/2`


def find_entries(source: Source, question: str, sections: list[Section], page: Page) -> list[Match]:
    """Those that the question names, in page order. Empty if it asks for more than they hold."""
    context = f"{page.title} {page.url}"
    index = Index(sections, (page.anchors or {}) if sections else {}, context)
    by_start = {section.start: section for section in sections}
    if matches := _asked_for(source, question, index):
        if page.kind == "code":
            return _distinct(matches)
        return _distinct(_with_body(source.text, match, by_start) for match in matches)
    if page.kind == "code" or not (names_in(question)[0] or len(question.split()) <= 3):
        return []
    terms = find_terms(source, sections)
    by_start |= {term.start: term for term in terms}
    index = Index(sorted(by_start.values(), key=lambda each: each.start), {}, context)
    matches = [_with_body(source.text, m, by_start) for m in _asked_for(source, question, index)]
    for match in matches:
        match.section.end = end_of_body(source.text, match.section)
    return _distinct(matches)


def show_entries(source: Source, matches: list[Match], max_chars: int) -> Focused:
    """One entry alone. Of several, those that fit."""
    parts: list[Part] = []
    left_out, room = [], max_chars - source.gap_cost
    has_one_parent = all(match.parents == matches[0].parents for match in matches)
    for match in matches:
        section = match.section
        part = source.part(section.start, section.end)
        if not (has_one_parent and parts):
            part = part._replace(
                shown=_owner_line(match, is_needed=not has_one_parent) + part.shown
            )
        if (cost := len(part.shown) + source.gap_cost) <= room and len(matches) > 1:
            parts.append(part)
            room -= cost
        else:
            left_out.append(section)
    if parts:
        focused = source.join(parts)
    else:
        first = left_out.pop(0)
        owner = _owner_line(matches[0], is_needed=not has_one_parent)
        owner = owner if len(owner) < max_chars // 4 else ""
        focused = source.alone(first.start, first.end, max_chars - len(owner))
        focused.text = owner + focused.text
    if left_out:
        offsets = [source.base + section.start for section in left_out[:_MOST_LISTED]]
        focused.gaps += offsets
        focused.warnings.append(
            Sentence(
                "{count} entries have that name and {left} did not fit: give a fuller name, such as"
                " Class.method, or read from {offset} {offsets}",
                count=len(matches),
                left=len(left_out),
                offsets=", ".join(map(str, offsets)),
            )
        )
    focused.is_entry = True
    return focused


def _owner_line(match: Match, *, is_needed: bool) -> str:
    """Says whose member an entry is, unless its own title does."""
    owner = owner_of(match)
    if not owner and is_needed and match.parents:
        owner = match.parents[-1].title
    return f"[in {shorten(owner)}]\n\n" if owner else ""


def asks_more(question: str) -> bool:
    """Whether it says something besides a name or a title."""
    names, rest = names_in(question)
    return len(names) > 1 or bool(names and set(telling_words(rest)) - KINDS)


def _asked_for(source: Source, question: str, index: Index) -> list[Match]:
    question = question.strip()
    if (version := _VERSION.fullmatch(question)) and (releases := index.numbered(version[1])):
        return releases[:_MOST_MATCHES]
    if function := _WITH_ARITY.fullmatch(question):
        named = index.named(re.sub(r":+", ".", function[1]))
        if calls := [match for match in named if f"{function[2]}(" in match.section.title]:
            return calls[:_MOST_MATCHES]
    names, rest = names_in(question)
    words = re.findall(r"[\w$][\w$-]*", rest)
    if not names:
        telling = [word for word in words if word.lower() not in KINDS | {"the"}] or words
        # `Vec push` is `Vec::push`.
        name = ".".join(telling) if 0 < len(telling) <= 2 else None
        if 2 < len(telling) <= _MOST_QUALIFIED and index.is_context(telling[:-1]):
            name = ".".join(telling[-2:])  # as in the search `python pathlib glob`
        if name and len(words) == 1:
            return index.named(name)[:_MOST_MATCHES] or index.titled(question)[:_MOST_MATCHES]
        return (index.titled(question) or (index.named(name) if name else []))[:_MOST_MATCHES]
    if (words or "(" in question) and (titled := index.titled(question)):
        return titled[:_MOST_MATCHES]  # A whole signature picks one overload.
    found = [
        (_qualified(index, words[0], name) if len(words) == 1 else []) or index.named(name)
        for name in names[:_MOST_NAMES]
    ]
    matches = [match for each in found for match in each[:_MOST_MATCHES]]
    # A name that has no entry may be a parameter of one that has.
    missing = " ".join(name for name, each in zip(names, found, strict=False) if not each)
    titles = [parent.title for match in matches for parent in match.parents]
    held = fold(" ".join(titles + [source.text[m.section.start : m.section.end] for m in matches]))
    asked = [word for word in telling_words(rest) if word not in KINDS]
    absent = sum(word[:5].encode() not in held for word in asked)
    if fold(missing).strip() not in held or absent > (len(asked) + 1) // 2:
        return []
    return matches


def _qualified(index: Index, word: str, name: str) -> list[Match]:
    """A word beside a name may be its owner, as in `Vec with_capacity` and `read -t`."""
    if (matches := index.named(f"{word}.{name}")) or not name.startswith("-"):
        return matches
    return [match for match in index.named(word) if name in match.section.title.split()]


def _with_body(text: str, match: Match, by_start: dict[int, Section]) -> Match:
    section = replace(match.section, end=stacked_end(text, match.section, by_start))
    return Match(section, match.parents)


def stacked_end(text: str, section: Section, by_start: dict[int, Section]) -> int:
    """Signatures that stand one above another share the text under the last."""
    last = section
    for _ in range(_MOST_STACKED):
        following = by_start.get(last.end)
        has_body = last.end - last.start > 2000 or "\n" in text[last.start : last.end].strip()
        if has_body or not following or following.level != last.level:
            break
        last = following
    return last.end


def _distinct(matches: Iterable[Match]) -> list[Match]:
    """Without those inside another, such as a constructor in its class."""
    kept: list[Match] = []
    for match in sorted(matches, key=lambda m: (m.section.start, -m.section.end)):
        if not kept or match.section.start >= kept[-1].section.end:
            kept.append(match)
    return kept
