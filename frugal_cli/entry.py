"""The `frugal-kernel` program. Its common forms start without importing click."""

import sys


def main() -> None:
    if sys.argv[1:] == ["--attach"]:
        from frugal_cli.control.attach import attach

        attach()
    elif sys.argv[1:] in ([], ["--shared"]):  # Only `--attach` passes the second.
        from mcp_front.serving.process import Options, run

        run(Options(is_shared=bool(sys.argv[1:])))
    else:
        from frugal_cli import serve

        serve.main()


if __name__ == "__main__":
    main()
