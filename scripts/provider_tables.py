"""Rewrites the provider tables in the docs and the agent skill from supervisor.toml.

Run it after changing a provider: python scripts/provider_tables.py
"""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PAGES = (ROOT / "frugal_cli" / "skill" / "SKILL.md", ROOT / "docs" / "providers.md")
_MARKED = re.compile(r"(?<=<!-- providers -->\n).*?(?=<!-- /providers -->)", re.DOTALL)


def table(config: str) -> str:
    """The providers of each capability, in the order in which they are tried by default."""
    workers = tomllib.loads(config, parse_float=Decimal)["workers"]
    capabilities = [worker["capability"] for worker in workers.values()]
    in_order = sorted(
        workers.items(),
        key=lambda item: (capabilities.index(item[1]["capability"]), _price(item[1])),
    )
    rows = ["| Capability | Provider | Per call | Needs | What it is |", "|---|---|---|---|---|"]
    for name, worker in in_order:
        price = f"${_price(worker)}" if _price(worker) else "free"
        cells = (worker["capability"], f"`{name}`", price, _needs(worker), worker["description"])
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows) + "\n"


def refreshed(page: Path) -> str:
    current = table((ROOT / "supervisor.toml").read_text(encoding="utf-8"))
    text, count = _MARKED.subn(lambda _: current, page.read_text(encoding="utf-8"))
    if not count:
        raise SystemExit(f"{page} lacks the lines <!-- providers --> and <!-- /providers -->")
    return text


def _price(worker: dict[str, Any]) -> Decimal:
    return Decimal(worker.get("cost_per_call", 0))


def _needs(worker: dict[str, Any]) -> str:
    needs = [] if worker.get("enabled", True) else ["enabled = true"]
    if "base_url_env" in worker and "base_url" not in worker:
        needs.append(worker["base_url_env"])
    if "api_key_env" in worker and worker.get("api_key_required", True):
        needs.append(worker["api_key_env"])
    return ", ".join(f"`{need}`" for need in needs)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page), encoding="utf-8", newline="\n")
