"""Parses the dates and delays in providers' replies."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}

_LONGEST_WAIT_S = 31 * 86_400.0
_SECONDS = re.compile(r"[0-9]{1,12}(?:\.[0-9]+)?")
_AGO = re.compile(r"([0-9]{1,3}|an?) (sec|min|hour|day|week|month|year)[a-z]* ago")
_SECONDS_IN = {"sec": 1, "min": 60, "hour": 3600} | {
    unit: days * 86_400 for unit, days in DAYS_IN.items()
}


def iso_date(text: str, now: datetime | None = None) -> str | None:
    """ISO 8601, no more exact than `text` was; None if it cannot be read."""
    text = text.strip()
    if ago := _AGO.fullmatch(text.lower()):
        count = int(ago[1]) if ago[1].isdigit() else 1
        then = (now or datetime.now(UTC)) - timedelta(seconds=count * _SECONDS_IN[ago[2]])
        return then.isoformat()[: {"year": 4, "month": 7}.get(ago[2], 10)]
    if not (moment := _moment(text)):
        return None
    return moment.isoformat(timespec="seconds") if ":" in text else moment.date().isoformat()


def wait_of(text: str) -> float | None:
    """The seconds that a `Retry-After` asks for, given as a number or as a date."""
    text = text.strip()
    return min(float(text), _LONGEST_WAIT_S) if _SECONDS.fullmatch(text) else seconds_until(text)


def seconds_until(text: str) -> float | None:
    """The seconds from now to a date or a Unix time."""
    text = text.strip()
    if _SECONDS.fullmatch(text):
        then = float(text)
    elif moment := _moment(text):
        then = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    else:
        return None
    return min(max(then - datetime.now(UTC).timestamp(), 0.0), _LONGEST_WAIT_S)


def _moment(text: str) -> datetime | None:
    if not 0 < len(text) < 50:
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    # The mail parser also reads "Mar 3, 2026" and "3 March 2026", once they have a time.
    with suppress(ValueError, OverflowError):
        if re.search(r"\b[0-9]{4}\b", text):
            return parsedate_to_datetime(text if ":" in text else f"{text} 00:00")
    return None
