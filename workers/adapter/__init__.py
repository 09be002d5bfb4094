"""What every hosted provider's adapter shares, so that an adapter is three plain functions.

    def build_request(call) -> httpx.Request        raises `declined` to send nothing
    def parse_response(response, call) -> answer    given only a 200
    def explain_error(error) -> Failure             optional: for statuses that mislead

`search.serve_search` and `reader.serve_pages` turn them into a worker.
"""
