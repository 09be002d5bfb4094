"""A project's routing overrides: free text for the model, and a table that a hook enforces."""

from __future__ import annotations

from . import agents, files

HEADING = "## Model overrides (managed by /frugal:models)"


class Overrides:
    def __init__(self) -> None:
        self.path = files.in_project(".claude", "routing-overrides.md")
        self.text = files.read_text(self.path)
        self.models: dict[str, str] = {}
        self.problems: list[str] = []
        self._lines = self.text.splitlines(keepends=True)
        self._table = _table_span(self._lines)
        self._notes = []  # the user's words between the heading and the rows
        for line in self._lines[self._table][1:]:
            if "|" not in line:
                self._notes += [line.rstrip("\r\n"), ""] if line.strip() else []
                continue
            cells = [
                cell.strip().strip("`*").lower() for cell in line.strip().strip("|").split("|")
            ]
            agent, model = [*cells, ""][:2]
            if model in agents.ALIASES:
                self.models[agents.short_name(agent)] = model
            elif agent.strip("-:") and agent != "agent":
                self.problems.append(f"{self.path}: row ignored: {_not_a_model(agent, model)}")

    def save(self, models: dict[str, str]) -> None:
        """Rewrite the table, leaving the user's own text as it is."""
        newline = "\r\n" if "\r\n" in self.text else "\n"
        before = "".join(self._lines[: self._table.start])
        after = "".join(self._lines[self._table.stop :])
        rows = [f"| {agent} | {model} |" for agent, model in sorted(models.items())]
        table = [HEADING, "", *self._notes, "| Agent | Model |", "|---|---|", *rows, ""]
        section = newline.join(table if models else self._notes)
        if before.strip():
            before = before.rstrip("\r\n") + newline * (2 if section or after else 1)
        text = before + section + (after if section else after.lstrip("\r\n"))
        if text.strip():
            files.replace(self.path, text.encode("utf-8", "surrogateescape"))
        else:
            files.remove(self.path)


def command(typed: str) -> str:
    overrides = Overrides()
    if typed.lower() == "reset":
        overrides.save({})
    elif typed:
        words = "=".join(part.strip() for part in typed.replace(",", " ").split("=")).split()
        overrides.save({**overrides.models, **dict(map(_parse_choice, words))})
    return _show(Overrides())


def _table_span(lines: list[str]) -> slice:
    """The heading and the rows below it, or an empty span at the end if there is no heading."""
    for start, line in enumerate(lines):
        if line.startswith("#") and line.lower().lstrip("#").split()[:2] == ["model", "overrides"]:
            stop = start + 1
            for position in range(stop, len(lines)):
                if lines[position].startswith("#"):
                    break
                if "|" in lines[position]:
                    stop = position + 1
                elif lines[position].strip() and stop > start + 1:
                    break
            return slice(start, stop)
    return slice(len(lines), len(lines))


def _parse_choice(word: str) -> tuple[str, str]:
    name, equals, model = word.lower().partition("=")
    agent = agents.short_name(name)
    if not equals:
        raise ValueError(f"{word!r} is neither `reset` nor AGENT=MODEL, as in scout=sonnet")
    if agent not in agents.ours() and agents.default_model(agent) is None:
        raise ValueError(f"there is no agent {name!r}; choose from {', '.join(agents.ours())}")
    if model not in agents.ALIASES:
        raise ValueError(_not_a_model(agent, model))
    return agent, model


def _not_a_model(agent: str, model: str) -> str:
    return f"the model for {agent!r} must be one of {', '.join(agents.ALIASES)}, not {model!r}"


def _show(overrides: Overrides) -> str:
    lines = [f"{'Agent':<17}Model"]
    for agent in sorted({*agents.ours(), *overrides.models}):
        default = agents.default_model(agents.PREFIX + agent) or agents.default_model(agent)
        chosen = overrides.models.get(agent)
        model = f"{chosen} (override; default {default})" if chosen else default
        lines.append(f"{agent:<16} {model}")
    return "\n".join(lines + overrides.problems)
