import pytest

from frugal_cli.commands.worker import check
from frugal_cli.conformance.kit import RULES
from tests.support.needs import ROOT

GUIDE = (ROOT / "docs/workers.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["wiki.py", "supervisor.toml"])
def test_the_guide_shows_the_example_that_is_tested(name):
    assert (ROOT / "examples/wiki" / name).read_text(encoding="utf-8") in GUIDE


def test_the_guide_names_every_rule_and_option_of_the_kit():
    options = [option for each in check.params for option in each.opts if option != "command"]

    assert [name for name in [*RULES, *options] if f"`{name}" not in GUIDE] == []
