import asyncio
import shutil
from types import SimpleNamespace

import pytest

from tests.support.frugal import BIN
from tests.support.providers import Serper
from tests.support.scripted import Providers
from tests.support.shared_kernel import stop_shared_kernels
from tests.support.site import Site, article
from tests.upgrade import old_home
from tests.upgrade.installs import Install, User, unpack_release


@pytest.fixture(scope="package")
def release(tmp_path_factory):
    """The files of 0.1.0."""
    return unpack_release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="package")
def old_install(release, tmp_path_factory):
    return Install(tmp_path_factory.mktemp("venv"), release)


@pytest.fixture(scope="package")
def web():
    """Every server that a kernel can reach. A request for any other host would come to `proxy`."""
    with Serper() as serper, Providers() as own, Site({"/": article()}) as site, Site() as proxy:
        yield SimpleNamespace(serper=serper, own=own, site=site, proxy=proxy)


@pytest.fixture(scope="package")
def before(old_install, web, tmp_path_factory):
    """The home of a 0.1.0 user, and what that release said about it."""
    user = User(old_install.bin, tmp_path_factory.mktemp("user"), web.proxy.url(""))
    old_home.write_settings(user, web.serper, web.own, web.site)
    seen = asyncio.run(old_home.use_the_tools(user, web.site))
    old_home.add_to_clients(user, web.site.url("/mcp"))
    badge = old_home.use_the_plugin(user, old_install.source)
    return SimpleNamespace(user=user, badge=badge, **seen)


@pytest.fixture
def newcomer(web, tmp_path):
    """A user of this version, with an empty home."""
    (tmp_path / "home/.frugal").mkdir(parents=True)
    user = User(BIN, tmp_path / "home", web.proxy.url(""))
    yield user
    stop_shared_kernels(user.config.parent)
    assert not web.proxy.connections


@pytest.fixture
def user(before, newcomer):
    """A user of this version, with a copy of the old home."""
    shutil.copytree(before.user.home, newcomer.home, symlinks=True, dirs_exist_ok=True)
    return newcomer


@pytest.fixture
def install(release, tmp_path):
    """An install of 0.1.0 that the test may upgrade."""
    source = tmp_path / "source"
    shutil.copytree(release, source, ignore=shutil.ignore_patterns("tests", "docs", "bench"))
    return Install(tmp_path / "venv", source)
