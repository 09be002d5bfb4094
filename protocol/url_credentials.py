"""Finds what looks like a credential in a URL, by a parameter's name or a value's shape. Pure.

A miss hands a secret to a third party, and a false alarm costs one fallback. So doubt counts as a
credential, except in the path, where most sites put random ids.
"""

import re
from urllib.parse import unquote

_MAX_ENCODINGS = 4  # a URL in a URL in a URL is encoded once more each time

_KNOWN_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"eyJ[\w-]{8,}+\.[\w-]*+\."  # JWT and JWE
    r"|gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{20}|gl(?:pat|ptt|rt|dt|ft)-[\w-]{20}"
    r"|xox[a-z]-\d[\w-]{8}|xapp-\d-\w{8}"  # Slack
    r"|(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10}"  # Stripe
    r"|sk-(?:(?:proj|svcacct|ant-\w{3,8}|or-v1)-[\w-]{20}|[A-Za-z0-9]{20})"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30}|ya29\.[\w-]{20}|GOCSPX-[\w-]{20}"
    r"|(?:hf|npm|gsk|shpat|shpss|do[opr]_v1|lin_api|secret|ntn)_[A-Za-z0-9]{30}"
    r"|pypi-AgE[\w-]{20}|SG\.[\w-]{20,24}\.[\w-]{20}|hv[sb]\.[\w-]{24}|gAAAAA[\w-]{40}"
    r"|bot\d{6,12}:[\w-]{30}"  # Telegram
    r"|T[A-Z0-9]{6,12}/B[A-Z0-9]{6,12}/[A-Za-z0-9]{20}"  # a Slack webhook
    r"|s--[\w-]{8,32}--/"  # Cloudinary's signature
    r"|[Bb]earer[ +][\w.-]{0,40}\d[\w.-]{6}|BEGIN[ +A-Z]{1,12}PRIVATE[ +]KEY"
    r")|\(S\([a-z0-5]{24}\)\)",  # an ASP.NET session
    re.ASCII,
)
_PASSWORD = re.compile(r"://[^/?#&@:\s]*+:[^/?#&@\s]++@|://[\w-]{20,}+@")
# `name=value` wherever it stands, or a JSON member. The value is not consumed: it may hold more.
_PARAMETER = re.compile(
    r"""(?<![\w.\[\]-])([\w.\[\]-]++)(?:=|["'] ?: ?["'])(?=([^&;#"']{1,256}))"""
)
_EXPIRY = re.compile(r"[?&](?:exp|expires?|expiry)=\d{10}", re.I)
_BARE_VALUE = re.compile(r"[?&#]([\w+-]++)=*+(?=[&#]|$)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", re.ASCII)
_RUN = re.compile(r"[\w+/-]{16,}", re.ASCII)
_PHRASE = re.compile(r"(?:[ +]|%20).{0,12}(?:[ +]|%20)|[({]")
_ESCAPE = re.compile(r"%[0-9a-f]{2}", re.I)
_HEX = re.compile(r"[0-9a-f]{32,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)

# These are matched against a name in snake_case: `X-Amz-Signature` is x_amz_signature.
_SECRET_NAME = re.compile(
    r"(?:token|secret|pass_?(?:word|wd|phrase|code)|signature|credentials?|jwt|hmac|assertion"
    r"|sess(?:ion)?_?(?:id|key)|saml_?(?:response|art)|key_?pair_?id|access_?(?:key_?)?id"
    r"|(?:api|app|access|auth|secret|private|client|consumer|license|licence|subscription|account"
    r"|user|master|admin|dev|developer|service|shared?|signing|security|feed|resource|rl)_?key"
    r"|(?:auth|access|reset|login|invite|invitation|verify|verification|confirm|confirmation"
    r"|activation|security|recovery|device|oob|otp|mfa|sms)_?code"
    r"|(?:^|_)(?:sig|auth|oauth|authorization|authentication|bearer|pwd|pw|psk|t?otp|sas|csrf|xsrf"
    r"|hdnts|hdnea|tempauth|code_verifier)|^pass)(?:_(?:\d+|v_\d+|value|hash|id|string))?$"
)
# These name ordinary things too: `key=C`, `code=404`, `session=spring`.
_KEY_NAME = re.compile(r"(?<!sort_)(?<!order_)(?<!meta_)(?<!search_)(?:(?<=_)|^)key$")
_CODE_NAME = re.compile(r"(?:code|ticket|pin|invite|sid|sign|tok|creds?|\w*session|\w*nonce)$")
_TRACKING_NAME = re.compile(
    r"utm_|p[df]_rd_|(?:\w*clid|\w*clkid|[gw]braid|srsltid|igsh(?:id)?|mc_[ce]id|hsenc|hstc|ga|gl"
    r"|si|list)$"
)
_ID_NAME = re.compile(
    r"(?:^|_)(?:\w?\w?id|commit|sha(?:_\d+)?|md_5|checksum|digest|doi|rev|revision|ref|version|ver|v"
    r"|h|hb|hp|at|base|head|from|to|since|until|before|after|q|query|search)(?:_\d)?$"
)
# A random segment after one of these is a one-time link or a webhook's secret.
_SECRET_PATH = re.compile(
    r"/(?:[a-z]{1,12}[-_]){0,2}(?:reset|recover|password|verify|verification|confirm(?:ation)?"
    r"|activat(?:e|ion)|invit(?:es?|ations?)|magic|login|signin|auth|unsubscribe|tokens?|secrets?"
    r"|(?:api)?key|sessions?|(?:web)?hooks?|private)(?:[-_][a-z]{1,12}){0,2}"
    r"(?=((?:[/-](?!commits?/|blob/|tree/|raw/)[^/?#&]*+){1,3}))",
    re.I | re.ASCII,
)


def find_credential(url: str) -> str | None:
    """What the URL seems to hold, in words that repeat none of its values."""
    for _ in range(_MAX_ENCODINGS + 1):
        if found := _find_as_spelt(url):
            return found
        url, encoded = unquote(url), url
        if url == encoded:
            return None
    return "too many layers of encoding to check for credentials"


def _find_as_spelt(url: str) -> str | None:
    if _PASSWORD.search(url):
        return "a password"
    found = dict.fromkeys(_PARAMETER.findall(url))
    parameters = [(_snake_case(name), name, value) for name, value in found]
    for name, spelt, value in parameters:
        if _is_named_as_secret(name, value):
            is_only_a_name = re.fullmatch(r"[A-Za-z_.-]{1,24}", spelt)
            return f"a credential in `{spelt}`" if is_only_a_name else "a credential"
    if _EXPIRY.search(url):
        return "an expiry time, as signed URLs do"
    if (
        _KNOWN_TOKEN.search(url)
        or any(_is_shaped_as_secret(name, value) for name, _, value in parameters)
        or any(_is_random(value, 24) for value in _BARE_VALUE.findall(url) if "-" not in value)
        or any(map(_holds_secret_segment, _SECRET_PATH.findall(url)))
    ):
        return "what looks like a token"
    return None


def _is_named_as_secret(name: str, value: str) -> bool:
    if _SECRET_NAME.search(name):
        return value.lower() not in ("true", "false", "0", "1")
    if len(value) < 6 or _PHRASE.search(value):
        return False
    if name == "sid" and len(value) < 12 and value.isdigit():  # a story's or a section's
        return False
    if _CODE_NAME.match(name):
        return len(value) >= 16 or any(map(str.isdigit, value)) or _is_random(value, 6)
    return _KEY_NAME.search(name) is not None


def _is_shaped_as_secret(name: str, value: str) -> bool:
    # A nested URL is judged by the rules for a URL, once it has been decoded.
    if _TRACKING_NAME.match(name) or value.startswith(("http", "/", "%2F", "%2f")):
        return False
    is_id = _ID_NAME.search(name) is not None
    if is_id:  # A commit hash or a UUID.
        value = _HEX.sub("", value)
    runs = _RUN.findall(_ESCAPE.sub(" ", value))
    return any(_HEX.fullmatch(run) or _is_random(run, 28 if is_id else 20) for run in runs)


def _holds_secret_segment(path: str) -> bool:
    return any(_HEX.search(segment) or _is_random(segment, 16) for segment in path.split("/"))


def _is_random(text: str, shortest: int) -> bool:
    """Random text changes between digits, small letters and capitals far more than words do."""
    if len(text) < shortest:
        return False
    chunks = re.findall(r"[A-Za-z0-9]+", text)
    longest = max(chunks, key=len, default="")
    if len(longest) >= shortest:
        capitals = sum(map(str.isupper, longest)) / len(longest)
        if capitals > 1 / 3 or len(re.findall(r"\d+", longest)) > 2:
            return True
    changes = len(_WORD.findall(text)) - len(chunks)
    return changes > sum(map(len, chunks)) / 4


def _snake_case(name: str) -> str:
    return "_".join(_WORD.findall(name[-64:])).lower()
