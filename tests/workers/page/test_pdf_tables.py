"""Tables in PDFs: each value in its column, and nothing else turned into a table."""

import re
import subprocess
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pypdfium2 as pdfium
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.frugal import ALLOW_LOOPBACK, in_process
from tests.support.needs import program, require
from tests.support.printing import printed
from tests.support.site import Response
from tests.workers.page.helpers import PROSE, URL, pdf_of_streams
from workers.browser.find import find_browser
from workers.page.pipeline import read_document

STATEMENT = [
    ["Date", "Details", "Paid in", "Paid out"],
    ["3 May", "Mooring fee", "", "40.00"],
    ["4 May", "Ferry tickets", "55.50", ""],
    ["9 May", "Diesel", "", "1,210.00"],
    ["12 May", "", "7.00", ""],
]
WRAPPED = [
    ["Berth", "Rule", "Keeper"],
    ["North", PROSE, "Harbour office"],
    ["South", "Open all year", ""],
    ["East", "Boats longer than twelve metres must ask before they tie up here.", "Pilot"],
]
SPARSE = [["Boat", "Mon", "Tue", "Wed"], ["Tern", "x", "", ""], ["Puffin", "", "", "x"]]
GRID = "table {border-collapse: collapse} td, th {border: 1px solid}"
STYLES = {
    "grid": GRID,
    "separate borders": "table, td, th {border: 1px solid}",
    "no rules": "",
    "right-aligned": "td, th {text-align: right}",
    "centred": "td, th {text-align: center}",
    "rules across": "table {border-collapse: collapse} td, th {border-bottom: 1px solid}",
    "stripes": "tr:nth-child(odd) {background: #eee} th {background: #024; color: white}",
    "top-aligned": "td {vertical-align: top}",
}
CODE = """<pre>depth  = 9      # metres
width  = 120    # metres
berths = 14     # in summer
tide   = 2      # a day</pre>"""
OUTPUT = """==81==   528   41   main
==81==   388   34   moor
==81==   220   20   cast"""
LISTING = ["if (tide) {", "    sail();", "", "}"]
NOT_TABLES = {
    "two columns": f"<div style='columns: 2; text-align: justify'>{f'<p>{PROSE}' * 12}</div>",
    "three columns": f"<div style='columns: 3'>{f'<p>{PROSE}' * 12}</div>",
    "code": CODE,
    "framed code": f"<div style='border: 1px solid'>{CODE}</div>",
    "terminal output": f"<p>{PROSE}<pre>{OUTPUT}</pre>",
    "numbered code": f"<p>{PROSE}<table>"
    + "".join(
        f"<tr><td style='padding-right: 2em'>{n}<td><pre style='margin: 0'>{line}</pre>"
        for n, line in enumerate(LISTING, 8)
    ),
    "list": "<ol style='text-indent: 2em'><li>Cast off<li>Steer north<li>Tie up</ol>",
}


def html_of(rows, style=""):
    head = "".join(f"<th>{cell}</th>" for cell in rows[0])
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows[1:])
    return (
        f"<style>td, th {{padding: 4px 12px; text-align: left}} {style}</style><p>{PROSE}</p>"
        f"<table><tr>{head}</tr>{body}</table><p>{PROSE}</p>"
    )


PAGES = {
    **{f"statement, {name}": html_of(STATEMENT, style) for name, style in STYLES.items()},
    **{f"wrapped, {name}": html_of(WRAPPED, style) for name, style in STYLES.items()},
    "sparse": html_of(SPARSE, GRID),
    "in a column": "<body style='columns: 2; font-size: 9pt'><style>table {font-size: 8pt}</style>"
    + html_of(STATEMENT)
    + f"<p>{PROSE}" * 8,
    **NOT_TABLES,
}


def markdown_of(body):
    return read_document(body, "application/pdf", URL, ["markdown"]).markdown


def rows_of(body):
    lines = [line for line in markdown_of(body).splitlines() if line.startswith("|")]
    rows = [re.split(r"(?<!\\)\|", line)[1:-1] for line in lines if "---" not in line]
    return [[cell.strip(" *") for cell in row] for row in rows]


def text_at(x, y, text):
    return f"BT /F1 10 Tf {x} {y} Td ({text}) Tj ET\n"


def cells_of(rows):
    return [
        text_at(72 + 110 * c, 500 - 16 * r, cell) if cell else ""
        for r, row in enumerate(rows)
        for c, cell in enumerate(row)
    ]


def rules_of(rows):
    xs = [68 + 110 * c for c in range(len(rows[0]) + 1)]
    ys = [512 - 16 * r for r in range(len(rows) + 1)]
    across = [f"{xs[0]} {y} m {xs[-1]} {y} l S\n" for y in ys]
    return across + [f"{x} {ys[0]} m {x} {ys[-1]} l S\n" for x in xs]


def drawn(*parts):
    return pdf_of_streams([zlib.compress("".join(parts).encode())])


@pytest.fixture(scope="module")
def chromium_pdfs():
    require(find_browser(), "playwright install chromium")
    with ThreadPoolExecutor() as thread:  # Playwright's sync API refuses a running event loop.
        return dict(zip(PAGES, thread.submit(printed, list(PAGES.values())).result(), strict=True))


def test_empty_cells_keep_each_value_in_its_column():
    assert rows_of(drawn(*cells_of(STATEMENT))) == STATEMENT


def test_a_table_drawn_column_by_column_is_read_row_by_row():
    cells = cells_of(STATEMENT)
    assert rows_of(drawn(*[cell for start in range(4) for cell in cells[start::4]])) == STATEMENT


@pytest.mark.parametrize(
    "form",
    [
        [["Vessel:", "Marigold"], ["Home port:", "Oban"]],
        [["Vessel", "Marigold"], ["Home port", "Oban"], ["Master", ""], ["Flag", "Malta"]],
        [["Subtotal", "40.00"], ["Tax", "8.00"]],
        [["Vessel", "Marigold"], ["Home port", "Oban"]],
    ],
)
def test_values_drawn_after_their_labels_stand_beside_them(form):
    cells = cells_of(form)
    assert rows_of(drawn(*cells[::2], *cells[1::2])) == form


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("matrix", ["1 0 0 1 0 0", "0 1 -1 0 612 0", "0 -1 1 0 0 792"])
def test_a_turned_or_cropped_page_gives_the_same_table(rotation, matrix):
    document = pdfium.PdfDocument(drawn(f"{matrix} cm\n", *cells_of(SPARSE), *rules_of(SPARSE)))
    document[0].set_rotation(rotation)
    document[0].set_cropbox(30, 40, 600, 770)
    document.save(saved := BytesIO())
    assert rows_of(saved.getvalue()) == SPARSE


@pytest.mark.parametrize("hiding", ["1 g /F1 10 Tf", "3 Tr /F1 10 Tf", "/F1 0.5 Tf"])
@pytest.mark.parametrize("rules", [[], rules_of(STATEMENT)], ids=["unruled", "ruled"])
def test_hidden_text_does_not_come_back_in_a_cell(hiding, rules):
    body = drawn(*cells_of(STATEMENT), *rules, f"BT {hiding} 292 484 Td (Obey) Tj ET")
    assert rows_of(body) == STATEMENT
    assert "Obey" not in markdown_of(body)


def test_a_bar_in_a_cell_stays_text():
    rows = [["Sign", "Means"], ["a|b", "Either"], ["ab", "Both"]]
    assert rows_of(drawn(*cells_of(rows), *rules_of(rows)))[1] == [r"a\|b", "Either"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sets(st.tuples(st.integers(0, 4), st.integers(0, 7)), min_size=1),
    st.booleans(),
    st.randoms(),
)
def test_no_word_is_lost_or_doubled(places, ruled, random):
    words = {(c, r): random.choice(["", "Berth"]) + f"{c + 1}{r}" for c, r in sorted(places)}
    parts = [
        text_at(72 + 110 * c + random.choice([0, 0, 40]), 500 - 16 * r, w)
        for (c, r), w in words.items()
    ]
    random.shuffle(parts)
    body = drawn(
        text_at(72, 700, "Above"),
        *parts,
        text_at(72, 100, "Below"),
        *(rules_of([[""] * 5] * 8) if ruled else []),
    )
    assert Counter(re.findall(r"\w+", markdown_of(body))) == Counter(
        [*words.values(), "Above", "Below"]
    )


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("name", "rows"), [("statement", STATEMENT), ("wrapped", WRAPPED)])
def test_a_table_printed_by_chromium(chromium_pdfs, name, rows, style):
    body = chromium_pdfs[f"{name}, {style}"]
    assert rows_of(body) == rows
    assert " ".join(markdown_of(body).split()).endswith(f"| {PROSE}")


@pytest.mark.parametrize(("name", "rows"), [("sparse", SPARSE), ("in a column", STATEMENT)])
def test_sparse_and_narrow_tables_printed_by_chromium(chromium_pdfs, name, rows):
    assert rows_of(chromium_pdfs[name]) == rows


@pytest.mark.parametrize("name", NOT_TABLES)
def test_other_columns_are_not_tables(chromium_pdfs, name):
    assert rows_of(chromium_pdfs[name]) == []


def test_code_keeps_its_lines_in_a_fence(chromium_pdfs):
    assert f"```\n{OUTPUT}\n```" in markdown_of(chromium_pdfs["terminal output"])
    lines = markdown_of(chromium_pdfs["numbered code"]).split("```")[1].strip().splitlines()
    assert [line.split() for line in lines] == [
        f"{n} {x}".split() for n, x in enumerate(LISTING, 8)
    ]
    assert lines[1].index("sail") == lines[0].index("if") + 4


def test_a_typewritten_statement_is_still_a_table():
    assert (
        rows_of(drawn(*cells_of(STATEMENT)[:16]).replace(b"/Helvetica >>", b"/Courier   >>"))
        == STATEMENT[:4]
    )


def test_code_spaced_out_letter_by_letter_gets_its_words_back():
    code = ["int result = start;", "return result;", "}"]
    parts = [
        f"BT /F1 10 Tf 72 {500 - 12 * n} Td [{spaced}] TJ ET\n"
        for n, line in enumerate(code)
        for spaced in ["".join("-500" if c == " " else f"({c})-170 " for c in line)]
    ]
    text = markdown_of(drawn(text_at(72, 540, "A listing in the type of the text:"), *parts))
    assert text.split("```")[1].split() == " ".join(code).split()


@pytest.mark.parametrize(
    "rows",
    [
        [
            ["depth", "= tide + chart", "(1)"],
            ["draft", "= load / area", "(2)"],
            ["gap", "= 2", "(3)"],
        ],
        [["struct boat", "[Data type]"], ["struct berth", "[Data type]"], ["moor", "[Function]"]],
        [["==81==", "at moor"], ["==81==", "by sail"], ["==81==", "by main"]],
    ],
    ids=["equations", "definitions", "log"],
)
def test_labels_at_the_margin_make_no_table(rows):
    assert rows_of(drawn(*cells_of(rows))) == []


def test_losses_in_brackets_are_no_equation_numbers():
    rows = [["Fuel", "12", "(14)"], ["Wages", "30", "(31)"], ["Repairs", "7", "(9)"]]
    assert rows_of(drawn(*cells_of(rows))) == rows


def test_the_sentence_above_a_table_stays_out_of_it():
    sentence = text_at(72, 516, "It is all as it is in a log.") + text_at(182, 516, "See below.")
    assert rows_of(drawn(sentence, *cells_of(STATEMENT))) == STATEMENT


def test_rules_around_a_header_make_terms_and_definitions_a_table():
    rows = [
        ["Berth", "Rule"],
        *[[n, "Boats must ask before they tie up here"] for n in ("North", "East")],
    ]
    assert rows_of(drawn(*cells_of(rows))) == []
    assert rows_of(drawn(*cells_of(rows), *rules_of(rows)[:2])) == rows


def test_a_figure_may_end_a_wrapped_cell():
    rows = [["Berth", "Days", "Fee"], ["North", "All", "Members pay only"], ["East", "Odd", "Free"]]
    parts = [
        text_at(72 + 110 * c, y, cell)
        for y, row in zip((500, 484, 456), rows, strict=True)
        for c, cell in enumerate(row)
    ]
    parts.insert(6, text_at(292, 472, "$130"))
    assert rows_of(drawn(*parts))[1:] == [["North", "All", "Members pay only $130"], rows[2]]


def test_rows_with_no_rule_between_them_stay_apart():
    rows = [*SPARSE, ["Gannet", "", "x", ""]]
    rules = rules_of(rows)
    assert rows_of(drawn(*cells_of(rows), *rules[:2], *rules[4:])) == rows


def test_tables_saved_by_libreoffice(tmp_path):
    program("soffice", "libreoffice-writer libreoffice-calc")
    files = {
        "sheet.csv": (STATEMENT, "\n".join(",".join(f'"{c}"' for c in row) for row in STATEMENT)),
        "plain.html": (STATEMENT, html_of(STATEMENT).replace("<table", "<table cellpadding=8")),
        "ruled.html": (WRAPPED, html_of(WRAPPED).replace("<table", "<table border=1")),
    }
    for name, (_, text) in files.items():
        (tmp_path / name).write_text(text)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", *files]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    for name, (rows, _) in files.items():
        found = rows_of((tmp_path / name).with_suffix(".pdf").read_bytes())
        if name == "sheet.csv":  # Calc shows numbers in its own format.
            rows = [[re.sub(r"\.00|(?<=\.5)0|,", "", cell) for cell in row] for row in rows]
        assert found == rows


async def test_a_client_gets_the_table(providers):
    providers.workers["readability"] = {}
    providers.routes["/statement"] = Response(drawn(*cells_of(STATEMENT)), "application/pdf")
    async with in_process(providers.config, ALLOW_LOOPBACK) as frugal:
        result = await frugal.call("extract", url=providers.url("/statement"))
    assert "| 4 May | Ferry tickets | 55.50 |  |" in result.fields["markdown"]
