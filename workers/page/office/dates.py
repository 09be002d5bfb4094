"""Writes Excel's dates and times as their cells show them.

anydoc writes them all in ISO form, so that `Mar-24` would become a day. Each date format is
therefore swapped for one that prints the cell's number between markers, which `written` replaces.
"""

import re
from datetime import datetime, timedelta

# Formats 14 and 22 follow the reader's own language, so they stay in ISO form.
BUILT_IN = {
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    45: "mm:ss",
}
_MARKED = re.compile("(-?)\ue000(\\d+\\.\\d+)\ue001(\\d+)\ue002")
_LOCALE = re.compile(r"\[\$-(?:(?P<english>[0-9a-f]{0,2}09|en-\w+)|[0-9a-e][0-9a-f]{1,3})\]", re.I)
_TOKEN = re.compile(r'am/pm|y+|m+|d+|h+|s+|"[^"]*"|\\.|[-/:,. ()]|[^\x00-\x7f]', re.I)
_NAMES = {"mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "yy": "%y", "yyyy": "%Y"}
_NUMBERS = {"d": "%d", "m": "%m", "h": "%H", "n": "%M", "s": "%S"}  # `n` is the minute
_MAX_FORMAT_CHARS = 255  # Excel's own limit


class DateFormats:
    def __init__(self, *, from_1904: bool) -> None:
        self._from_1904 = from_1904
        self._tokens: dict[str, list[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._tokens)

    def swapped(self, code: str) -> str:
        """The format to give anydoc in place of `code`."""
        if not (tokens := _tokens(code)):
            return code
        self._tokens[key := str(len(self._tokens))] = tokens
        return f'"\ue000"0.00000000"\ue001{key}\ue002"'

    def written(self, markdown: str) -> str:
        return _MARKED.sub(self._date, markdown) if self else markdown

    def _date(self, cell: re.Match[str]) -> str:
        days, tokens = float(cell[2]), self._tokens.get(cell[3])
        if cell[1] or not tokens or days > 2_950_000:  # Excel shows no date either.
            return f"{cell[1]}{days:.15g}"
        # Excel counts a 29 February 1900, which never was.
        day_zero = "1904-01-01" if self._from_1904 else "1899-12-31" if days < 60 else "1899-12-30"
        moment = datetime.fromisoformat(day_zero) + timedelta(seconds=round(days * 86_400))
        return "".join([_field(token, moment, "am/pm" in tokens) for token in tokens])


def _tokens(code: str) -> list[str] | None:
    """None unless it is a date or time whose every part is known."""
    code = code.removesuffix(";@")
    if locale := _LOCALE.match(code):
        code = code[locale.end() :]
    tokens = _TOKEN.findall(code[:_MAX_FORMAT_CHARS])
    is_foreign = locale and not locale["english"] and re.search("(?i)mmm|ddd", code)
    if "".join(tokens) != code or is_foreign:
        return None
    tokens = [token if token[0] in '"\\' else token.lower() for token in tokens]
    fields = [at for at, token in enumerate(tokens) if token[0] in "ymdhs"]
    if not fields or any(len(tokens[at]) > 2 and tokens[at] not in _NAMES for at in fields):
        return None
    letters = ["", *(tokens[at][0] for at in fields), ""]
    for at, before, after in zip(fields, letters, letters[2:], strict=False):
        if tokens[at] in ("m", "mm") and (before == "h" or after == "s"):
            tokens[at] = "n" * len(tokens[at])
    return tokens


def _field(token: str, moment: datetime, has_half_days: bool) -> str:
    if token == "am/pm":
        return "AM" if moment.hour < 12 else "PM"
    if token in _NAMES or token == "y":
        return moment.strftime(_NAMES.get(token, "%y"))
    if token[0] in _NUMBERS:
        digits = moment.strftime("%I" if token[0] == "h" and has_half_days else _NUMBERS[token[0]])
        return digits if len(token) == 2 else str(int(digits))
    literal = token[1:] if token[0] == "\\" else token.strip('"')
    return re.sub(r"[\\|<\[*`]", r"\\\g<0>", literal.replace("\n", " "))
