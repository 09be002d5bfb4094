"""Every call not cancelled gets exactly one answer, its own, by the deadline plus 250 ms."""

import json
import re

from tests.soak.config import DEADLINE_S
from tests.soak.records import CheckResult
from tests.soak.workload import SECRET, TAG

GRACE_S = 0.25


def check(run):
    result = CheckResult([*run.protocol_errors, *check_logs(run)])
    overruns, excused = [], 0
    for call in run.calls:
        result.breaches += check_count(call)
        if not call.answer:
            continue
        result.breaches += check_content(run, call)
        overruns.append(over_s := call.answer.at - call.sent_at - DEADLINE_S)
        if over_s > GRACE_S:
            waited_s = _delay_at_the_ends(run, call, over_s)
            if over_s > GRACE_S + waited_s:
                late = f"{over_s * 1000:.0f} ms late, {waited_s * 1000:.0f} of them the machine's"
                result.breaches.append(f"{late}: {call}")
            else:
                excused += 1
    result.figures = {
        "answered": len(overruns),
        "cancelled first": sum(not call.answers and call.cancelled for call in run.calls),
        "ran into the deadline": sum(over_s > -GRACE_S for over_s in overruns),
        "slowest, ms past the deadline": round(max(overruns, default=0) * 1000),
        "in time only after the machine's delay": excused,
        "driver's worst stall, ms": round(run.delay.worst_stall_s * 1000),
    }
    return result


def check_logs(run):
    for kernel, log in run.logs.items():
        if "Traceback" in log:
            start = log.index("Traceback")
            yield f"{kernel} logged {log[max(0, start - 200) : start + 1500]}"
        if found := TAG.search(log) or re.search(SECRET, log):
            yield f"{kernel} logged a caller's text: {found[0]}"


def check_count(call):
    # An answer may cross a cancel on the wire.
    if len(call.answers) > 1 or not (call.answers or call.cancelled):
        yield f"{len(call.answers)} answers: {call}"


def check_content(run, call):
    if why := _why_not_its_own(call, run):
        yield f"not its own answer, {why}: {call}: {call.answer.text[:600]}"
    if any("cannot read application/zip" in a.get("error", "") for a in call.attempts[:-1]):
        yield f"an archive went on to another reader: {call}"


def _delay_at_the_ends(run, call, over_s):
    """Only a delay before the kernel's clock starts, or after it runs out, makes a call late."""
    ends = ((call.sent_at, call.sent_at + over_s), (call.answer.at - over_s, call.answer.at))
    return sum(run.delay.during(call.kernel, *span) for span in ends)


def _why_not_its_own(call, run):
    answer = call.answer
    if not answer.fields:
        return "not a tool's result"
    tags = {found[1] for found in TAG.finditer(answer.text + json.dumps(answer.fields))}
    if tags - {call.tag}:
        return "holds another call's tag"
    if call.kind in ("bad_input", "gone"):
        return None if answer.is_error else "should be an error"
    if answer.is_error:
        return None
    if "urls" in call.arguments:
        return _why_not_its_pages(call)
    provider = answer.fields["provider_used"]
    if call.arguments.get("provider", provider) != provider:
        return "not from the pinned provider"
    content = [hit["snippet"] for hit in answer.fields.get("results", ())]
    content += [answer.fields.get(name, "") for name in ("markdown", "text")]
    if call.tag in (text := "".join(content)):
        return _why_misread(call, text) if provider == "readability" else None
    # A provider may find nothing, and a browser shows as much of a page as has trickled in.
    fault = "trickle" if provider == "playwright" else "empty"
    was_served_so = any(r.fault == fault for r in run.requests_by_tag[call.tag])
    return None if was_served_so else "lacks what the provider sent"


def _why_misread(call, text):
    if call.kind == "document" and "</" in text:
        return "the document was not converted"
    if call.kind == "fragment" and re.findall(r", part (\d)\.", text) != [
        call.arguments["url"][-1]
    ]:
        return "not just the part that its fragment names"
    return None


def _why_not_its_pages(call):
    pages = call.answer.fields["pages"]
    if [page.get("requested_url", page["url"]) for page in pages] != call.arguments["urls"]:
        return "not the pages asked for, in their order"
    for url, page in zip(call.arguments["urls"], pages, strict=True):
        if page["fetch_status"] != "ok":
            continue
        if "/gone" in url or set(TAG.findall(page["content"])) != set(TAG.findall(url)):
            return f"the wrong content for {url}"
        if call.arguments.get("provider", page["provider_used"]) != page["provider_used"]:
            return "not from the pinned provider"
    return None
