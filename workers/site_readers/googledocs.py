"""Google Docs and Sheets that are shared by link, through their export addresses."""

import csv
import io
import re
from urllib.parse import parse_qsl, unquote, urlencode

import httpx

from protocol.errors import Cause, ErrorCode, ErrorKind, declined
from protocol.results import Page
from protocol.url_fragments import fragment_of
from workers.net.sign_in import is_sign_in
from workers.site_readers.document import Document, Part, heading
from workers.site_readers.visit import FinalFailure, Visit

_PATH = re.compile(
    r"/(document|spreadsheets)(?:/u/\d+)?/d/([\w-]{20,})"
    r"(?:/(?:edit|view|preview|htmlview|mobilebasic|copy))?/?",
    re.A,
)
_GAP_S = 0.5
_FILE_NAME = re.compile(r"filename\*=UTF-8''([^;]+)\.\w+", re.I)
_IMAGE_DATA = re.compile(r"^\[image\d+\]: <data:[^>\n]*+>", re.M)
_IMAGE = re.compile(r"!\[((?:[^\[\]\\\n]|\\.)*+)\]\[image\d+\]")
_BOLD_HEADING = re.compile(r"^(#{1,6} )\*\*([^*\n]++)\*\*(?= *+(?:\{#[^{}\n]*+\})?$)", re.M)
_EMPTY_HEADING = re.compile(r"^#{1,6} *+\n\n", re.M)


async def read(visit: Visit) -> Page | None:
    if not (named := _PATH.fullmatch(visit.path)):
        return None
    file, fragment = f"{named[1]}/d/{named[2]}", fragment_of(visit.url)
    fields = visit.query | dict(parse_qsl(fragment))
    if named[1] == "document":
        reply = await _export(visit, file, format="md", tab=fields.get("tab"))
        return await visit.render(write_document, reply.content, _title(reply))
    if gid := fields.get("gid"):
        reply = await _export(visit, file, format="csv", gid=gid)
        return await visit.render(write_sheet, reply.content, _title(reply), fragment)
    reply = await _export(visit, file, format="xlsx")  # CSV would hold only the first sheet.
    page = await visit.read_file(reply)
    page.title = _title(reply) or page.title
    return page


async def _export(visit: Visit, file: str, **fields: str | None) -> httpx.Response:
    fields["resourcekey"] = visit.query.get("resourcekey")  # Older links need it.
    query = urlencode({name: value for name, value in fields.items() if value})
    url = f"https://docs.google.com/{file}/export?{query}"
    reply = await visit.get(url, gap_s=_GAP_S, accept=(401,))
    is_page = reply.headers.get("content-type", "").startswith("text/html")
    if reply.status_code == 401 or (
        is_page and is_sign_in(url, str(reply.url), reply.content, "", 0)
    ):
        message = 'this Google file is private: its owner must share it with "Anyone with the link"'
        raise FinalFailure(ErrorKind.FATAL, message, Cause.TARGET, code=ErrorCode.SIGN_IN)
    if is_page:
        raise declined("Google sent a web page in place of the file")
    return reply


def _title(reply: httpx.Response) -> str:
    named = _FILE_NAME.search(reply.headers.get("content-disposition", ""))
    return unquote(named[1]) if named else ""


def write_document(body: bytes, title: str) -> Document:
    markdown = _IMAGE_DATA.sub("", body.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
    markdown = _IMAGE.sub(lambda image: f"*(image: {image[1] or 'left out'})*", markdown)
    return Document(title, [_EMPTY_HEADING.sub("", _BOLD_HEADING.sub(r"\1\2", markdown))])


def write_sheet(body: bytes, title: str, fragment: str) -> Document:
    from workers.page.office.sheets import tidied

    rows = csv.reader(io.StringIO(body.decode("utf-8-sig", "replace"), newline=""))
    lines = [f"| {' | '.join(map(_cell, row))} |\n" for row in rows if any(map(str.strip, row))]
    lines.insert(1, "| --- |\n")
    table = tidied("".join(lines)) if lines[1:] else "The sheet is empty."
    return Document(title, [Part(f"{heading(1, title or 'Sheet')}\n\n{table}", [fragment])])


def _cell(text: str) -> str:
    from workers.page.markdown import escaped

    lines = escaped(text).replace("|", "\\|").splitlines()
    return "<br>".join([" ".join(line.split()) for line in lines if line.strip()])
