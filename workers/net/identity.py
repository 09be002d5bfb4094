"""How Frugal names itself and its operator to the sites and providers that it calls."""

from urllib.parse import quote

import httpx

from protocol import __version__
from protocol.errors import Cause, ErrorKind, Failure
from protocol.url_policy import matches

_WIKIMEDIA = (
    "mediawiki.org wikibooks.org wikidata.org wikimedia.org wikinews.org wikipedia.org "
    "wikiquote.org wikisource.org wikiversity.org wikivoyage.org wiktionary.org"
)


def user_agent(contact: str) -> str:
    """Percent-encodes whatever could end the comment or the header."""
    product = f"Frugal/{__version__.rpartition('.')[0]}"
    comment = quote(contact.strip(), safe="@:/?=&#+;%,' ", errors="replace")
    return f"{product} ({comment})" if comment else product


def wants_contact(response: httpx.Response) -> bool:
    """Whether this is Wikimedia's refusal of a User-Agent."""
    if response.status_code != 403:
        return False
    says_so = b"respect our robot policy" in response.content[:8192].lower()
    return says_so or matches(response.url.host, _WIKIMEDIA.split())


def contact_refusal(cause: Cause) -> Failure:
    message = (
        "blocked (HTTP 403): Wikimedia refuses clients that give no valid `contact`. "
        "Set your own e-mail address or URL with: frugal config set contact ADDRESS"
    )
    return Failure(ErrorKind.PERMANENT, message, cause)
