"""Tests that need something beyond Python: skipped with the cure, except in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def require(found, install_command):
    """Return `found`, or skip the test naming the command that would enable it."""
    if found:
        return found
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"to enable this test, run: {install_command}")


def program(name, debian_package):
    return require(shutil.which(name), f"apt-get install {debian_package}")


def node_modules(folder="tests"):
    """The installed npm packages of a folder that has a package.json."""
    program("node", "nodejs npm")
    modules = ROOT / folder / "node_modules"
    require(modules.is_dir(), f"npm ci --ignore-scripts --prefix {folder}")
    return modules
