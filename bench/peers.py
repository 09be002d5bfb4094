"""Installs the peers, each into an environment of its own under `.cache/peers`."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORPUS = Path(os.environ.get("FRUGAL_CORPUS") or ROOT / ".cache" / "corpus")  # docs/datasets.md
TEXT_PEERS = ("trafilatura==2.4.0", "readability-lxml==0.9")


def from_pypi(*requirements: str) -> Path:
    """Return the `bin` folder of an environment that holds the pinned requirements."""
    folder = _folder(requirements[0])
    _once(
        folder,
        [sys.executable, "-m", "venv", folder],
        [folder / "bin" / "pip", "install", "--quiet", *requirements],
    )
    return folder / "bin"


def from_npm(package: str) -> Path:
    """Return the `.bin` folder of a prefix that holds the pinned package."""
    folder = _folder(package)
    _once(folder, ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, package])
    return folder / "node_modules" / ".bin"


def from_debian(package: str) -> Path:
    """Return a folder that holds the package's files. Nothing is installed on the system."""
    folder = _folder(package)
    unpack = 'cd "$1" && apt-get download -qq "$2" && dpkg-deb --extract ./*.deb .'
    _once(folder, ["sh", "-c", unpack, "sh", folder, package])
    return folder


def _folder(requirement: str) -> Path:
    return ROOT / ".cache" / "peers" / re.sub(r"\W+", "-", requirement).strip("-")


def _once(folder: Path, *commands: list) -> None:
    installed = folder / ".installed"
    if not installed.exists():
        folder.mkdir(parents=True, exist_ok=True)
        for command in commands:
            subprocess.run(command, check=True, stdout=sys.stderr)
        installed.touch()
