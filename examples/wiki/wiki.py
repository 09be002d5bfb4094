"""A Frugal worker that searches a company's MediaWiki."""

import httpx

from protocol.messages import Request
from protocol.results import Hits
from workers.adapter.errors import ErrorReply
from workers.adapter.search import hit, hits
from workers.runtime import load_settings, run, serve

settings = load_settings()
client = httpx.AsyncClient(headers={"Authorization": f"Bearer {settings.api_key}"}, timeout=None)


async def search(request: Request) -> Hits:
    query = {"q": request.params.query, "limit": request.params.max_results}
    response = await client.get(f"{settings.base_url}/rest.php/v1/search/page", params=query)
    if not response.is_success:
        raise ErrorReply(response, settings.api_key).by_status()
    return hits(
        hit(f"{settings.base_url}/index.php?curid={page['id']}", page["title"], page["excerpt"])
        for page in response.json()["pages"]
    )


run(serve(search))
