"""What of a worker's result may reach the caller. Screening a screened result changes nothing."""

from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from protocol.errors import Cause, ErrorKind, Failure
from protocol.params import PageParams, SearchParams
from protocol.results import Hit, Hits, Page
from protocol.url_policy import MAX_URL_CHARS, DomainPolicy, matches, parse_url

MAX_BROWSER_ERRORS = 10
MAX_ERROR_CHARS = 300


def screen_hits(found: Hits, params: SearchParams, policy: DomainPolicy) -> Hits:
    permitted = (hit for hit in found.hits if permits_hit(hit, params, policy))
    return replace(found, hits=list(islice(permitted, params.max_results)))


def permits_hit(hit: Hit, params: SearchParams, policy: DomainPolicy) -> bool:
    if not (params.include_domains or params.exclude_domains or policy.allow or policy.deny):
        is_web = hit.url.lower().startswith(("http://", "https://"))
        return is_web and hit.url.isprintable() and len(hit.url) <= MAX_URL_CHARS
    with suppress(Failure):
        host = parse_url(hit.url).host
        wanted = not params.include_domains or matches(host, params.include_domains)
        return wanted and not matches(host, params.exclude_domains) and policy.permits(host)
    return False


def screen_page(page: Page, params: PageParams, policy: DomainPolicy) -> Page:
    """Keep the formats asked for. Raises a Failure for a forbidden redirect or a blank page."""
    if page.url != params.url and page.url.lower().startswith("http"):
        policy.check_url(page.url)
    # Plain text is valid Markdown and Markdown is readable text, so a worker may send either.
    offered = {
        "markdown": page.markdown or page.text,
        "text": page.text or page.markdown,
        "html": page.html,
        "links": page.links or [],
    }
    kept = {name: offered[name] if name in params.formats else None for name in offered}
    contents = [kept[name] for name in params.formats if name != "links"]
    has_text = any(text and not str(text).isspace() for text in contents)
    if contents and not has_text and not page.image:
        raise Failure(ErrorKind.PERMANENT, "the page came back blank", Cause.TARGET)
    if page.markdown and page.text and "markdown" not in params.formats:
        page = replace(page, sections=None, anchors=None)  # Their offsets are in the Markdown.
    errors = page.browser_errors and [
        line[:MAX_ERROR_CHARS] for line in page.browser_errors[:MAX_BROWSER_ERRORS]
    ]
    return replace(page, url=page.url or params.url, browser_errors=errors, **kept)
