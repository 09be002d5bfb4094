import pytest

from scripts.provider_tables import PAGES, refreshed, table


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_provider_table_is_current(page):
    assert page.read_text(encoding="utf-8") == refreshed(page), "run scripts/provider_tables.py"


def test_providers_are_listed_by_price_with_what_they_need():
    config = """
    [workers]
    dear = { capability = "search", description = "D", cost_per_call = 0.00005, api_key_env = "K" }
    reader = { capability = "extract", description = "R", enabled = false }
    own = { capability = "search", description = "O", base_url_env = "U" }
    open = { capability = "search", description = "P", api_key_env = "K", api_key_required = false }
    """

    assert table(config).splitlines()[2:] == [
        "| search | `own` | free | `U` | O |",
        "| search | `open` | free |  | P |",
        "| search | `dear` | $0.00005 | `K` | D |",
        "| extract | `reader` | free | `enabled = true` | R |",
    ]
