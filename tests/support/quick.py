"""`--quick` keeps the tests that start no process, which is read from their code.

The marker `quick` adds a test that does start one, and `slow` leaves any test out.
"""

import inspect
from functools import cache

# Whatever starts a process goes through one of these names. `require` finds outside programs.
_STARTS_A_PROCESS = {
    "subprocess",
    "create_subprocess_exec",
    "StdioServerParameters",
    "Kernel",
    "ParserPool",
    "require",
}


def is_quick(item):
    if item.get_closest_marker("slow"):
        return False
    if item.get_closest_marker("quick"):
        return True
    fixtures = [found[-1].func for found in item._fixtureinfo.name2fixturedefs.values()]
    test = item.function.hypothesis.inner_test if "hypothesis" in item.keywords else item.function
    return not any(map(_starts_a_process, (test, *fixtures)))


@cache
def _starts_a_process(start):
    """Follows the helper functions and classes that it names, as far as they are test code."""
    pending, seen = [start], set()
    while pending:
        helper = inspect.unwrap(pending.pop())
        if helper in seen or not (helper.__module__ or "").startswith("tests."):
            continue
        seen.add(helper)
        if inspect.isclass(helper):
            used = [*helper.__bases__, *vars(helper).values()]
        else:
            names = _names_in(helper.__code__)
            if names & _STARTS_A_PROCESS:
                return True
            used = [helper.__globals__.get(name) for name in names]
        pending += [each for each in used if inspect.isfunction(each) or inspect.isclass(each)]
    return False


def _names_in(code):
    return set(code.co_names).union(*map(_names_in, filter(inspect.iscode, code.co_consts)))
