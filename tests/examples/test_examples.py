"""Each example, with the table that it ships, through the kit and through a real MCP client."""

import asyncio
import json
import shutil
import subprocess
import tomllib

import pytest

from tests.support.conformance import check, rules
from tests.support.frugal import mcp_client
from tests.support.namespaces import unshare
from tests.support.needs import ROOT, node_modules, program, require
from tests.support.providers import as_json, as_text
from tests.support.site import Site

WIKI_REPLY = {
    "pages": [
        {
            "id": 41,
            "key": "Leave",
            "title": "Leave",
            "excerpt": 'Book <span class="searchmatch">leave</span> a month ahead',
        }
    ]
}


def copy_of(example, folder):
    shutil.copytree(
        ROOT / "examples" / example,
        folder,
        ignore=shutil.ignore_patterns("node_modules", "man-worker"),
        dirs_exist_ok=True,
    )
    return folder


def client_of(folder, **options):
    tables = tomllib.loads((folder / "supervisor.toml").read_text(encoding="utf-8"))
    return mcp_client(tables, home=folder, **options)


async def call(client, tool, **arguments):
    return (await client.call_tool(f"frugal__{tool}", arguments)).structured_content


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "node_modules").symlink_to(node_modules("examples/notes"))
    return copy_of("notes", tmp_path)


@pytest.fixture
def man(tmp_path):
    program("man", "man-db")
    program("cc", "gcc")
    libraries = subprocess.run([program("pkg-config", "pkg-config"), "libzmq", "msgpack"])
    require(not libraries.returncode, "apt-get install libzmq3-dev libmsgpack-dev")
    make = [program("make", "make"), "CFLAGS=-Wall -Wextra -Werror"]
    subprocess.run(make, cwd=copy_of("man", tmp_path), check=True)
    # Containers often ship with no pages. `man` finds this one beside a folder on PATH.
    (tmp_path / "bin").mkdir()
    (tmp_path / "man/man7").mkdir(parents=True)
    (tmp_path / "man/man7/tides.7").write_text(".TH TIDES 7\n.SH NAME\ntides \\- rise and fall\n")
    return tmp_path


def with_manual(folder):
    return {"PATH": f"{folder / 'bin'}:/usr/bin:/bin"}


def test_the_notes_worker_passes_the_kit(notes):
    unshare()
    searching = check("--query", "deploy", "--", "node", "notes.js", cwd=notes)
    url = ["--url", "http://notes.internal/deploys.md"]
    reading = check("--capability", "extract", *url, "--", "node", "notes.js", cwd=notes)

    assert not rules(searching, "broken") and not rules(reading, "broken")
    assert {"results", "unknown-fields", "parent"} <= rules(searching, "passed").keys()
    assert {"results", "errors"} <= rules(reading, "passed").keys()


async def test_notes_are_found_and_read_in_one_call(notes):
    (notes / "sample/café #1.md").write_bytes("\ufeff# Café\r\n\r\nThe espresso rota.\r\n".encode())
    async with client_of(notes) as client:
        found = await call(client, "search", query="roll back", provider="notes", read_top=1)
        odd = await call(client, "search", query="Espresso", provider="notes", read_top=1)
        many = [call(client, "search", query=f"copy {n}", provider="notes") for n in range(50)]
        many = await asyncio.gather(*many)
        outside = await call(client, "extract", url="http://notes.internal/..%2Fpackage.json")

    assert found["results"][0] == {
        "title": "Deploys",
        "url": "http://notes.internal/deploys.md",
        "snippet": "To roll back, deploy the previous tag. Migrations are never rolled back.",
    }
    assert found["pages"][0]["provider_used"] == "notes-reader"
    assert "previous tag" in found["pages"][0]["content"]
    assert odd["results"][0]["title"] == "Café"
    assert "espresso rota" in odd["pages"][0]["content"]
    assert {each["results"][0]["title"] for each in many} == {"Backups"}
    assert "no such note" in outside["error"]


def test_the_man_worker_passes_the_kit(man):
    unshare()
    arguments = ["--capability", "extract", "--url", "http://man.internal/tides"]

    report = check(*arguments, "--", "./man-worker", cwd=man, env=with_manual(man))

    assert not rules(report, "broken")
    assert {"results", "errors", "unknown-fields", "parent"} <= rules(report, "passed").keys()


async def test_a_manual_page_is_read_by_its_url(man):
    async with client_of(man, env=with_manual(man)) as client:

        def read(path):
            return call(client, "extract", url=f"http://man.internal/{path}")

        pages = await asyncio.gather(*(read("tides.7") for _ in range(20)))
        missing, option, file = await read("ebbs"), await read("--help"), await read("../man.c")

    assert all("rise and fall" in page["markdown"] for page in pages)
    assert (pages[0]["provider_used"], pages[0]["title"]) == ("man", "tides.7")
    assert "no such manual page" in missing["error"]
    assert "must name a manual page" in option["error"]
    assert "must name a manual page" in file["error"]


def test_the_wiki_worker_passes_every_rule_of_the_kit(tmp_path):
    unshare()
    (copy_of("wiki", tmp_path) / "reply.json").write_text(json.dumps(WIKI_REPLY))

    report = check("--answer", "reply.json", "--", "{python}", "wiki.py", cwd=tmp_path)

    assert rules(report, "passed").keys() == report.keys(), report


async def test_the_wiki_is_searched_with_its_token(tmp_path):
    path = "/w/rest.php/v1/search/page"
    with Site({path: as_json(WIKI_REPLY)}) as wiki:
        env = {"WIKI_URL": wiki.url("/w"), "WIKI_TOKEN": "wiki-token"}
        async with client_of(copy_of("wiki", tmp_path), env=env) as client:
            found = await call(client, "search", query="leave & pay", provider="wiki")
            wiki.routes[path] = as_text("Too many requests", 429, {"Retry-After": "60"})
            await call(client, "search", query="leave", provider="wiki")
            resting = await call(client, "search", query="leave", provider="wiki")

    assert found["results"] == [
        {
            "title": "Leave",
            "url": wiki.url("/w/index.php?curid=41"),
            "snippet": "Book leave a month ahead",
        }
    ]
    assert wiki.paths[0] == f"{path}?q=leave+%26+pay&limit=5"
    assert wiki.visits[0].headers["Authorization"] == "Bearer wiki-token"
    assert len(wiki.visits) == 2 and "unavailable" in resting["error"]
