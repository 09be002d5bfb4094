import random
import tomllib

import pytest

from frugal_cli import toml_edit
from kernel.config import overlay

FILE = "# top\n[a]\nx = 1 # why\n\n# about b\n[b.c]\ninline = { y = 2 }\n"


def test_any_series_of_edits_changes_only_its_values_and_keeps_the_comments():
    chance = random.Random(12)
    for _ in range(40):
        text, expected = FILE, tomllib.loads(FILE)
        for _ in range(4):
            table = chance.choice([["a"], ["b", "c"], ["b", "c", "inline"], ["b", "d e"], ["new"]])
            path = [*table, chance.choice(["x", "y", "dotted.key"])]
            value = chance.choice([3, True, 'say "\\"\n[a]', ["p", "q"]])
            text = toml_edit.put(text, path, value)
            expected = overlay(expected, toml_edit.nested(path, value))
        assert tomllib.loads(text) == expected
        assert "# top\n" in text and "# why\n" in text and "# about b\n" in text


def test_a_top_level_value_stays_out_of_the_last_table():
    assert tomllib.loads(toml_edit.put(FILE, ["KEY"], "v"))["KEY"] == "v"


def test_an_edit_that_would_lose_another_value_is_refused():
    with pytest.raises(ValueError, match="cannot be set here"):
        toml_edit.put(FILE, ["b", "c", "inline"], {"z": 3})


def test_a_new_table_does_not_part_a_header_from_its_comment():
    assert toml_edit.put(FILE, ["a", "inner", "x"], 1) == f"{FILE}\n[a.inner]\nx = 1\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[a]\nx = 1\n", "\n# about b\n# and more\n[b]\n"),
        ("[a]\nx = 1\n", "# about b\n[b]\n"),
        ("[a]\n", "\n  # about b\n  [b]\nz = 1\n"),
        ("[a]\nx = 1\n# x = 2\n", "\n[b]\n"),
        ("[a]\nx = 1\n", "\n# about inner\n[a.inner]\nz = 1\n"),
        ("# top\nq = 1\n[a]\nx = [\n  1,\n]\n", "\n\n# about b\n[b]\n"),
    ],
)
def test_a_new_key_does_not_part_a_header_from_its_comment(before, after, newline):
    edited = toml_edit.put((before + after).replace("\n", newline), ["a", "y"], 2)
    assert edited == f"{before}y = 2\n{after}".replace("\n", newline)
