"""The status line's badge."""

from __future__ import annotations

from . import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json


def badge(status: Json) -> str:
    if not files.size(files.metrics_path()):
        return ""
    from . import totals
    from .prices import dollars

    savings = totals.savings(str(status.get("session_id") or ""))
    return f"frugal {dollars(savings[0])}/{dollars(savings[1])} saved" if savings else ""
