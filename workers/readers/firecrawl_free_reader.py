"""Firecrawl's scrape API without a key. It shares a daily allowance with `firecrawl-free`.

So no read may take more than one credit: a PDF comes unparsed, and x.com is not sent.
"""

import httpx

from protocol.errors import declined
from protocol.params import ExtractParams
from workers.adapter.call import Adapter, AdapterCall
from workers.adapter.firecrawl_api import explain_error, keyless_request
from workers.adapter.reader import serve_pages
from workers.readers import firecrawl


def build_request(call: AdapterCall[ExtractParams]) -> httpx.Request:
    if firecrawl.is_x(call.params.url):
        raise declined(f"this site takes {firecrawl.X_CREDITS} credits of the daily allowance")
    return keyless_request(call.url("/v2/scrape"), firecrawl.scrape_fields(call) | {"parsers": []})


ADAPTER = Adapter(build_request, firecrawl.parse_response, explain_error)

if __name__ == "__main__":
    serve_pages(ADAPTER, ExtractParams)
