"""Makes a call on the shared raw client, and records every reply: a second or a stray one too."""

import asyncio
import time

from tests.soak.config import DEADLINE_S
from tests.soak.records import Answer
from tests.support import raw_client
from tests.support.http_kernel import TOKEN
from tests.support.raw_client import HANDSHAKE, MODERN, MODERN_META, cancellation, tool_call

_GIVE_UP_S = DEADLINE_S + 10


class _Caller:
    def __init__(self, protocol_errors, give_up_s=_GIVE_UP_S):
        self._protocol_errors, self._give_up_s = protocol_errors, give_up_s

    async def make(self, call):
        """Returns once the call is answered, cancelled or given up on."""
        call.sent_at = time.monotonic()
        try:
            async with asyncio.timeout(call.cancel_after_s or self._give_up_s):
                await self._exchange(call)
        except TimeoutError:
            call.cancelled = call.cancel_after_s is not None
        except (OSError, EOFError, ValueError) as error:
            if not call.cancelled:
                self._protocol_errors.append(f"{call}: the connection broke: {error!r}")
        call.ended_at = time.monotonic()

    def _record(self, message, calls):
        if isinstance(message, dict) and message.get("method") == "notifications/progress":
            return
        if not isinstance(message, dict) or not (call := calls.get(message.get("id"))):
            self._protocol_errors.append(f"a message for no call: {str(message)[:200]}")
            return
        result = message.get("result", {})
        text = result["content"][0]["text"] if result else str(message)
        fields, is_error = result.get("structuredContent", {}), result.get("isError", not result)
        call.answers.append(Answer(time.monotonic(), is_error, text, fields))


def _request(call, meta):
    meta = meta | ({"progressToken": call.id} if call.wants_progress else {})
    return tool_call(call.tool, call.id, meta, **call.arguments)


class StdioCaller(_Caller):
    """Speaks the revision that has a handshake, and cancels with a notification."""

    def __init__(self, protocol_errors, process, **options):
        super().__init__(protocol_errors, **options)
        self._calls = {}
        self._client = raw_client.StdioClient(
            process, on_stray=lambda message: self._record(message, self._calls)
        )

    async def open(self):
        await self._client.initialize()

    def close(self):
        self._client.close()

    async def _exchange(self, call):
        self._calls[call.id] = call
        try:
            self._record(await self._client.exchange(_request(call, {})), self._calls)
        except asyncio.CancelledError:
            self._client.send(cancellation(call.id))
            raise


class HttpCaller(_Caller):
    """Speaks both revisions by turns. One cancels by hanging up, the other with a notification."""

    def __init__(self, protocol_errors, url):
        super().__init__(protocol_errors)
        self._modern = raw_client.HttpClient(url, TOKEN, MODERN)
        self._legacy = raw_client.HttpClient(url, TOKEN, HANDSHAKE)

    def close(self):
        self._modern.close()
        self._legacy.close()

    async def _exchange(self, call):
        if call.id % 2:
            await self._post(self._modern, call, MODERN_META)
            return
        posting = asyncio.create_task(self._post(self._legacy, call, {}))
        try:
            await asyncio.shield(posting)
        except asyncio.CancelledError:
            await self._legacy.post(cancellation(call.id))
            await asyncio.wait_for(posting, _GIVE_UP_S)
            raise

    async def _post(self, client, call, meta):
        _, body = await client.post(_request(call, meta))
        for message in raw_client.messages_in(body):
            self._record(message, {call.id: call})
