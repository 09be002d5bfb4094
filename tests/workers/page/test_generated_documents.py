"""Valid documents made of random text. A reader of the Markdown sees that text, and only that."""

import csv
import io
import random
import re
from html import escape
from itertools import chain

import pytest
from markdown_it import MarkdownIt

from tests.workers.page.helpers import URL, read
from tests.workers.page.test_office import RELATIONS, parts_of, saved, workbook, zipped
from workers.site_readers.document import read_site

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
WORDS = re.findall(
    r"\S+",
    r"""tide 1984 3.50 -7 海 é a_b_c *a* **b** _c_ `d` ~~e~~ [f](g) ![h](i) [j]: <b> </td> <!--
    # ## - + 1. 2) > | a|b a\ \| C:\x &amp; &#65; & --- === ``` ~~~ <http://a.b>""",
)
ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table")
)


def grid(rows, table, row, cell):
    return table % "".join(row % "".join(cell % escape(text) for text in each) for each in rows)


def lines(texts, line):
    return "".join(line % escape(text) for text in texts)


def with_part(name, part, content):
    return read(zipped(parts_of(saved(name)) | {part: content}), "", formats=["markdown"])


def docx(texts, rows):
    paragraph = "<p><r><t>%s</t></r></p>"
    table = grid(rows, "<tbl>%s</tbl>", "<tr>%s</tr>", f"<tc>{paragraph}</tc>")
    main = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document = f'<document xmlns="{main}"><body>{lines(texts, paragraph)}{table}</body></document>'
    relations = (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        f'<Relationship Id="a" Type="{RELATIONS}/officeDocument" Target="word/document.xml"/>'
        "</Relationships>"
    )
    return read(zipped({"_rels/.rels": relations, "word/document.xml": document}), "")


def odt(texts, rows):
    paragraph = "<text:p>%s</text:p>"
    table = grid(
        rows,
        "<table:table>%s</table:table>",
        "<table:table-row>%s</table:table-row>",
        f"<table:table-cell>{paragraph}</table:table-cell>",
    )
    body = f"<office:body><office:text>{lines(texts, paragraph)}{table}</office:text></office:body>"
    content = f"<office:document-content {ODF}>{body}</office:document-content>"
    return with_part("guide.odt", "content.xml", content)


def pptx(texts, rows):
    main = "http://schemas.openxmlformats.org/%sml/2006/main"
    paragraphs = lines([*texts, *chain(*rows)], "<a:p><a:r><a:t>%s</a:t></a:r></a:p>")
    slide = (
        f'<sld xmlns="{main % "presentation"}" xmlns:a="{main % "drawing"}">'
        f"<cSld><spTree><sp><txBody>{paragraphs}</txBody></sp></spTree></cSld></sld>"
    )
    return with_part("talk.pptx", "ppt/slides/slide2.xml", slide)


def html(texts, rows):
    return lines(texts, "<p>%s</p>") + grid(rows, "<table>%s</table>", "<tr>%s</tr>", "<td>%s</td>")


def epub(texts, rows):
    chapter = next(name for name in parts_of(saved("guide.epub")) if "section" in name)
    return with_part("guide.epub", chapter, f"<html><body>{html(texts, rows)}</body></html>")


def xlsx(texts, rows):
    return read(workbook([*([text] for text in texts), *rows]), "")


def exported_sheet(texts, rows):
    padded = [[text, *[""] * (len(rows[0]) - 1)] for text in texts]
    csv.writer(file := io.StringIO()).writerows([*padded, *rows])
    writer = "workers.site_readers.googledocs:write_sheet"
    return read_site(file.getvalue().encode(), "", "", writer=writer, url=URL, formats=["markdown"])


def feed(texts, rows):
    entries = lines([html(texts, rows)], "<item><description>%s</description></item>")
    return read(f"<rss><channel>{entries}</channel></rss>", "")


def shown(markdown):
    """Markup does not show, so text that was taken for markup is missing from this."""
    inlines = (token.children for token in PARSER.parse(markdown) if token.children)
    texts = ("".join(part.content for part in parts if part.type == "text") for parts in inlines)
    return "\n".join(["", *filter(None, texts), ""])


@pytest.mark.parametrize("document", [docx, odt, pptx, epub, xlsx, exported_sheet, feed])
def test_every_paragraph_and_cell_comes_out_in_order_and_as_text(document):
    chance = random.Random(document.__name__)

    def texts(count):
        return [" ".join(chance.choices(WORDS, k=chance.randint(1, 3))) for _ in range(count)]

    for _ in range(40):
        paragraphs, rows = texts(2), [texts(3) for _ in range(3)]
        wanted = "\n".join(["", *paragraphs, *chain(*rows), ""])
        assert wanted in shown(document(paragraphs, rows).markdown)
