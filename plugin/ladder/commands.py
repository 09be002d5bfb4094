"""The slash commands. A hook runs them, so what the user typed never passes through a shell."""

from __future__ import annotations

from . import replies
from .main import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

# Each module's `command` takes the words typed after the name, and returns text for the user.
_MODULES = {
    "frugal:models": "overrides",
    "frugal:router-stats": "bill",
    "frugal:setup-statusline": "statusline",
}


def on_command(event: Json) -> Json:
    name = event["command_name"]
    try:
        output = load(_MODULES[name], "command")(event.get("command_args", "").strip())
    except (ValueError, OSError) as error:
        output = f"Nothing was changed: {error}"
    return replies.context("UserPromptExpansion", f"Output of /{name}:\n{output}")
