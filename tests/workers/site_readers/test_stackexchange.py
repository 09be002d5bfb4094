"""The posts are invented: Stack Exchange's terms forbid captured ones in tests."""

import gzip
import json
from contextlib import asynccontextmanager

import pytest

from tests.support.providers.base import CHALLENGE, query_of
from tests.support.site import PARAGRAPH, Response, Site, article
from tests.workers.site_readers.kit import as_json, frugal
from workers.site_readers.registry import site_of

API = "api.stackexchange.com"
SO = "http://stackoverflow.com"


def post(body, score, name, **fields):
    owner = {"display_name": name, "link": f"{SO}/users/9/{name}"} if name else {"user_type": "x"}
    common = {"question_id": 7, "creation_date": 1_700_000_000, "content_license": "CC BY-SA 4.0"}
    return common | {"body": body, "score": score, "owner": owner} | fields


QUESTION = post(
    "<p>My tide table sorts as text.</p><h1>What I tried</h1><p><b>Left open",
    12,
    "Ren&#233;e",
    title="Why does &quot;10&quot; sort before &lt;9&gt;?",
    tags=["python", "sorting"],
    answer_count=3,
)
CODE = (
    '<pre class="lang-py prettyprint-override"><code>sorted(a, key=int)  # a &lt; b\n</code></pre>'
)
ANSWERS = [
    post(f"<p>Compare numbers.</p>{CODE}", 40, "gull", answer_id=71, last_edit_date=1_710_000_000),
    post("<p>Pad with zeros.</p>", 1, "tern", answer_id=72, is_accepted=True),
    post("<p>Use a spreadsheet.</p>", -2, None, answer_id=73, content_license="CC BY-SA 3.0"),
]


class StackExchange(Site):
    def __init__(self):
        super().__init__()
        self.extra, self.status = {}, 200
        lonely = QUESTION | {"question_id": 8, "answer_count": 0, "closed_reason": "Duplicate"}
        for path, items in {
            "questions/7": [QUESTION],
            "questions/7/answers": ANSWERS,
            "answers/73": ANSWERS[2:],
            "questions/8": [lonely],
            "questions/9": [],
        }.items():
            self.routes[f"/{API}/2.3/{path}"] = lambda visit, items=items: self._reply(visit, items)

    def _reply(self, visit, items):
        assert query_of(visit)["filter"] == "withbody"
        reply = {"items": items, "has_more": False, "quota_max": 300, "quota_remaining": 250}
        body = json.dumps((reply if self.status == 200 else {}) | self.extra).encode()
        headers = {"Content-Encoding": "gzip"}
        return Response(gzip.compress(body), "application/json", self.status, headers)

    @property
    def asked(self):
        return [query_of(visit)["site"] for visit in self.visits if API in visit.path]


@asynccontextmanager
async def reading():
    with StackExchange() as web:
        async with frugal(web, API) as reader:
            yield web, reader


async def test_a_thread_has_its_votes_and_credits_and_each_answer_can_be_linked_to():
    async with reading() as (web, reader):
        page = await reader.read(f"{SO}/questions/7/why")
        assert web.asked == ["stackoverflow.com"] * 2
        by_fragment = await reader.read(f"{SO}/questions/7/why/71#71")
        by_short_link = await reader.read("http://math.stackexchange.com/a/73/5")
        assert web.asked[-3:] == ["math.stackexchange.com"] * 3
        web.visits.clear()
        lonely = await reader.read("http://www.superuser.com/q/8")
        assert web.asked == ["superuser.com"]

    text = page["markdown"]
    assert page["site_reader"] == "stackexchange"
    assert (page["title"], page["byline"]) == ('Why does "10" sort before <9>?', "Renée")
    assert [line for line in text.split("\n") if line.startswith("##")] == [
        "## Question (12 votes)",
        "### What I tried",
        "## Accepted answer by tern (1 vote)",
        "## Answer by gull (40 votes)",
        "## Answer by a deleted user (-2 votes)",
    ]
    credit = f"By [gull]({SO}/users/9/gull) · 2023-11-14 · edited 2024-03-09 · CC BY-SA 4.0"
    assert f"{credit} · https://stackoverflow.com/a/71\n\nCompare numbers." in text
    assert "\nsorted(a, key=int)  # a < b\n```" in text
    assert "CC BY-SA 3.0" in text and "Stack Exchange network" in text
    assert "Compare numbers" in by_fragment["markdown"] and "zeros" not in by_fragment["markdown"]
    assert by_short_link["markdown"].count("spreadsheet") == 1
    assert by_short_link["markdown"].index("spreadsheet") < by_short_link["markdown"].index("zeros")
    assert "closed: Duplicate · 0 answers" in lonely["markdown"]


async def test_a_long_thread_has_an_outline_and_can_be_focused():
    filler = post(f"<p>{PARAGRAPH}</p>" * 5, 2, "auk")
    answers = [*ANSWERS, *(filler | {"answer_id": 100 + n} for n in range(20))]
    async with reading() as (web, reader):
        web.routes[f"/{API}/2.3/questions/7/answers"] = as_json({"items": answers})
        outline = await reader.read(f"{SO}/q/7", formats=["outline"])
        focused = await reader.read(f"{SO}/q/7", focus="spreadsheet", max_chars=1500)

    assert "Accepted answer by tern (1 vote)" in str(outline["outline"])
    assert "Use a spreadsheet." in focused["markdown"]


async def test_a_backoff_lets_the_thread_finish_and_then_holds_requests_back():
    async with reading() as (web, reader):
        web.routes[f"{SO}/q/9"] = web.routes[f"{SO}/q/8"] = article()
        deleted = await reader.read(f"{SO}/q/9")
        web.extra = {"backoff": 60}
        assert "Pad with zeros" in (await reader.read(f"{SO}/q/7"))["markdown"]
        held = await reader.read(f"{SO}/q/8")

    assert len(web.asked) == 3
    assert "no such post" in str(deleted["warnings"])
    assert held["title"] == "Tide tables" and "no more requests" in str(held["warnings"])


async def test_a_spent_quota_is_asked_once_and_named_when_the_page_is_walled():
    message = "too many requests from this IP, more requests available in 7200 seconds"
    async with reading() as (web, reader):
        web.status = 400
        web.extra = {"error_id": 502, "error_name": "throttle_violation", "error_message": message}
        web.routes |= {f"{SO}/q/7": article(), f"{SO}/q/8": Response(CHALLENGE, status=403)}
        assert (await reader.read(f"{SO}/q/7"))["title"] == "Tide tables"
        assert "no more requests for 120 min" in (await reader.refusal(f"{SO}/q/8"))["error"]

    assert len(web.asked) == 1


@pytest.mark.parametrize(
    ("url", "is_read"),
    [
        ("ru.meta.stackoverflow.com/questions/1", True),
        ("tex.meta.stackexchange.com/a/1", True),
        ("mathoverflow.net/q/1", True),
        ("AskUbuntu.com/questions/1/x?noredirect=1", True),
        ("stackoverflow.com/questions/tagged/python", False),
        ("notstackoverflow.com/q/1", False),
        ("stackoverflow.com.example.org/q/1", False),
    ],
)
def test_only_posts_on_the_network_are_read(url, is_read):
    site = site_of(f"https://{url}")
    assert (site is not None and site.name == "stackexchange") == is_read
