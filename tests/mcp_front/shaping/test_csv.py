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
