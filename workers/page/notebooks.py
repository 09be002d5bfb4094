"""Reads a Jupyter notebook: its cells, and the outputs that are text."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from protocol.results import Page
from workers.page.documents import (
    TERMINAL_CODE,
    converted,
    from_text,
    html_as_markdown,
    with_fence_closed,
)
from workers.page.limits import nothing_to_read
from workers.page.markdown import fenced
from workers.page.media import Resource

Lines = str | list[str] | None

# One string or a list of them, which may be cut short.
_PICTURE = re.compile(
    r'("(?:image/\w+|png|jpeg)":\s*+)(?:\[[\w+/=\\",\s]*+\]?|"[\w+/=\\]*+"?)', re.ASCII
)
_LANGUAGE = re.compile(r"[\w+#-]{0,30}")


class Output(Struct):
    text: Lines = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""
    traceback: list[str] = []


class Cell(Struct):
    cell_type: str
    source: Lines = ""
    outputs: list[Output] | None = None
    input: Lines = ""  # format 3's name for the source of code
    level: int = 1  # of a heading cell, in format 3


class Language(Struct):
    name: str | None = None
    language: str | None = None


class Metadata(Struct):
    language_info: Language | None = None
    kernelspec: Language | None = None


class Worksheet(Struct):
    cells: list[Cell] = []


class Notebook(Worksheet):
    worksheets: list[Worksheet] = []  # in format 3
    metadata: Metadata = msgspec.field(default_factory=Metadata)


def from_notebook(resource: Resource) -> Page:
    try:
        # Python writes NaN and half an emoji into outputs, and msgspec would refuse both.
        notebook = msgspec.convert(json.loads(resource.text), Notebook)
    except (ValueError, RecursionError) as error:
        if resource.suffix == ".ipynb":
            raise nothing_to_read(f"the notebook is damaged: {error}") from error
        return _as_json(resource)
    cells = [cell for sheet in (notebook, *notebook.worksheets) for cell in sheet.cells]
    if not cells:
        return _as_json(resource)
    language = _language(notebook.metadata)
    parts = [part for cell in cells for part in _cell(cell, language, resource.url)]
    return converted("\n\n".join(filter(None, parts)), resource, "notebook")


def _as_json(resource: Resource) -> Page:
    """It may be a damaged notebook, or other JSON that only looks like one."""
    resource.text = _PICTURE.sub(r'\1"(image left out)"', resource.text)
    return from_text(resource)


def _language(metadata: Metadata) -> str:
    info, kernel = metadata.language_info, metadata.kernelspec
    name = (info and info.name) or (kernel and kernel.language) or ""
    return name.lower() if _LANGUAGE.fullmatch(name) else ""


def _cell(cell: Cell, language: str, url: str) -> Iterator[str]:
    source = _joined(cell.source or cell.input)
    if cell.cell_type == "heading":
        yield f"{'#' * min(max(cell.level, 1), 6)} {source}"
    elif cell.cell_type == "markdown":
        yield with_fence_closed(source)
    elif source:
        yield fenced(source, language if cell.cell_type == "code" else "")
    for output in cell.outputs or ():
        yield _output(output, url)


def _output(output: Output, url: str) -> str:
    data = output.data
    if markdown := _joined(data.get("text/markdown") or data.get("text/latex")):
        return with_fence_closed(markdown)
    html, plain = _joined(data.get("text/html")), _joined(data.get("text/plain"))
    # A data frame's plain text leaves columns out, and that of other HTML only names its class.
    is_richer = "<table" in html or not plain or plain.startswith("<")
    if html and is_richer and (markdown := html_as_markdown(html, url)):
        return markdown
    if any(name.startswith("image/") for name in data):
        return "*(image left out)*"
    error = "\n".join(output.traceback) or (output.ename and f"{output.ename}: {output.evalue}")
    text = TERMINAL_CODE.sub("", plain or _joined(output.text) or error)
    # A progress bar redraws its line, and only the last state is shown.
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")]
    return text and fenced("\n".join(lines), "output")


def _joined(lines: object) -> str:
    text = "".join(map(str, lines)) if isinstance(lines, list) else str(lines or "")
    return text.rstrip().lstrip("\r\n")
