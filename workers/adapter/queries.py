"""A search's query, domains and language, in the forms that providers take."""

from collections.abc import Collection

from protocol.errors import declined
from protocol.params import SearchParams

_TRADITIONAL_CHINESE = {"hant", "tw", "hk", "mo"}
_LISTED_AS = {"no": "nb", "nn": "nb", "pt": "pt-br"}


def fits(query: str, max_chars: int, max_words: int | None = None) -> bool:
    return len(query) <= max_chars and len(query.split()) <= (max_words or max_chars)


def within(query: str, max_chars: int, max_words: int | None = None) -> str:
    """Declines a query that is too long, since shortening it would change its meaning."""
    if not fits(query, max_chars, max_words):
        words = f" and {max_words} words" if max_words else ""
        raise declined(
            f"the query is too long: this provider takes at most {max_chars} characters{words}"
        )
    return query


def with_sites(
    query: str,
    search: SearchParams,
    *,
    exclude: str = "-site:",
    max_chars: int = 2048,
    max_words: int | None = None,
) -> str:
    """Add `site:` operators. Exclusions that do not fit are left to the kernel."""
    if query.count('"') % 2 and (search.include_domains or search.exclude_domains):
        query += '"'  # An open quotation would swallow the operators.
    if search.include_domains:
        query += " " + " OR ".join(f"site:{name}" for name in search.include_domains)
    for name in search.exclude_domains:
        if fits(longer := f"{query} {exclude}{name}", max_chars, max_words):
            query = longer
    return query


def language_and_region(tag: str) -> tuple[str, str]:
    """("pt", "br") for `pt-BR`. Chinese gets the region that stands for its script."""
    language, *rest = tag.lower().split("-")
    if language == "zh":
        return language, "tw" if _TRADITIONAL_CHINESE & set(rest) else "cn"
    return language, next((part for part in rest if len(part) == 2 and part.isalpha()), "")


def listed_language(tag: str, listed: Collection[str]) -> str | None:
    """The nearest of a provider's lower-case codes, for those that reject all others."""
    language, region = language_and_region(tag)
    if language == "zh":
        region = "hant" if region == "tw" else "hans"
    nearest = (f"{language}-{region}", language, _LISTED_AS.get(language))
    return next((code for code in nearest if code in listed), None)
