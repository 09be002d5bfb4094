"""A focus on a CSV file."""

import pytest

from mcp_front.shaping.excerpts import View, excerpt
from tests.workers.page.helpers import URL, read

ROWS = "port,depth,fee\n" + "".join(f"Berth {n}x,{n},{2 * n}\n" for n in range(900))


@pytest.mark.parametrize(("header", "name"), [("text/csv", "a"), ("text/plain", "a.csv")])
async def test_rows_come_whole_and_under_their_header(header, name):
    page = read(ROWS, header, URL + name)

    text = (await excerpt(page, View(600, question="612x"))).texts["markdown"]

    assert text.startswith("port,depth,fee\n") and "\nBerth 612x,612,1224\n" in text


@pytest.mark.parametrize("above", ["sep=,\n", "Harbour report,,\n,,\n", "# Exported: today\n\n"])
async def test_the_header_is_found_under_a_title(above):
    page = read(above + ROWS, "text/csv")

    text = (await excerpt(page, View(600, question="612x"))).texts["markdown"]

    assert text.startswith(f"{above}port,depth,fee\n\n[…") and "\nBerth 612x,612,1224\n" in text
