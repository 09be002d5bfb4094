"""Finds the headings and entries that a name, such as `Vec::push` or `--max-time`, stands for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from protocol.results import Section

_SEPARATOR = re.compile(r"::|->|[.#\\]")
_NAME = r"[\w$][\w$-]*+(?:(?:::|->|[.#\\])~?[\w$][\w$-]*+)*+"
_IN_QUESTION = re.compile(rf"(`?)(--?\w[\w.-]*(?<!\.)|{_NAME})(\([^()]*\)|!|`)?")
_LIKE_CODE = re.compile(r"^-|_|[^\W\d]\w*(?:\.|::|->|#)~?[^\W\d]\w|[a-z][A-Z]")
_OPTION = re.compile(r"(?<![\w-])--?(\[no-\])?\w[\w.-]*")
_ANY_NAME = re.compile(_NAME)
_WORD = re.compile(r"[^\W_]+[+#]*")
_NUMBERING = re.compile(r"^\W*(?:\d+|[A-Z](?=\.\d))(?:\.\d+)*[.)]?\s+")
_HTTP_METHOD = re.compile(r"^(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) (?=/)")
_BRACKETS = re.compile(r"<[^<>]*+>|\[[^\[\]]*+\]")
_PREFIX = re.compile(r"^(?:func \([^()]*?(\w+)\) |pub ?\(\w+\)|#\s*define|@\w+(?:\([^()]*\))? )")
_AFTER_NAME = re.compile(
    r"[({=;]|(?<!:):(?!:)"
    r"| (?:->|→|⇒|::|[-–—]|extends|implements|where|for|do|struct|interface)(?: |$)"
)
_LABEL = re.compile(r"^(?:[A-Z][a-z]+|Static method|Class [Mm]ethod|[A-Z]\w+ (?:Function|Type))?: ")
_RESULTS = re.compile(r"^(?:[\w…]+|\[[^\[\]]*+\]) = (?=[\w.]+ \()")  # `y = sin (x)`
_COMMAND = re.compile(r"[a-z][\w-]*+(?=[^(=:]*? (?:\[|-\w|\.\.\.|…))")  # `read [ -r ] name ...`
_ARGUMENTS = re.compile(r" [<\[{]")
_OWNER = re.compile(
    r"(?:[a-z]+ ){0,3}(?:[Cc]lass|enum|exception|impl|[Ii]nterface|module|namespace|struct|trait)"
    r"(?:<|:? (?!(?:[Mm]ethod|[Aa]ttribute|[Vv]ariable|[Mm]ember)s\b))"
)
# What a caller or a heading may put beside a name without meaning anything else.
KINDS = frozenset(
    """api argument arguments attribute class command const constant constructor def definition
    directive docs documentation enum event example examples exception field flag flags fn func
    function interface key macro method module option options parameter parameters property
    reference returns section setting signature struct syntax trait type usage variable""".split()  # noqa: SIM905
)


class Match(NamedTuple):
    section: Section
    parents: tuple[Section, ...]  # outermost first
    is_item: bool = False  # a parameter or option in a list


def names_in(question: str) -> tuple[list[str], str]:
    """Return the words that are written as code is, and the rest of the question."""
    names = []

    def take(word: re.Match[str]) -> str:
        if not (word[1] or (word[3] and word[3] != "!") or _LIKE_CODE.search(word[2])):
            return word[0]
        names.append(word[2])
        return " "

    rest = _IN_QUESTION.sub(take, _BRACKETS.sub("", question))
    return list(dict.fromkeys(names)), rest


def sole_name(question: str) -> str | None:
    """If the question is one name that no prose would hold, that name without its qualifiers."""
    names, rest = names_in(question)
    if len(names) != 1 or rest.strip():
        return None
    return name if _LIKE_CODE.search(name := name_parts(names[0])[-1]) else None


class Index:
    def __init__(self, sections: list[Section], anchors: Mapping[str, int], context: str) -> None:
        """`context` is the page's title and address, which may hold a name's qualifier."""
        self._sections, self._anchors, self._context = sections, anchors, context

    def is_context(self, words: list[str]) -> bool:
        """Whether the words only say which page this is."""
        return {word.lower() for word in words} <= set(re.findall(r"\w+", self._context.lower()))

    def titled(self, title: str) -> list[Match]:
        """The sections with this very title, but for its number, case and punctuation.

        An API's path stands for its operations.
        """
        if not (words := _title_words(title)):
            return []
        found = [
            match
            for match in self._holding(words[-1])
            if _title_words(match.section.title) == words
            or _HTTP_METHOD.sub("", match.section.title) == title
        ]
        if not found:  # `timeout tunnel <time>` without its arguments
            entries = (m for m in self._holding(words[-1]) if m.section.is_entry)
            found = [
                m for m in entries if _title_words(_ARGUMENTS.split(m.section.title)[0]) == words
            ]
        return [match for match in found if match.section.title == title] or found

    def numbered(self, number: str) -> list[Match]:
        """The headings with this version or section number, and not one that only contains it."""
        alone = re.compile(rf"(?<![\w.])v?{re.escape(number)}(?![.-]?\w)")
        headings = (match for match in self._holding(number) if not match.section.is_entry)
        return [match for match in headings if alone.search(match.section.title)]

    def named(self, name: str) -> list[Match]:
        """The sections that fit the name best, in page order."""
        wanted = name_parts(name)
        last = wanted[-1].lower()
        anchored = defaultdict(list)
        for anchor, offset in self._anchors.items():
            if anchor.lower().endswith(f".{last}"):
                anchored[offset].append(anchor)
            elif anchor[1:].lower() == f":{last}":  # Haddock's `t:Name` and `v:name`
                anchored[offset].append(anchor[2:])
        by_fit = defaultdict(list)
        for match in self._holding(last.removeprefix("--no-").lstrip("-"), anchored):
            own = [*_declared(match.section), *anchored.get(match.section.start, ())]
            fits = [fit for each in own if (fit := self._fit(wanted, name_parts(each), match))]
            if fits:
                by_fit[max(fits)].append(match)
        return by_fit[max(by_fit)] if by_fit else []

    def _holding(self, text: str, starts: Mapping[int, object] = {}) -> Iterator[Match]:
        around: list[Section] = []
        for section in self._sections:
            while around and around[-1].end <= section.start:
                around.pop()
            if text in section.title.lower() or section.start in starts:
                yield Match(section, tuple(around[-8:]))
            around.append(section)

    def _fit(self, wanted: list[str], own: list[str], match: Match) -> tuple[bool, int] | None:
        """Whether the letter case agrees, then how near the qualifiers stand. None for no fit."""
        is_same_case = wanted[-1] == own[-1]
        if wanted[-1].startswith("-"):  # `-v` is not `-V`.
            if not is_same_case:
                return None
        elif wanted[-1].lower() != own[-1].lower().removeprefix("--"):
            return None
        qualifiers, own_qualifiers = ([p.lower() for p in parts[:-1]] for parts in (wanted, own))
        if not qualifiers:
            return is_same_case, 0
        if own_qualifiers:  # `fs.promises.rm` is `fsPromises.rm`, which is not `fs.rm`.
            tails = ("".join(qualifiers[i:]) for i in range(len(qualifiers)))
            if own_qualifiers[-1] not in tails:
                return None
            return is_same_case, 1 + (own_qualifiers[-len(qualifiers) :] == qualifiers)
        around = [*(parent.title for parent in reversed(match.parents)), self._context]
        for distance, title in enumerate(around):
            if qualifiers[-1] in re.findall(r"\w+", title.lower()):
                return is_same_case, -distance
        return None


def owner_of(match: Match) -> str | None:
    """The class or the like that an entry stands in, if the entry's own name leaves that out."""
    if match.is_item:
        return match.parents[-1].title if match.parents else None
    if not (names := _declared(match.section)) or any(len(name_parts(name)) > 1 for name in names):
        return None
    for parent in reversed(match.parents):
        if parent.is_entry and names[0].startswith("-"):  # Each command has its own `-f`.
            return parent.title
        if _OWNER.match(parent.title):
            return (
                parent.title if "impl" in parent.title else parent.title.split("(")[0].strip("{: ")
            )
    return None


def name_parts(name: str) -> list[str]:
    if name.startswith("-"):
        return [name]
    return [part for part in _SEPARATOR.split(name) if part and part != "prototype"] or [name]


def _title_words(title: str) -> list[str]:
    return _WORD.findall(_NUMBERING.sub("", title).lower())


def _declared(section: Section) -> list[str]:
    """The names that a title declares, and not those that it only mentions."""
    titles = section.title.split("; ") if section.is_entry else [section.title]
    names = [name for title in titles for name in _declared_by(title, is_entry=section.is_entry)]
    commands = (_COMMAND.match(title) for title in titles if section.is_entry)
    return names + [found[0] for found in commands if found and found[0] not in KINDS]


def _declared_by(title: str, *, is_entry: bool) -> list[str]:
    title, labels = _LABEL.subn("", _NUMBERING.sub("", title), 1)
    if labels and is_entry and (results := _RESULTS.match(title)):
        title = title[results.end() :]
    if title.startswith("-"):
        return [name for option in _OPTION.finditer(title) for name in _spellings(option)]
    prefix = _PREFIX.match(title)
    title = title[prefix.end() :] if prefix else title
    for _ in range(3):
        title = _BRACKETS.sub("", title.replace("->", "→") if " -> " in title else title)
    head, *after = _AFTER_NAME.split(title, 1)
    names = _ANY_NAME.findall(head)
    if not names or names[0] == "impl":
        return []
    if prefix and prefix[1]:  # a Go method's receiver
        return [f"{prefix[1]}.{names[-1]}"]
    if names[0] == "type" and len(names) > 1:
        return names[1:2]
    if head.count(",") == len(names) - 1:  # `stdin, stdout`, or one name alone
        return names
    is_call = bool(after) and title[len(head)] == "(" and not head.endswith(" ")
    telling = [name for name in names if name.lower() not in KINDS and name != "The"]
    if is_call or names[0] in ("fn", "def", "pub", "func", "function"):
        return names[-1:]
    if len(telling) == 1 or (is_entry and not after and all(map(_LIKE_CODE.search, names))):
        return telling
    return names[-1:] if is_entry and (after or len(names) <= 4) else []


def _spellings(option: re.Match[str]) -> list[str]:
    name = option[0].rstrip(".")
    return [name.replace("[no-]", ""), name.replace("[no-]", "no-")] if option[1] else [name]
