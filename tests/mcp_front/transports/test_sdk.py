import subprocess
import sys

import pytest


def run(script, *, serves_http):
    start = f"import sys, mcp_front.transports.sdk as sdk; sdk.trim_import({serves_http=})\n"
    return subprocess.check_output([sys.executable, "-c", start + script], text=True).split()


@pytest.mark.parametrize("mode", ["shared", "supervised"])
def test_a_server_loads_only_the_parts_of_the_sdk_that_it_uses(mode):
    script = (
        f"import mcp_front.serving.{mode}\n"
        "print(*(name for name, module in sys.modules.items() if module))"
    )

    loaded = set(run(script, serves_http=mode == "supervised"))

    assert "mcp.server.lowlevel" in loaded
    assert not loaded & {"mcp.client", "mcp.server.mcpserver"}
    assert ("uvicorn" in loaded) == (mode == "supervised")


def test_the_rest_of_the_sdk_loads_when_it_is_asked_for():
    script = (
        "from mcp.server.lowlevel import Server\n"
        "import mcp\n"
        "print(mcp.server.Server is Server, mcp.Client.__name__, hasattr(mcp, 'no_such_name'))"
    )

    assert run(script, serves_http=False) == ["True", "Client", "False"]
