import shlex
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from plugin.ladder.shell import Analysis
from plugin.ladder.shell_syntax import parse

TABLE = [
    (label == "search", command.replace("⏎", "\n"))
    for line in Path(__file__).with_name("shell_commands.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("#")
    for label, command in [line.split("\t", 1)]
]
labelled = st.sampled_from(TABLE)

FRAGMENTS = [
    *"\"'\\`$(){}<>|&;#\n \t=-!2²",
    *["$(", "((", "))", "${", "$'", "<<", "<<-", "<(", "&&", ";;", "2>&1", "EOF", "\\\n"],
    *["if ", "fi ", "for ", "in ", "do ", "done ", "case ", "esac ", "{ ", "} ", "time "],
    *["grep ", "cat ", "find ", "-exec ", "xargs ", "bash -c ", "eval ", "env ", "-n ", "f "],
]
soup = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)
any_text = soup | st.text()


def is_search(line):
    return Analysis(line).is_search


def test_the_table_is_large_and_has_both_kinds():
    searches = sum(search for search, _ in TABLE)

    assert len(set(TABLE)) == len(TABLE)
    assert min(searches, len(TABLE) - searches) >= 75


@pytest.mark.parametrize(("expected", "command"), TABLE)
def test_labelled_command(expected, command):
    assert is_search(command) is expected


def test_a_line_of_thousands_of_words_is_not_counted_but_long_text_is_one_word():
    assert not is_search("ls " * 5000)
    assert is_search("cat <<EOF\n" + "text\n" * 5000 + "EOF\nls")


@settings(max_examples=1500)
@given(any_text)
@example("(" * 5000)
@example("eval " * 5000 + "ls")
@example("find -exec " * 5000)
@example("echo $(" * 5000)
@example("{ " * 5000)
@example("eval " * 1000 + "ls")
@example("find -exec " * 500)
def test_any_text_gets_an_answer(text):
    assert is_search(text) in (True, False)


@settings(max_examples=500)
@given(st.lists(any_text, max_size=4))
def test_quoted_words_come_back_whole(words):
    [[command]] = parse(shlex.join(["program", *words]))

    assert command.words == ["program", *words]


@settings(max_examples=500)
@given(any_text, labelled)
def test_quoted_text_is_never_a_command(text, row):
    message = text + "\n" + row[1]
    escaped = "".join("\\" + c if c in '"\\$`' else c for c in message)

    assert not is_search(f"git commit -m {shlex.quote(message)}")
    assert not is_search(f'git commit -m "{escaped}"')
    assert not is_search(f"git commit -m \"$(cat <<'END_'\n{message}\nEND_\n)\"")


@settings(max_examples=500)
@given(any_text.filter(lambda text: not text.startswith("-")))
def test_a_search_is_one_whatever_it_looks_for(pattern):
    for program in ("grep -rn", "rg", "egrep"):
        assert is_search(f"{program} {shlex.quote(pattern)} src | head")


WRAPPINGS = [
    lambda line: f"bash -c {shlex.quote(line)}",
    lambda line: f"timeout 9 env A=1 sh -c {shlex.quote(line)}",
    lambda line: f"eval {shlex.quote(line)}",
    lambda line: f"({line}\n)",
    lambda line: f"{{ {line}\n}} 2>&1 | head",
    lambda line: f"cd 'a b' && {line}",
    lambda line: f"if true; then {line}\nfi",
    lambda line: f"for x in 1 2; do\n{line}\ndone",
    lambda line: f"case $x in a|b) {line}\n;; esac",
    lambda line: f"# it's a comment\n{line}\n",
    lambda line: f'echo "$({line}\n)"',
]


@settings(max_examples=1500)
@given(labelled, st.lists(st.sampled_from(WRAPPINGS), max_size=3))
def test_wrapping_a_command_keeps_its_class(row, wrappings):
    expected, line = row
    for wrap in wrappings:
        line = wrap(line)

    assert is_search(line) is expected
    assert not is_search(f"( {line}\n) > out.txt")


@settings(max_examples=500)
@given(
    labelled,
    st.sampled_from(["make", "rm x", "git add -A", "echo a > b", "./run", "x=$(make)"]),
    st.sampled_from(["{1} && {0}", "{0}\n{1}", "({0}\n) | {1}", "if {1}; then {0}\nfi"]),
)
def test_a_line_with_any_part_that_acts_is_no_search(row, action, template):
    assert not is_search(template.format(row[1], action))


@pytest.mark.parametrize(
    ("line", "read", "written"),
    [
        ("cd src && grep -n x a.py b.py | head", ["src/a.py", "src/b.py"], []),
        ("ls; cat a", [".", "a"], []),
        ("make > out.log 2> err.log", [], ["out.log", "err.log"]),
        ("make 2>&1 | tee run.log > /dev/null", [], ["run.log"]),
    ],
)
def test_the_files_of_a_line(line, read, written):
    assert (Analysis(line).read, Analysis(line).written) == (read, written)
