import pytest

from tests.support.postgres import Postgres


@pytest.fixture(scope="package")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def place(request):
    """A config layer for an empty ledger, on each store in turn."""
    if request.param == "sqlite":
        return {}
    return {"ledger": {"url": request.getfixturevalue("postgres").new_database()}}
