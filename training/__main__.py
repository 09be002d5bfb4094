"""Train on every labelled page and write the model that the pipeline ships."""

import argparse
import os
from pathlib import Path

import numpy as np

from training.corpus import FILES, example, pages
from workers.page.model import MODEL_FILE

parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
parser.add_argument(
    "corpus",
    type=Path,
    nargs="?",
    default=os.environ.get("FRUGAL_CORPUS") or ".cache/corpus",
    help="the data of docs/datasets.md; default: $FRUGAL_CORPUS, or .cache/corpus",
)
folder = parser.parse_args().corpus
names = [f"{name}.jsonl.gz" for name in FILES]
if missing := ", ".join(name for name in names if not (folder / name).exists()):
    parser.error(f"{missing} not found in {folder}. docs/datasets.md says where to get the data.")

from training.fit import fit  # noqa: E402  It needs LightGBM, which the check above does not.

examples = [found for name in FILES for page in pages(folder, name) if (found := example(page))]
np.savez_compressed(MODEL_FILE, **fit(examples))
print(f"Wrote {MODEL_FILE} ({MODEL_FILE.stat().st_size:,} bytes) from {len(examples)} pages.")
