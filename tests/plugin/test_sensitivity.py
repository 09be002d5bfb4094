import json

import pytest

from plugin.ladder import sensitivity
from plugin.ladder.sensitivity import mentions_path
from tests.plugin.kit import denial

RULE = {"name": "secrets", "patterns": [r"\bapi[_ ]key\b"], "paths": [".env", "*.pem", "secrets/*"]}


@pytest.fixture
def config(host):
    path = host.project / ".claude/frugal-sensitivity.json"
    path.write_text(json.dumps([RULE]))
    return path


def test_no_file_means_no_gate(host):
    assert host.spawn(prompt="read .env") is None


@pytest.mark.parametrize(
    "mention",
    [
        *["./.env", "/app/.env", "`.env`", "key.pem.", "key.pem:12", "/app/secrets/db.yml"],
        *["(.env)", "@.env", "**.env**", "--file=.env", r"C:\app\secrets\db.yml", "KEY.PEM"],
        *["/app/secrets", "secrets/a/b", "the API key"],
    ],
)
def test_a_mention_is_blocked_however_it_is_written(host, config, mention):
    reason = denial(host.spawn(prompt=f"look at {mention} please"))

    assert "'secrets'" in reason


@pytest.mark.parametrize("text", ["process.env.X", ".envrc", "a.pemdas", "nosecrets/a", "secrets"])
def test_a_lookalike_passes(host, config, text):
    assert host.spawn(prompt=f"look at {text} please") is None


@pytest.mark.parametrize(
    ("glob", "text", "matches"),
    [
        ("**/prod/*.yml", "deploy/prod/db.yml", True),
        ("conf/**/keys", "conf/keys", True),
        ("conf/**/keys", "conf/a/b/keys", True),
        ("id_?sa", "~/.ssh/id_rsa", True),
        ("key[0-9].txt", "key7.txt", True),
        ("key[!0-9].txt", "key7.txt", False),
        ("app/[id]/page.tsx", "see app/[id]/page.tsx", True),
        ("Tax Returns/*", "in Tax Returns/2026.pdf", True),
        ("~/.ssh/*", "/home/me/.ssh/config", True),
        ("./.env*", ".env.local", True),
        (" .env ", "see /app/.env", True),
        ("secrets/", "secrets/db.yml", True),
        ("*/secrets/*", "secrets/db.yml", True),
        ("prod/*.yml", "prod/ and a.yml", False),
    ],
)
def test_globs(glob, text, matches):
    assert mentions_path(glob, text) is matches


@pytest.mark.parametrize("started_there", [False, True])
def test_the_gate_holds_in_a_subfolder(host, config, started_there):
    subfolder = str(host.project / "src/deep")
    if started_there:
        host.env["CLAUDE_PROJECT_DIR"] = subfolder

    assert denial(host.spawn(prompt="read .env", fields={"cwd": subfolder}))


def test_the_gate_covers_follow_ups_workflows_and_nested_spawns(host, config):
    assert denial(host.use("SendMessage", {"to": "w1", "message": "now .env"}))
    assert denial(host.use("SendMessage", {"to": "w1", "message": {"text": ["now .env"]}}))
    assert denial(host.use("Workflow", {"script": "agent('read .env')"}))
    assert denial(host.spawn(prompt="read .env", fields={"agent_id": "w1"}))


@pytest.mark.parametrize("spelling", ["scout", "frugal:scout"])
def test_an_allowed_agent_is_admitted_by_either_name(host, config, spelling):
    config.write_text(json.dumps({"rules": [{**RULE, "allow_agents": [spelling]}]}))
    host.work(agent="frugal:scout")

    assert host.spawn("frugal:scout", "read .env") is None
    assert host.use("SendMessage", {"to": "w1", "message": "now .env"}) is None
    assert denial(host.spawn("frugal:builder", "read .env"))
    assert denial(host.spawn("other:scout", "read .env"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"patterns": [5]}]', "must be a list of non-empty strings"),
        ('[{"paths": ".env"}]', "must be a list of non-empty strings"),
        ('[{"patterns": ["("]}]', "not a regex"),
        ('[{"patterns": ["a"], "path": [".env"]}]', "unknown key 'path'"),
        ('[{"name": "x"}]', "neither"),
        ('{"rule": []}', "expected a list"),
        ('[\n{"paths": [".env"],}]', "line 2"),
        ('[], "content": []', "Extra data"),
        ("", "empty"),
    ],
)
def test_a_broken_file_blocks_every_spawn_and_says_why(host, config, content, cause):
    config.write_text(content)

    reason = denial(host.spawn(prompt="harmless"))

    assert cause in reason
    assert str(config) in reason


def test_a_file_saved_on_windows_works(host, config):
    config.write_text(json.dumps([RULE], indent=2), encoding="utf-8-sig", newline="\r\n")

    assert host.spawn(prompt="harmless") is None
    assert denial(host.spawn(prompt="read .env"))


def test_a_named_file_applies_and_must_exist(host, tmp_path):
    host.env["FRUGAL_SENSITIVITY_CONFIG"] = str(tmp_path / "rules.json")
    assert "missing" in denial(host.spawn(prompt="harmless"))

    (tmp_path / "rules.json").write_text(json.dumps([RULE]))
    assert host.spawn(prompt="harmless") is None
    assert denial(host.spawn(prompt="read .env"))


@pytest.mark.parametrize("stdin", ["{", '{"cwd": 5, "workspace": 5}'])
def test_an_unreadable_event_is_blocked(host, config, stdin):
    assert denial(json.loads(host.output("spawn", stdin)))


def test_a_refusal_needs_no_writable_state(host, config):
    host.config.write_text("a file")

    assert denial(host.spawn(prompt="read .env"))


@pytest.mark.timeout(180, method="thread")  # The gate takes SIGALRM for itself.
def test_a_runaway_pattern_is_stopped(config, monkeypatch):
    monkeypatch.setattr(sensitivity, "TIME_LIMIT_S", 1)
    config.write_text('[{"patterns": ["(a+)+$"]}]')

    with pytest.raises(ValueError, match="took more than"):
        sensitivity.refusal([str(config)], "scout", {"prompt": "a" * 64 + "!"})
