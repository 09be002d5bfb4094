"""Follows a caller's URL to its end, one guarded hop at a time."""

import re
from base64 import b64encode
from html import unescape
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import httpx

from protocol.errors import Cause, ErrorCode, ErrorKind, Failure
from protocol.url_fragments import fragment_of
from protocol.url_policy import MAX_REDIRECTS, DomainPolicy
from workers.net.body import Screen
from workers.net.client import fetch
from workers.net.identity import contact_refusal, wants_contact

# A page that only forwards is tiny and quick about it; others refresh for reasons of their own.
_MAX_STUB_BYTES = 8192
_MAX_STUB_DELAY_S = 5
_INERT = re.compile(r"<(noscript|script|template|textarea)\b.*?</\1|<!--.*?-->", re.I | re.S)
_REFRESH_TAG = re.compile(r"<meta\s[^<>]*\bhttp-equiv\s*=\s*[\"']?refresh\b[^<>]*", re.I)
_ENTITY = re.compile(r"&#?\w{1,32};")  # With no semicolon, `&copy=1` is a query's field.
_CONTENT = re.compile(r"\scontent\s*=\s*[\"']?", re.I)
_REFRESH_TO = re.compile(r"\s*(\d{1,9})[\d.]*+\s*+[;,]\s*+(?:url\s*=\s*)?+[\"']?([^\"'\s]+)", re.I)


async def follow(
    client: httpx.AsyncClient,
    url: str,
    policy: DomainPolicy,
    headers: dict[str, str],
    screen: Screen | None = None,
) -> httpx.Response:
    """GET `url` and wherever it leads. The response's `url` is the final one, with no password."""
    first = here = _checked(url, policy)
    login = _login(url)
    cookies: httpx.Cookies | None = None
    for hop in range(MAX_REDIRECTS + 1):
        request = httpx.Request("GET", here, headers=headers)
        if cookies:
            cookies.set_cookie_header(request)
        if login and _is_same_site(first, here):
            request.headers["Authorization"] = login
        try:
            response = await fetch(client, request, policy=policy, screen=screen)
        except Failure as failure:
            raise _after_redirect(failure) if hop else failure from None
        if wants_contact(response):
            raise contact_refusal(Cause.TARGET)
        if not (onward := _onward(response)):
            return response
        cookies = _new_jar() if cookies is None else cookies
        cookies.extract_cookies(response)
        try:
            # As in a browser, the fragment goes along. It chooses the pages of a long PDF.
            fragment = "" if "#" in onward else fragment_of(str(here))
            here = _checked(f"{onward}#{fragment}" if fragment else onward, policy)
        except Failure as failure:
            raise _after_redirect(failure) from None
    raise _fault(f"the site redirected more than the limit of {MAX_REDIRECTS} times")


def _checked(url: str, policy: DomainPolicy) -> httpx.URL:
    """`url`, with its host spelled just as it was judged and its password taken out."""
    target = policy.check_url(url)
    try:
        checked = httpx.URL(urlsplit(url)._replace(netloc=str(target)).geturl())
        checked.host  # noqa: B018  httpx decodes the name late, and may then reject it.
    except (httpx.InvalidURL, UnicodeError):
        raise _fault("the URL's host name cannot be fetched from here") from None
    return checked


def _login(url: str) -> str | None:
    parts = urlsplit(url)
    if not parts.username and not parts.password:
        return None
    pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return "Basic " + b64encode(pair.encode()).decode()


def _is_same_site(first: httpx.URL, here: httpx.URL) -> bool:
    """The same origin, or its upgrade to TLS."""
    is_upgrade = here.scheme == "https" and here.port is None
    return first.netloc == here.netloc and (first.scheme == here.scheme or is_upgrade)


def _new_jar() -> httpx.Cookies:
    # By default, a cookie meant for one host would also go to its subdomains.
    rules = DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)
    return httpx.Cookies(CookieJar(rules))


def _onward(response: httpx.Response) -> str | None:
    if response.has_redirect_location:
        try:
            return urljoin(str(response.url), response.headers["location"])
        except ValueError:
            raise _fault("the site redirected to an invalid URL") from None
    if response.is_redirect:
        raise _fault(f"the site answered HTTP {response.status_code} without a URL to redirect to")
    if not response.is_success:
        return None
    is_stub = len(response.content) <= _MAX_STUB_BYTES
    if (refresh := response.headers.get("refresh")) and (
        onward := _forwards_to(refresh, str(response.url), _MAX_STUB_DELAY_S if is_stub else 0)
    ):
        return onward
    if is_stub and "html" in response.headers.get("content-type", "").lower():
        return refresh_target(response.content.decode(errors="replace"), str(response.url))
    return None


def refresh_target(html: str, url: str) -> str | None:
    """Where a `<meta http-equiv=refresh>` forwards to, if that is another web page."""
    if not _REFRESH_TAG.search(html) or not (tag := _REFRESH_TAG.search(_INERT.sub("", html))):
        return None
    _, *content = _CONTENT.split(_ENTITY.sub(lambda entity: unescape(entity[0]), tag[0]), 1)
    return _forwards_to(content[0], url, _MAX_STUB_DELAY_S) if content else None


def _forwards_to(value: str, url: str, max_delay_s: int) -> str | None:
    """The other web page that a `Refresh` value names, if it goes there soon enough."""
    refresh = _REFRESH_TO.match(value)
    if not refresh or int(refresh[1]) > max_delay_s:
        return None
    try:
        onward = urljoin(url, refresh[2])
    except ValueError:
        return None
    is_elsewhere = urldefrag(onward).url != urldefrag(url).url
    return onward if is_elsewhere and onward.lower().startswith(("http://", "https://")) else None


def _after_redirect(failure: Failure) -> Failure:
    # The caller cannot correct a URL that the site gave.
    code = None if failure.code in (ErrorCode.INVALID_URL, ErrorCode.NO_SUCH_HOST) else failure.code
    return Failure(failure.kind, f"after a redirect, {failure.message}", failure.cause, code=code)


def _fault(message: str) -> Failure:
    return Failure(ErrorKind.PERMANENT, message, Cause.TARGET)
