"""GitHub's pages from an MCP client, and through them what all site readers share."""

from hashlib import sha256

import pytest

from tests.support.site import Response, article, redirect
from tests.workers.site_readers.github_mock import (
    DIFF,
    HOSTS,
    TOKEN,
    GitHub,
    comment,
    issue,
    pull,
    release,
    review,
)
from tests.workers.site_readers.kit import as_json, as_text, frugal

pytestmark = pytest.mark.anyio

REPO = "http://github.com/port/tides"
CODE = "import math\n\n\ndef height(hour):\n    return math.sin(hour)\n"


@pytest.fixture
def github():
    with GitHub() as site:
        yield site


async def shown(reader, url, **arguments):
    result = await reader.client.call_tool("frugal__extract", {"url": url, **arguments})
    return result.content[0].text


async def test_files_readmes_and_diffs_spend_no_quota(github):
    github.file("fix/noon/src/tides.py", CODE)
    github.file("main/form.html", '<html><input type="password"></html>')
    github.file("main/big.csv", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    github.file("HEAD/README.md", "# Tides\n\nSee [the guide](docs/guide.md).\n\n## Use\n\nRun it.")
    github.routes["/media.githubusercontent.com/media/port/tides/main/big.csv"] = as_text("a,b")
    github.routes["/github.com/port/tides/pull/7.diff"] = as_text(DIFF)
    async with frugal(github, *HOSTS) as reader:
        url = f"{REPO}/blob/fix/noon/src/tides.py"
        page = await reader.read(url)
        assert (page["url"], page["markdown"], page["site_reader"]) == (url, CODE, "github")
        lines = await shown(reader, f"{url}#L4-L5")
        assert "def height" in lines
        assert "import math" not in lines
        assert "Receipt: readability (github site reader), $0" in lines
        assert "<input" in (await reader.read(f"{REPO}/blob/main/form.html"))["markdown"]
        assert (await reader.read(f"{REPO}/blob/main/big.csv"))["markdown"] == "a,b"

        assert "Run it." in (await reader.read(f"{REPO}.git#readme"))["markdown"]
        links = await shown(reader, REPO, formats=["links"])
        assert "https://github.com/port/tides/blob/HEAD/docs/guide.md" in links

        anchor = sha256(b"README.md").hexdigest()
        one_file = (await reader.read(f"{REPO}/pull/7/files#diff-{anchor}"))["markdown"]
        assert "## README.md\n\n````diff\n" in one_file
        assert "HEIGHT" not in one_file
        both = await reader.client.call_tool("frugal__extract", {"urls": [REPO, url]})
        assert {page["site_reader"] for page in both.structured_content["pages"]} == {"github"}
    assert not github.api_paths


async def test_threads_and_releases(github):
    comments = [comment(n, f"Reading number {n} was taken.") for n in range(1000, 1130)]
    comments[-1] |= {"body": "Recalibrate the barometer.", "user": None}
    github.api("issues/1", issue(1, comments=130))
    github.api("issues/1/comments", comments)
    github.api("issues/2", issue(2, body=None, state="closed", state_reason="not_planned"))
    github.api("issues/7", issue(7, pull_request={}))
    github.api("pulls/7", pull(7, comments=1, review_comments=2))
    github.api("issues/7/comments", [comment(20, "Any news?", 3, author_association="MEMBER")])
    place = {"path": "tides.py", "line": 1, "diff_hunk": "@@ -1 +1 @@\n+HEIGHT = 2"}
    on_code = [comment(30, "Why 2?", **place), comment(31, "Mean.", 4, in_reply_to_id=30, **place)]
    github.api("pulls/7/comments", on_code)
    reviews = [review(40, "COMMENTED"), review(41, "APPROVED"), review(42, "PENDING", "Draft")]
    github.api("pulls/7/reviews", reviews)
    github.api("releases", [release(f"v{n}") for n in range(12, 0, -1)])
    github.api("releases/tags/cli%2Fv1", release("cli/v1", name="Spring", prerelease=True))
    async with frugal(github, *HOSTS) as reader:
        url = f"{REPO}/issues/1"
        page = await reader.read(url, max_chars=1000)
        assert page["title"] == "Wrong height at <noon> (port/tides#1)"
        assert "number 1128" not in page["markdown"]
        assert "ghost commented" in await shown(reader, url, focus="barometer", max_chars=1000)
        assert "user1003 commented" in await shown(reader, url, formats=["outline"])
        one = (await reader.read(f"{url}#issuecomment-1120"))["markdown"]
        assert "number 1120" in one
        assert "number 1121" not in one
        assert "The gauge reads low." in (await reader.read(url, formats=["text"]))["text"]

        github.visits.clear()
        assert "closed as not planned" in await shown(reader, f"{REPO}/issues/2")
        assert len(github.api_paths) == 1

        markdown = (await reader.read(f"{REPO}/issues/7"))["markdown"]
        assert "- State: merged" in markdown
        assert [line for line in markdown.split("\n") if line.startswith("## ")] == [
            "## user7 opened this on 2026-03-01",
            "## user30 commented at tides.py:1 on 2026-03-02",
            "## user31 replied at tides.py:1 on 2026-03-04",
            "## user20 (member) commented on 2026-03-03",
            "## user41 approved on 2026-03-05",
        ]

        listed = await shown(reader, f"{REPO}/releases")
        assert "## v12 (2026-04-01)\n\n### Fixed\nThe gauge." in listed
        assert "releases?page=2" in listed
        assert "## v1 (" in await shown(reader, f"{REPO}/releases?page=2")
        tagged = await shown(reader, f"{REPO}/releases/tag/cli/v1")
        assert "## cli/v1: Spring (2026-04-01, pre-release)" in tagged


@pytest.mark.parametrize("quota", [0, 1])
async def test_a_spent_quota_is_remembered_and_spares_files(github, quota):
    github.quota = quota
    github.file("main/tides.py", CODE)
    for number in range(1, 8):
        github.api(f"issues/{number}", issue(number))
        github.routes[f"{REPO}/issues/{number}"] = article("The ordinary page")
    async with frugal(github, *HOSTS) as reader:
        for number in range(1, 8):
            text = await shown(reader, f"{REPO}/issues/{number}")
        assert "The ordinary page" in text
        assert "api.github.com allows no more requests for 30 min" in text
        assert (await reader.read(f"{REPO}/blob/main/tides.py"))["site_reader"] == "github"
    assert len(github.api_paths) == 1


async def test_a_sites_faults_fall_back_and_never_cool_the_reader_down(github):
    faults = [Response(status=500), as_text("{"), as_json([]), as_json({"comments": 0})] * 2
    async with frugal(github, *HOSTS) as reader:
        for number, fault in enumerate(faults):
            github.routes[f"/api.github.com/repos/port/tides/issues/{number}"] = fault
            github.routes[f"{REPO}/issues/{number}"] = article("The ordinary page")
            page = await reader.read(f"{REPO}/issues/{number}")
            assert (page["title"], page["provider_used"]) == ("The ordinary page", "readability")
            assert "site_reader" not in page


async def test_the_whole_page_comes_from_the_page_if_it_can(github):
    for number in (1, 2):
        github.api(f"issues/{number}", issue(number))
    github.routes[f"{REPO}/issues/1"] = article("The ordinary page")
    github.routes[f"{REPO}/issues/2"] = Response(status=403)
    async with frugal(github, *HOSTS) as reader:
        assert "The ordinary page" in await shown(reader, f"{REPO}/issues/1", scope="page")
        assert "main content only" in await shown(reader, f"{REPO}/issues/2", scope="page")


@pytest.mark.parametrize(
    ("domains", "options"),
    [
        ({"deny": ["api.github.com"]}, {}),
        ({"allow_private": []}, {}),  # The API's address is on loopback.
        ({}, {"site_readers": False}),
        ({}, {"site_readers": ["gitea"]}),
    ],
)
async def test_an_api_that_is_barred_or_turned_off_is_not_asked(github, domains, options):
    github.api("issues/1", issue(1))
    github.routes[f"{REPO}/issues/1"] = article("The ordinary page")
    config = {"routing": {"domains": domains}}
    async with frugal(github, *HOSTS, config=config, options=options) as reader:
        assert (await reader.read(f"{REPO}/issues/1"))["title"] == "The ordinary page"
    assert not github.api_paths


async def test_a_token_opens_private_pages_and_follows_no_redirect(github):
    github.file("main/secret.py", CODE, private=True)
    github.file("main/blob.bin", b"\0\1\2" * 9, private=True)
    github.api("issues/1", issue(1), private=True)
    github.api("pulls/7", DIFF, private=True)
    github.routes["/api.github.com/repos/port/tides/issues/2"] = redirect("/moved", 301)
    github.routes["/moved"] = as_json(issue(2))
    async with frugal(github, *HOSTS, env={"FRUGAL_GITHUB_TOKEN": TOKEN}) as reader:
        assert (await reader.read(f"{REPO}/blob/main/secret.py"))["markdown"] == CODE
        for path in ("issues/1", "issues/2", "pull/7/files"):
            assert (await reader.read(f"{REPO}/{path}"))["site_reader"] == "github"
        assert (await reader.refusal(f"{REPO}/blob/main/blob.bin"))["error_kind"] == "fatal"
        assert TOKEN not in await shown(reader, f"{REPO}/issues/3")
        await shown(reader, "http://forge.example.com/port/tides/src/branch/main/secret.py")
    given = {visit.path.split("/")[1] for visit in github.visits if visit.headers["Authorization"]}
    assert given == {"api.github.com", "raw.githubusercontent.com"}


async def test_other_programs_tokens_are_not_used(github):
    github.api("issues/1", issue(1), private=True)
    async with frugal(github, *HOSTS, env={"GITHUB_TOKEN": TOKEN, "GH_TOKEN": TOKEN}) as reader:
        assert "404" in (await reader.refusal(f"{REPO}/issues/1"))["error"]
    assert not any(visit.headers["Authorization"] for visit in github.visits)


async def test_a_refused_token_is_named_but_not_shown(github):
    github.api("issues/1", issue(1))
    github.routes[f"{REPO}/issues/1"] = article()
    async with frugal(github, *HOSTS, env={"FRUGAL_GITHUB_TOKEN": "expired-token"}) as reader:
        text = await shown(reader, f"{REPO}/issues/1")
    assert "frugal keys set FRUGAL_GITHUB_TOKEN" in text
    assert "expired-token" not in text
