"""Finds the key in what was pasted: a line of a shell profile, a .env file or a client's JSON."""

import re
from collections.abc import Collection

_QUOTED = re.compile(r"""(?:"(.*?)"|'(.*?)'|`(.*?)`|“(.*?)”|\u2018(.*?)\u2019)[,;]?(?: +#.*)?""")
_ASSIGNMENT = re.compile(
    r"""(?P<command>export +|set +|\$env:)?(?P<quote>["']?)(?P<name>[a-z_]\w*)(?P=quote)"""
    r' *(?:=|: |:(?=")) *(?P<value>.*)',
    re.IGNORECASE | re.ASCII,
)
_USUAL_NAME = re.compile(r"([A-Z0-9]+_)+(KEY|TOKEN|SECRET|PASSWORD|URL)")


def split_pasted(line: str, variables: Collection[str]) -> tuple[str | None, str]:
    """The name that the line assigns to, in capitals, if any, and the value without quotes.

    A key may itself hold `=`, so what stands before one must plainly be a variable.
    """
    for text in (line, _unquoted(line)):
        if not (found := _ASSIGNMENT.fullmatch(text)):
            continue
        name, value = found["name"], found["value"]
        is_usual = _USUAL_NAME.fullmatch(name) and value.strip("=")
        if found["command"] or name.upper() in variables or is_usual:
            if not _QUOTED.fullmatch(value):
                value = value.partition(" #")[0].strip().removesuffix(";")
            return name.upper(), _unquoted(value)
    return None, _unquoted(line)


def _unquoted(text: str) -> str:
    found = _QUOTED.fullmatch(text)
    return "".join(filter(None, found.groups())).strip() if found else text
