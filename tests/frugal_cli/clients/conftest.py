import pytest
from click.testing import CliRunner

from frugal_cli.commands import install

PLACES = (
    "CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME ANYTHINGLLM_STORAGE_DIR XDG_CONFIG_HOME "
    "APPDATA LOCALAPPDATA FRUGAL_HOME"
)


@pytest.fixture
def home(private_environment, tmp_path, monkeypatch):
    """An empty home, on a machine with no client."""
    home = tmp_path / "home"
    home.mkdir()
    for name in PLACES.split():
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("PATH", str(home / ".local" / "bin"))
    return home


@pytest.fixture
def mcp(home):
    """Runs `frugal mcp install ...` or `frugal mcp uninstall ...`."""

    def run(command, *args, answer=None):
        return CliRunner().invoke(
            getattr(install, command), args, input=answer, catch_exceptions=False
        )

    return run
