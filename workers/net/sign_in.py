"""Tells when a URL led to a sign-in page in place of the page that was asked for."""

import re
from collections.abc import Awaitable
from urllib.parse import SplitResult, unquote, urlsplit

from protocol.errors import Cause, ErrorCode, ErrorKind, Failure
from protocol.results import Page

_SIGN_IN_PATH = re.compile(
    r"/(?:\w{1,12}[-_]|service)?(?:(?:log|sign)[-_]?[io]n|sso|authori[sz]e|auth|authwall"
    r"|sessions?/new|saml2?|anmelden|connexion)(?:\.\w{2,6})?(?:[/;]|$)",
    re.I,
)
_SIGN_IN_HOST = re.compile(r"(?:login|signin|sso|auth|accounts?|idp?)\.", re.I)
_SIGN_IN_TITLE = re.compile(
    r"(?:^|[-|–—·:‹] )(?:please )?(?:(?:log|sign)[- ]?[io]n|anmeld(?:en|ung)|connexion"
    r"|se connecter|iniciar sesi[oó]n|вход|войти|登录|ログイン|로그인)"
    r"(?:$| (?:[-|–—·:‹/]|to |or ))",
    re.I,
)
_RETURN_FIELD = re.compile(r"(?:^|&)(?:next|continue|dest|return|redirect|samlrequest)\w*=", re.I)
_PASSWORD_FIELD = re.compile(rb"\stype\s?=\s?[\"']?password\b", re.I)
_FORM_CHARS = 400  # A form with nothing around it says no more.
_PAGE_CHARS = 2_500  # A page about signing in says more.


async def unless_sign_in(reading: Awaitable[Page], asked: str, final: str, body: bytes) -> Page:
    """The result of `reading`. Raises Failure if `asked` was redirected to a sign-in page."""
    try:
        page = await reading
    except Failure as failure:
        # Many sign-in pages are shells, or have no text but their form's.
        if failure.kind is ErrorKind.PERMANENT and is_sign_in(asked, final, body, "", 0):
            raise _needs_sign_in(final) from None
        raise
    size = len(page.text or page.markdown or page.html or "")
    if is_sign_in(asked, final, body, page.title, size):
        raise _needs_sign_in(final)
    return page


def is_sign_in(asked: str, final: str, body: bytes, title: str, size: int) -> bool:
    """No one sign is enough: a home page may have a password field, and a manual a /login."""
    if asked == final:
        return False
    start, end = urlsplit(asked), urlsplit(final)
    if _place(start) == _place(end) or _is_sign_in_url(start):
        return False
    has_password = _PASSWORD_FIELD.search(body) is not None
    returns = _RETURN_FIELD.search(end.query) or (
        len(start.path) > 1 and unquote(start.path) in unquote(end.query)
    )
    signs = sum(map(bool, (_is_sign_in_url(end), returns, _SIGN_IN_TITLE.search(title))))
    if has_password:
        return signs >= (0 if 0 < size < _FORM_CHARS else 1 if size < _PAGE_CHARS else 2)
    return signs >= 2 and size < _PAGE_CHARS


def _place(url: SplitResult) -> tuple[str, str]:
    return (url.hostname or "").removeprefix("www."), unquote(url.path).rstrip("/").lower()


def _is_sign_in_url(url: SplitResult) -> bool:
    return bool(_SIGN_IN_PATH.search(url.path) or _SIGN_IN_HOST.match(url.hostname or ""))


def _needs_sign_in(final: str) -> Failure:
    end = urlsplit(final)  # Its query may hold a token.
    place = f"{end.netloc.rpartition('@')[2]}{end.path.partition(';')[0]}"[:200]
    message = f"the page needs a sign-in: the site redirected to {place}"
    return Failure(ErrorKind.PERMANENT, message, Cause.TARGET, code=ErrorCode.SIGN_IN)
