"""Tavily without a key: the keyed API, with a header in place of the bearer.

Its caps by the hour, the day and the month are unpublished. A refusal is an `error` object whose
code holds `cap_reached`.
"""

import httpx

from protocol.errors import Failure
from workers.adapter.call import Adapter
from workers.adapter.errors import ErrorReply
from workers.adapter.search import Search, serve_search
from workers.search import tavily

_DAY_S = 86_400


def build_request(call: Search) -> httpx.Request:
    return tavily.search_request(call, {"X-Tavily-Access-Mode": "keyless"})


def explain_error(error: ErrorReply) -> Failure:
    if error.says("cap_reached"):
        return error.quota(error.retry_after_s or (_DAY_S if error.says("monthly_") else None))
    if error.status == 200 and error.retry_after_s is not None:
        return error.limited()
    return tavily.explain_error(error)


ADAPTER = Adapter(build_request, tavily.parse_response, explain_error)

if __name__ == "__main__":
    serve_search(ADAPTER)
