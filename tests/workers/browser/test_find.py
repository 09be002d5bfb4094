import subprocess
import sys

import pytest

from workers.browser import find
from workers.browser.find import find_browser, install_command, install_hint

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's program names")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a program on a machine that has no browser."""
    monkeypatch.setattr(find, "_PROGRAM_FOLDERS", ())
    monkeypatch.setenv("PATH", f".:{tmp_path / 'bin'}")
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def install(name):
        program = tmp_path / name
        program.parent.mkdir(parents=True, exist_ok=True)
        program.touch(0o755)
        return program

    return install


def test_each_better_browser_takes_the_place_of_the_last(install):
    assert find_browser() is None
    for name in (
        "chromium-999/chrome-linux/chrome",
        "chromium-1260/chrome-linux64/chrome",
        "bin/microsoft-edge",
        "bin/google-chrome",
        "bin/chromium",
    ):
        assert install(name) == find_browser()
    configured = install("bin/brave")
    assert find_browser(str(configured)) == find_browser("brave") == configured


def test_no_other_browser_stands_in_for_the_configured_one(install):
    install("bin/chromium")

    assert find_browser("/missing/chrome") is None
    assert "/missing/chrome" in install_hint("/missing/chrome")
    assert install_command() in install_hint()


def test_a_program_in_the_working_directory_is_not_taken(install):
    install("chromium")

    assert find_browser() is None


def test_finding_a_browser_does_not_import_playwright():
    check = "import sys, workers.browser.find; sys.exit('playwright' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
