"""The site's pages and documents. Each holds its request's tag, so an answer shows whose it is."""

import io
import zipfile

from tests.support.site import PARAGRAPH, Response, article
from tests.workers.page.helpers import pdf

DOCUMENTS = ("report.pdf", "report.docx", "feed.xml")
PARTS = (1, 2, 3)

_OFFICE = "http://schemas.openxmlformats.org"
_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


def _part(tag, number):
    return f"On {tag}, part {number}."


def _article(tag):
    page = article(f"On {tag}")
    page.body = page.body.replace("Part 1.", f"On {tag}.")
    return page


def _shell(tag):
    script = f"root.innerHTML = '<p>On {tag}. {PARAGRAPH * 3}</p>'"
    return Response(f'<!doctype html><div id="root"></div><script>{script}</script>')


def _manual(tag):
    parts = (f'<h2 id="s{n}">Section {n}</h2><p>{_part(tag, n)} {PARAGRAPH}</p>' for n in PARTS)
    return article("Manual", "".join(parts))


def _pdf(tag):
    # Pages that began alike would be taken for a running header.
    openings = ("Tides rise twice a day.", "Pilots read the tables.", "Builders plan by them.")
    pages = (f"{words} {_part(tag, n)}" for n, words in zip(PARTS, openings, strict=True))
    return Response(pdf(*pages), "application/pdf")


def _docx(tag):
    files = {
        "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types"><Override '
        f'PartName="/word/document.xml" ContentType="{_DOCX}.main+xml"/></Types>',
        "_rels/.rels": f'<Relationships xmlns="{_OFFICE}/package/2006/relationships"><Relationship '
        f'Id="main" Type="{_OFFICE}/officeDocument/2006/relationships/officeDocument" '
        'Target="word/document.xml"/></Relationships>',
        "word/document.xml": f'<w:document xmlns:w="{_OFFICE}/wordprocessingml/2006/main"><w:body>'
        f"<w:p><w:r><w:t>On {tag}. {PARAGRAPH}</w:t></w:r></w:p></w:body></w:document>",
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return Response(packed.getvalue(), _DOCX)


def _feed(tag):
    item = f"<item><title>Tides</title><description>On {tag}. {PARAGRAPH}</description></item>"
    feed = f'<rss version="2.0"><channel><title>Harbour</title>{item}</channel></rss>'
    return Response(feed, "application/rss+xml")


PAGES = {
    "/article": _article,
    "/shell": _shell,
    "/manual": _manual,
    "/report.pdf": _pdf,
    "/report.docx": _docx,
    "/feed.xml": _feed,
    "/gone": lambda _: Response("<h1>Not found</h1>", status=404),
    "/archive": lambda _: Response("PK\3\4" + "\0" * 99, "application/zip"),
}
