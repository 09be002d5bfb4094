"""The worker runtime, one adapter for each provider, and the page pipeline."""

import sys

# `import httpx` loads its command line too, with click and rich: a third of a worker's start.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
