import pytest

from tests.support.providers import Serper


@pytest.fixture
def serper():
    with Serper() as mock:
        yield mock
