"""Workers exactly as 0.1.0 shipped and documented them, under this version's kernel."""

import re
import shutil
import socket
import subprocess
import tomllib

from tests.examples.test_examples import WIKI_REPLY
from tests.support.frugal import ALLOW_LOOPBACK, eventually
from tests.support.needs import node_modules, program, require
from tests.support.providers import as_json, as_text
from tests.support.site import Site
from tests.upgrade.installs import User, call, http_client

NO_BROWSER = {"workers": {"playwright": {"enabled": False}}}


def install_example(name, release, user):
    shutil.copytree(release / "examples" / name, user.config.parent, dirs_exist_ok=True)
    user.configure(tomllib.loads(user.config.read_text()), NO_BROWSER)
    return user.config.parent


async def test_the_python_worker_in_the_guide(release, newcomer):
    guide = (release / "docs/workers.md").read_text("utf-8")
    code, table = (
        re.search(rf"```{kind}\n(.*?)```", guide, re.S)[1] for kind in ("python", "toml")
    )
    assert code == (release / "examples/wiki/wiki.py").read_text("utf-8")
    newcomer.config.with_name("wiki.py").write_text(code)
    newcomer.configure(tomllib.loads(table), NO_BROWSER)
    path = "/rest.php/v1/search/page"

    with Site({path: as_json(WIKI_REPLY)}) as wiki:
        newcomer.env |= {"WIKI_URL": wiki.url(""), "WIKI_TOKEN": "wiki-token"}
        async with newcomer.window() as window:
            found = await call(window, "search", query="annual leave", provider="wiki")
            wiki.routes[path] = as_text("Bad token", 401)
            refused = await call(window, "search", query="pay", provider="wiki")

    assert found["results"][0]["snippet"] == "Book leave a month ahead"
    assert wiki.visits[0].headers["Authorization"] == "Bearer wiki-token"
    assert "401" in refused["error"]


def test_the_node_worker(release, newcomer):
    modules = node_modules("examples/notes")
    (install_example("notes", release, newcomer) / "node_modules").symlink_to(modules)

    found = newcomer.json("search", "roll back", "--provider=notes", "--read-top=1")

    assert found["pages"][0]["provider_used"] == "notes-reader"
    assert "previous tag" in found["pages"][0]["content"]


def test_the_c_worker(release, newcomer):
    program("man", "man-db")
    program("cc", "gcc")
    libraries = subprocess.run([program("pkg-config", "pkg-config"), "libzmq", "msgpack"])
    require(not libraries.returncode, "apt-get install libzmq3-dev libmsgpack-dev")
    folder = install_example("man", release, newcomer)
    subprocess.run([program("make", "make")], cwd=folder, check=True)
    # Containers often ship with no pages. `man` finds this one beside a folder on PATH.
    (folder / "bin").mkdir()
    (folder / "man/man7").mkdir(parents=True)
    (folder / "man/man7/tides.7").write_text(".TH TIDES 7\n.SH NAME\ntides \\- rise and fall\n")
    newcomer.env["PATH"] = f"{folder / 'bin'}:/usr/bin:/bin"

    page = newcomer.json("extract", "http://man.internal/tides.7")

    assert page["provider_used"] == "man" and "rise and fall" in page["markdown"]


async def test_a_remote_machine_that_is_not_yet_upgraded(old_install, newcomer, web, tmp_path):
    remote = User(old_install.bin, tmp_path / "remote", newcomer.proxy)
    remote.config.parent.mkdir(parents=True)
    kernel_key, remote_key = (u.run("worker", "keygen").stdout.strip() for u in (newcomer, remote))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        listen = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    remote.configure(ALLOW_LOOPBACK)
    only_remote = {"workers": {"readability": {"command": [], "remote_keys": [remote_key]}}}
    newcomer.configure(ALLOW_LOOPBACK, NO_BROWSER, only_remote, {"remote": {"listen": listen}})
    join = ["worker", "join", "readability", f"--kernel={listen}", f"--kernel-key={kernel_key}"]

    async def read():
        return (await call(client, "extract", url=web.site.url())).get("markdown")

    with subprocess.Popen([remote.bin / "frugal", *join], env=remote.env) as joined:
        try:
            async with (
                newcomer.http_kernel("--allow-anon") as address,
                http_client(address) as client,
            ):
                assert "harbour office" in await eventually(read, timeout=60)
        finally:
            joined.terminate()
