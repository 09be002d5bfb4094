"""PDFs read as Markdown, beside markitdown, liteparse and PDFium's plain text.

Tables are scored on 27 documents of the ICDAR 2013 competition, by pairs of neighbouring cells.
The rules were chosen while looking at these documents, so expect less on others. The
web tables come from WCXB's pages, and nothing was tuned on them. Chromium prints each between two
paragraphs, with rules around its header and at its foot, or with none. Words are
counted against PDFium's text; running headers and footers, dropped on purpose, count as lost.
Order is the share of a text's three-word runs that come out whole. It is measured on QASPER papers
that Chromium printed in two columns, and on the two-column LaTeX papers in Debian's `r-cran-rcpp`,
where PDFium's text is the only reference. Each reader runs in a process of its own, and is timed
after one file has warmed it up.
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

import pypdfium2 as pdfium
from selectolax.lexbor import LexborHTMLParser

from bench.peers import CORPUS, ROOT, from_debian, from_pypi
from bench.report import Row, ratio_row
from bench.scores import table_f1
from tests.support.printing import printed

READERS = {
    "Frugal": """
from workers.page.pipeline import read_document
def read(path):
    body = open(path, "rb").read()
    return read_document(body, "application/pdf", "https://example.org/", ["markdown"]).markdown
""",
    "PDFium": """
import pypdfium2
def read(path):
    pages = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
    return "\\n".join(pages).replace("\\ufffe", "")
""",
    "liteparse": """
from liteparse import LiteParse
parser = LiteParse(ocr_enabled=False, quiet=True, output_format="markdown")
def read(path):
    return parser.parse(path).text
""",
    "markitdown": """
from markitdown import MarkItDown
converter = MarkItDown()
def read(path):
    return converter.convert_local(path).markdown
""",
}
PEERS = {"markitdown": "markitdown[pdf]==0.1.10", "liteparse": "liteparse==2.21.1"}
TIMED = """
import json, re, sys, time
read(sys.argv[1])
start = time.process_time()
texts = [read(path) for path in sys.argv[2:]]
cpu_s = time.process_time() - start
peak_kb = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
json.dump([texts, cpu_s, peak_kb / 1000], sys.stdout)
"""
LABELLED = sorted((CORPUS / "tables-dev").glob("*.pdf"))


@dataclass(frozen=True)
class Run:
    texts: list[str]
    cpu_s: float
    peak_mb: float


def measure() -> list[Row]:
    runs = {name: run(name, LABELLED) for name in READERS}
    ours, pages = runs["Frugal"], sum(len(pdfium.PdfDocument(path)) for path in LABELLED)
    labels = [path.with_name(f"{path.stem}-str.xml").read_bytes() for path in LABELLED]
    scores = {name: table_f1(labels, each.texts) for name, each in runs.items()}
    words = {name: kept(runs["PDFium"].texts, each.texts, 1) for name, each in runs.items()}
    ms = {name: 1000 * each.cpu_s / pages for name, each in runs.items()}
    with tempfile.TemporaryDirectory() as folder:
        return [
            _share_row("Table F1", scores, 0.8),
            _unruled_row(Path(folder), "three rules", "1px solid"),
            _unruled_row(Path(folder), "no rules", "none"),
            _share_row("PDFium's words kept", words, 0.99),
            *_order_rows(Path(folder)),
            ratio_row("CPU a page", ms["Frugal"], "markitdown", ms["markitdown"], at_most=0.1),
            ratio_row("CPU a page", ms["Frugal"], "liteparse", ms["liteparse"]),
            ratio_row(
                "Peak memory", ours.peak_mb, "markitdown", runs["markitdown"].peak_mb, unit="MB"
            ),
            *_growth_rows(Path(folder)),
        ]


def run(reader: str, paths: list[Path]) -> Run:
    python = sys.executable
    if reader in PEERS:
        python = from_pypi(PEERS[reader]) / "python"
    command = [python, "-c", READERS[reader] + TIMED, LABELLED[0], *paths]
    return Run(*json.loads(subprocess.check_output(command, cwd=ROOT)))


def runs_of(text: str, length: int) -> Counter[tuple[str, ...]]:
    text = re.sub(r"\]\([^ )]*\)|\[Page \d+[^]]*\]", "", text)
    words = re.findall(r"[^\W_]+", text.lower())
    return Counter(zip(*(words[start:] for start in range(length)), strict=False))


def kept(wanted: list[str], got: list[str], length: int) -> float:
    pairs = [(runs_of(a, length), runs_of(b, length)) for a, b in zip(wanted, got, strict=True)]
    return sum((a & b).total() for a, b in pairs) / sum(a.total() for a, _ in pairs)


def _share_row(name: str, shares: dict[str, float], at_least: float | None) -> Row:
    beside = ", ".join(f"{peer}: {share:.3f}" for peer, share in shares.items() if peer != "Frugal")
    if at_least is None:
        return Row(name, f"{shares['Frugal']:.3f}", beside)
    target, met = f"at least {at_least:.3f}", shares["Frugal"] >= at_least
    return Row(name, f"{shares['Frugal']:.3f}", beside, target=target, met=met)


def _web_tables() -> Iterator[list[list[str]]]:
    """Each page's first table that has no merged cells and fits on a sheet of paper."""
    with gzip.open(CORPUS / "wcxb-dev.jsonl.gz") as lines:
        for page in map(json.loads, lines):
            for table in LexborHTMLParser(page["html"]).css("table:not(:has(table))"):
                rows = [
                    [" ".join(cell.text(separator=" ").split()) for cell in row.css("th, td")]
                    for row in table.css("tr")
                ]
                is_grid = len(set(map(len, rows))) == 1 and 2 <= len(rows[0]) <= 7
                if (
                    is_grid
                    and 3 <= len(rows) <= 20
                    and all(map(any, rows))
                    and len(str(rows)) < 2000
                ):
                    yield rows
                    break


def _unruled_row(folder: Path, name: str, rule: str) -> Row:
    prose = "<p>" + "The table below was taken from a page on the web, and set in type again. " * 4
    style = (
        "<!doctype html><style>body {font: 10pt serif} td {padding: 2px 6pt; vertical-align: top}"
        f"table {{border-collapse: collapse; border-block: {rule}}}"
        f"tr:first-child {{border-bottom: {rule}}}</style>"
    )
    pages, labels = [], []
    for rows in _web_tables():
        html = "".join("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in rows)
        pages.append(f"{style}{prose}<table>{html}</table>{prose}")
        cells = "".join(
            f"<cell start-row='{r}' start-col='{c}'><content>{escape(cell)}</content></cell>"
            for r, row in enumerate(rows)
            for c, cell in enumerate(row)
        )
        labels.append(f"<region>{cells}</region>".encode())
    paths = [folder / f"table-{number}.pdf" for number in range(len(pages))]
    for path, body in zip(paths, printed(pages), strict=True):
        path.write_bytes(body)
    scores = {peer: table_f1(labels, run(peer, paths).texts) for peer in READERS}
    return _share_row(f"Table F1, {len(paths)} web tables, {name}", scores, None)


def _order_rows(folder: Path) -> list[Row]:
    with gzip.open(CORPUS / "questions-dev.jsonl.gz") as lines:
        papers = [page["markdown"] for page in map(json.loads, lines) if page["kind"] == "paper"]
    sources, paths = papers[:4], [folder / f"{number}.pdf" for number in range(4)]
    style = "<!doctype html><div style='columns: 2; font: 10pt serif; text-align: justify'>"
    pages = [style + "".join(f"<p>{escape(p)}" for p in text.split("\n\n")) for text in sources]
    for path, body in zip(paths, printed(pages), strict=True):
        path.write_bytes(body)
    order = {name: kept(sources, run(name, paths).texts, 3) for name in READERS}
    latex = sorted(from_debian("r-cran-rcpp").glob("**/Rcpp/doc/Rcpp-[Faeilmps]*.pdf"))
    texts = {name: run(name, latex).texts for name in READERS}
    reference = texts.pop("PDFium")
    agreed = {name: kept(reference, each, 3) for name, each in texts.items()}
    return [
        _share_row("Order in two columns: Chromium", order, order["PDFium"]),
        _share_row("Order in two columns: LaTeX, against PDFium's", agreed, None),
    ]


def _growth_rows(folder: Path) -> list[Row]:
    runs = []
    for copies in (1, 10):
        joined = pdfium.PdfDocument.new()
        for path in LABELLED[:3] * copies:
            joined.import_pages(pdfium.PdfDocument(path))
        joined.save(folder / "joined.pdf")
        runs.append(run("Frugal", [folder / "joined.pdf"] * 3))
    small, large = runs
    name, tenth = f"{len(joined)} pages", "a tenth of them"
    return [
        ratio_row(f"CPU, {name}", large.cpu_s / 0.003, tenth, small.cpu_s / 0.003, at_most=12),
        ratio_row(
            f"Peak memory, {name}", large.peak_mb, tenth, small.peak_mb, at_most=10, unit="MB"
        ),
    ]
