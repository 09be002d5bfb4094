"""Wikipedia's own search. No key; `language` picks the edition, in place of `{language}`.

Wikimedia answers 403 to a User-Agent that names no contact, and counts requests by that contact.
So it must be the operator's own: the `contact` setting, or `options.contact` for this worker alone.
A query of over 300 characters would come back as a 500. Hits have no URL, only a page's key.
"""

from urllib.parse import quote

import httpx
from msgspec import Struct

from protocol.errors import Cause, Failure
from protocol.results import Hit, Hits
from workers.adapter.call import Adapter
from workers.adapter.errors import ErrorReply
from workers.adapter.queries import within
from workers.adapter.replies import Row, read_json
from workers.adapter.search import Search, hit, hit_count, hits, language_among, serve_search
from workers.net.identity import contact_refusal, user_agent

# A host for any other code may not exist, which would look like an outage.
LANGUAGES = (
    "ab af am an ar arz as ast av ay az ba be bg bi bm bn bo br bs ca ce ceb ch ckb co cs cu cv cy "
    "da de dv dz ee el en eo es et eu fa ff fi fil fj fo fr fy ga gd gl gn gu gv ha haw he hi hr "
    "ht hu hy ia id ie ig ik io is it iu ja jv ka kg ki kk km kn ko ks ku kv kw ky la lb lg li ln "
    "lo lt lv mg mi mk ml mn mr ms mt my nb nds ne nl nn no nv ny oc om or os pa pl ps pt qu rm rn "
    "ro ru rw sa sc sco sd se sg sh si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn "
    "to tr ts tt tw ty ug uk ur uz ve vi vo wa war wo xh yi yo yue za zh zu"
)
_EDITION_OF = {"nb": "no", "fil": "tl", "yue": "zh-yue"}


class WikipediaResponse(Struct):
    pages: list[Row]


def build_request(call: Search) -> httpx.Request:
    language = language_among(call, LANGUAGES.split()) or "en"
    site = call.settings.base_url.replace("{language}", _EDITION_OF.get(language, language))
    contact = str(call.settings.options.get("contact", "")).strip() or call.settings.contact
    return httpx.Request(
        "GET",
        f"{site}/w/rest.php/v1/search/page",
        params={"q": within(call.params.query, 300), "limit": hit_count(call)},
        headers={"User-Agent": f"{user_agent(contact)} httpx/{httpx.__version__}"},
    )


def parse_response(response: httpx.Response, call: Search) -> Hits:
    site = str(response.request.url.copy_with(userinfo=b"")).partition("/w/rest.php")[0]
    return hits(_hit(row, site) for row in read_json(response, WikipediaResponse).pages)


def explain_error(error: ErrorReply) -> Failure:
    return contact_refusal(Cause.BLOCKED) if error.status == 403 else error.by_status()


def _hit(row: Row, site: str) -> Hit | None:
    if not (key := row.get("key")) or not isinstance(key, str):
        return None
    url = f"{site}/wiki/{quote(key, safe='/:,', errors='replace')}"
    return hit(url, row.get("title"), row.get("excerpt") or row.get("description"))


ADAPTER = Adapter(build_request, parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
