"""Blocks lost from inside the content element of Debian's documentation packages.

A block is a paragraph, heading, list item, term, cell or code sample. It is lost if its letters
and digits are not in the text returned as often as the page has that block. Each generator's
figure is from up to 60 evenly spaced pages; the signatures are from every page of Python's
library reference. No such package was used in training, and the rules were chosen without looking
at the results for the generators marked "held out".
"""

import json
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from bench.peers import TEXT_PEERS, from_debian, from_pypi
from bench.report import Row
from protocol.errors import Failure
from workers.page.pipeline import read_document

PAGES = 60
BLOCKS = "p, li, dt, dd, pre, td, th, caption, figcaption, h1, h2, h3, h4, h5, h6"
NOT_CONTENT = "script, style, nav, button, [hidden], .headerlink, .navheader, .navfooter"
TRAFILATURA = """
import json, sys, trafilatura
pages = [open(path, "rb").read() for path in json.load(sys.stdin)]
json.dump([trafilatura.extract(page) or "" for page in pages], sys.stdout)
"""


@dataclass(frozen=True)
class Manual:
    generator: str
    package: str
    pages: str  # a glob
    content: str  # a selector
    held_out: bool = False

    def paths(self) -> list[Path]:
        found = from_debian(self.package).glob(f"**/{self.pages}")
        return sorted(path for path in found if not path.is_symlink())


PYTHON = Manual("Sphinx", "python3.11-doc", "library/*.html", "div.body")
MANUALS = [
    PYTHON,
    Manual("DocBook", "postgresql-doc-15", "html/*.html", "body > div[id]"),
    Manual("rustdoc", "cargo-doc", "doc/**/*.html", "#main-content"),
    Manual("Doxygen", "libeigen3-doc", "html/class*.html", "div.contents"),
    Manual("AsciiDoc", "git-doc", "git-doc/git-*.html", "#content", held_out=True),
    Manual("GTK-Doc", "libglib2.0-doc", "html/*/*.html", "div.refentry", held_out=True),
    Manual("javadoc", "libcommons-lang3-java-doc", "api/org/**/*.html", "main", held_out=True),
    Manual("MkDocs", "mkdocs-doc", "html/**/*.html", "[role=main]", held_out=True),
    Manual("Node.js", "nodejs-doc", "api/[b-z]*.html", "#apicontent", held_out=True),
    Manual(
        "Apache httpd",
        "apache2-doc",
        "en/mod/mod_*.html",
        "#preamble, .section, .directive-section",
        held_out=True,
    ),
]


def measure() -> list[Row]:
    rows, held_out = [], []
    for manual in MANUALS:
        counts = _count(sample(manual), manual.content, BLOCKS)
        kind = ", held out" if manual.held_out else ""
        rows.append(_row(f"Blocks lost: {manual.generator} (`{manual.package}`{kind})", *counts))
        if manual.held_out:
            held_out.append(counts)
    signatures = _count(PYTHON.paths(), PYTHON.content, "dt.sig")
    return [
        *rows,
        _row("Blocks lost: all held out", *map(sum, zip(*held_out, strict=True))),
        _row("Python's signatures lost", *signatures, at_most=0),
    ]


def sample(manual: Manual) -> list[Path]:
    paths = manual.paths()
    return paths[:: -(-len(paths) // PAGES)]


def _count(paths: list[Path], content: str, blocks: str) -> tuple[int, int, int]:
    """How many blocks there are, how many Frugal loses, and how many trafilatura does."""
    wanted = [blocks_in(path, content, blocks) for path in paths]
    ours, theirs = (
        sum(lost(page, text).total() for page, text in zip(wanted, texts, strict=True))
        for texts in (map(our_text, paths), _trafilatura_texts(paths))
    )
    return sum(page.total() for page in wanted), ours, theirs


def _row(name: str, total: int, ours: int, theirs: int, at_most: float = 0.005) -> Row:
    return Row(
        name,
        f"{ours:,} of {total:,} ({ours / total:.2%})",
        f"trafilatura: {theirs:,} ({theirs / total:.2%})",
        target=f"at most {at_most:.1%}" if at_most else "none",
        met=ours <= at_most * total,
    )


def blocks_in(path: Path, content: str, blocks: str) -> Counter[str]:
    """The innermost blocks, read by selector so that the pipeline's own walk has no say."""
    tree = LexborHTMLParser(path.read_bytes())
    for node in reversed(tree.css(NOT_CONTENT)):
        node.decompose()
    inside = {node.mem_id: node for root in tree.css(content) for node in root.css(blocks)}
    nodes = [node for node in inside.values() if len(node.css(BLOCKS)) == 1]  # itself alone
    return Counter(letters for node in nodes if (letters := _letters(node.text())))


def lost(blocks: Counter[str], text: str) -> Counter[str]:
    letters = _letters(text)
    return blocks - Counter({block: letters.count(block) for block in blocks})


def our_text(path: Path) -> str:
    try:
        return read_document(path.read_bytes(), "text/html", "https://example.org/", ["text"]).text
    except Failure:
        return ""


def _trafilatura_texts(paths: list[Path]) -> list[str]:
    python = from_pypi(*TEXT_PEERS) / "python"
    names = json.dumps([str(path) for path in paths]).encode()
    run = subprocess.run([python, "-c", TRAFILATURA], input=names, capture_output=True, check=True)
    return json.loads(run.stdout)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()
