"""A request that is turned away, in a form that both people and MCP clients can read."""

from collections.abc import Mapping

from mcp_types import INVALID_REQUEST
from starlette.responses import JSONResponse


class Refusal(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        headers: Mapping[str, str] | None = None,
        *,
        code: int = INVALID_REQUEST,
        request_id: int | str | None = None,
    ) -> None:
        super().__init__(message)
        body = {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}
        self.response = JSONResponse(body, status, headers)
