"""When the shared kernel dies, each call gets one answer, and exactly one kernel takes over."""

from tests.soak.checks import answers
from tests.soak.records import CheckResult

_NOTICED_WITHIN_S = 2  # Until then, a window may still write to a kernel that has died.
_STOPS_WITHIN_S = 0.1


def check(run):
    result = CheckResult([*run.protocol_errors, *answers.check_logs(run), *run.unrecovered])
    deaths = [each for each in run.injections if each.ends_kernel]
    lost = [call for call in run.calls if call.answer and not call.has_result]
    for call in run.calls:
        result.breaches += answers.check_count(call)
        if call.has_result:
            result.breaches += answers.check_content(run, call)
    for call in lost:
        if not any(death.overlaps(call, _NOTICED_WITHIN_S) for death in deaths):
            result.breaches.append(f"lost while the kernel lived: {call}: {call.answer.text}")
        if run.reached_a_paid_provider(call) and any(_met_frozen(d, call) for d in deaths):
            result.breaches.append(f"paid for after its window had failed it: {call}")
    for injection, before, after in run.takeovers:
        if len(after) != 1 or (before in after) == injection.ends_kernel:
            at_s = injection.start - run.started_at
            change = f"kernel {before} was followed by {after}"
            result.breaches.append(f"after {injection} at {at_s:.1f} s, {change}")
    result.breaches += [f"left behind: {thing}" for thing in run.leftovers]
    answered = [call.answer.at - call.sent_at for call in run.calls if call.answer]
    result.figures = {
        "kernels lost": len(deaths),
        "answered": len(answered),
        "failed with their kernel": len(lost),
        "of those, already sent to a paid provider": sum(map(run.reached_a_paid_provider, lost)),
        "slowest answer, s": round(max(answered, default=0), 1),
    }
    return result


def _met_frozen(death, call):
    return (
        death.kind == "freeze kernel" and death.start + _STOPS_WITHIN_S < call.sent_at < death.end
    )
