"""What the model is told: the policy when a session starts, and a reminder with each prompt."""

from __future__ import annotations

import os

from . import files, known_files, replies
from .session import SessionState
from .transcript import notified_tasks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .fastjson import Json

REMINDER = "frugal: delegate searching, reading and routine edits as the routing table says."
BUDGET_REMINDER = "frugal: the session budget is nearly or fully spent. Use the cheapest agents."

# Claude Code adds our agents and the routing skill to its listings; this is their size there.
LISTINGS_CHARACTERS = 650
MAX_ADVICE_CHARACTERS = 400
MAX_OVERRIDES_CHARACTERS = 6000  # A hook's output is cut off at 10,000.


def on_session_start(event: Json) -> Json:
    from .overrides import Overrides

    overrides = Overrides()
    # The skill is the one home of the decision table; its first section is the policy.
    skill = files.read_text(files.in_plugin("skills", "routing", "SKILL.md")).replace("\r", "")
    policy = skill.split("---\n", 2)[2].partition("\n## ")[0].strip()
    sections = [policy, _advice(), _overrides_section(overrides.text.strip())]
    text = "\n\n".join(filter(None, sections))
    with SessionState(event) as session:
        if session.is_new:
            session.main_offset = files.size(session.transcript)
            known_files.add_from_transcript(session, event.get("cwd") or "")
        known_files.add_paths(session, [overrides.path])
        session.record_injection(len(text) + LISTINGS_CHARACTERS, is_new_context=True)
    problems = "\n".join(f"frugal: {text}" for text in overrides.problems + _setting_problems())
    return replies.context("SessionStart", text, problems)


def on_prompt(event: Json) -> Json | None:
    prompt = event.get("prompt", "").lstrip()
    with SessionState(event) as session:
        known_files.add_mentions(session, prompt, event.get("cwd") or "")
        if tasks := notified_tasks(prompt):
            for task in tasks:
                session.record_result(task)
            return None
        if session.ended_silently:
            from .meter import bill_silent_endings

            bill_silent_endings(session)
        session.start_prompt()
        if prompt.startswith(("/frugal:models", "/frugal:router-stats", "/frugal:setup-")):
            return None
        session.prompts += 1
        session.prompt_delegated = False
        reminder, warning = REMINDER, None
        if os.environ.get("FRUGAL_BUDGET_USD"):
            reminder, warning = _with_budget(session)
        session.record_injection(len(reminder))
    return replies.context("UserPromptSubmit", reminder, warning)


def _with_budget(session: SessionState) -> tuple[str, str | None]:
    from . import spend

    spending = spend.measure(session)
    if spending and spending.is_near_budget:
        return BUDGET_REMINDER, f"frugal: {spending}."
    if model := session.unpriced_model:
        return (
            REMINDER,
            f"frugal: {model!r} has no price, so the budget does not count it. "
            "Add it to frugal/prices.json.",
        )
    return REMINDER, None


def _overrides_section(text: str) -> str:
    if len(text) > MAX_OVERRIDES_CHARACTERS:
        return "Read .claude/routing-overrides.md before you delegate. It overrides the table."
    return (
        text and f"This project's routing overrides, which take precedence over the table:\n{text}"
    )


def _advice() -> str:
    if not files.size(files.metrics_path()):
        return ""
    from . import totals

    text = heading = "From recent runs:"
    for line in totals.recent_advice():
        if len(text) + len(line) + 5 <= MAX_ADVICE_CHARACTERS:
            text += f"\n- {line}"
    return "" if text == heading else text


def _setting_problems() -> list[str]:
    problems = []
    searches = os.environ.get("FRUGAL_INLINE_BUDGET", "").strip()
    if searches and not searches.isdecimal():
        problems.append(f"FRUGAL_INLINE_BUDGET={searches!r} is ignored: give a whole number.")
    if amount := os.environ.get("FRUGAL_BUDGET_USD"):
        from . import spend

        if spend.limit() is None:
            problems.append(f"FRUGAL_BUDGET_USD={amount!r} is ignored: give dollars, as in 2.50.")
    return problems
