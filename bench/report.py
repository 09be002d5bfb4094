"""What a benchmark reports, and how it is printed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    measure: str
    frugal: str
    baseline: str = ""  # the peer or control that was measured in the same run, with its figure
    ratio: str = ""
    target: str = ""
    met: bool | None = None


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


def table(rows: list[Row]) -> str:
    verdicts = {True: "met", False: "**missed**", None: ""}
    lines = ["| Measure | Frugal | Beside | Ratio | Target | |", "|---|---|---|---|---|---|"]
    lines += [
        f"| {r.measure} | {r.frugal} | {r.baseline} | {r.ratio} | {r.target} | {verdicts[r.met]} |"
        for r in rows
    ]
    return "\n".join(lines)
