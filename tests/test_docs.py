"""The manual's config examples load, its commands run and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest

from kernel.config import build_config
from tests.support.frugal import ALLOW_LOOPBACK, BIN, environment, write_config
from tests.support.needs import ROOT, require
from tests.support.providers import Searxng
from tests.support.site import Site, article
from workers.browser.find import find_browser, install_command

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
# These need a person, a server or a worker, which their own tests provide.
CHECKED_BY_HELP_ALONE = ("mcp install", "worker ", "--provider wiki", "--provider notes")


def blocks(page, *languages):
    fence = rf"^```(?:{'|'.join(languages)})\n(.*?)^```"
    return re.findall(fence, page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    """The arguments of each `frugal` command in a page's shell blocks."""
    script = "".join(blocks(page, "sh", "console")).replace("\\\n", " ")
    found = re.findall(r"(?:^|^\$ |\| |/)frugal ([^|#\n]*)", script, re.MULTILINE)
    return [line.strip() for line in found]


def having(find):
    pages = [page for page in PAGES if find(page)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@having(lambda page: blocks(page, "toml"))
def test_config_examples_load(page):
    for example in blocks(page, "toml"):
        assert not build_config(tomllib.loads(example), page).warnings


@having(commands)
def test_commands_run(page):
    require(find_browser(), install_command())
    home = Path(os.environ["FRUGAL_HOME"])
    (home / ".frugal" / "config").mkdir(parents=True)
    (home / ".frugal" / "config" / "models.yaml").write_text("limits: {retries: 1}\n")
    long_page = article(extra="<main><p>The checkpoint size is small.</p></main>")
    with Searxng() as searxng, Site({"/wal.html": long_page, "/app": long_page}) as site:
        # Whatever a page comes to say, nothing but our own loopback site can be read.
        only_loopback = 'routing.domains.allow = ["127.0.0.1"]'
        write_config(ALLOW_LOOPBACK, only_loopback, {"workers": {"searxng": searxng.table}})
        for line in commands(page):
            local = re.sub(r"(sqlite\.org|example\.com)(?=/)", site.url(""), line)
            words = shlex.split(local.replace("~", str(home)))
            if any(part in line for part in CHECKED_BY_HELP_ALONE):
                words.insert(words.index("--") if "--" in words else len(words), "--help")
            secret = b"https://wiki.example.org" if "URL" in line else b"a-secret-of-some-length"
            done = subprocess.run(
                [BIN / "frugal", *words],
                env=environment(),
                input=secret,
                capture_output=True,
                cwd=ROOT,
            )
            assert done.returncode == 0, (line, done.stdout, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"
