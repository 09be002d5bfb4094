"""The `frugal-kernel` program. Its two common forms start without importing click."""

import sys


def main() -> None:
    if sys.argv[1:] == ["--attach"]:
        from frugal_cli.control.attach import attach

        sys.exit(attach())
    elif not sys.argv[1:]:
        from mcp_front.serving.process import Options, run

        run(Options())
    else:
        from frugal_cli import serve

        serve.main()
