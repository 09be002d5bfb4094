"""`--quick` keeps the tests that start no process, which is read from their code.

The marker `quick` adds a test that does start one, and `slow` leaves any test out.
"""

import inspect
from functools import cache

from hypothesis import is_hypothesis_test, settings

from tests.plugin.kit import Host

# Whatever starts a process goes through one of these names. `require` finds outside programs.
_STARTS_A_PROCESS = {
    "subprocess",
    "create_subprocess_exec",
    "StdioServerParameters",
    "Kernel",
    "ParserPool",
    "require",
}
_EXAMPLES = 20  # for each property test


def keep_quick(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
    items[:] = filter(is_quick, items)
    for test in {item.function for item in items if is_hypothesis_test(item.function)}:
        # A profile cannot override `@settings`. Hypothesis's own pytest plugin sets this too.
        own = test._hypothesis_internal_use_settings
        test._hypothesis_internal_use_settings = settings(own, max_examples=_EXAMPLES)


def is_quick(item):
    if item.get_closest_marker("slow"):
        return False
    if item.get_closest_marker("quick"):
        return True
    fixtures = [found[-1].func for found in item._fixtureinfo.name2fixturedefs.values()]
    test = item.function
    test = test.hypothesis.inner_test if is_hypothesis_test(test) else test
    return not any(map(_starts_a_process, (test, *fixtures)))


@cache
def _starts_a_process(start):
    """Follows the helper functions and classes that it names, as far as they are test code."""
    pending, seen = [start], {Host}  # The plugin's hooks are processes, but take 15 ms.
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
