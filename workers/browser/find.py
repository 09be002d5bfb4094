"""Finds a browser. Imports nothing heavy, since commands that only report on one use it too."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "chromium-headless-shell",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "microsoft-edge-stable",
)
# A client that is started from the desktop may hand us a bare PATH.
_PROGRAM_FOLDERS = ("/usr/local/bin", "/usr/bin", "/snap/bin")
_MAC_APPS = ("Chromium", "Google Chrome", "Microsoft Edge")
_WINDOWS_PROGRAMS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
_PLAYWRIGHT_PROGRAMS = (
    "chromium-*/*/chrome",
    "chromium-*/*/chrome.exe",
    "chromium-*/*/*.app/Contents/MacOS/*",
    "chromium_headless_shell-*/*/chrome-headless-shell",
    "chromium_headless_shell-*/*/chrome-headless-shell.exe",
    "chromium_headless_shell-*/*/headless_shell",
    "chromium_headless_shell-*/*/headless_shell.exe",
)


def find_browser(configured: str = "") -> Path | None:
    """The configured browser; else an installed Chromium, Chrome or Edge; else Playwright's own.

    A configured browser that is missing gives None: another is never run in its place.
    """
    candidates = [os.path.expanduser(configured)] if configured else _candidates()  # noqa: PTH111
    found = next(filter(None, map(shutil.which, candidates)), None)
    return Path(found).absolute() if found else None


def install_command() -> str:
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"{python} -m playwright install --no-shell chromium"


def install_hint(configured: str = "") -> str:
    """What to tell the user when `find_browser(configured)` finds nothing."""
    if configured:
        return (
            f"no browser at {configured}: correct or remove `executable` in the options of "
            f"[workers.playwright]. To install one, run: {install_command()}"
        )
    return f"no browser found. Install Chromium, Chrome or Edge, or run: {install_command()}"


def _candidates() -> Iterator[str]:
    return map(str, (*_installed(), *_playwrights_own()))


def _installed() -> Iterator[Path]:
    if sys.platform == "win32":
        roots = [os.environ.get(v) for v in ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")]
        yield from (Path(root, program) for program in _WINDOWS_PROGRAMS for root in roots if root)
    elif sys.platform == "darwin":
        for app in _MAC_APPS:
            for root in (Path("/"), Path.home()):
                yield root / f"Applications/{app}.app/Contents/MacOS/{app}"
    else:
        # A relative entry of PATH would be the user's project folder.
        folders = [
            f for f in map(Path, (*os.get_exec_path(), *_PROGRAM_FOLDERS)) if f.is_absolute()
        ]
        yield from (folder / program for program in _PROGRAMS for folder in folders)


def _playwrights_own() -> Iterator[Path]:
    folder = _playwright_folder()
    for pattern in _PLAYWRIGHT_PROGRAMS:
        # The newest revision first: the longer number, then the higher.
        yield from sorted(folder.glob(pattern), key=lambda p: (len(str(p)), p), reverse=True)


def _playwright_folder() -> Path:
    if folder := os.environ.get("PLAYWRIGHT_BROWSERS_PATH"):
        return Path(folder)
    if sys.platform == "win32":
        cache = os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local"
    elif sys.platform == "darwin":
        cache = Path.home() / "Library/Caches"
    else:
        cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "ms-playwright")
