"""Every call not cancelled gets exactly one answer, its own, by the deadline plus 250 ms."""

import json
import re

from tests.soak.evidence import Verdict
from tests.soak.terms import DEADLINE_S
from tests.soak.workload import SECRET, TAG

GRACE_S = 0.25


def check(evidence):
    verdict = Verdict(list(evidence.strays))
    for kernel, log in evidence.logs.items():
        if "Traceback" in log:
            start = log.index("Traceback")
            verdict.breaches.append(f"{kernel} logged {log[max(0, start - 200) : start + 1500]}")
        if found := TAG.search(log) or re.search(SECRET, log):
            verdict.breaches.append(f"{kernel} logged a caller's text: {found[0]}")
    overruns, excused = [], 0
    for call in evidence.calls:
        # An answer may cross a cancel on the wire.
        if len(call.answers) > 1 or not (call.answers or call.cancelled):
            verdict.breaches.append(f"{len(call.answers)} answers: {call}")
        if not call.answer:
            continue
        if why := _why_not_its_own(call, evidence):
            verdict.breaches.append(f"not its own answer, {why}: {call}: {call.answer.text[:300]}")
        if any("cannot read application/zip" in a.get("error", "") for a in call.attempts[:-1]):
            verdict.breaches.append(f"an archive went on to another reader: {call}")
        overruns.append(over_s := call.answer.at - call.sent_at - DEADLINE_S)
        if over_s > GRACE_S:
            waited_s = lateness_at_the_ends(evidence, call, over_s)
            if over_s > GRACE_S + waited_s:
                late = f"{over_s * 1000:.0f} ms late, {waited_s * 1000:.0f} of them the machine's"
                verdict.breaches.append(f"{late}: {call}")
            else:
                excused += 1
    verdict.figures = {
        "answered": len(overruns),
        "cancelled first": sum(not call.answers and call.cancelled for call in evidence.calls),
        "ran into the deadline": sum(over_s > -GRACE_S for over_s in overruns),
        "slowest, ms past the deadline": round(max(overruns, default=0) * 1000),
        "in time only after the machine's lateness": excused,
        "driver's worst stall, ms": round(evidence.lateness.worst_stall_s * 1000),
    }
    return verdict


def lateness_at_the_ends(evidence, call, over_s):
    """Only a delay before the kernel's clock starts, or after it runs out, makes a call late."""
    ends = ((call.sent_at, call.sent_at + over_s), (call.answer.at - over_s, call.answer.at))
    return sum(evidence.lateness.during(call.kernel, *span) for span in ends)


def _why_not_its_own(call, evidence):
    answer = call.answer
    if not answer.fields:
        return "not a tool's result"
    tags = {found[1] for found in TAG.finditer(answer.text + json.dumps(answer.fields))}
    if tags - {call.tag}:
        return "holds another call's tag"
    if call.kind in ("bad_input", "gone"):
        return "" if answer.is_error else "should be an error"
    if answer.is_error:
        return ""
    provider = answer.fields["provider_used"]
    if call.arguments.get("provider", provider) != provider:
        return "not from the pinned provider"
    content = [hit["snippet"] for hit in answer.fields.get("results", ())]
    content += [answer.fields.get(name, "") for name in ("markdown", "text")]
    if call.tag in "".join(content):
        return ""
    # A provider may find nothing, and a browser shows as much of a page as has trickled in.
    fault = "trickle" if provider == "playwright" else "empty"
    was_served_so = any(r.fault == fault for r in evidence.requests_by_tag[call.tag])
    return "" if was_served_so else "lacks what the provider sent"
