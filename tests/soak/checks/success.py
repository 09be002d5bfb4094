"""A call succeeds whenever a healthy provider that it could afford and reach was in its chain.

So when a call fails, or one of its pages does, every provider in its chain needs an excuse.
"""

from collections import Counter
from dataclasses import replace

from tests.soak.checks.excuses import Excuses
from tests.soak.config import LOCAL, PROVIDERS
from tests.soak.records import CheckResult


def check(run):
    judge, result, used, owed = Excuses(run), CheckResult(), Counter(), 0
    for call in (each for whole in run.calls if whole.answer for each in _by_page(whole)):
        if call.kind in ("bad_input", "gone", "archive"):
            continue
        excuses = ((name, judge.for_failing(call, name)) for name in _chain(call))
        if not call.answer.is_error:
            owed += not all(excuse for _, excuse in excuses)
            continue
        excuses = dict(excuses)
        if healthy := [name for name, excuse in excuses.items() if not excuse]:
            owed += 1
            others = {name: excuse for name, excuse in excuses.items() if excuse}
            result.breaches.append(
                f"{healthy} could have served {call}: {call.answer.text}\nExcused: {others}"
            )
        else:
            used.update(set(excuses.values()))
    failed = sum(call.answer.is_error for call in run.calls if call.answer)
    result.breaches += run.unrecovered
    result.figures = {"had to succeed": owed, "failed, with bad input and 404s": failed}
    result.figures |= {f"excused, {excuse}": count for excuse, count in used.most_common()}
    return result


def _by_page(call):
    """A call for several URLs, as one call for each, with the attempts that its error names."""
    if "urls" not in call.arguments or "pages" not in call.answer.fields:
        yield call
        return
    for page in call.answer.fields["pages"]:
        error = page.get("error", "")
        attempts = [a for a in call.attempts if "error" in a and a["error"] in error]
        answer = call.answer._replace(
            is_error=page["fetch_status"] != "ok",
            text=f"{page['url']}: {error} {page.get('skipped', '')}",
            fields={"attempts": attempts},
        )
        yield replace(call, answers=[answer], kind="gone" if "/gone" in page["url"] else call.kind)


def _chain(call):
    if pin := call.arguments.get("provider"):
        return [pin]
    needs_js = any("requires JS" in attempt.get("error", "") for attempt in call.attempts)
    capabilities = call.capabilities if needs_js else call.capabilities[:1]
    names = [name for name, spec in PROVIDERS.items() if spec.capability in capabilities]
    if call.tool != "execute" and call.capabilities[0] == "extract":  # Only a local browser joins.
        names = [name for name in names if name in LOCAL or PROVIDERS[name].capability != "browse"]
    return [name for name in names if not (call.kind.endswith("_shell") and name == "readability")]
