"""CPU to turn a generated Word file, workbook and deck into Markdown, with the libraries loaded.
Each figure is the least of three runs in a process of its own. markitdown is 0.1.10. anydoc is the
library that Frugal uses, alone: it gives no slide numbers, and no dates as shown.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.peers import ROOT, from_pypi
from bench.report import Row, ratio_row

PEER = ("markitdown[docx,pptx,xlsx]==0.1.10", "python-docx==1.2.0")
SIZES = {"docx": (100, "sections"), "xlsx": (2_000, "rows"), "pptx": (30, "slides")}
# These run in other processes, some in the peer's environment.
WRITE = """
import datetime, sys, docx, openpyxl, pptx
path, size = sys.argv[1], int(sys.argv[2])
prose = "The ferry crosses twice a day, and the timetable follows the tide. " * 4
if path.endswith("docx"):
    file = docx.Document()
    for n in range(size):
        file.add_heading(f"Berth {n}", 2)
        file.add_paragraph(prose).add_run("Book early.").bold = True
        file.add_paragraph("Bring a ticket", "List Bullet")
        for row in file.add_table(3, 3).rows if n % 5 == 0 else ():
            for cell in row.cells:
                cell.text = str(n)
elif path.endswith("xlsx"):
    file = openpyxl.Workbook()
    file.active.append(["Berth", "Ships", "Share", "Fee", "Due"])
    for n in range(size):
        due = datetime.date(2024, 1, 1) + datetime.timedelta(n % 999)
        file.active.append([f"Berth {n}", n, n / size, n * 1.25, due])
        file.active.cell(n + 2, 3).number_format = "0.0%"
else:
    file = pptx.Presentation()
    for n in range(size):
        slide = file.slides.add_slide(file.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = f"Berth {n}", prose
        slide.notes_slide.notes_text_frame.text = "Speak slowly."
file.save(path)
"""
READERS = {
    "Frugal": "from workers.page.pipeline import read_document\n"
    "read = lambda: read_document(body, '', 'https://example.org/', ['markdown']).markdown",
    "anydoc": "import anydoc\nread = lambda: anydoc.to_markdown_bytes(body, ocr='reject')",
    "markitdown": "import markitdown\nconverter = markitdown.MarkItDown()\n"
    "read = lambda: converter.convert_local(sys.argv[1]).markdown",
}
MEASURE = """
import json, resource, sys, time
body = open(sys.argv[1], "rb").read()
{reader}
times = []
for _ in range(3):
    start = time.process_time()
    assert "Berth 29" in read()
    times.append(1000 * (time.process_time() - start))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([min(times), peak / (1e6 if sys.platform == "darwin" else 1e3)]))
"""


def measure() -> list[Row]:
    peer = from_pypi(*PEER) / "python"
    rows = []
    with TemporaryDirectory() as folder:
        for suffix, (size, unit) in SIZES.items():
            small, large = (Path(folder, f"{count}.{suffix}") for count in (size, 10 * size))
            for path in (small, large):
                subprocess.run([peer, "-c", WRITE, path, path.stem], check=True)
            cpu, memory = _cost("Frugal", small)
            large_cpu, large_memory = _cost("Frugal", large)
            few, many = f"{size:,} {unit}", f"{suffix.upper()} of {10 * size:,} {unit}"
            name = f"CPU, {suffix.upper()} of {few}"
            rows += [
                ratio_row(
                    name, cpu, "markitdown", _cost("markitdown", small, peer)[0], at_most=0.5
                ),
                ratio_row(name, cpu, "anydoc", _cost("anydoc", small)[0]),
                ratio_row(f"CPU, {many}", large_cpu, few, cpu, at_most=12),
                ratio_row(f"Peak memory, {many}", large_memory, few, memory, at_most=12, unit="MB"),
            ]
    return rows


def _cost(reader: str, path: Path, python: Path | str = sys.executable) -> list[float]:
    """CPU in ms, and the process's peak memory in MB."""
    command = [python, "-c", MEASURE.format(reader=READERS[reader]), path]
    return json.loads(subprocess.check_output(command, cwd=ROOT))
