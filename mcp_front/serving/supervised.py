"""A kernel that a process manager runs: HTTP, attached clients, warm workers and a drain."""

import gc
import logging

from kernel import Kernel
from kernel.config import Config
from mcp_front.serving.attached import AttachedClients
from mcp_front.serving.control import ControlServer, Json
from mcp_front.serving.operations import Operator
from mcp_front.serving.process import Options, allow_many_connections
from mcp_front.serving.sockets import SUPERVISED
from mcp_front.toolbox import Toolbox
from mcp_front.transports.http.access import Access
from mcp_front.transports.http.app import HttpApp
from mcp_front.transports.http.listener import HttpListener
from mcp_front.transports.server import InFlightCalls

log = logging.getLogger(__name__)

# At the default of 700, the collector walks every call in flight again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


async def serve(options: Options) -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 3, 3)
    allow_many_connections()
    await _Service(options).run()


class _Service:
    def __init__(self, options: Options) -> None:
        assert options.address
        config = options.load_config()
        self._options = options
        self._host = options.address[0]
        access = Access(config, self._host, allow_anon=options.allow_anon)
        access.require_token_or_anon()
        for warning in access.warnings:
            log.warning("%s", warning)
        self._kernel = Kernel(config, keep_warm=True)
        self._toolbox = Toolbox(self._kernel)
        self._calls = InFlightCalls()
        self._app = HttpApp(self._toolbox, access, self._calls, options.request_timeout)
        self._listener = HttpListener(self._app, options.address, options.request_timeout)
        self._clients = AttachedClients(self._toolbox, self._calls)

    async def run(self) -> None:
        operator = Operator(self._kernel, self._options.load_config, self._apply, self._describe)
        operator.handle_signals(stop=self._clients.stop)
        self._kernel.start()
        control = ControlServer(
            operator.commands | {"attach": self._clients.admit}, {"attach": self._clients.serve}
        )
        await control.open(SUPERVISED)
        try:
            async with self._app.running(), self._listener.serving():
                log.info("listening on %s", self._listener.url)
                await self._clients.asked_to_stop.wait()
                await self._clients.drain()
        finally:
            control.close()
            await self._kernel.close()

    def _apply(self, config: Config) -> list[str]:
        access = Access(config, self._host, allow_anon=self._options.allow_anon)
        self._toolbox.reload(config)
        self._app.access = access
        return access.warnings

    def _describe(self) -> Json:
        return {"transport": SUPERVISED, "url": self._listener.url, **self._clients.describe()}
