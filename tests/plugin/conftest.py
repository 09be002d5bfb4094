import pytest

from tests.plugin.kit import Host


@pytest.fixture
def host(tmp_path, monkeypatch):
    made = Host(tmp_path)
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR"):
        monkeypatch.setenv(name, made.env[name])
    return made
