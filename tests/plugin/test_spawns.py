"""The cost guards and the overrides."""

import shutil

import pytest

from plugin.ladder import agents, policy
from tests.plugin.kit import FABLE, OPUS, PLUGIN, answered, append, context, denial

TABLE = "## Model overrides (managed by /frugal:models)\n\n| Agent | Model |\n|---|---|\n"


@pytest.fixture
def overrides(host):
    return host.project / ".claude/routing-overrides.md"


def model_sent(reply):
    return reply and reply["hookSpecificOutput"]["updatedInput"]["model"]


@pytest.mark.parametrize("agent", ["frugal:sage", "Explore", "Plan", "general-purpose", "claude"])
def test_expensive_agents_are_blocked_only_on_request(host, agent):
    assert host.spawn(agent) is None
    host.env["FRUGAL_BLOCK_EXPENSIVE"] = "1"
    assert "FRUGAL_BLOCK_EXPENSIVE" in denial(host.spawn(agent))
    host.env["FRUGAL_ALLOW_EXPENSIVE"] = "1"
    assert host.spawn(agent) is None


@pytest.mark.parametrize(
    ("agent", "model", "blocked"),
    [
        ("frugal:scout", "fable", True),
        ("frugal:builder", "opus", True),
        ("fork", None, True),
        ("fork", "haiku", True),
        (None, None, True),
        ("mine", None, True),
        ("frugal:scout", None, False),
        ("frugal:builder", None, False),
        ("Explore", "haiku", False),
        ("other:agent", None, False),
    ],
)
def test_the_guard_judges_the_model_that_would_run(host, agent, model, blocked):
    host.env["FRUGAL_BLOCK_EXPENSIVE"] = "1"
    (host.project / ".claude/agents").mkdir()
    (host.project / ".claude/agents/mine.md").write_text(f"---\nmodel: {OPUS}\n---\n")

    assert bool(denial(host.spawn(agent, model=model))) is blocked


def test_the_session_budget_warns_at_80_percent_and_denies_at_100(host):
    host.env["FRUGAL_BUDGET_USD"] = "5"
    append(host.transcript, answered(OPUS, output_tokens=199_999))
    assert "systemMessage" not in host.prompt()

    append(host.transcript, answered(OPUS, output_tokens=1))
    warned = host.prompt()
    assert "$4 of its $5 budget" in warned["systemMessage"]
    assert context(warned) == policy.BUDGET_REMINDER
    assert host.spawn("frugal:sage") is None

    host.work(answered(FABLE, output_tokens=25_000), agent="frugal:sage", model=FABLE)
    assert "$5 of its $5 budget" in denial(host.spawn("frugal:sage"))
    assert denial(host.use("SendMessage", {"to": "w1", "message": "more"}))
    assert host.spawn("frugal:scout") is None


def test_the_session_budget_says_what_it_cannot_count(host):
    host.env["FRUGAL_BUDGET_USD"] = "5"
    append(host.transcript, answered("mystery"))

    assert "'mystery' has no price" in host.prompt()["systemMessage"]


def test_an_override_is_enforced_with_the_rest_of_the_call_intact(host):
    host.command("models", "scout=sonnet builder=opus")

    reply = host.spawn(model="haiku", effort="low")

    call = {"subagent_type": "frugal:scout", "prompt": "find it", "description": "task"}
    assert reply["hookSpecificOutput"] == {
        "hookEventName": "PreToolUse",
        "updatedInput": {**call, "model": "sonnet", "effort": "low"},
    }
    assert host.spawn("frugal:mechanic") is None
    assert host.spawn("other:scout") is None


def test_an_override_does_not_slip_past_the_guard(host):
    host.env["FRUGAL_BLOCK_EXPENSIVE"] = "1"
    host.command("models", "builder=opus Explore=haiku")

    assert denial(host.spawn("frugal:builder"))
    assert model_sent(host.spawn("Explore")) == "haiku"


def test_models_shows_sets_and_resets(host, overrides):
    assert "scout            haiku" in host.command("models")
    assert not overrides.exists()

    host.command("models", "frugal:Scout = Sonnet,")
    shown = host.command("models", "builder=opus")
    assert "sonnet (override; default haiku)" in shown
    assert overrides.read_text() == TABLE + "| builder | opus |\n| scout | sonnet |\n"

    assert "override" not in host.command("models", "reset")
    assert not overrides.exists()


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("scout=gpt", "one of haiku, sonnet, opus, fable"),
        ("builder=opus scuot=haiku", "no agent 'scuot'"),
        ("scout", "AGENT=MODEL"),
    ],
)
def test_a_bad_choice_changes_nothing(host, overrides, typed, cause):
    assert cause in host.command("models", typed)
    assert not overrides.exists()


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_the_users_own_text_outlives_the_table(host, overrides, newline):
    def saved(text):
        return text.encode("latin-1").replace(b"\n", newline)

    before, after = "Café rules.\n\n", "\nA note.\n\n## More\n| a | b |\n"
    overrides.write_bytes(saved(before + TABLE + "| sage | opus |\n" + after))

    host.command("models", "sage=sonnet")
    assert overrides.read_bytes() == saved(before + TABLE + "| sage | sonnet |\n" + after)
    host.command("models", "reset")
    assert overrides.read_bytes() == saved(before + after[1:])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n") + "| scout | sonnet |",
        (TABLE + "| scout | sonnet |").replace(" ", "\xa0"),
        TABLE.upper() + "\n|  `frugal:Scout` | SONNET |\n\n",
        "# Model overrides\nWhy: speed.\n\nAgent | Model\n:-- | --:\nscout | sonnet\n",
    ],
)
def test_a_table_written_by_hand_is_read(host, overrides, text):
    overrides.write_bytes(text.encode())

    assert model_sent(host.spawn()) == "sonnet"
    assert "systemMessage" not in host.fire("SessionStart")


def test_a_row_that_would_fail_the_call_is_ignored_and_named(host, overrides):
    overrides.write_text(TABLE + f"| scout | {OPUS} |\n")

    assert host.spawn() is None
    assert OPUS in host.fire("SessionStart")["systemMessage"]


def test_the_model_is_given_the_overrides_after_the_table(host, overrides):
    overrides.write_text("Keep migrations in the main loop.")
    assert context(host.fire("SessionStart")).endswith("table:\nKeep migrations in the main loop.")

    overrides.write_text("long " * 5000)
    assert "Read .claude/routing-overrides.md" in context(host.fire("SessionStart"))


def test_every_agent_has_a_row_that_names_its_model(host):
    table = context(host.fire("SessionStart"))

    assert agents.ours() == ["builder", "extractor", "mechanic", "sage", "scout"]
    for name in agents.ours():
        assert f"| frugal:{name} ({agents.default_model('frugal:' + name)}) |" in table


def test_a_new_tier_is_one_agent_file_and_one_row(host, tmp_path):
    host.root = shutil.copytree(PLUGIN, tmp_path / "copy")
    host.env["FRUGAL_BLOCK_EXPENSIVE"] = "1"
    (host.root / "agents/auditor.md").write_text("---\nname: auditor\nmodel: opus\n---\nAudit.")
    skill = host.root / "skills/routing/SKILL.md"
    row = "| Audit | frugal:auditor (opus) |\n"
    skill.write_text(skill.read_text().replace("| Locate", row + "| Locate"))

    assert row in context(host.fire("SessionStart"))
    assert denial(host.spawn("frugal:auditor"))
    host.command("models", "auditor=sonnet")
    assert model_sent(host.spawn("frugal:auditor")) == "sonnet"
