"""No paid request is repeated, no budget is passed, and receipts, ledger and providers agree."""

from collections import Counter

from tests.soak.config import DOLLAR, HTTP_CALLER, PAID, PROVIDERS
from tests.soak.records import CheckResult, grouped, nanos
from tests.soak.servers import REFUSALS


def check(run):
    result = CheckResult()
    for call in run.calls:
        result.breaches += _check_receipt(call)
    accounts = {name: Counter() for name in PAID}
    for tag, alike in run.calls_by_tag.items():
        for name in PAID:
            requests = [r for r in run.requests_by_tag[tag] if r.provider == name]
            has_allowance = name in run.budgets.free_calls
            result.breaches += _match_requests(name, alike, requests, accounts[name], has_allowance)
    result.breaches += _check_ledger(run)
    for name, account in accounts.items():
        result.breaches += _reconcile(run, name, account)
        if not account["requests"]:
            continue
        price, booked = PROVIDERS[name].price, run.ledger.totals["charges"].get(name, 0)
        result.figures[name] = (
            f"billed {account['billed']} of {account['requests']} requests; ledger "
            f"{booked // price} and {_free_calls(run, name)} free; receipts "
            f"{account['on receipts'] // price}, of which {account['never billed']} uncertain "
            f"and not billed; {account['billed, cancelled']} billed to calls with no receipt"
        )
    for cap, used in _budgets(run, accounts).items():
        result.figures[f"{cap[0]} budget"] = f"${used / DOLLAR:g} of ${cap[1] / DOLLAR:g}"
        if used > cap[1]:
            result.breaches.append(f"budget passed: {cap[0]}, {used} of {cap[1]} nanos")
    return result


def _check_receipt(call):
    if call.answer and "total_cost_usd" in call.answer.fields:
        total = nanos(call.answer.fields["total_cost_usd"])
        if total != sum(nanos(attempt["cost_usd"]) for attempt in call.attempts):
            yield f"the total is not the sum of the attempts: {call}: {call.answer.text}"
        if total > call.ceiling:
            yield f"max_cost_usd passed: {call}: {call.answer.text}"
    for attempt in call.attempts:
        spec = PROVIDERS[attempt["provider"]]
        if call.tool in ("extract", "search") and spec.capability == "browse" and spec.price:
            yield f"a read went on to a paid browser: {call}"
        if nanos(attempt["cost_usd"]) not in (0, PROVIDERS[attempt["provider"]].price):
            yield f"not the provider's price: {call}: {attempt}"


def _match_requests(name, alike, requests, account, has_allowance):
    """Set one provider's requests for a tag against the receipts, and add both to `account`."""
    call, price = alike[0], PROVIDERS[name].price
    attempts = [a for each in alike for a in each.attempts if a["provider"] == name]
    # A call with no receipt may have paid once, and once for each page that it read.
    pages, urls = call.arguments.get("read_top", 0), call.arguments.get("urls", ())
    most = {"extract": pages} | dict.fromkeys(call.capabilities, len(urls) or 1)
    unseen = sum(not each.has_result for each in alike) * most.get(PROVIDERS[name].capability, 0)
    billed = sum(request.fault not in REFUSALS for request in requests)
    sure = [a for a in attempts if not a.get("cost_uncertain")]
    charged = sum(nanos(attempt["cost_usd"]) > 0 for attempt in attempts)
    counted = charged
    if has_allowance:  # A call within it shows as $0, but still as an answer or as uncertain.
        counted = sum("error" not in a or "cost_uncertain" in a for a in attempts)
    account.update(
        {
            "requests": len(requests),
            "billed": billed,
            "counted": counted,
            "unseen": unseen,
            "on receipts": charged * price,
            "never billed": max(0, charged - billed),
            "billed, cancelled": max(0, billed - counted),
        }
    )
    per_page = Counter(request.page for request in requests)
    if max(per_page.values(), default=0) > len(alike) or len(requests) > len(attempts) + unseen:
        yield f"paid request repeated: {name} got {len(requests)} for {call}: {attempts}"
    if billed > counted + unseen:
        yield f"billed but on no receipt: {name} {requests} for {call}: {attempts}"
    if sum(attempt["cost_usd"] > 0 for attempt in sure) > billed:
        yield f"on a receipt but never billed: {name} {requests} for {call}: {attempts}"


def _check_ledger(run):
    ledger = run.ledger
    if ledger.integrity != "ok":
        yield f"the ledger is damaged: {ledger.integrity}"
    if any(injection.ends_kernel for injection in run.injections):
        # A killed kernel loses the attempts that it had yet to write, but never a charge.
        if (charges := ledger.totals["charges"]) != (spend := ledger.totals["spend"]):
            yield f"the ledger's charges and its spend disagree: {charges}, {spend}"
        return
    made = Counter(attempt["provider"] for call in run.calls for attempt in call.attempts)
    unseen = sum(3 for call in run.calls if not call.answer)  # It reads three things at most.
    for name in PROVIDERS:
        sums = {table: totals.get(name, 0) for table, totals in ledger.totals.items()}
        if len(set(sums.values())) > 1:
            yield f"the ledger's tables disagree on {name}: {sums}"
        if not made[name] <= (kept := ledger.attempts.get(name, 0)) <= made[name] + unseen:
            yield f"the ledger has {kept} attempts by {name}, and the receipts {made[name]}"


def _reconcile(run, name, account):
    """The ledger holds what the receipts do, and beyond that only what cancelled calls spent."""
    booked = run.ledger.totals["charges"].get(name, 0)
    free_calls = _free_calls(run, name)
    calls = booked // PROVIDERS[name].price + free_calls
    least, most = account["billed, cancelled"], account["unseen"]
    if booked < account["on receipts"] or not least <= calls - account["counted"] <= most:
        yield f"ledger and receipts disagree on {name}: {calls} calls against {dict(account)}"
    if free_calls > run.budgets.free_calls.get(name, 0) * _days(run):
        yield f"free allowance passed: {name}, {free_calls} calls"


def _budgets(run, accounts):
    """What was used of each, by the ledger or the provider's own count, whichever is more."""
    charges = grouped(run.ledger.charges, lambda charge: charge.provider)
    used = {}
    for name, account in accounts.items():
        billed = (account["billed"] - _free_calls(run, name)) * PROVIDERS[name].price
        used[name] = max(billed, sum(charge.amount for charge in charges[name]))
    days = _days(run)
    caps = {(name, cap * days): used[name] for name, cap in run.budgets.daily.items()}
    if (overall := run.versions[-1][2].overall_budget) is not None:
        caps["overall", overall * days] = sum(used.values())
    if (own := run.versions[-1][2].caller_budget) is not None:
        charged = (c.amount for c in run.ledger.charges if c.caller == HTTP_CALLER)
        caps["HTTP caller", own * days] = sum(charged)
    return caps


def _free_calls(run, name):
    return sum(charge.free_calls for charge in run.ledger.charges if charge.provider == name)


def _days(run):
    """A run that crosses midnight, UTC, may get its budgets twice."""
    return len({charge.day for charge in run.ledger.charges}) or 1
