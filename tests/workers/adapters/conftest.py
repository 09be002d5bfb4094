from contextlib import ExitStack

import pytest

from tests.support.providers import READERS, SEARCH


@pytest.fixture(scope="module")
def running():
    with ExitStack() as stack:
        yield {kind.name: stack.enter_context(kind()) for kind in SEARCH + READERS}


@pytest.fixture
def providers(running):
    """Every mock server by name, as new. No test may send one a request that it rejects."""
    for mock in running.values():
        mock.reset()
    yield running
    assert {name: s.rejections for name, s in running.items() if s.rejections} == {}
