"""Which files a tool call reads and writes, and whether it is a search."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


class FileAccess:
    """All paths are absolute."""

    def __init__(self, tool: str, tool_input: Json, cwd: str) -> None:
        def absolute(names: list[str]) -> list[str]:
            return [os.path.normpath(os.path.join(cwd, _expand(name))) for name in names if name]

        self.is_search = tool in ("Read", "Grep", "Glob")
        self.read: list[str] = []  # empty unless the call looks at single files and nothing else
        self.written: list[str] = []
        path = tool_input.get("file_path") or tool_input.get("notebook_path") or ""
        if tool == "Read":
            self.read = absolute([path])
        elif tool == "Grep":
            self.read = list(filter(os.path.isfile, absolute([tool_input.get("path") or ""])))
        elif tool in _EDITING_TOOLS:
            self.written = absolute([path])
        elif tool == "Bash":
            from .shell import Analysis

            line = Analysis(tool_input.get("command") or "")
            self.is_search = line.is_search
            self.written = absolute(line.written)
            # A number is an option's value, as in `head -n 20`.
            read = absolute([name for name in line.read if not _is_number(name)])
            if line.is_search and all(map(os.path.isfile, read)):
                self.read = read


def _expand(name: str) -> str:
    return os.path.expanduser(name) if name.startswith("~/") else name


def _is_number(name: str) -> bool:
    return os.path.basename(name).lstrip("+").isdecimal()
