"""Tells a real page from a bot check, an error page or an app that waits for JavaScript.

Such pages are short and open with their message. A page that merely mentions one is longer, or
has the words inside a sentence or a code sample, so patterns must match from a line's start.
"""

import codecs
import re
from dataclasses import dataclass

from protocol.errors import Cause, ErrorCode, ErrorKind, Failure
from workers.page.limits import nothing_to_read, unreadable

SHORT_PAGE = 1_500  # characters of text; a bot check or an empty app says less
_TINY_PAGE = 300
_CODES = {400: ErrorCode.BAD_REQUEST, 401: ErrorCode.SIGN_IN, 422: ErrorCode.BAD_REQUEST}
_TITLE_PARTS = re.compile(r" [-|–—·:] ")
_BOT_CHECK_TITLE = re.compile(
    r"(?:just a moment|one moment,? please|attention required|access denied|security check"
    r"|access to this page has been (?:denied|blocked)|pardon our interruption|robot check"
    r"|are you a (?:robot|human)|robot or human|human verification|bot verification|ddos-guard"
    r"|vercel security checkpoint|client challenge|making sure you.re not a bot|request rejected"
    r"|checking your browser|verify(?:ing)? (?:that )?you are (?:a )?human|captcha"
    r"|un instant|un momento|nur einen moment|einen moment bitte|один момент|请稍候"
    r"|しばらくお待ちください)\W*",
    re.I,
)
_BOT_CHECK_LINE = re.compile(
    r"(?:please |we need to )?(?:verify(?:ing)?|confirm|prove) (?:that )?you(?: are|.re) "
    r"(?:a human|human|not a (?:ro)?bot)|checking (?:your browser|if the site connection)"
    r"|enable javascript and cookies to continue|please enable js and disable any ad ?blocker"
    r"|(?:sorry, )?you(?: have|.ve) been blocked|press (?:&|and) hold to confirm"
    r"|our systems have detected unusual traffic|request unsuccessful\. incapsula"
    r"|please complete the (?:security check|captcha)|performing security verification"
    r"|\S+ needs to review the security of your connection"
    r"|you don.t have permission to access \S+ on this server"
    r"|enter the characters you see below|as you were browsing,? something about your browser",
    re.I,
)
BOT_CHECK_MARKUP = re.compile(
    r"_cf_chl_opt|captcha-delivery\.com|px-captcha|_Incapsula_Resource\?(?:CWUDNSAI|SWUDNSAI)"
    r"|anubis_challenge|gokuProps|/\.well-known/sgcaptcha|sucuri_cloudproxy_js"
    r"|AwsWafIntegration\.checkForceRefresh|/_fs-ch-(?![\w-]*/challenge\.js)"
)
_GONE = re.compile(
    r"(?:(?:oops|sorry)\W+)?(?:(?:error )?404(?: error)?\W*)?"
    r"(?:(?:page |file )?not found|(?:this |the )?page (?:could not be|cannot be|was not) found"
    r"|(?:this |the )?page (?:does not|doesn.t) exist|(?<=404))(?:\W+404)?\W*",
    re.I,
)
_PLACEHOLDER = re.compile(
    r"(?:loading(?:(?: \w+){1,3}(?= ?\.\.\.| ?…))?|please wait|one moment|redirecting"
    r"|wird geladen|chargement|cargando"
    r"|carregando|caricamento|загрузка|加载中|正在加载|読み込み中|로딩 ?중)(?:\W+please wait)?\W*$"
    r"|(?:(?:we.re )?sorry\W+(?:but )?)?(?:"
    r"(?:please |you (?:need to|must|have to) )?(?:enable|turn on|activate) javascript"
    r"|javascript (?:is |must be |needs to be )?"
    r"(?:required|disabled|not (?:enabled|available)|enabled)"
    r"|(?:this|our) (?:\w+ ){1,2}(?:requires|needs|works best with) javascript"
    r"|.{1,60} doesn.t work properly without javascript)",
    re.I,
)


@dataclass(frozen=True, slots=True)
class PageSignals:
    """What a visitor is shown."""

    title: str
    lines: list[str]  # the prose, without code or menus
    size: int  # characters of all text outside links
    link_size: int = 0
    has_challenge: bool = False  # a bot-protection vendor's script or frame
    has_scripts: bool = False
    has_empty_app: bool = False  # a framework's mount point with nothing in it
    has_cookie_notice: bool = False  # beside an empty app; its text is not counted
    has_script_redirect: bool = False


def judge(page: PageSignals, status: int, *, can_render: bool) -> None:
    """Raise a Failure if this is a bot check, an error page or an unrendered app."""
    if _is_bot_check(page, status):
        raise unreadable(f"blocked by the site's bot check (HTTP {status})", ErrorCode.BOT_WALL)
    judge_status(status)
    if page.size >= SHORT_PAGE:
        return
    placeholders = [line for line in page.lines if is_placeholder(line)]
    said = page.size - sum(map(len, placeholders))
    is_blank = said == 0 and page.link_size < _TINY_PAGE // 5
    only_waits = bool(placeholders) and said <= len(page.title) * (page.title in page.lines)
    is_shell = only_waits or (
        page.has_scripts
        and (
            is_blank
            or (page.has_empty_app and said < _TINY_PAGE)
            or (bool(placeholders) and said < _TINY_PAGE // 3)
        )
    )
    if can_render and (is_shell or (page.has_script_redirect and said < _TINY_PAGE)):
        message = "page likely requires JS: its HTML holds no content until scripts run"
        raise Failure(ErrorKind.PERMANENT, message, Cause.NEEDS_JS)
    if only_waits:
        raise unreadable("the page shows only a placeholder")
    if is_blank and page.has_cookie_notice:
        raise unreadable("the page shows only a cookie notice")
    if page.size < _TINY_PAGE and _is_titled(page, _GONE) and _says_gone(page.lines):
        raise _gone(f"the page is gone: it says it was not found (HTTP {status})")


def judge_body(body: bytes, status: int) -> None:
    """Raise a Failure if the site reports success and sends nothing. A 202 is a bot check."""
    if status < 300 and status != 202 and not body.removeprefix(codecs.BOM_UTF8).strip():
        raise _empty(status)


def judge_status(status: int) -> None:
    if status in (204, 205):
        raise _empty(status)
    if status in (404, 410):
        raise _gone(f"the page is gone (HTTP {status})")
    if status in (408, 429) or status >= 500:
        raise Failure(ErrorKind.TRANSIENT, f"the site answered HTTP {status}", Cause.TARGET)
    if status >= 400:
        raise unreadable(f"the site refused the request (HTTP {status})", _CODES.get(status))


def is_placeholder(line: str) -> bool:
    return len(line) < 200 and _PLACEHOLDER.match(line) is not None


def _gone(message: str) -> Failure:
    return Failure(ErrorKind.FATAL, message, Cause.TARGET, code=ErrorCode.GONE)


def _empty(status: int) -> Failure:
    return nothing_to_read(f"the page has no text: the site sent an empty body (HTTP {status})")


def _is_bot_check(page: PageSignals, status: int) -> bool:
    if page.size >= SHORT_PAGE:
        return False
    if status == 202 and not page.size + page.link_size:  # AWS WAF's challenge
        return True
    demands = [line for line in page.lines if _BOT_CHECK_LINE.match(line)]
    signs = _is_titled(page, _BOT_CHECK_TITLE) + bool(demands) + page.has_challenge
    if signs == 0:
        return False
    if signs > 1 or (status >= 400 and status not in (404, 410)):
        return True
    rest = [
        line for line in page.lines if line not in demands and not _BOT_CHECK_TITLE.fullmatch(line)
    ]
    return status < 400 and sum(map(len, rest)) < _TINY_PAGE // 3


def _is_titled(page: PageSignals, pattern: re.Pattern[str]) -> bool:
    names = [*_TITLE_PARTS.split(page.title), *page.lines[:1]]
    return any(len(name) < 100 and pattern.fullmatch(name) for name in names)


def _says_gone(lines: list[str]) -> bool:
    """A short page about status 404 goes on to explain it; an error page apologises."""
    rest = " ".join(line for line in lines if not _GONE.fullmatch(line))
    apology = r"looking for|requested|sorry|go (?:back|home)|home ?page|been (?:re)?moved"
    return len(rest) < 40 or re.search(apology, rest, re.I) is not None
