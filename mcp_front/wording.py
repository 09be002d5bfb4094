"""Errors and warnings stay values until it is known who reads them: an agent, or a person."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from kernel import ArgumentNames, Notice, Problem


class Sentence:
    """In `template`, a `{name}` is a field, else a phrase of the audience, else an argument."""

    def __init__(self, template: str, **fields: object) -> None:
        self.template, self.fields = template, fields


Words = Sentence | Notice | Problem | str  # A plain string is a provider's own text.


class Audience(NamedTuple):
    argument: Callable[[str], str]  # spells the name of a tool's argument
    phrases: Mapping[str, str]

    @property
    def terms(self) -> ArgumentNames:
        return ArgumentNames(self.argument("max_cost_usd"), self.phrases["pin"])

    def word(self, words: Words) -> str:
        if isinstance(words, Sentence):
            return words.template.format_map(_Placeholders(self, words.fields))
        return words if isinstance(words, str) else words.describe(self.terms)


class _Placeholders(dict[str, object]):
    def __init__(self, audience: Audience, fields: Mapping[str, object]) -> None:
        super().__init__(fields)
        self._audience = audience

    def __missing__(self, name: str) -> str:
        phrase = self._audience.phrases.get(name)
        return self._audience.argument(name) if phrase is None else phrase.format(**self)


AGENT = Audience(
    argument=str,
    phrases={
        "ask_user": "ask the user to ",
        "pin": 'pin provider="{}"',
        "call_browse": "call frugal__browse",
        "read_on": "call again with offset={offset}",
        "read_on_with": "call frugal__{tool} with url={url} offset={offset}",
    },
)
