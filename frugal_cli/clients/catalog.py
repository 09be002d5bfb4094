"""Where each MCP client keeps its servers and skills, and how it spells an entry."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SERVER_NAME = "frugal"
TOKEN_VARIABLE = "FRUGAL_AUTH_TOKEN"


@dataclass(frozen=True)
class Client:
    id: str
    name: str
    config: Path
    traces: tuple[Path, ...]  # any of these shows that the client has been used here
    program: str | None = None
    skills: Path | None = None
    section: str = "mcpServers"
    stdio_type: str | None = None
    http_type: str | None = None
    url_key: str | None = "url"  # None if its file can only name a command
    token: dict[str, Any] | None = None  # how an entry refers to the token without holding it

    @property
    def is_detected(self) -> bool:
        used_here = any(os.path.lexists(trace) for trace in (self.config, *self.traces))
        return used_here or bool(self.program and shutil.which(self.program))


def claude_code_folder() -> Path:
    return _folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def known_clients() -> list[Client]:
    home, apps = Path.home(), _application_data()
    claude = claude_code_folder()
    claude_desktop = _packaged_claude_desktop() or apps / "Claude"
    codex = _folder("CODEX_HOME", home / ".codex")
    gemini = _folder("GEMINI_CLI_HOME", home) / ".gemini"
    windsurf = home / ".codeium" / "windsurf"
    anythingllm = _folder("ANYTHINGLLM_STORAGE_DIR", apps / "anythingllm-desktop" / "storage")
    # One copy for all who read this folder: Gemini CLI reports a second as a conflict.
    shared_skills = home / ".agents" / "skills"
    return [
        Client(
            "claude-code",
            "Claude Code",
            _folder("CLAUDE_CONFIG_DIR", home) / ".claude.json",
            traces=(claude,),
            program="claude",
            skills=claude / "skills",
            stdio_type="stdio",
            http_type="http",
            token=_bearer(TOKEN_VARIABLE),
        ),
        Client(
            "claude-desktop",
            "Claude Desktop",
            claude_desktop / "claude_desktop_config.json",
            traces=(claude_desktop,),
            url_key=None,
        ),
        Client(
            "cursor",
            "Cursor",
            home / ".cursor" / "mcp.json",
            traces=(home / ".cursor",),
            program="cursor",
            skills=shared_skills,
            stdio_type="stdio",
            token=_bearer(f"env:{TOKEN_VARIABLE}"),
        ),
        Client(
            "vscode",
            "VS Code",
            apps / "Code" / "User" / "mcp.json",
            traces=(apps / "Code",),
            skills=shared_skills,
            section="servers",
            stdio_type="stdio",
            http_type="http",
            # Not ${input:…}: VS Code keeps such a server from Copilot's agent harness.
            token=_bearer(f"env:{TOKEN_VARIABLE}"),
        ),
        Client(
            "codex",
            "Codex",
            codex / "config.toml",
            traces=(codex,),
            program="codex",
            skills=shared_skills,
            section="mcp_servers",
            token={"bearer_token_env_var": TOKEN_VARIABLE},
        ),
        Client(
            "gemini-cli",
            "Gemini CLI",
            gemini / "settings.json",
            traces=(gemini,),
            program="gemini",
            skills=gemini.parent / ".agents" / "skills",
            url_key="httpUrl",
            token=_bearer(TOKEN_VARIABLE),
        ),
        Client(
            "windsurf",
            "Windsurf",
            windsurf / "mcp_config.json",
            # Its successor, Devin Desktop, imports Windsurf's servers and skills.
            traces=(windsurf, home / ".config" / "devin", apps / "devin"),
            program="windsurf",
            skills=windsurf / "skills",
            url_key="serverUrl",
            token=_bearer(f"env:{TOKEN_VARIABLE}"),
        ),
        Client(
            "anythingllm",
            "AnythingLLM",
            anythingllm / "plugins" / "anythingllm_mcp_servers.json",
            traces=(anythingllm,),
            http_type="streamable",
        ),
    ]


def _bearer(reference: str) -> dict[str, Any]:
    return {"headers": {"Authorization": f"Bearer ${{{reference}}}"}}


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def _application_data() -> Path:
    by_platform = {
        "darwin": Path.home() / "Library" / "Application Support",
        "win32": _folder("APPDATA", Path.home() / "AppData" / "Roaming"),
    }
    return by_platform.get(sys.platform) or _folder("XDG_CONFIG_HOME", Path.home() / ".config")


def _packaged_claude_desktop() -> Path | None:
    """The Windows package reads a private copy of %APPDATA%, not the documented place."""
    packages = _folder("LOCALAPPDATA", Path.home() / "AppData" / "Local") / "Packages"
    return min(packages.glob("Claude_*/LocalCache/Roaming/Claude"), default=None)
