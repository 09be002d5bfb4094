"""Money is whole billionths of a dollar, so that sums are exact."""

from decimal import Decimal

Nanos = int
_PER_DOLLAR = 10**9


def to_nanos(dollars: float) -> Nanos:
    return round(Decimal(str(dollars)) * _PER_DOLLAR)


def to_dollars(amount: Nanos) -> float:
    """The float that prints as the exact amount."""
    return amount / _PER_DOLLAR


def format_usd(amount: Nanos) -> str:
    whole, _, fraction = f"{Decimal(abs(amount)) / _PER_DOLLAR:.9f}".rstrip("0").partition(".")
    sign = "-" if amount < 0 else ""
    return f"{sign}${whole}.{fraction:0<2}" if fraction else f"{sign}${whole}"
