"""A kernel that belongs to one client, and ends with it."""

import asyncio

from kernel import Kernel
from mcp_front.serving.control import ControlServer
from mcp_front.serving.operations import Operator
from mcp_front.serving.process import Options
from mcp_front.serving.sockets import STDIO
from mcp_front.toolbox import Toolbox
from mcp_front.transports.server import build_server
from mcp_front.transports.streams import serve_stdio


async def serve(options: Options) -> None:
    kernel = Kernel(options.load_config())
    toolbox = Toolbox(kernel)
    operator = Operator(kernel, options.load_config, toolbox.reload, lambda: {"transport": STDIO})
    control = ControlServer(operator.commands)
    await control.open(STDIO)
    serving = asyncio.create_task(serve_stdio(build_server(toolbox)))
    operator.handle_signals(stop=serving.cancel)
    await asyncio.wait([serving])
    control.close()
    await kernel.close()
    if not serving.cancelled():
        serving.result()
