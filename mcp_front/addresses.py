"""Finds the URLs, site names and file paths in a sentence, and guesses what a bare one means."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from protocol.url_policy import looks_private


class AddressKind(Enum):
    URL = auto()  # unmistakable: it has a scheme, `www.` or a path
    NAME = auto()  # may be a site, or only look like one: `socket.io`
    UNLIKELY_NAME = auto()  # a site only if it is given as a URL: `logger.info`, `wiki.corp`
    PRIVATE = auto()  # one person's file: `~/notes.md`
    PATH = auto()  # on many machines, so it may be a topic: `/etc/hosts`
    FILE_NAME = auto()  # a document with no leading folder: `report.pdf`


@dataclass(frozen=True)
class FoundAddress:
    kind: AddressKind
    target: str  # ready for extract: a site has its scheme, a relative file its `./`
    start: int
    end: int


# Not every top-level domain: the full list holds `.map`, `.read`, `.zip` and other words of code.
_DOMAIN_ENDINGS = (
    "com|org|net|edu|gov|mil|int|info|biz|io|dev|ai|app|co|me|tv|xyz|tech|cloud|site|news|blog"
    "|wiki|online|store|social|fm|gg|ly|so|to|us|uk|de|fr|jp|cn|in|au|ca|nl|se|no|es|it|ch|eu|nz"
    "|br|ru|ua|kr|tw|hk|sg|at|be|dk|fi|ie|pt|cz|gr|hu|ro|tr|il|mx|ar|cl|za|vn|th"
)
# These are more often file extensions or attributes, so they need a path to count as sites.
_ENDINGS_WITH_PATH = "rs|sh|pl|md|cc|id|is|im|gl|st|ws|page|run|tools|land|build|new|google"
_MACHINE = r"((?:[\w-]+\.)*localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-f:]+\])(:\d+)?(?:[/?#]|$)"
_KNOWN_SITES = ("docs.rs", "bun.sh", "brew.sh", "astral.sh", "obsidian.md")
_CODE_NAMES = (
    r"(?:asp|ado|vb|ml|json|akka)\.net\b|(?:java|javax|kotlin|scala|system|scipy|std)\.\w+$"
    r"|(?:console|log|logger|logging|self|this|df)\.\w+$"
)
_DOCUMENT = r"\.(?:pdf|docx?|xlsx?|pptx?|odt|rtf|txt|md|csv|tsv|log|eml)$"
_SHARED_FOLDERS = (
    r"/(?:etc|usr|bin|sbin|lib|lib64|dev|proc|sys|boot|run|var/(?:run|log|lib)|\.well-known)\b"
    r"|~/\.|[a-z]:[\\/](?:windows|program)"
)
_HOME_FOLDERS = (
    r"/(?:home|users|root|volumes|mnt|media|tmp|srv|private|work|workspaces?)/.|~|[a-z]:|\\\\"
)
_PROJECT_FILE = r"(?:src|tests?|docs|scripts|notes|data|documents|downloads)[\\/].*\w\.\w{1,5}$"
_PATH_START = r"(?:~|\.\.?|[a-z]:)[\\/]|/[\w.]|\\\\\w"

# Scripts without spaces put a URL right against the words before it and the punctuation after it.
_WORD = r"[^\s\"`<>“”«»，。；：！？、（）【】「」]+"
_SCHEME = r"https?://|(?<![a-z0-9+.-])(?:file:(?=[/\\~.])|[a-z][a-z0-9+]{1,15}://)"
_CLOSERS = {")": "(", "]": "[", "}": "{"}


def as_url(given: str) -> str:
    """A `url` argument, with the scheme that it lacks. The URL policy refuses a file's path."""
    given = given.removeprefix("<").removesuffix(">") if given.startswith("<") else given
    if starts_with(r"[a-z][a-z0-9+.-]*://", given):
        return given
    reading = _read_bare(given.removeprefix("//"))
    return reading[1] if reading else given


def find_addresses(text: str) -> list[FoundAddress]:
    """Return the addresses in the order in which they appear."""
    found = []
    for word in re.finditer(_WORD, text):
        if not re.search(r"[./\\:]|localhost", word[0]):
            continue
        # A scheme after a slash is part of another address, as in an archive's links.
        scheme = re.search(_SCHEME, word[0], re.IGNORECASE)
        if scheme and "/" in word[0][: scheme.start()]:
            scheme = None
        rest = word[0][scheme.start() :] if scheme else word[0].lstrip("([{'‘*@")
        start = word.end() - len(rest)
        candidate = _trim(rest, quoted=text[start - 1 : start] in ("'", "‘", "*", "_"))
        reading = _read_url(candidate) if scheme else _read_bare(candidate.removesuffix("'s"))
        if reading and reading[0] is not AddressKind.UNLIKELY_NAME:
            found.append(FoundAddress(*reading, start, start + len(candidate)))
    return found


def _trim(word: str, *, quoted: bool) -> str:
    """Drop the sentence's punctuation, but keep a bracket that the address itself opened."""
    depth = dict.fromkeys(_CLOSERS.values(), 0)
    for bracket in re.finditer(r"[()\[\]{}]", word):
        opener = _CLOSERS.get(bracket[0], bracket[0])
        depth[opener] += 1 if opener == bracket[0] else -1
        if depth[opener] < 0:
            word = word[: bracket.start()]
            break
    return word.rstrip(".,;:!?…'’" + ("*_" if quoted else ""))


def _read_url(word: str) -> tuple[AddressKind, str] | None:
    scheme, _, rest = word.lower().partition(":")
    if not rest.strip("/") or scheme in ("chrome", "edge", "brave", "vscode"):
        return None  # A topic, as in "https:// or http://" and "chrome://flags".
    # Other schemes count as URLs too: extract refuses them, and they often hold a password.
    return AddressKind.PRIVATE if scheme == "file" else AddressKind.URL, word


def _read_bare(word: str) -> tuple[AddressKind, str] | None:
    word = re.sub(r"^(?:\$HOME|%\w+%|~[\w.-]+)(?=[\\/])", "~", word)  # the home folder
    if starts_with(_PATH_START, word):
        is_personal = starts_with(_HOME_FOLDERS, word) or re.search(r"\w\.\w{1,5}$", word)
        is_private = is_personal and not starts_with(_SHARED_FOLDERS, word)
        return AddressKind.PRIVATE if is_private else AddressKind.PATH, word
    if starts_with(_PROJECT_FILE, word):
        return AddressKind.PRIVATE, f"./{word}"
    if site := _read_site(word):
        return site
    is_dotted = starts_with(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:[/?#]|$)", word)
    if re.search(_DOCUMENT, word, re.IGNORECASE) or starts_with(
        r"(?:[\w-]+[\\/])+[\w-]*\.\w+$", word
    ):
        if is_dotted and "/" in word:  # `museum.example/guide.pdf`
            return AddressKind.NAME, f"https://{word}"
        return AddressKind.FILE_NAME, f"./{word}"
    return (AddressKind.UNLIKELY_NAME, f"https://{word}") if is_dotted else None


def _read_site(word: str) -> tuple[AddressKind, str] | None:
    if machine := re.match(_MACHINE, word, re.IGNORECASE):
        # A development server rarely has a certificate.
        is_plain = looks_private(machine[1].strip("[]").lower()) and machine[2] != ":443"
        return AddressKind.NAME, f"http://{word}" if is_plain else f"https://{word}"
    parts = re.fullmatch(r"((?:[\w-]+\.)+([^\W\d_]+))(?::\d+)?([/?#].*)?", word)
    if not parts or starts_with(_CODE_NAMES, word):
        return None
    host, ending, path = parts[1].lower(), parts[2], parts[3]
    is_common = starts_with(rf"(?:{_DOMAIN_ENDINGS})$", ending)
    if host.startswith("www.") and host.count(".") > 1:
        return AddressKind.URL, f"https://{word}"
    if path and (is_common or starts_with(rf"(?:{_ENDINGS_WITH_PATH})$", ending)):
        return AddressKind.URL, f"https://{word}"
    return (AddressKind.NAME, f"https://{word}") if is_common or host in _KNOWN_SITES else None


def starts_with(pattern: str, text: str) -> bool:
    return re.match(pattern, text, re.IGNORECASE) is not None
