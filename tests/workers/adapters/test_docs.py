import re
import tomllib

import pytest

from kernel.config import build_config
from tests.support.needs import ROOT

PAGE = (ROOT / "docs/providers.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.split()[0])
def test_each_example_of_the_providers_page_is_a_valid_config(example, tmp_path):
    config = build_config(tomllib.loads(example), tmp_path / "supervisor.toml", {})

    assert config.warnings == ()
