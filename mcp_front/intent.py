"""Turns a plain-language intent into a search, a page read or a render, by rules alone.

The first rule that applies wins:

1. A path on this machine goes to extract, which refuses it. It must not reach a search engine.
2. A request for pages *about* an address ("alternatives to a.com") is a search.
3. A URL is rendered if the words around it ask for a browser, and read otherwise.
4. A dotted name counts as a URL only where the sentence asks to open it, because most of them
   are not sites (`ASP.NET routing`, `logger.info`) or are only the topic (`a.com vs b.com`).
5. Anything else is a search, minus an opener such as "search for".

A question beside the URL becomes the focus. A request for the whole page ("what is it about?") does
not, since a wrong focus hides text that the caller wanted.

A request to click, type or sign in is marked, so that it can be refused. A question about doing so
("how do I click...") is not.

Cues are whole words, and are never looked for inside an address.
"""

import re
from dataclasses import dataclass, replace

from mcp_front.addresses import AddressKind, FoundAddress, find_addresses, starts_with


@dataclass(frozen=True)
class Intent:
    capability: str
    target: str  # the query or the URL
    freshness: str | None
    reason: str
    focus: str | None = None
    screenshot: bool = False
    needs_interaction: bool = False


# Patterns stay text until first used, so that importing this module compiles nothing.
# They are matched against text whose white space is single spaces.
_POLITE = (
    r"(?:(?:please|pls|kindly|now|just|(?:can|could|would|will) you|(?:help|tell) me|let's"
    r"|i (?:want|need|would like)(?: you)?(?: to)?),? ){0,3}"
)
_READ_VERB = (
    r"(?:read|open|fetch|get|grab|load|visit|go to|navigate to|extract|scrape|download|pull"
    r"|summari[sz]e|summary of|tl;?dr|check|view|show|see|look at|translate|review|analy[sz]e"
    r"|parse|print|cat|browse|render|(?:(?:take|capture) )?(?:an? )?screen ?shot"
    r"|what(?:'s| is) (?:on|in|at))"
)
_READ_REQUEST = (
    rf"{_POLITE}(?:use (?:an?|the) (?:\w+ )?browser to )?"
    rf"(?:{_READ_VERB}|(?:the )?(?:contents?|text)(?= of))\b"
)
# What stands before and after a name that is the thing to open, as in "get the prices from X".
_BEFORE_OBJECT = (
    rf"{_READ_REQUEST}:?(?: (?:me|up|out|to|the|this|my|file|site|website|page|url))*:?"
    r"(?: (?:[\w'-]+ ){0,6}(?:from|of|at|on))? ?"
)
_AFTER_OBJECT = (
    r"$|[,.;:!?]|'s\b| (?:and|then|for|to|with|without|in|into|as|after|using|please|now|today"
    r"|(?:home ?|front |landing )?page|(?:web)?site)\b"
)
_ABOUT_AN_ADDRESS = (
    r"\b(?:alternatives? (?:to|for)|similar to|(?:sites?|websites?|pages|tools|apps|services) like"
    r"|(?:reviews|competitors|mentions|discussions?|criticism) (?:of|about|to)|news about"
    r"|who (?:links|owns|cites)(?: to)?|(?:backlinks|pages (?:linking|that link)) to) ?$"
    rf"|^{_POLITE}(?:(?:web )?search(?: the web| online)? for|search the web|web search|google):? $"
)
_ALTERNATIVES = r" (?:alternatives|competitors)\W*$"
_HOLDS_SECRET = r"^[^/]*//[^/]*@|[?&#][\w-]{0,30}(?:token|key|secret|password|signature|sig)="
_WANTS_BROWSER = (
    rf"(?:^{_POLITE}|\b(?:and|then) )(?:render|browse)\b"
    rf"|^{_POLITE}headless\b|\bheadless(?:ly)?\W*$"
    r"|\b(?:in|with|using|use|via|through) (?:an? |the )?(?:real |headless |full |web )?"
    r"(?:browser|chrome|chromium|playwright)\b"
    r"|(?:\b(?:after|run|running|execute|executing|enable|needs?|requires?|wait for|once)|URL with)"
    r" (?:the |its )?(?:js|javascript)\b"
    r"|\b(?:js|javascript|client|client-side)[- ](?:rendered|heavy|enabled)\b"
    r"|\b(?:post-render|fully rendered|rendered (?:page|html|dom|text|content|version))\b"
)
_WANTS_SCREENSHOT = (
    rf"(?:^|[.,;] |\b(?:and|then) ){_POLITE}"
    r"(?:(?:take|grab|get|capture|make|give|show|send|return|include)(?: me)? )?(?:an? )?"
    r"(?:full[- ]page )?screen ?shot\b(?! (?:api|option|method|function|tool)s?\b)"
    r"|URL (?:with|as) (?:an? )?screen ?shot\b|^URL screen ?shot\W*$"
    rf"|^{_POLITE}(?:show me )?(?:what|how) (?:does )?URL looks?(?: like)?\W*$"
)
_CONTROL = (
    r"(?:button|link|tab|icon|menu|check ?box|box|field|input|form|drop-?down|search bar|banner)"
)
_QUOTE = r"[\"'`“‘]"
# Wherever a sentence opens with one of these, it is an order.
_ACTS_ON_CONTROL = (
    rf"(?:(?:double[- ])?click|tap|press|hit|tick|toggle|hover over)(?: on)? "
    rf"(?:the|that|this) (?:\S+ ){{0,4}}{_CONTROL}"
    rf"|(?:type|enter|paste|select|choose) .{{1,80}} (?:in|into|from) the (?:\S+ ){{0,3}}{_CONTROL}"
    rf"|(?:fill(?: in| out)?|submit) (?:the|that|this) (?:\S+ ){{0,3}}{_CONTROL}"
)
# These are orders only beside a page: "click options" and "sign in with Apple" are also topics.
_ACTS_ON_PAGE = (
    rf"{_ACTS_ON_CONTROL}\b|(?:click|tap) (?:on |the |{_QUOTE}|(?:\S+ ){{1,3}}(?:on|at) URL)"
    rf"|(?:type|enter|press) {_QUOTE}|type .{{1,80}} into |press (?:enter|return|escape|tab)\b"
    r"|fill (?:in|out) |hover over |(?:log|sign) ?(?:in ?to|in at|in on|on to) URL"
    r"(?:\W*$|,| (?:with|as|using|and|then)\b)"
)
_ACTS_NEXT = (
    rf"(?:[.,;:]|URL|\band|\bthen) {_POLITE}(?:{_ACTS_ON_PAGE}|(?:double[- ])?click \w"
    r"|type (?:in|my) |(?:log|sign) ?in(?:\W*$|,| (?:to|with|as|using|and|then)\b)|submit\W*$)"
)
_HOW_TO = r"\b(?:how|why|whether|if|when|about)\b.*"
_DECLINES_BROWSER = (
    r"\b(?:without|no|not|don'?t|never)(?: (?:need|to|for|use|using|run|running|an?|the|any)){0,4}"
    r" (?:js|javascript|render|rendering|browser|headless)\b"
)

# In these, a line break stands for the URL. The group is the question.
_CLAUSE = rf"(?:^|[.,:;?!] |\n[ .,:;?–—-]*|\b(?:and|then) )(?:and |then |to )?{_POLITE}"
_WH_WORD = r"(?:how|what|why|who|whom|whose|when|where|which)\b"
_QUESTIONS = (
    r"\n (?:says?|have to say) (?:about|on) (.+)",
    rf"^{_POLITE}(?:search|check|scan|look (?:in|at|through)) \n for (.+)",
    rf"{_CLAUSE}(?:find out|see|check|learn|explain|tell me) (?:whether|if|(?={_WH_WORD})) ?(.+)",
    rf"{_CLAUSE}(?:find(?: out| me)?|look (?:up|for)) (?!all\b|every|out\b)(.+)",
    rf"{_CLAUSE}((?!when (?:you|done|ready|it|the page)\b){_WH_WORD}.+)",
    rf"{_CLAUSE}((?:is|are|was|were|does|do|did|can|should|will|has) (?!you\b|not\b|an? ).+)",
)
_URL_PHRASE = (
    r"\b(?:according to|based on|in|on|at|from|per|of) "
    r"(?:(?:the|this) (?:page|docs|article|site)(?: at|:)? )?\n"
)
# A question of these words alone is about the page as a whole.
_NO_TOPIC = (
    "how what why who when where which s is are was does do did can has it its this that there "
    "they the a an of on in at to for about and me you i we say says said contain contains mean "
    "page site website article post paper document doc docs link url text content contents main "
    "key point points idea ideas takeaways gist summary summarize summarise think find see new "
    "latest today now here up down safe legit good any anything work works look looks like going "
    "all please load loads happening written"
)
_MAX_FOCUS_CHARS = 300

# "search", "find" and "google" also begin topics: search engines, find -exec, Google Pixel.
_SEARCH_OPENER = (
    rf"{_POLITE}(?:"
    r"(?:(?:do|run) an? )?(?:(?:web|internet|online|google) search|search)"
    r"(?: (?:on )?(?:the (?:web|internet)|online|google))?(?: for| about|:)"
    r"|search (?:the (?:web|internet)|online)"
    r"|search(?! (?:engines?|algorithms?|bars?|box|trees?|index|params|and|vs|in|console)\b)"
    r"|look (?:up|for)(?! tables?\b):?"
    r"|google(?: for|:|(?= (?:how|what|why|who|when|where|whether|if|the)\b))"
    r"|find out(?: more)?(?: about)?"
    r"|find(?: me)?(?: (?:info|information) (?:on|about))?"
    r"(?! (?:-|\. |(?:and|my|vs|command|in)\b))"
    r") (?=\S)"
)
_FRESHNESS = {
    "day": r"(?<!usa )today(?!'s date)|tonight|right now|breaking news|(?:past|last) 24 hours",
    "week": r"(?:this|past|last) week|yesterday|(?:past|last) (?:7|seven|few) days",
    "month": r"(?:this|past|last) month|(?:past|last) (?:30|thirty) days",
    "year": r"(?:this|past|the last) year|(?:past|last) (?:12|twelve) months",
}
_VAGUE_FRESHNESS = {"day": r"latest|^breaking(?=:)", "week": r"recent"}
# The newest release may be months old, and a date filter would hide it.
_NOT_NEWS = (
    r"\b(?:versions?|releases?|stable|lts|docs|documentation|changelog|spec|tags?|commits?"
    r"|install|upgrade|download|traceback|files?)\b"
)


def classify(intent: str) -> Intent:
    """Choose the capability for an intent, and the query or URL to give it."""
    text = " ".join(intent.split())
    addresses = find_addresses(text)
    found = _route(text, addresses)
    return replace(found, needs_interaction=_needs_interaction(found, _without(addresses, text)))


def _needs_interaction(intent: Intent, words: str) -> bool:
    if starts_with(rf"{_POLITE}(?:{_ACTS_ON_CONTROL})(?:\W*$|,| and | then )", words):
        return True
    if "URL" not in words or intent.reason == "local path":
        return False
    if starts_with(rf"{_POLITE}(?:(?:on|at|in) URL,? )?(?:{_ACTS_ON_PAGE})", words):
        return True
    orders = re.sub(_HOW_TO, "", words, flags=re.IGNORECASE)
    return intent.capability != "search" and _contains(_ACTS_NEXT, orders)


def _route(text: str, addresses: list[FoundAddress]) -> Intent:
    for address in addresses:
        if address.kind is AddressKind.PRIVATE:
            return Intent("extract", address.target, None, "local path")
    if not addresses:
        return _search(text, "no URL")

    urls = [address for address in addresses if address.kind is AddressKind.URL]
    address = (urls or addresses)[0]
    before = text[: address.start].rstrip("\"'`<([“‘«")
    after = text[address.end :].lstrip('"`>)]”’»').removeprefix("' ")
    if address.kind is AddressKind.PATH:
        if _asks_to_open(before, after) or starts_with(rf"{_BEFORE_OBJECT}$", before):
            return Intent("extract", address.target, None, "local path")
        return _search(text, "a path as the topic")
    if address.kind is AddressKind.FILE_NAME:
        if (before or address.target.count("/") > 1) and _asks_to_open(before, after):
            return Intent("extract", address.target, None, "local path")
        return _search(text, "no URL")
    is_topic = _contains(_ABOUT_AN_ADDRESS, before) if before else starts_with(_ALTERNATIVES, after)
    if is_topic and not any(_contains(_HOLDS_SECRET, url.target) for url in urls):
        return _search(text, "a site as the topic")
    words = _without(addresses, text)
    screenshot = _contains(_WANTS_SCREENSHOT, words)
    is_pictured = screenshot and _contains(r"shot of URL|URL looks?\b", words)
    if address.kind is AddressKind.NAME and not (is_pictured or _asks_to_open(before, after)):
        return _search(text, "a name as the topic")

    subject = f"first of {len(urls)} URLs" if len(urls) > 1 else "URL"
    focus = _question(f"{before}\n{after}")
    if screenshot:
        return Intent("browse", address.target, None, f"{subject} to screenshot", focus, True)
    renders = _contains(_WANTS_BROWSER, words) and not _contains(_DECLINES_BROWSER, words)
    capability, verb = ("browse", "render") if renders else ("extract", "read")
    return Intent(capability, address.target, None, f"{subject} to {verb}", focus)


def _question(sentence: str) -> str | None:
    for pattern in _QUESTIONS:
        if found := re.search(pattern, sentence, re.IGNORECASE | re.DOTALL):
            asked = re.sub(_URL_PHRASE, " ", found[1], flags=re.IGNORECASE)
            if _contains(r"\w \n\W*$", asked):  # "why can't I reach URL" is not asked of its text.
                return None
            question = " ".join(asked.split()).strip(" .,:;?!")
            has_topic = set(re.findall(r"\w+", question.lower())).difference(_NO_TOPIC.split())
            return question if has_topic and len(question) <= _MAX_FOCUS_CHARS else None
    return None


def _asks_to_open(before: str, after: str) -> bool:
    if not before:
        return not after.strip("'.!?")
    if starts_with(r"what (?:does|do) $", before):
        return starts_with(r" (?:say|contain)\b", after)
    return starts_with(rf"{_BEFORE_OBJECT}$", before) and starts_with(
        rf"'?(?:{_AFTER_OBJECT})", after
    )


def _without(addresses: list[FoundAddress], text: str) -> str:
    starts = [0, *(address.end for address in addresses)]
    ends = [*(address.start for address in addresses), len(text)]
    return "URL".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _search(text: str, why: str) -> Intent:
    opener = re.match(_SEARCH_OPENER, text, re.IGNORECASE)
    query = text[opener.end() :] if opener else text
    freshness = _freshness(query)
    reason = "asked to search" if opener else why
    return Intent(
        "search", query, freshness, f"{reason}, past {freshness}" if freshness else reason
    )


def _freshness(query: str) -> str | None:
    words = re.sub(r'"[^"]*"|`[^`]*`', " ", query)  # A quotation is what to find, not when.
    cues = list(_FRESHNESS.items())
    if not _contains(_NOT_NEWS, words):
        cues += _VAGUE_FRESHNESS.items()
    for period, cue in cues:
        # Not in `node:latest`, `date.today()` or `/en/latest/`.
        if _contains(rf"(?<![^ (])(?:{cue})(?![\w(/-]|\.\w)", words):
            return period
    return None


def _contains(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None
