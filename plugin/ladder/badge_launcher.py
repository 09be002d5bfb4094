"""Prints Frugal's badge with the newest installed version of the plugin, or nothing without one.

`/frugal:setup-statusline` copies this file out of the plugin, whose folder changes with each
update. The argument is that folder as it was then.
"""

import os
import sys


def newest(root: str) -> str:
    parent, name = os.path.split(root)
    if not name[:1].isdigit() or not os.path.isdir(parent):
        return root  # A checkout, rather than a folder in Claude Code's cache.

    def rank(folder: str) -> tuple[bool, bool, list[int]]:
        numbers = os.path.basename(folder).partition("-")[0].split(".")
        return (
            os.path.exists(os.path.join(folder, "ladder", "main.py")),
            not os.path.exists(os.path.join(folder, ".orphaned_at")),
            [int(number) for number in numbers if number.isdecimal()],
        )

    return max((entry.path for entry in os.scandir(parent)), key=rank, default=root)


if __name__ == "__main__":
    root = newest(sys.argv[1])
    if os.path.exists(os.path.join(root, "ladder", "main.py")):
        sys.path.append(root)
        __import__("ladder.main").main.main(["badge"])
