import os
from pathlib import Path

import pytest

from tests.support.providers import Searxng, Serper
from tests.support.site import Site, article


@pytest.fixture(autouse=True)
def home(private_environment, monkeypatch):
    """FRUGAL_HOME, which is also where the plugin's bill is looked for."""
    folder = Path(os.environ["FRUGAL_HOME"])
    monkeypatch.setenv("FRUGAL_METRICS_PATH", str(folder / "metrics.jsonl"))
    return folder


@pytest.fixture
def searxng():
    with Searxng() as mock:
        yield mock


@pytest.fixture
def serper():
    with Serper() as mock:
        yield mock


@pytest.fixture
def site():
    with Site({"/": article()}) as site:
        yield site
