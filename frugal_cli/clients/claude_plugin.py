"""Turns the Claude Code plugin on or off, in Claude Code's user settings.

Claude Code reads the plugin from where this package is installed, so one upgrade covers both.
"""

import shutil
import sys
from pathlib import Path

import plugin
from frugal_cli.clients.catalog import SERVER_NAME, claude_code_folder
from frugal_cli.clients.config_file import ConfigFile

MARKETPLACE = "frugal-local"
PLUGIN_ID = f"frugal@{MARKETPLACE}"
# In print mode nobody can be asked, so a tool without such a rule is denied.
PERMISSIONS = [f"mcp__{SERVER_NAME}__frugal__{tool}" for tool in ("search", "extract", "browse")]
_PYTHON_VARIABLE = "FRUGAL_PYTHON"


def missing_paths() -> list[str]:
    """What the enabled plugin needs of an installation that has gone. Raises ClientError."""
    settings = ConfigFile(claude_code_folder() / "settings.json")
    if not (settings.get("enabledPlugins") or {}).get(PLUGIN_ID):
        return []
    folder = settings.get("extraKnownMarketplaces", MARKETPLACE, "source", "path", kind=str)
    python = settings.get("env", _PYTHON_VARIABLE, kind=str)
    gone = [folder] if folder and not Path(folder).expanduser().is_dir() else []
    return [*gone, python] if python and not shutil.which(python) else gone


class PluginChange:
    """The settings file, edited and not yet saved, and a line for each edit. Raises ClientError."""

    def __init__(self, *, is_wanted: bool) -> None:
        self.settings = ConfigFile(claude_code_folder() / "settings.json")
        self.lines: list[str] = []
        if is_wanted:
            self._add()
        else:
            self._remove()

    def _add(self) -> None:
        plugins = self.settings.get("enabledPlugins") or {}
        states = {name: on for name, on in plugins.items() if name.startswith("frugal@")}
        if states and not any(states.values()):
            return  # The user has turned it off.
        if not states or states.get(PLUGIN_ID):  # Else it comes from another marketplace.
            source = {"source": "directory", "path": str(Path(plugin.__file__).parent)}
            if self.settings.get("extraKnownMarketplaces", MARKETPLACE, "source") != source:
                self.settings.put(["extraKnownMarketplaces", MARKETPLACE, "source"], source)
                self.lines.append(f"+ marketplace: {source['path']}")
            if not states:
                self.settings.put(["enabledPlugins", PLUGIN_ID], True)
                self.lines.append(f"+ plugin: {PLUGIN_ID}")
            # Frugal's may be the only Python here, as when uv installed it.
            if not shutil.which(self.settings.get("env", _PYTHON_VARIABLE, kind=str) or ""):
                self.settings.put(["env", _PYTHON_VARIABLE], sys.executable)
                self.lines.append(f"+ env.{_PYTHON_VARIABLE}: {sys.executable}")
        for rule in PERMISSIONS:
            allowed = self._allowed()
            if {rule, f"mcp__{SERVER_NAME}", f"mcp__{SERVER_NAME}__*"}.isdisjoint(allowed):
                if allowed:
                    self.settings.put(["permissions", "allow", len(allowed)], rule)
                else:
                    self.settings.put(["permissions", "allow"], [rule])
                self.lines.append(f"+ allow without asking: {rule}")

    def _remove(self) -> None:
        if self.settings.get("extraKnownMarketplaces", MARKETPLACE) is not None:
            self._delete("extraKnownMarketplaces", MARKETPLACE, f"marketplace: {MARKETPLACE}")
        if PLUGIN_ID in (self.settings.get("enabledPlugins") or {}):
            self._delete("enabledPlugins", PLUGIN_ID, f"plugin: {PLUGIN_ID}")
        if self.settings.get("env", _PYTHON_VARIABLE, kind=str) == sys.executable:
            self._delete("env", _PYTHON_VARIABLE, f"env.{_PYTHON_VARIABLE}")
        for rule in PERMISSIONS:
            if self._allowed() == [rule]:
                self._delete("permissions", "allow", f"allow without asking: {rule}")
            elif rule in self._allowed():
                self.settings.remove(["permissions", "allow", self._allowed().index(rule)])
                self.lines.append(f"- allow without asking: {rule}")

    def _allowed(self) -> list[str]:
        return list(map(str, self.settings.get("permissions", "allow", kind=list) or []))

    def _delete(self, table: str, key: str, shown: str) -> None:
        is_only_key = list(self.settings.get(table)) == [key]
        self.settings.remove([table] if is_only_key else [table, key])
        self.lines.append(f"- {shown}")
