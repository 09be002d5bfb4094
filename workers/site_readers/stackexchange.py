"""Stack Exchange: a question and its answers, from the API that all of its sites share.

A question costs two of the 300 daily requests, or three by an answer's short link. The terms ask
that each post keep its author, link and licence.
"""

import re
from datetime import UTC, datetime
from html import escape, unescape
from urllib.parse import urlencode

import msgspec

from protocol.errors import declined
from protocol.results import Page
from workers.site_readers.document import HtmlDocument
from workers.site_readers.markup import counted, facts, link, post_body
from workers.site_readers.visit import Visit

_API = "api.stackexchange.com"
_QUESTION, _ANSWERS, _ANSWER = "questions/{id}", "questions/{id}/answers", "answers/{id}"
_PATH = re.compile(r"/(?:a/(?P<short>\d+)|q(?:uestions)?/(?P<question>\d+)(?:/[^/]+/(\d+))?)")
_THROTTLED = 502  # an `error_id`, which comes with HTTP 400
_WAIT = re.compile(r"(\d+) seconds")


class _Owner(msgspec.Struct):
    display_name: str = "a deleted user"
    link: str | None = None


class _Post(msgspec.Struct):
    question_id: int
    body: str
    score: int
    creation_date: int
    last_edit_date: int | None = None
    owner: _Owner = msgspec.field(default_factory=_Owner)
    content_license: str = "CC BY-SA"
    answer_id: int | None = None
    is_accepted: bool = False
    title: str = ""
    tags: list[str] = []
    answer_count: int = 0
    closed_reason: str | None = None


class _Reply(msgspec.Struct):
    items: list[msgspec.Raw] = []
    backoff: int | None = None
    error_id: int | None = None
    error_message: str = ""


async def read(visit: Visit) -> Page | None:
    if not (named := _PATH.match(visit.path)):
        return None
    for method in (_QUESTION, _ANSWERS):  # Spend no request on half a thread.
        visit.pacer.check(f"{_API}/{method}")
    answers = await _ask(visit, _ANSWER, named["short"]) if named["short"] else []
    number = named["question"] or msgspec.json.decode(answers[0], type=_Post).question_id
    question = (await _ask(visit, _QUESTION, number))[0]
    if msgspec.json.decode(question, type=_Post).answer_count > len(answers):
        answers += await _ask(visit, _ANSWERS, number, sort="votes", order="desc", pagesize=100)
    linked = int(named["short"] or named[3] or 0)
    return await visit.render(write, b"[%b]" % b",".join([question, *answers]), visit.host, linked)


async def _ask(visit: Visit, method: str, number: int | str, **fields: int | str) -> list[bytes]:
    """The posts that a method gives, as JSON. A `backoff` holds for that method alone."""
    visit.pacer.check(f"{_API}/{method}")
    query = urlencode({"site": visit.host, "filter": "withbody", **fields})
    url = f"https://{_API}/2.3/{method.format(id=number)}?{query}"
    reply = msgspec.json.decode((await visit.get(url, accept=(400,))).content, type=_Reply)
    if reply.backoff:
        visit.cool_down(f"{_API}/{method}", reply.backoff)
    if reply.error_id == _THROTTLED:
        wait = _WAIT.search(reply.error_message)
        raise visit.cool_down(_API, int(wait[1]) if wait else 60)
    if reply.error_id:
        raise declined(f"{_API} answered with error {reply.error_id}")
    if not reply.items and method != _ANSWERS:
        raise declined(f"{_API} has no such post, so it may have been deleted or moved")
    return [bytes(item) for item in reply.items]


def write(posts: bytes, host: str, linked: int) -> HtmlDocument:
    question, *found = msgspec.json.decode(posts, type=list[_Post])
    answers = sorted(
        {answer.answer_id: answer for answer in found}.values(),
        key=lambda answer: (answer.answer_id != linked, not answer.is_accepted, -answer.score),
    )
    about = [
        escape(f"Source: {host}, on the Stack Exchange network"),
        escape(", ".join(question.tags)),
        question.closed_reason and f"closed: {escape(unescape(question.closed_reason))}",
        f"{counted(question.answer_count, 'answer')}, without comments",
    ]
    parts = [facts(about), f'<h2 id="question">Question ({counted(question.score, "vote")})</h2>']
    parts.append(_post(question, f"https://{host}/q/{question.question_id}"))
    for answer in answers:
        number, name = answer.answer_id, escape(unescape(answer.owner.display_name))
        kind = "Accepted answer" if answer.is_accepted else "Answer"
        notes = counted(answer.score, "vote") + (", the one linked to" if number == linked else "")
        parts.append(f'<a id="{number}"></a><h2 id="answer-{number}">{kind} by {name} ({notes})')
        parts.append(f"</h2>{_post(answer, f'https://{host}/a/{number}')}")
    warnings = []
    if len(answers) < question.answer_count:
        warnings.append(f"only {len(answers)} of the {question.answer_count} answers are shown")
    title, author = unescape(question.title), unescape(question.owner.display_name)
    return HtmlDocument(title, "".join(parts), author, _day(question.creation_date), warnings)


def _post(post: _Post, url: str) -> str:
    credit = [
        f"By {link(unescape(post.owner.display_name), post.owner.link)}",
        _day(post.creation_date),
        f"edited {_day(post.last_edit_date)}" if post.last_edit_date else None,
        escape(post.content_license),
        escape(url),
    ]
    return f"{facts(credit)}<div>{post_body(post.body)}</div>"


def _day(timestamp: int) -> str:
    return datetime.fromtimestamp(timestamp, UTC).date().isoformat()
