"""What a run did, what each check found, and a timeline for each breach that names a call."""

from collections import Counter

from tests.soak.workload import TAG

_SHOWN_BREACHES = 12
_EARLIER_S = 4  # how far before a call its timeline starts


def describe(run, results):
    calls = run.calls
    lines = [
        f"{run.scenario}: {len(calls):,} calls in {run.seconds:.0f} s, seed {run.seed}",
        _tally("over", (call.kernel for call in calls)),
        _tally("calls", (call.kind for call in calls)),
        _tally("requests", (request.provider for request in run.requests)),
        _tally("faults served", (request.fault for request in run.requests if request.fault)),
        _tally("injected", (injection.kind for injection in run.injections)),
    ]
    for name, result in results.items():
        count = len(result.breaches)
        lines += ["", f"{name}: {f'FAILED, {count:,} breaches' if count else 'ok'}"]
        lines += [f"  {label}: {figure}" for label, figure in result.figures.items()]
        for breach in result.breaches[:_SHOWN_BREACHES]:
            lines.append(
                "\n".join([f"  ! {breach}", *_timeline(run, breach)]).replace("\n", "\n      ")
            )
    return "\n".join(lines)


def _tally(label, names):
    counts = sorted(Counter(names).items())
    return f"  {label}: " + (", ".join(f"{name} {count:,}" for name, count in counts) or "none")


def _timeline(run, breach):
    """All that concerned the calls with the breach's tag, in seconds since the first was sent."""
    if not (found := TAG.search(breach)) or not (calls := run.calls_by_tag.get(found[1])):
        return []
    calls = calls[-8:]  # A changing page is read many times.
    start, end = min(call.sent_at for call in calls), max(call.ended_at for call in calls)
    since, kernel = start - _EARLIER_S, calls[0].kernel
    events = [event for call in calls for event in _call_events(call)]
    events += [
        (r.at, f"{r.provider} got {r.tag}{r.page}: {r.fault or 'served'}")
        for r in run.requests_by_tag[found[1]]
        if r.at > start
    ]
    events += [
        (each.start, f"{each} until {each.end - start:+.2f}")
        for each in run.injections
        if each.start < end and each.end > since
    ]
    events += [
        (each.at, f"a {each.role} process of {each.provider} started")
        for each in run.process_starts
        if each.kernel == kernel and since < each.at < end and each.role != "helper"
    ]
    events += [
        (max(at, since), f"config: {version}") for at, version in run.versions_during(start, end)
    ]
    lines = [f"{at - start:+7.2f} {what}" for at, what in sorted(events)]
    waited_s = run.delay.during(kernel, start, end)
    return [*lines, f"{start - run.started_at:.1f} s into the run; {waited_s:.2f} s without a core"]


def _call_events(call):
    yield call.sent_at, f"call {call.id} sent: {call.arguments}"
    if call.cancelled:
        yield call.ended_at, f"call {call.id} cancelled"
    for answer in call.answers:
        outcome = "failed" if answer.is_error else "answered"
        yield answer.at, f"call {call.id} {outcome}: {answer.fields.get('attempts', answer.text)}"
