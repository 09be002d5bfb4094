import os
import stat
from pathlib import Path

import pytest
import zmq
from click.testing import CliRunner

from frugal_cli.keys import store_key, stored_keys
from frugal_cli.main import main
from tests.frugal_cli.remote_worker.kit import KERNEL_KEY, KERNEL_SECRET, SECRET
from tests.support.frugal import write_config


def worker(*arguments):
    return CliRunner().invoke(main, ["worker", *arguments])


def test_keygen_stores_the_secret_and_shows_only_the_public_key():
    done = worker("keygen")

    secret = stored_keys()[SECRET]
    assert done.stdout == zmq.curve_public(secret.encode()).decode() + "\n"
    assert secret not in done.output
    assert stat.S_IMODE(Path(os.environ["FRUGAL_HOME"], "keys.toml").stat().st_mode) == 0o600


def test_keygen_keeps_a_key_unless_told_to_replace_it():
    first = worker("keygen").stdout

    assert worker("keygen").stdout == first
    assert worker("keygen", "--replace").stdout != first


def test_keygen_stores_no_key_that_a_variable_would_hide(monkeypatch):
    monkeypatch.setenv(SECRET, KERNEL_SECRET)

    assert worker("keygen").stdout.strip() == KERNEL_KEY
    assert "unset it first" in worker("keygen", "--replace").stderr
    assert not stored_keys()


@pytest.mark.parametrize(
    ("secret", "provider", "address", "key", "cause"),
    [
        ("", "readability", "tcp://127.0.0.1:1", KERNEL_KEY, "frugal worker keygen"),
        ("short", "readability", "tcp://127.0.0.1:1", KERNEL_KEY, "is not a key"),
        (KERNEL_SECRET, "readabilty", "tcp://127.0.0.1:1", KERNEL_KEY, "mean readability?"),
        (KERNEL_SECRET, "searxng", "tcp://127.0.0.1:1", KERNEL_KEY, "SEARXNG_URL is not set"),
        (KERNEL_SECRET, "readability", "127.0.0.1:1", KERNEL_KEY, "--kernel must be"),
        (KERNEL_SECRET, "readability", "tcp://127.0.0.1:1", "short", "--kernel-key must be"),
        (KERNEL_SECRET, "readability", "tcp://127.0.0.1:1", "#" * 40, "--kernel-key must be"),
    ],
    ids=["no-key", "bad-key", "misspelt", "unconfigured", "address", "short-key", "overflow"],
)
def test_join_names_what_no_retry_could_mend(secret, provider, address, key, cause):
    write_config()
    store_key(SECRET, secret)

    done = worker("join", provider, "--kernel", address, "--kernel-key", key)

    assert done.exit_code == 1
    assert cause in done.stderr
