"""Main-content quality, code fidelity and CPU per page, beside trafilatura and readability-lxml.

Each page is scored by a model that never saw its site. Scores move with the training's random
seed, so F1 is the mean over two seeds, with the lower and higher, and holes and code are from
the worse seed. The models take about three minutes to train, and are kept under `.cache` until the
pipeline or the training code changes. The rules were chosen on these same pages. A hole is a
labelled line of five words or more that is in the HTML but not in the output, between two lines
that are.
"""

import contextlib
import gc
import hashlib
import json
import os
import re
import subprocess
import time
import zlib
from pathlib import Path
from statistics import fmean

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the pipeline, but before NumPy loads

import numpy as np
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from bench.holes import has_hole, labelled_lines
from bench.peers import CORPUS, ROOT, TEXT_PEERS, from_pypi
from bench.report import Row, ratio_row
from bench.scores import aeb_f1, wcxb_f1
from protocol.errors import Failure
from tests.workers.page.helpers import PROSE, pdf, pdf_of_streams
from training.corpus import FILES, example, pages, site_of
from training.fit import fit, fold_of
from workers.page.blocks import visible
from workers.page.model import Model
from workers.page.pipeline import read_document
from workers.page.webpage import read_html

FOLDS, SEEDS = 5, 2
CORPORA = {"wcxb-dev": (wcxb_f1, 0.85), "aeb-dev": (aeb_f1, 0.963)}
HTML = "text/html; charset=utf-8"
PEERS = """
import json, sys, time, lxml.html, readability, trafilatura
pages, found = json.load(sys.stdin), {}
trafilatura.extract(pages[0])
start = time.process_time()
found["markdown"] = [trafilatura.extract(page, output_format="markdown") or "" for page in pages]
found["cpu_s"] = time.process_time() - start
found["trafilatura"] = [trafilatura.extract(page) or "" for page in pages]
summaries = [readability.Document(page).summary() for page in pages]
found["readability-lxml"] = [" ".join(lxml.html.fromstring(s).itertext()) for s in summaries]
json.dump(found, sys.stdout)
"""


def measure() -> list[Row]:
    corpus = {name: pages(CORPUS, name) for name in FILES}
    scored = [page for name in CORPORA for page in corpus[name]]
    by_seed = _held_out_models([page for name in FILES for page in corpus[name]])
    reads = [[_read(page, models) for page in scored] for models in by_seed]
    texts = [[text for text, _ in read] for read in reads]
    markdowns = [[markdown for _, markdown in read] for read in reads]
    python = from_pypi(*TEXT_PEERS) / "python"
    htmls = json.dumps([page["html"] for page in scored]).encode()
    run = subprocess.run([python, "-c", PEERS], input=htmls, capture_output=True, check=True)
    peers = json.loads(run.stdout)
    bodies = [(page["html"].encode(), page["url"]) for page in scored]
    our_ms = sum(_cpu_ms(body, HTML, url) for body, url in bodies) / len(scored)
    their_ms = 1000 * peers["cpu_s"] / len(scored)
    return [
        *(_f1_row(name, scored, texts, peers) for name in CORPORA),
        _holes_row(scored, texts, peers["trafilatura"]),
        _code_row(scored, markdowns, peers["markdown"]),
        ratio_row("CPU per page, Markdown included", our_ms, "trafilatura", their_ms, at_most=0.4),
        *_size_rows(),
    ]


def _held_out_models(labelled: list[dict]) -> list[list[Model]]:
    """For each seed, a model for each fold."""
    files = _model_files()
    if missing := [key for key, file in files.items() if not file.exists()]:
        examples = [found for page in labelled if (found := example(page))]
        for seed, fold in missing:
            seen = [e for e in examples if fold_of(e.site, FOLDS) != fold]
            np.savez(files[seed, fold], **fit(seen, seed))
    return [[Model(np.load(files[seed, fold])) for fold in range(FOLDS)] for seed in range(SEEDS)]


def _model_files() -> dict[tuple[int, int], Path]:
    sources = sorted([*ROOT.glob("workers/page/*.py"), *ROOT.glob("training/*.py")])
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    folder = ROOT / ".cache" / "folds"
    folder.mkdir(parents=True, exist_ok=True)
    return {
        (seed, fold): folder / f"{digest}-{seed}-{fold}.npz"
        for seed in range(SEEDS)
        for fold in range(FOLDS)
    }


def _read(page: dict, models: list[Model]) -> tuple[str, str]:
    model = models[fold_of(site_of(page["url"]), FOLDS)]
    try:
        read = read_html(page["html"], page["url"], ["text", "markdown"], 200, False, model)
    except Failure:
        return "", ""
    return read.text, read.markdown


def _f1_row(name: str, scored: list[dict], texts: list[list[str]], peers: dict) -> Row:
    score, target = CORPORA[name]

    def f1(found: list[str]) -> float:
        pairs = zip(scored, found, strict=True)
        return score((page["truth"], text) for page, text in pairs if page["corpus"] == name)

    scores = [f1(found) for found in texts]
    ours = fmean(scores)
    beside = ", ".join(
        f"{peer}: {f1(peers[peer]):.3f}" for peer in ("trafilatura", "readability-lxml")
    )
    return Row(
        f"F1 of the text, `{name}`, unseen sites",
        f"{ours:.4f} ({min(scores):.4f} to {max(scores):.4f})",
        beside,
        "",
        f"{target}",
        ours >= target,
    )


def _holes_row(scored: list[dict], ours: list[list[str]], theirs: list[str]) -> Row:
    lines = [
        labelled_lines(page["truth"], LexborHTMLParser(page["html"]).text(separator=" "))
        for page in scored
    ]
    their_holes, *our_holes = (sum(map(has_hole, lines, texts)) for texts in (theirs, *ours))
    measure = f"Pages with a hole in their labelled text, of {len(scored)}"
    return ratio_row(measure, max(our_holes), "trafilatura", their_holes, at_most=0.5, unit="pages")


def _code_row(scored: list[dict], ours: list[list[str]], theirs: list[str]) -> Row:
    samples = [_code_samples(page) for page in scored]
    total = sum(map(len, samples))

    def intact(markdowns: list[str]) -> float:
        found = 0
        for wanted, markdown in zip(samples, markdowns, strict=True):
            tokens = MarkdownIt().parse(markdown) if wanted else []
            fences = [_lines(token.content) for token in tokens if token.type == "fence"]
            found += sum(sample in fences for sample in wanted)
        return found / total

    share = min(map(intact, ours))
    measure = f"Code blocks in the main content intact, of {total}"
    return Row(
        measure, f"{share:.1%}", f"trafilatura: {intact(theirs):.1%}", "", "99%", share >= 0.99
    )


def _code_samples(page: dict) -> list[list[str]]:
    """The lines of each multi-line `<pre>` whose words are in the labelled text, in order."""
    truth = " ".join(re.findall(r"\w+", page["truth"]))
    tree = LexborHTMLParser(page["html"])
    for line_break in tree.css("pre br"):
        line_break.replace_with("\n")
    codes = [pre.text() for pre in tree.css("pre") if re.search(r"[^\d\s]", pre.text())]
    labelled = [code for code in codes if " ".join(re.findall(r"\w+", code)) in truth]
    return [_unnumbered(lines) for code in labelled if len(lines := _lines(code)) > 1]


def _unnumbered(lines: list[str]) -> list[str]:
    """Some labels include a listing's line numbers, which are not part of the code."""
    if not all(line.startswith(str(number)) for number, line in enumerate(lines, 1)):
        return lines
    return _lines("\n".join(line.removeprefix(str(n)) for n, line in enumerate(lines, 1)))


def _lines(code: str) -> list[str]:
    """Controls are dropped by design, and some pages were saved as mojibake full of them."""
    lines = visible(code).replace("\xa0", " ").split("\n")
    return [line.rstrip() for line in lines if line.strip()]


def _size_rows() -> list[Row]:
    part = f"<div><h2>Part</h2><p>{PROSE} <a href=next>More</a></p><ul><li>One<li>Two</ul></div>"
    megabyte = part.encode() * (10**6 // len(part))
    sheet = "\n".join([PROSE[:90]] * 50)
    bomb = pdf_of_streams([zlib.compress(bytes(200 * 10**6))])
    return [
        ratio_row(
            "CPU for a 10 MB page",
            _cpu_ms(megabyte * 10),
            "ten of 1 MB",
            10 * _cpu_ms(megabyte),
            at_most=1.5,
        ),
        ratio_row(
            "CPU for a 500-page PDF",
            _cpu_ms(pdf(*[sheet] * 500)),
            "ten of 50 pages",
            10 * _cpu_ms(pdf(*[sheet] * 50)),
            at_most=1.5,
        ),
        Row("CPU to refuse 10,000-deep nesting", f"{_cpu_ms(b'<div>' * 10_000):.1f} ms"),
        Row("CPU to refuse a PDF that unpacks to 200 MB", f"{_cpu_ms(bomb):.0f} ms"),
    ]


def _cpu_ms(body: bytes, content_type: str = HTML, url: str = "https://example.org/") -> float:
    """The CPU time of every thread, to a page or to a refusal."""
    start = time.process_time()
    gc.disable()  # As a parser process does: it collects once, after the page.
    with contextlib.suppress(Failure):
        read_document(body, content_type, url, ["markdown"])
    gc.collect(0)
    gc.enable()
    return 1000 * (time.process_time() - start)
