"""The entry points of `frugal` and `frugal-kernel`, which ignore PYTHONPATH.

Clients start us in the user's project, often with PYTHONPATH pointing at it, and that project may
have its own `protocol/` or `kernel/`. So the path is cleaned before any package of ours is
imported, by a module outside them all.
"""

import io
import os
import site
import sys
from os.path import dirname, realpath


def frugal() -> None:
    _ignore_pythonpath()
    _write_utf8_on_windows()
    from frugal_cli.main import main

    main()


def frugal_kernel() -> None:
    _ignore_pythonpath()
    _write_utf8_on_windows()
    from frugal_cli.entry import main

    main()


def _write_utf8_on_windows() -> None:
    """A pipe or file would get the ANSI code page, which lacks most characters."""
    if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING"):
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)


def _ignore_pythonpath() -> None:
    if not (pythonpath := os.environ.get("PYTHONPATH")):
        return
    # Python lists a folder only once, so an entry may also be where we or our libraries are.
    ours = [dirname(__file__), dirname(site.__file__), site.getusersitepackages()]  # noqa: PTH120
    needed = set(map(realpath, ours + site.getsitepackages()))
    unwanted = set(map(realpath, pythonpath.split(os.pathsep))) - needed
    sys.path[:] = [entry for entry in sys.path if realpath(entry) not in unwanted]
