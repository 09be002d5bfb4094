"""The parts of a changing page line up or say that they do not, and asking again is no loop."""

import re

from tests.soak.records import CheckResult


def check(run):
    result, continued, misaligned = CheckResult(), 0, 0
    handed_out = {}  # the version that each offset was last given for, by tag and offset
    calls = [call for call in run.calls if call.kind == "changing" and call.answer]
    for call in calls:
        fields = call.answer.fields
        if "loop guard" in call.answer.text:
            result.breaches.append(f"a free call with a new answer each time was refused: {call}")
        if not (found := re.search(r"edition (\d+)\.", fields.get("markdown", ""))):
            continue
        if earlier := handed_out.get((call.tag, call.arguments.get("offset"))):
            continued += 1
            misaligned += earlier != found[1]
            if earlier != found[1] and "line up" not in str(fields.get("warnings")):
                result.breaches.append(f"edition {found[1]} follows {earlier} unsaid: {call}")
        if offset := fields.get("next_offset"):
            handed_out[call.tag, offset] = found[1]
    result.figures = {"calls": len(calls), "continued": continued, "did not line up": misaligned}
    return result
