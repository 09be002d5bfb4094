import json
import shutil
import stat
import subprocess

import pytest

from tests.plugin.kit import PLUGIN, append, run_line

BADGE = "frugal $3.90/$3.90 saved"


@pytest.fixture
def settings(host):
    append(host.metrics, run_line())
    return host.config / "settings.json"


def status_line(host, settings):
    command = json.loads(settings.read_text("utf-8-sig"))["statusLine"]["command"]
    status = json.dumps({"session_id": "session"})
    done = subprocess.run(
        command, shell=True, input=status, env=host.env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.rstrip()


@pytest.mark.parametrize("content", [None, "", "{}", '\ufeff{\r\n\t"model":  "opus"\r\n}\r\n'])
def test_a_status_line_is_created_where_there_is_none(host, settings, content):
    if content is not None:
        settings.write_bytes(content.encode())

    assert "Created" in host.command("setup-statusline")

    assert status_line(host, settings) == BADGE
    assert settings.read_bytes().endswith((content or "{").partition("{")[2].encode())


def test_an_existing_status_line_is_left_alone_without_consent(host, settings):
    settings.write_text(before := '{"statusLine": {"type": "command", "command": "echo mine"}}')

    assert "/frugal:setup-statusline append" in host.command("setup-statusline")
    assert settings.read_text() == before


@pytest.mark.parametrize(
    ("old", "shown"),
    [
        ("echo mine", "mine"),
        ("""cut -d'"' -f4 # it's the id""", "session"),
        ("echo é; echo '100%'; exit 3", "é\n100%"),
    ],
)
def test_with_consent_only_its_command_changes(host, settings, old, shown):
    start = f'{{ "hook": {{"command": {json.dumps(old)}}},\n\t"statusLine": {{"command":  '
    end = ', "type": "command", "padding": 0}}\n'
    settings.write_text(start + json.dumps(old) + end)

    host.command("setup-statusline", "append")
    edited = settings.read_text()

    assert edited.startswith(start)
    assert edited.endswith(end)
    assert status_line(host, settings) == f"{shown} {BADGE}"
    assert "already" in host.command("setup-statusline", "append")
    assert settings.read_text() == edited
    host.metrics.unlink()
    assert status_line(host, settings) == shown


@pytest.mark.parametrize("content", ['{"model": ', "[]", '{"statusLine": "echo"}'])
def test_settings_that_cannot_be_read_are_not_touched(host, settings, content):
    settings.write_text(content)

    assert "Nothing was changed" in host.command("setup-statusline", "append")
    assert settings.read_text() == content


def test_linked_settings_stay_linked_and_private(host, settings, tmp_path):
    real = tmp_path / "dotfiles.json"
    real.touch(0o600)
    settings.symlink_to(real)

    host.command("setup-statusline")

    assert "statusLine" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_projects_own_status_line_is_pointed_out(host, settings):
    (host.project / ".claude/settings.local.json").write_text('{"statusLine": {}}')

    assert "settings.local.json is shown instead" in host.command("setup-statusline")


def test_the_badge_follows_updates_and_falls_silent_on_uninstall(host, settings):
    cache = host.config / "plugins/it's cached/frugal"

    def install(version):
        root = shutil.copytree(PLUGIN, cache / version)
        (root / "ladder/badge.py").write_text(f"def badge(_): return {version!r}")
        return root

    host.root = install("0.9.0")
    host.command("setup-statusline")
    install("0.13.0")
    newest = install("0.14.0")
    (cache / "0.99.0").mkdir()
    assert status_line(host, settings) == "0.14.0"

    shutil.rmtree(host.root)
    (newest / ".orphaned_at").touch()
    assert status_line(host, settings) == "0.13.0"

    shutil.rmtree(cache)
    assert status_line(host, settings) == ""
