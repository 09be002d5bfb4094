import pytest

from kernel.config import load_config, read_table
from tests.frugal_cli.commands.kit import frugal, quick

ORIGINAL = """\
# Zoë's routing
search_providers:
  searxng:
    base_url: http://localhost:8888/
  exa-free:
  serper:
    api_key_env: MY_SERPER_KEY
    base_url: https://google.serper.dev
    cost_per_call: 3e-4
    daily_budget_usd: 0.5
  brave:
    daily_budget_usd: 0
  deepseek:
    cost_per_call: 0.00075

extract_providers:
  goreadability:
    enabled: false
  exa-free: {}
routing:
  search:
    strategy: fast
    order: [serper]
    deny: [deepseek, brave]
  cooldown: 2m
  injection_scan: off
  domains:
    deny: [example.com]
    deny_private: false
limits:
  max_chars: 0
  call_timeout: 0s
  retries: 9
cache:
  enabled: true
  search_ttl: "0"
"""
CARRIED = {
    "workers": {
        "searxng": {"base_url": "http://localhost:8888"},
        "exa-free": {"enabled": True},
        "serper": {
            "api_key_env": "MY_SERPER_KEY",
            "cost_per_call": 0.0003,
            "daily_budget_usd": 0.5,
        },
        "readability": {"enabled": False},
    },
    "routing": {
        "search": {"strategy": "fast", "order": ["serper"], "deny": ["brave"]},
        "cooldown": "2m",
        "domains": {"deny": ["example.com"]},
    },
    "cache": {"enabled": True, "search_ttl": "0"},
}


@pytest.fixture
def yaml(tmp_path):
    path = tmp_path / "models.yaml"
    path.write_text(ORIGINAL, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "saved",
    [
        ORIGINAL.encode(),
        ORIGINAL.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        ORIGINAL.encode("utf-16"),
        ORIGINAL.replace(": 0.5", ': "0.5"')
        .replace("8888/", '8888/\n    cost_per_call: "0"')
        .encode(),
    ],
    ids=["clean", "bom-crlf-blank-lines", "utf-16", "numbers-as-text"],
)
def test_what_has_a_counterpart_is_carried_over(yaml, home, saved):
    yaml.write_bytes(saved)

    assert quick("config", "import", yaml).status == 0

    assert read_table(home / "supervisor.toml") == CARRIED


def test_everything_else_is_named(yaml):
    report = quick("config", "import", yaml).out.partition("Not carried over:\n")[2]

    named = [line.split(":")[0].strip() for line in report.partition("\n\n")[0].splitlines()]
    assert named == [
        "search_providers.brave.daily_budget_usd",
        "search_providers.deepseek",
        "extract_providers.exa-free",
        "routing.search.deny",
        "routing.injection_scan",
        "routing.domains.deny_private",
        "limits.max_chars",
        "limits.call_timeout",
        "limits.retries",
    ]
    assert "0 meant no cap" in report


def test_own_settings_stay_and_a_second_import_changes_nothing(yaml, home):
    own = "# Mine\n[routing.domains]\ndeny = ['mine.org']\n[budget]\ndaily_usd = 1\n"
    (home / "supervisor.toml").write_text(own)

    quick("config", "import", yaml)
    once = (home / "supervisor.toml").read_text()
    quick("config", "import", yaml)

    assert load_config().routing.domains.deny == ("mine.org", "example.com")
    assert load_config().budget.daily_usd == 10**9
    assert once.startswith("# Mine\n")
    assert (home / "supervisor.toml").read_text() == once
    assert (home / "supervisor.toml.frugal.bak").read_text() == own


def test_a_dry_run_writes_nothing(yaml, home):
    assert 'routing.cooldown = "2m"' in quick("config", "import", yaml, "--dry-run").out
    assert not (home / "supervisor.toml").exists()


def test_import_works_while_frugal_config_still_names_the_yaml(yaml, home):
    done = frugal("config", "import", yaml, env={"FRUGAL_CONFIG": str(yaml)})

    assert "FRUGAL_CONFIG names a YAML file" in done.out
    assert read_table(home / "supervisor.toml") == CARRIED
    assert yaml.read_text(encoding="utf-8") == ORIGINAL


def test_a_paid_provider_that_would_newly_be_called_is_named(yaml, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "abc")

    assert "workers.tavily.enabled false" in quick("config", "import", yaml).out


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"", "not a models.yaml"),
        (b"- a\n- b\n", "not a models.yaml"),
        (b"routing:\n\tcooldown: 1m\n", "line 2"),
        (ORIGINAL.replace("strategy: ", "strategy:\xa0").encode(), "no-break spaces"),
        (ORIGINAL.encode("cp1252"), "not UTF-8"),
        (b"routing: !!python/name:os.getcwd\n", "not valid YAML"),
        (b"cache:\n  enabled: true\nrouting: {}\ncache: {}\n", "cache appears twice"),
        (b"#" * 300_000, "larger than"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_file_that_cannot_be_read_gets_its_cause(yaml, home, saved, cause):
    yaml.write_bytes(saved)

    done = quick("config", "import", yaml)

    assert done.status == 1
    assert cause in done.err
    assert not (home / "supervisor.toml").exists()
