"""Writes GitHub's issues, pull requests and releases as Markdown. Runs in a parser process."""

import json
import re
from collections.abc import Iterator
from typing import Any

from workers.site_readers.diffs import fenced
from workers.site_readers.document import Document, Part, heading

Item = dict[str, Any]

_HUNK_LINES = 6  # A review comment is about the last line of its hunk.
_MAX_ASSETS = 30
_CODE_OR_COMMENT = re.compile(r"(?<!`)((`++).{1,2000}?\2)|<!--(?:(?!<!--).)*?-->", re.S)
_VERDICTS = {"APPROVED": "approved", "CHANGES_REQUESTED": "requested changes"}


def thread(pages: bytes, issue: bytes, repo: str) -> Document:
    head = json.loads(issue)
    title = f"{head['title']} ({repo}#{head['number']})"
    opening = heading(2, f"{_author(head)} opened this on {head['created_at'][:10]}")
    first = Part(_post(opening, head), [f"issue-{head['id']}"])
    # A review that has not been submitted has no date.
    items = [item for page in json.loads(pages) for item in page if _date(item)]
    began = {item["id"]: _date(item) for item in items if "diff_hunk" in item}
    items.sort(key=lambda item: _place(item, began))
    comments = [part for item in items if (part := _comment(item))]
    parts: list[Part | str] = [heading(1, title), _facts(head), first, *comments]
    return Document(title, parts, _author(head), head["created_at"][:10])


def releases(reply: bytes, repo: str) -> Document:
    found = json.loads(reply)
    items, title = found if isinstance(found, list) else [found], f"Releases of {repo}"
    parts = [part for item in items for part in _release(item)]
    return Document(title, [heading(1, title), *(parts or ["There are none."])])


def _release(item: Item) -> Iterator[str]:
    tag, name = item["tag_name"], item["name"]
    label = name if name and tag in name else f"{tag}: {name}" if name else tag
    kind = "draft" if item["draft"] else "pre-release" if item["prerelease"] else None
    notes = ", ".join(filter(None, [(item["published_at"] or "")[:10], kind]))
    yield _post(heading(2, f"{label} ({notes})" if notes else label), item)
    if assets := item["assets"]:
        lines = [f"- <{asset['browser_download_url']}>" for asset in assets[:_MAX_ASSETS]]
        more = [f"- and {len(assets) - _MAX_ASSETS} more"] if len(assets) > _MAX_ASSETS else []
        yield "\n".join(["Assets:", *lines, *more])


def _facts(head: Item) -> str:
    from workers.page.markdown import escaped

    state = "merged" if head.get("merged") else head["state"]
    if state == "open" and head.get("draft"):
        state = "draft"
    if state == "closed" and head.get("state_reason"):
        state += f" as {head['state_reason'].replace('_', ' ')}"
    facts = [f"State: {state}"]
    if labels := [each if isinstance(each, str) else each["name"] for each in head["labels"]]:
        facts.append(f"Labels: {escaped(', '.join(labels))}")
    if "base" in head:
        facts.append(f"Branch: `{head['head']['label']}` into `{head['base']['ref']}`")
        size = f"{head['changed_files']} (+{head['additions']} -{head['deletions']})"
        facts.append(f"Files changed: {size}, at <{head['html_url']}/files>")
    return "\n".join(f"- {fact}" for fact in facts)


def _place(item: Item, began: dict[int, str]) -> tuple[str, int, str]:
    """By date, but with the replies to a comment on the code right after it."""
    first = item.get("in_reply_to_id") or item["id"]
    return began.get(first, _date(item)), first if "diff_hunk" in item else 0, _date(item)


def _comment(item: Item) -> Part | None:
    code, action, anchors = None, "commented", [f"issuecomment-{item['id']}"]
    if "diff_hunk" in item:
        line = item.get("line") or item.get("original_line")
        place = f"{item['path']}:{line}" if line else item["path"]
        action, anchors = f"replied at {place}", [f"discussion_r{item['id']}", f"r{item['id']}"]
        if not item.get("in_reply_to_id"):
            action, hunk = f"commented at {place}", item["diff_hunk"].split("\n")[-_HUNK_LINES:]
            code = fenced("\n".join(hunk), "diff") if any(hunk) else None
    elif "state" in item:
        if not item["body"] and item["state"] not in _VERDICTS:
            return None  # It only holds comments on the code.
        action = _VERDICTS.get(item["state"], "reviewed")
        anchors = [f"pullrequestreview-{item['id']}"]
    role = item.get("author_association")
    badge = f" ({role.lower()})" if role in ("OWNER", "MEMBER", "COLLABORATOR") else ""
    title = heading(2, f"{_author(item)}{badge} {action} on {_date(item)[:10]}")
    return Part(_post(f"{title}\n\n{code}" if code else title, item), anchors)


def _author(item: Item) -> str:
    return str(item["user"]["login"]) if item["user"] else "ghost"  # a deleted account


def _date(item: Item) -> str:
    return item.get("created_at") or item.get("submitted_at") or ""


def _post(title: str, item: Item) -> str:
    return f"{title}\n\n{contained(item.get('body') or '')}"


def contained(markdown: str) -> str:
    """A post that cannot pass for, or swallow, the next one. Its hidden comments are dropped."""
    from markdown_it import MarkdownIt

    from workers.page.documents import tidied, with_fence_closed

    markdown = with_fence_closed(tidied(markdown))
    lines: list[str | None] = list(markdown.split("\n"))
    source = markdown.split("\n")
    tokens = MarkdownIt("commonmark").disable("inline").parse(f"{markdown}\n")
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if end <= start or lines[start] != source[start]:
            continue
        text = "\n".join(source[start:end])
        if token.type == "heading_open" and not token.level:
            words = _CODE_OR_COMMENT.sub(r"\1", tokens[index + 1].content).replace("\n", " ")
            text = f"{'#' * min(int(token.tag[1]) + 2, 6)} {words}"
        elif token.type in ("inline", "html_block"):
            text = _CODE_OR_COMMENT.sub(r"\1", text)
            if token.type == "html_block":
                text = text.partition("<!--")[0]  # An open comment hides the rest.
        else:
            continue
        lines[start:end] = [text or None, *[None] * (end - start - 1)]
    return "\n".join(line for line in lines if line is not None).strip("\n")
