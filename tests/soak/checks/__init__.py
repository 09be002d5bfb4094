"""The promises. Each check is a function of the evidence."""

from tests.soak.checks import answers, leaks, money, parts, success

CHECKS = {
    "answers": answers.check,
    "success": success.check,
    "money": money.check,
    "parts": parts.check,
    "leaks": leaks.check,
}


def judge(evidence):
    return {name: check(evidence) for name, check in CHECKS.items()}
