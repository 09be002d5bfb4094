"""A real Gitea on loopback, and a mock server for GitLab."""

import os
import shutil
import socket
import subprocess
import time
from base64 import b64encode
from contextlib import suppress
from hashlib import sha1

import httpx
import pytest

from tests.support.needs import ROOT, require
from tests.support.site import Site, article
from tests.workers.site_readers.github_mock import DIFF
from tests.workers.site_readers.kit import as_text, frugal

pytestmark = pytest.mark.anyio

CODE = "def height(hour):\n\treturn 1\n"
LOGIN = ("port", "invented-password")
SETTINGS = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


@pytest.fixture
def gitea(tmp_path):
    """A client of its API."""
    path = f"{ROOT / '.cache/gitea/bin'}{os.pathsep}{os.environ['PATH']}"
    program = require(shutil.which("gitea", path=path), "scripts/install-test-tools")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "app.ini").write_text(SETTINGS.format(home=tmp_path, port=port))
    command = [program, "-c", str(tmp_path / "app.ini")]
    options = {"env": {"PATH": path, "HOME": str(tmp_path)}, "stdout": subprocess.DEVNULL}
    user = ["--username", LOGIN[0], "--password", LOGIN[1], "--email", "port@example.org"]
    for step in (["migrate"], ["admin", "user", "create", *user, "--must-change-password=false"]):
        subprocess.run([*command, *step], check=True, **options)
    with (
        subprocess.Popen([*command, "web"], **options) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", auth=LOGIN, timeout=60) as api,
    ):
        try:
            for _ in range(600):
                with suppress(httpx.TransportError):
                    api.get("/version")
                    break
                time.sleep(0.1)
            yield api
        finally:
            server.kill()


async def test_files_and_diffs_of_a_real_gitea(gitea):
    def post(path, **body):
        return gitea.post(path, json=body).raise_for_status().json()

    repo = post("/user/repos", name="tides", auto_init=True, default_branch="main")["html_url"]
    contents = {"src/high tide.py": CODE, "page.html": "<html><body><h1>Source</h1></body></html>"}
    files = [
        {"operation": "create", "path": path, "content": b64encode(text.encode()).decode()}
        for path, text in contents.items()
    ]
    added = post("/repos/port/tides/contents", files=files, new_branch="fix/noon", message="Add it")
    post("/repos/port/tides/pulls", base="main", head="fix/noon", title="Heights")
    with Site() as web:
        async with frugal(web) as reader:
            for file, text in zip(added["files"], contents.values(), strict=True):
                page = await reader.read(file["html_url"])
                assert (page["markdown"], page["site_reader"]) == (text, "gitea")
            commit = await reader.read(added["commit"]["html_url"])
            assert "Subject: [PATCH] Add it" in commit["markdown"]
            assert "## src/high tide.py\n" in commit["markdown"]

            anchor = f"diff-{sha1(b'page.html').hexdigest()}"
            assert f'id="{anchor}"' in httpx.get(f"{repo}/pulls/1/files", timeout=60).text
            changes = (await reader.read(f"{repo}/pulls/1/files#{anchor}"))["markdown"]
            assert "+<html>" in changes
            assert "height" not in changes

            folder = await reader.read(f"{repo}/src/branch/fix/noon/src")
            assert "high tide.py" in folder["markdown"]
            assert "site_reader" not in folder
            assert "404" in (await reader.refusal(f"{repo}/src/branch/main/none.py"))["error"]


async def test_gitlab_and_a_site_that_only_looks_like_it():
    project = "/group/sub/tides/-"
    routes = {
        f"{project}/raw/main/tides.py?ref_type=heads": as_text(CODE),
        f"{project}/merge_requests/3.diff": as_text(DIFF),
        f"{project}/commit/0123abc.patch": as_text(DIFF),
        "/blog/-/raw/main/post": article("Any path gets this"),
        "/blog/-/blob/main/post": article("The post"),
    }
    with Site(routes) as web:
        async with frugal(web) as reader:
            page = await reader.read(web.url(f"{project}/blob/main/tides.py?ref_type=heads"))
            assert (page["markdown"], page["site_reader"]) == (CODE, "gitlab")
            for path in ("merge_requests/3/diffs", "commit/0123abc"):
                page = await reader.read(web.url(f"{project}/{path}"))
                assert "## tides.py\n\n```diff\n" in page["markdown"]
            assert (await reader.read(web.url("/blog/-/blob/main/post")))["title"] == "The post"
