"""What a benchmark reports, and how it is printed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    measure: str
    frugal: str | tuple[str, ...]  # several if the benchmark has COLUMNS
    baseline: str = ""  # the peer or control that was measured in the same run, with its figure
    ratio: str = ""
    target: str = ""
    met: bool | None = None

    @property
    def figures(self) -> list[str]:
        ours = [self.frugal] if isinstance(self.frugal, str) else self.frugal
        return [*ours, self.baseline, self.ratio]


def ratio_row(measure, ours, name, theirs, *, at_most=None, unit="ms") -> Row:
    """A figure where lower is better, against a baseline called `name`."""
    ratio = ours / theirs
    return Row(
        measure,
        f"{figure(ours)} {unit}",
        f"{name}: {figure(theirs)} {unit}",
        f"{ratio:.2f}x",
        "" if at_most is None else f"at most {at_most:.2g}x",
        None if at_most is None else ratio <= at_most,
    )


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(rows: list[Row], columns: tuple[str, ...]) -> str:
    verdicts = {True: "met", False: "**missed**", None: ""}
    head = ["Measure", *columns, "Compared with", "Ratio"]
    if any(row.target for row in rows):
        head += ["Target", ""]
    cells = ([row.measure, *row.figures, row.target, verdicts[row.met]] for row in rows)
    return "\n".join([line(head), "|---" * len(head) + "|", *(line(c[: len(head)]) for c in cells)])


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
