"""Fills a request template. A value is placed in the parsed template and encoded afterwards, so
nothing in it can change the request's shape, and it is never searched for placeholders."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import httpx

from protocol.errors import Cause, ErrorKind, Failure, declined
from protocol.generic import PLACEHOLDER, Source, placeholders_in
from workers.adapter.dates import DAYS_IN
from workers.adapter.queries import language_and_region
from workers.adapter.search import Search, given, hit_count

Values = Mapping[str, Any]  # by placeholder; one that has no value is absent


def search_values(call: Search, at_most: int) -> Values:
    search = call.params
    since = search.freshness and datetime.now(UTC) - timedelta(days=DAYS_IN[search.freshness])
    return given(
        query=search.query,
        max_results=hit_count(call, at_most),
        freshness=search.freshness,
        since=since and since.date().isoformat(),
        language=search.language,
        language_code=search.language and language_and_region(search.language)[0],
        include_domains=list(search.include_domains),
        exclude_domains=list(search.exclude_domains),
    )


def fill(template: Any, values: Values) -> Any:
    """None for a part that lacks its value, and for a table or list that is left with nothing."""
    if isinstance(template, str):
        if not placeholders_in(template) <= values.keys():
            return None
        whole = PLACEHOLDER.fullmatch(template)
        return values[whole["name"]] if whole and whole["name"] else _text(template, values, str)
    if isinstance(template, dict) and template:
        filled = {name: fill(part, values) for name, part in template.items()}
        return {name: part for name, part in filled.items() if part is not None} or None
    if isinstance(template, list) and template:
        return [item for part in template if (item := fill(part, values)) is not None] or None
    return template


def http_request(
    method: str, base_url: str, source: Source, values: Values, body: object
) -> httpx.Request:
    key = values.get("key", "")
    if not (key.isascii() and key.isprintable()):
        message = "the API key holds an invalid character; copy it again"
        raise Failure(ErrorKind.PERMANENT, message, Cause.AUTH)
    path = _text(source.path, {"key": key, **values}, lambda text: quote(text, safe=""))
    if {".", ".."} & set(path.split("/")):  # Servers resolve these even when they are encoded.
        raise declined("a value of only dots cannot be sent in a URL's path")
    parameters = [
        (name, _as_text(item))
        for name, value in (fill(source.query, values) or {}).items()
        for item in (value if isinstance(value, list) else [value])
    ]
    base = urlsplit(base_url)
    query = "&".join(filter(None, (base.query, urlencode(parameters, quote_via=quote))))
    url = base._replace(path=base.path + path, query=query).geturl()
    try:
        return httpx.Request(method, url, headers=fill(source.headers, values), json=body)
    except httpx.InvalidURL:  # Its message may quote the URL, and so the key.
        raise declined("the request's URL is too long or not valid") from None


def _text(template: str, values: Values, encode: Callable[[str], str]) -> str:
    return PLACEHOLDER.sub(
        lambda match: match[1] or encode(_as_text(values[match["name"]])), template
    )


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
