import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from click.testing import CliRunner

from frugal_cli.commands.demo import demo
from frugal_cli.demo import mock_server, tour
from frugal_cli.demo.session import config_for
from kernel.config import build_config
from tests.support.frugal import FRUGAL, is_alive
from tests.support.needs import require
from tests.support.providers import Searxng
from workers.browser.find import find_browser, install_command

pytestmark = pytest.mark.slow


@pytest.fixture
def no_browser(monkeypatch):
    monkeypatch.setattr(tour, "find_browser", lambda: None)


def test_the_demo_shows_every_step_and_touches_nothing_of_the_users(tmp_path):
    require(find_browser(), install_command())
    home = Path(os.environ["FRUGAL_HOME"])
    (home / "supervisor.toml").write_text("not even TOML")

    with Searxng() as own:
        user = {"SEARXNG_URL": own.url(""), "FRUGAL_CONFIG": str(home / "supervisor.toml")}
        done = subprocess.run(
            [FRUGAL, "demo"], env=os.environ | user, cwd=tmp_path, capture_output=True, text=True
        )

    assert (done.returncode, done.stderr) == (0, "")
    for shown in (
        "mock servers",
        "| Monday | 06:12 | 4.8 m |",
        "receipt: serper, $0.001",
        "The kernel killed pid",
        "receipt: searxng, $0,",
        "page likely requires JS",
        "receipt: playwright, $0,",
    ):
        assert shown in done.stdout
    assert own.requests == 0
    assert [path.name for path in (*home.iterdir(), *tmp_path.iterdir())] == ["supervisor.toml"]


def test_without_a_browser_that_step_is_skipped_with_the_install_command(no_browser):
    before = set(psutil.Process().children(recursive=True))

    result = CliRunner().invoke(demo)

    assert result.exit_code == 0, result.output
    assert install_command() in result.output
    assert not list(filter(is_alive, set(psutil.Process().children(recursive=True)) - before))


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        (mock_server.NOTICE, "expected the page's table"),
        (mock_server.APP, "page likely requires JS"),
    ],
    ids=["a wrong answer", "an error"],
)
def test_a_step_that_does_not_do_what_it_claims_fails_the_demo(
    no_browser, monkeypatch, page, reason
):
    monkeypatch.setitem(mock_server.PAGES, "/tides", page)

    result = CliRunner().invoke(demo)

    assert result.exit_code == 1
    assert "The demo failed: " in result.stderr
    assert reason in result.stderr
    assert "Next:" not in result.stdout


def test_every_provider_of_the_demo_is_local_or_on_loopback_whatever_keys_are_set(tmp_path):
    keys = dict.fromkeys(("SERPER_API_KEY", "BRAVE_API_KEY", "FIRECRAWL_API_KEY"), "key")
    with mock_server.serve_mocks() as server:
        table = config_for(server, Path(sys.executable))

    workers = build_config(table, tmp_path / "supervisor.toml", keys).workers

    assert {n: urlsplit(w.base_url).hostname for n, w in workers.items() if w.enabled} == {
        "searxng": "127.0.0.1",
        "serper": "127.0.0.1",
        "readability": None,
        "playwright": None,
    }


def test_a_reader_that_stops_early_gets_no_traceback():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([FRUGAL, "demo"], text=True, **pipes) as process:
        assert any(line.startswith("1. ") for line in process.stdout)
        process.stdout.close()

        assert process.stderr.read() == ""
