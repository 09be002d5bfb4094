"""Train on every labelled page and write the model that the pipeline ships."""

import argparse
from pathlib import Path

import numpy as np

from training.corpus import FILES, example, pages
from training.fit import fit
from workers.page.model import MODEL_FILE

parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
parser.add_argument("corpus", type=Path, help=f"the folder of {', '.join(FILES)} (.jsonl.gz)")
folder = parser.parse_args().corpus

examples = [found for name in FILES for page in pages(folder, name) if (found := example(page))]
np.savez_compressed(MODEL_FILE, **fit(examples))
print(f"Wrote {MODEL_FILE} ({MODEL_FILE.stat().st_size:,} bytes) from {len(examples)} pages.")
