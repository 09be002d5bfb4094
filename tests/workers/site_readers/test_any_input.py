"""Site readers on random URLs, and on threads whose authors write anything."""

import json
from html import escape
from importlib import import_module
from urllib.parse import unquote, urlsplit

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_front.shaping.fragments import locate
from mcp_front.shaping.sections import sections_of
from protocol.errors import Failure
from protocol.params import ExtractParams
from protocol.url_policy import DomainPolicy
from tests.workers.page.test_generated_documents import WORDS, shown
from tests.workers.site_readers.github_mock import comment, issue
from workers.site_readers.document import read_site
from workers.site_readers.pacing import HostPacer
from workers.site_readers.registry import site_of
from workers.site_readers.visit import Visit

# Each `*` is filled at random. Beside it is all that the reader may then ask for.
GITHUB = (
    "https://api.github.com/repos/",
    "https://raw.githubusercontent.com/",
    "https://github.com/",
)
URLS = {
    **{
        f"https://github.com/o/r/{rest}": tuple(f"{api}o/r/" for api in GITHUB)
        for rest in ("blob/*/*", "issues/*", "compare/*...*", "releases/tag/*", "releases?page=*")
    },
    "https://superuser.com/q/1*/*/*": "https://api.stackexchange.com/2.3/questions/1",
    "https://news.ycombinator.com/item?id=*": "https://hn.algolia.com/api/v1/items/",
    "https://arxiv.org/pdf/2401.01234*": "https://arxiv.org/html/2401.01234",
    "https://pubmed.ncbi.nlm.nih.gov/1*": "https://eutils.ncbi.nlm.nih.gov/entrez/",
    "https://pmc.ncbi.nlm.nih.gov/articles/*": "https://eutils.ncbi.nlm.nih.gov/entrez/",
    f"https://docs.google.com/spreadsheets/d/{'a' * 20}*#gid=*": "https://docs.google.com/spreadsheets/d/a",
    "https://forge.example/o/r/-/blob/*": "https://forge.example/o/r/-/raw/",
    "https://forge.example/o/r/src/branch/*/*": "https://forge.example/o/r/media/",
}
SYNTAX = [*"1a./?#&=@;\\٣² ", "..", "%2e", "%2F", "%", "%0A", "%FF", "v2", "9" * 30]
pieces = st.lists(st.sampled_from(SYNTAX), max_size=4).map("".join)
phrases = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)


class Asked(Exception):
    pass


class StopsAtItsFirstRequest(Visit):
    async def get(self, url, **_):
        raise Asked(url)


@given(st.sampled_from(list(URLS)), pieces, pieces, pieces)
async def test_no_url_leads_a_reader_outside_its_api(template, a, b, c):
    url, policy = template.replace("*", "{}").format(a, b, c), DomainPolicy()
    try:
        policy.check_url(url)
    except Failure:
        return
    if site := site_of(url):
        visit = StopsAtItsFirstRequest(
            ExtractParams(url=url), policy, None, None, HostPacer(), {}, None
        )
        try:
            assert await import_module(f"workers.site_readers.{site.name}").read(visit) is None
        except Asked as asked:
            assert str(httpx.URL(asked.args[0])).startswith(URLS[template])
            assert ".." not in map(unquote, urlsplit(asked.args[0]).path.split("/"))
        except ValueError:  # The ordinary fetch follows.
            assert "page=" in url


def written(writer, *arguments):
    encoded = [json.dumps(a).encode() if isinstance(a, list | dict) else a for a in arguments]
    writer = f"workers.site_readers.{writer}"
    return read_site(*encoded, writer=writer, url="https://example.org/", formats=["markdown"])


def github(title, tag, posts):
    """Its posts are Markdown, and its names have no punctuation."""
    comments = [comment(n, f"{body}\n\nend{n}z") for n, (_, body) in posts]
    head = issue(1, title=title, labels=[{"name": tag}])
    return written("github_pages:thread", [comments], head, "o/r"), "issuecomment-{}", [title, tag]


def hackernews(title, tag, posts):
    children = [{"id": n, "author": name, "text": f"{body}<p>end{n}z"} for n, (name, body) in posts]
    page = written(
        "hackernews:write", {"id": 1, "title": title, "author": tag, "children": children}
    )
    return page, "{}", [title, tag, *(name for _, (name, _) in posts)]


def stackexchange(title, tag, posts):
    question = {"question_id": 1, "body": "Why?", "score": 0, "creation_date": 0}
    answers = [
        question
        | {"answer_id": n, "owner": {"display_name": escape(name)}, "body": f"{body}<p>end{n}z"}
        for n, (name, body) in posts
    ]
    question |= {"title": escape(title), "tags": [tag]}
    page = written("stackexchange:write", [question, *answers], "superuser.com", 0)
    return page, "answer-{}", [title, tag, *(name for _, (name, _) in posts)]


MARKUP = ["<pre>", "</div>", "</li></ul>", "<h1>", "<table><td>", "<b>", "```\n", "\n\n", "# ", "x"]
MARKUP += ["<blockquote>", "<a href=/>", "<details>", "<code>", "\n===\n", "> ", "- ", "~~~", "\r"]
bodies = st.lists(st.sampled_from(MARKUP), max_size=6).map("".join)


@pytest.mark.parametrize("thread", [github, hackernews, stackexchange])
@given(phrases, phrases, st.lists(st.tuples(phrases, bodies), min_size=1, max_size=3))
def test_names_stay_text_and_each_link_gives_its_own_post(thread, title, tag, posts):
    posts = list(enumerate(posts, 100))
    page, anchor, texts = thread(title, tag, posts)

    assert all(text in shown(page.markdown) for text in texts)
    for number, _ in posts:
        target = locate(page, sections_of(page), anchor.format(number))
        section = page.markdown[target.start : target.end]
        assert [n for n, _ in posts if f"end{n}z" in section] == [number]
