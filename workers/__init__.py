"""The worker runtime, one adapter for each provider, and the page pipeline."""

import sys

# `import httpx` also loads its command line, with click and rich. That is a third of start-up.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
