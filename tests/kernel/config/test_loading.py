import os
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import fields

from kernel.config import ConfigError, load_config, values
from kernel.config.files import SHIPPED
from kernel.config.loading import build_config
from kernel.config.schema import WorkerTable


def load(content, **variables):
    path = Path(os.environ["FRUGAL_HOME"]) / "supervisor.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(None, {"FRUGAL_HOME": str(path.parent), **variables})


def test_no_file_is_needed():
    config = load_config()
    assert (config.limits.call_timeout, config.limits.max_chars) == (60, 20000)


def test_the_users_file_changes_only_the_keys_that_it_gives():
    serper = load("[workers.Serper]\ncost_per_call = 0.002").workers["serper"]
    assert (serper.cost_per_call, serper.api_key_env) == (2_000_000, "SERPER_API_KEY")


def test_an_alias_names_the_same_provider_everywhere():
    config = load('workers.goreadability.timeout = "3s"\nrouting.extract.deny = ["goreadability"]')
    assert config.workers["readability"].timeout == 3
    assert config.routing.extract.deny == ("readability",)


def test_an_added_worker_runs_in_the_folder_of_its_file():
    config = load('[workers.wiki]\ncapability = "search"\ncommand = ["node", "wiki.js"]')
    assert config.workers["wiki"].folder == config.path.parent


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("[limits]\nretrys = 1", "limits.retrys is not a known key; did you mean retries?"),
        ("[worker.serper]", "worker is not a known key; did you mean workers?"),
        ("[Limits]", "Limits is not a known key; did you mean limits?"),
        ("[workers.serpr]\nenabled = false", "did you mean serper?"),
        ("[workers.serper]\ncost = 1", "workers.serper.cost is not a known key"),
        ('[workers.x]\ncapability = "search"', "workers.x.command is required"),
        ('routing.search.deny = ["bravo"]', "did you mean brave?"),
        ('routing.search.order = ["jina"]', "which is not one of the search"),
        ('routing.search.strategy = "cheep"', "did you mean cheap?"),
        ("cache.max_entries = -1", "cache.max_entries must be a whole number, 0 or more"),
        ("budget.daily_usd = nan", "budget.daily_usd must be a number of dollars"),
        ('budget.daily_usd = "1"', "dollars, from 0 to a million, without quotes"),
        ("cache.search_ttl = “5m”", "curly quotes"),
        ("limits.call_timeout = 60", "limits.call_timeout must be a duration"),
        ('routing.domains.deny = ["https://a.com/"]', "not a domain"),
        ('routing.domains.allow_private = ["10.0.0.0/99"]', "not a host, host:port or CIDR"),
        ('workers.serper.api_key_env = "sk-123"', "not the secret itself"),
        ("limits = 3", "limits must be a table"),
        ("[limits", "not valid TOML"),
        ("# é".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_cure(content, complaint):
    with pytest.raises(ConfigError, match=r"supervisor\.toml: ") as raised:
        load(content)
    assert complaint in str(raised.value) and "sk-123" not in str(raised.value)


def test_a_bad_ttl_warns_and_uses_its_default():
    config = load('cache.search_ttl = "soon"')
    assert config.cache.search_ttl == 300 and config.warnings[0].key == "cache.search_ttl"


def test_a_bom_crlf_and_other_scripts_change_nothing():
    assert load("\ufeff# Größe 大\r\n\r\n[limits]\r\nretries = 1\r\n").limits.retries == 1


def test_the_environment_wins_over_a_stored_key_unless_it_is_blank():
    (Path(os.environ["FRUGAL_HOME"]) / "keys.toml").write_text('SERPER_API_KEY = "stored"')
    keys = [load("", SERPER_API_KEY=value).workers["serper"].api_key for value in ("given\r", " ")]
    assert keys == ["given", "stored"]


def test_a_named_file_must_exist_and_be_toml(tmp_path):
    with pytest.raises(ConfigError, match="no such config file"):
        load_config(tmp_path / "missing.toml")
    with pytest.raises(ConfigError, match="frugal config import"):
        load_config(None, {"FRUGAL_CONFIG": "models.yaml"})


@pytest.mark.parametrize(
    ("text", "seconds"), [("500ms", 0.5), ("5m", 300), ("1h30m", 5400), ("0", 0), ("1.5 S", 1.5)]
)
def test_durations(text, seconds):
    assert values.duration(text) == seconds


def _keys(table, prefix=()):
    for key, value in table.items():
        yield (*prefix, key)
        if isinstance(value, dict):
            yield from _keys(value, (*prefix, key))


KEYS = [key for key in _keys(tomllib.loads(SHIPPED.read_text("utf-8"))) if key[0] != "workers"]
KEYS += [("workers", "jina", field.name) for field in fields(WorkerTable)]
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text() | st.dates()
    | st.sampled_from(["0", "1/0s", "http://[", "::", "*.", "1" * 400 + "s", "a:99999"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)  # fmt: skip


@settings(max_examples=600)
@given(key=st.sampled_from(KEYS), value=VALUES)
def test_any_value_for_any_key_loads_or_is_a_config_error(key, value):
    for name in reversed(key):
        value = {name: value}
    with suppress(ConfigError):
        config = build_config(value, Path("user.toml"))
        assert all(provider.account for provider in config.workers.values())
