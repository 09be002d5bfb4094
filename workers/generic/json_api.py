"""Asks a JSON API: one request, with no redirect followed."""

import httpx

from protocol.generic import Api
from protocol.launch import Settings
from workers.adapter.errors import ErrorReply, text_of
from workers.generic.results import Payload, Refused
from workers.generic.templates import Values, fill, http_request
from workers.net.client import fetch


class JsonApi:
    def __init__(self, api: Api, settings: Settings, client: httpx.AsyncClient) -> None:
        self._api, self._settings, self._client = api, settings, client

    async def ask(self, values: Values, timeout_s: float) -> Payload:
        api, settings = self._api, self._settings
        method = api.method or ("get" if api.body is None else "post")
        request = http_request(method, settings.base_url, api, values, fill(api.body, values))
        request.headers.setdefault("Accept", "application/json")
        response = await fetch(self._client, request)
        if response.status_code != 200:
            raise Refused(ErrorReply(response, settings.api_key))
        return Payload([text_of(response).removeprefix("\ufeff")])
