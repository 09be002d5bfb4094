"""What a run did, and what each check found."""

from collections import Counter

_SHOWN_BREACHES = 8


def describe(evidence, verdicts):
    calls = evidence.calls
    lines = [
        f"{len(calls):,} calls in {evidence.seconds:.0f} s, seed {evidence.seed}",
        _tally("over", (call.kernel for call in calls)),
        _tally("calls", (call.kind for call in calls)),
        _tally("requests", (request.provider for request in evidence.requests)),
        _tally("faults served", (request.fault for request in evidence.requests if request.fault)),
        _tally("chaos", (disturbance.kind for disturbance in evidence.disturbances)),
    ]
    for name, verdict in verdicts.items():
        count = len(verdict.breaches)
        lines += ["", f"{name}: {f'FAILED, {count:,} breaches' if count else 'ok'}"]
        lines += [f"  {label}: {figure}" for label, figure in verdict.figures.items()]
        lines += [f"  ! {b}".replace("\n", "\n      ") for b in verdict.breaches[:_SHOWN_BREACHES]]
    return "\n".join(lines)


def _tally(label, names):
    counts = sorted(Counter(names).items())
    return f"  {label}: " + ", ".join(f"{name} {count:,}" for name, count in counts)
