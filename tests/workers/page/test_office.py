"""Office files and e-books. Those in `office_files` were saved by LibreOffice, then gzipped."""

import gzip
import random
from contextlib import suppress
from html import escape
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from protocol.errors import ErrorKind, Failure
from tests.workers.page.helpers import URL, failure, read
from workers.page.media import Resource, binary_format_of
from workers.page.office.anchors import without_anchor_tags
from workers.page.office.compound import packed, read_stream

FILES = Path(__file__).with_name("office_files")
NAMES = sorted(path.stem for path in FILES.iterdir())
MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def saved(name):
    return gzip.decompress((FILES / f"{name}.gz").read_bytes())


def zipped(parts):
    with ZipFile(body := BytesIO(), "w", ZIP_DEFLATED) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return body.getvalue()


def parts_of(body):
    with ZipFile(BytesIO(body)) as file:
        return {name: file.read(name) for name in file.namelist()}


def workbook(rows, number_format="General", from_1904=False):
    """One sheet. Its numbers have `number_format`: a code, or the id of a built-in one."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c s="1"><v>{value}</v></c>'

    def relations(**targets):
        return (
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            + "".join(
                f'<Relationship Id="{kind}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
                for kind, target in targets.items()
            )
            + "</Relationships>"
        )

    number, formats = number_format, ""
    if isinstance(number_format, str):
        number = 164
        formats = (
            f'<numFmts><numFmt numFmtId="164" formatCode="{escape(number_format)}"/></numFmts>'
        )
    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    return zipped(
        {
            "_rels/.rels": relations(officeDocument="xl/workbook.xml"),
            "xl/_rels/workbook.xml.rels": relations(worksheet="sheet.xml", styles="styles.xml"),
            "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{RELATIONS}">'
            f'<workbookPr date1904="{from_1904:d}"/>'
            '<sheets><sheet name="R&amp;D" r:id="worksheet"/></sheets></workbook>',
            "xl/styles.xml": f"<styleSheet {MAIN}>{formats}"
            f'<cellXfs><xf numFmtId="0"/><xf numFmtId="{number}"/></cellXfs></styleSheet>',
            "xl/sheet.xml": f"<worksheet {MAIN}><sheetData>{data}</sheetData></worksheet>",
        }
    )


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_reads_as_it_is_shown(suffix):
    """It has a title, empty rows, an empty sheet, a formula and the 1904 date system."""
    assert read(saved(f"fees.{suffix}")).markdown == (
        "## Fees\n\nHarbour fees\n\n"
        "| Berth | Share | Fee | Due |\n| --- | --- | --- | --- |\n"
        "| North\\|A | 12.5% | $1,234.50 | 5 Mar 2024 |\n"
        "| South | 50.0% | $2,469.00 | 5 Mar 2024 |\n\n"
        "## Tides\n\n| Port | Height |\n| --- | --- |\n| Leith | 0.3 |"
    )


def test_a_lone_sheet_keeps_its_name():
    assert read(saved("one-sheet.xls")).markdown.startswith("## Only\n\n| Port |")
    assert read(workbook([["a", "b"], [1, 2]])).markdown.startswith("## R&D\n\n| a | b |")


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (45356, 14, "2024-03-05"),
        (45356, 17, "Mar-24"),
        (45356, "dd/mm/yyyy", "05/03/2024"),
        (45356, "[$-409]dddd, mmmm d, yyyy;@", "Tuesday, March 5, 2024"),
        (45356, "[$-407]d. mmmm yyyy", "2024-03-05"),
        (45356, 'yyyy"年"m"月"d"日"', "2024年3月5日"),
        (45356.5625, "m/d/yy h:mm AM/PM", "3/5/24 1:30 PM"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (0.000752315, "mm:ss", "01:05"),
        (1.5, "[h]:mm:ss", "36:00:00"),
        (-1, "d mmm", "-1"),
        (-1234.5, "#,##0.00;(#,##0.00)", "(1,234.50)"),
        (3, '0" days"', "3 days"),
        (501, "00000", "00501"),
    ],
)
def test_a_number_reads_in_its_format(value, number_format, shown):
    assert read(workbook([["When"], [value]], number_format)).markdown.endswith(f"| {shown} |")


@pytest.mark.parametrize("number_format", [14, "yyyy-mm-dd"])
def test_dates_may_count_from_1904(number_format):
    assert "| 2024-03-05 |" in read(workbook([["When"], [43894]], number_format, True)).markdown


@pytest.mark.parametrize(
    ("above", "header", "titles"),
    [
        ([], ["", "Fee"], ""),
        ([], ["Port", 2023, 2024], ""),
        ([["# of ships"], ["By port"]], ["Port", "Fee"], "\\# of ships\n\nBy port\n\n"),
        ([[], ["Year:", 2024], []], list("abcde"), "Year: 2024\n\n"),
    ],
)
def test_the_header_is_found_under_any_titles(above, header, titles):
    page = read(workbook([*above, header, [], [1] * len(header)]))

    assert page.markdown.startswith(f"## R&D\n\n{titles}| {' | '.join(map(str, header))} |\n| ---")
    assert page.markdown.endswith("--- |\n|" + " 1 |" * len(header))


@pytest.mark.parametrize(
    ("second", "header"),
    [
        (["", "M", "F", "M", "F"], "| Age | 2023 / M | F | 2024 / M | F |"),
        (["Young", 5, "n/a", 7, "n/a"], "| Age | 2023 |  | 2024 |  |"),
    ],
)
def test_the_rows_that_name_the_columns_become_one_header(second, header):
    page = read(workbook([["Age", 2023, "", 2024, ""], second, [65, 1, 2, 3, 4]]))

    assert page.markdown.startswith(f"## R&D\n\n{header}\n| ---")
    assert page.markdown.endswith("| 65 | 1 | 2 | 3 | 4 |")


@pytest.mark.parametrize("suffix", ["pptx", "ppt", "odp"])
def test_slides_are_numbered_even_if_empty(suffix):
    page = read(saved(f"talk.{suffix}"))

    assert page.markdown == (
        "## Slide 1\n\nTides\n\nTwice a day\n\n> Speak slowly\n\n"
        "## Slide 2\n\nNo title here\n\n## Slide 3\n\n## Slide 4\n\nFees\n\nPaid monthly"
    )
    assert page.markdown[page.anchors["slide-4"] :].startswith("## Slide 4")


def test_a_slides_title_joins_its_number():
    parts = parts_of(saved("talk.odp"))
    parts["content.xml"] = parts["content.xml"].replace(
        b"<draw:frame ", b'<draw:frame presentation:class="title" ', 1
    )

    assert read(zipped(parts)).markdown.startswith("## Slide 1: Tides\n\nTwice a day")


@pytest.mark.parametrize("suffix", ["docx", "doc", "odt", "rtf", "epub"])
def test_a_document_keeps_its_structure_in_every_format(suffix):
    page = read(saved(f"guide.{suffix}"), "text/plain")

    assert "| Port | Height |\n| --- | --- |\n| Leith | 3 |" in page.markdown
    assert suffix == "epub" or "\n## Fees\n\n- One\n" in page.markdown
    assert "A note." in page.markdown
    assert "Leith\t3" in page.text
    assert "<td>Leith</td>" in page.html
    assert page.links == ["https://example.org/a"]


@pytest.mark.parametrize("name", NAMES)
def test_the_start_of_a_file_is_enough_to_go_on_downloading(name):
    assert "Office" in binary_format_of(Resource(saved(name)[:100], "", URL)).binary_name


def test_an_archive_is_refused_whatever_it_holds_or_is_called():
    archive = zipped({"guide.docx": saved("guide.docx")})
    with pytest.raises(Failure):
        binary_format_of(Resource(archive[:100], "", URL))
    for body in (archive, zipped({"word/list.txt": "a"})):
        error = failure(body, "", url=URL + "a.docx")
        assert error.kind is ErrorKind.FATAL
        assert "cannot read application/zip" in error.message


def test_a_password_or_a_bomb_ends_the_chain():
    locked = packed({"EncryptionInfo": b"\4\0\4\0", "EncryptedPackage": bytes(99)})
    stream = read_stream(saved("fees.xls"), "Workbook")
    locked_xls = packed({"Workbook": stream[:20] + b"\x2f\0\2\0\1\0" + stream[20:]})
    document = parts_of(saved("guide.docx"))
    large = zipped(document | {"word/document.xml": bytes(100_000_001)})
    deep = zipped(document | {"word/document.xml": "<a>" * 9999})

    for body, words in {
        locked: "password",
        locked_xls: "password",
        large: "100 MB",
        deep: "limit",
    }.items():
        error = failure(body, "")
        assert error.kind is ErrorKind.FATAL
        assert words in error.message


@pytest.mark.parametrize("name", NAMES)
def test_damage_gives_a_page_or_a_refusal(name):
    chance, whole = random.Random(name), saved(name)
    for _ in range(30):
        body = bytearray(whole[: chance.choice([None, None, len(whole) // 2])])
        for _ in range(chance.randint(1, 30)):
            body[chance.randrange(8, len(body))] = chance.randrange(256)
        with suppress(Failure):
            assert read(bytes(body), "", formats=["markdown"]).markdown.strip()


@pytest.mark.parametrize("size", [1, 4096, 4097, 4_190_000, 5_000_000])
def test_a_packed_stream_reads_back(size):
    data = random.Random(size).randbytes(size)

    assert read_stream(packed({"Long name": data, "A": b"a"}), "Long name")[:size] == data


def edited(body, name, old, new, **more):
    parts = parts_of(body)
    assert old.encode() in parts[name]
    return zipped(parts | {name: parts[name].replace(old.encode(), new.encode(), 1)} | more)


def test_a_formula_with_no_saved_value_is_shown_as_the_formula():
    cells = '<c><f>IF(A1&lt;2,3)</f><v></v></c><c t="str"><f>""</f><v></v></c>'
    body = edited(workbook([["a", "b"], [7]]), "xl/sheet.xml", '<c s="1"><v>7</v></c>', cells)

    page = read(body)

    assert page.text.rstrip().endswith("a\tb\n=IF(A1<2,3)")
    assert page.warnings == ["some formulas have no saved value, so their cells show the formula"]


def test_hidden_rows_and_sheets_are_mentioned():
    body = workbook([["a", "b"], [1, 2], [3, 4]])
    assert read(body).warnings == []
    body = edited(body, "xl/sheet.xml", '<row><c s="1">', '<row hidden="1"><c s="1">')
    hidden = '<sheet name="Rates" state="hidden" r:id="worksheet"/></sheets>'

    page = read(edited(body, "xl/workbook.xml", "</sheets>", hidden))

    assert page.markdown.endswith("| --- |\n| 3 | 4 |")
    assert page.warnings == ["the workbook's hidden rows and sheets are left out"]


def test_the_comments_of_a_workbook_are_listed_once_each():
    parts = parts_of(workbook([["a", "b"], [1, 2]])) | {
        "xl/_rels/sheet.xml.rels": '<Relationships><Relationship Id="a" Target="comments1.xml"/>'
        '<Relationship Id="b" Target="/xl/threadedComment1.xml"/></Relationships>',
        "xl/comments1.xml": '<comments><comment ref="A2"><text><t>[Threaded comment]</t></text>'
        '</comment><comment ref="B2"><text><t>An estimate</t></text></comment></comments>',
        "xl/threadedComment1.xml": '<ThreadedComments><threadedComment ref="A2" personId="p">'
        "<text>Too low?</text></threadedComment></ThreadedComments>",
        "xl/persons/person.xml": '<personList><person displayName="Ann" id="p"/></personList>',
    }

    assert read(zipped(parts)).text.endswith(
        "Comments\n\n- R&D, cell A2, by Ann: Too low?\n- R&D, cell B2: An estimate"
    )


def test_a_comment_in_a_document_stands_apart_from_the_text():
    said = (
        '<w:comment w:id="4" w:author="Ann"><w:p><w:r><w:t>1 &lt; 2</w:t></w:r></w:p></w:comment>'
    )
    docx = edited(
        saved("guide.docx"),
        "word/document.xml",
        "<w:body>",
        '<w:body><w:p><w:r><w:t>Pay</w:t><w:commentReference w:id="4"/><w:t>now</w:t></w:r></w:p>',
        **{"word/comments.xml": f"<w:comments>{said}</w:comments>"},
    )
    odt = edited(
        saved("guide.odt"),
        "content.xml",
        "</office:text>",
        "<text:p>Pay<office:annotation><dc:creator>Ann</dc:creator><dc:date>2024-03-05</dc:date>"
        "<text:p>1 &lt; 2</text:p></office:annotation>now</text:p></office:text>",
    )

    for body in (docx, odt):
        assert "Pay (Comment by Ann: 1 < 2) now" in read(body).text


def test_a_link_target_becomes_an_anchor_and_leaves_no_tag():
    text, anchors = without_anchor_tags(
        'One\n\n<a id="a"></a>\n\n## Fees\n\nSee <a id="b"></a>`<a id="c"></a>`\n\n'
        '```\n<a id="d"></a>\n```'
    )

    assert text == 'One\n\n## Fees\n\nSee `<a id="c"></a>`\n\n```\n<a id="d"></a>\n```'
    assert without_anchor_tags('- ```\n  x\n  ```\n\n<a id="e"></a>End')[0].endswith("\n\nEnd")
    assert anchors == {"a": text.index("## Fees"), "b": text.index("See")}


def test_a_presentation_with_no_slides_is_not_called_damaged():
    empty = '<presentation xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"/>'
    body = zipped(parts_of(saved("talk.pptx")) | {"ppt/presentation.xml": empty})

    with pytest.raises(Failure, match="the presentation has no slides"):
        read(body)


def test_page_headers_and_footers_come_once_without_field_codes():
    box = "<w:p><w:r><w:t>Draft</w:t></w:r></w:p>"
    header = f"<w:hdr><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></w:hdr>"
    footer = "<w:ftr><w:t>Page </w:t><w:instrText>PAGE \\* Arabic</w:instrText><w:t>2</w:t></w:ftr>"
    more = {"word/header8.xml": header, "word/header9.xml": header, "word/footer9.xml": footer}
    plain = saved("guide.docx")

    markdown = read(zipped(parts_of(plain) | more)).markdown

    assert markdown == f"{read(plain).markdown}\n\nPage header: Draft"
