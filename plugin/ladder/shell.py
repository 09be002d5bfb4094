"""Works out what a shell line does: whether it is a search, and which files it reads and writes.

A line is a search if it shows the names or the content of files, and every part of it only looks.
A program that is not listed here may do anything, so a line that runs one is never a search.
"""

from __future__ import annotations

import os

from .shell_arguments import has_option, split_options, unwrap
from .shell_syntax import MAX_DEPTH, ShellCommand, TooLarge, parse

_LISTERS = {"ls", "eza", "exa", "lsd", "tree", "find", "fd", "fdfind", "locate", "mdfind"}
_TREE_SEARCHERS = {"rg", "ag", "ack", "ast-grep"}
_GREPS = {"grep", "egrep", "fgrep", "zgrep", "ugrep"}
_AWKS = {"awk", "gawk", "mawk"}
_TAKE_A_SCRIPT = {"sed", "jq", "yq", *_AWKS, *_GREPS, *_TREE_SEARCHERS}
_READERS = {"cat", "bat", "zcat", "tac", "nl", "head", "tail", "less", "more", "wc", "diff"}
_READERS |= {"cut", "sort", "uniq", "column", "strings", "xxd", "od", "hexdump", *_TAKE_A_SCRIPT}
_FILTERS = {"tee", "tr", "paste", "fold", "fmt", "rev", "xargs", "echo", "basename", "dirname"}
_HARMLESS = {"cd", "pwd", "printf", "test", "[", "[[", "true", "false", ":", "read", "continue"}
_HARMLESS |= {"break", "which", "type", "command", "uname", "file", "stat", "du", "realpath"}
_GIT_QUERIES = {"status", "log", "diff", "show", "blame", "grep", "ls-files", "rev-parse"}
_SHELLS = {"sh", "bash", "zsh", "dash"}

# Options with which a reader changes its files: the short ones, then the long one.
_EDITING_OPTIONS = {
    "sed": ("i", "--in-place"),
    "yq": ("i", "--inplace"),
    "sort": ("o", "--output"),
    "tree": ("o",),
    "xxd": ("r",),
    "ast-grep": ("Ui", "--update-all"),
    **dict.fromkeys(_AWKS, ("i",)),
}
_FIND_ACTIONS = {"-delete", "-fprint", "-fprint0", "-fprintf", "-fls"}
_RUNS_A_PROGRAM = {
    "find": ("-exec", "-execdir", "-ok", "-okdir"),
    **dict.fromkeys(("fd", "fdfind"), ("-x", "-X", "--exec", "--exec-batch")),
}


class Analysis:
    """Paths are as the line spells them, joined to the folder of any `cd` before them."""

    def __init__(self, line: str) -> None:
        self.read: list[str] = []  # the operands of readers; "." for a listing or a tree search
        self.written: list[str] = []
        self._only_looks = True
        self._folder = ""
        self._depth = 0
        try:
            self.is_search = self._run(parse(line)) and self._only_looks
        except TooLarge:
            self.is_search = False

    def _run(self, pipelines: list[list[ShellCommand]]) -> bool:
        """Visit every command, and say whether any pipeline ends by showing files."""
        any_shown = False
        for pipeline in pipelines:
            shown = False
            for position, command in enumerate(pipeline):
                shown = self._visit(command, position > 0, shown) and command.stdout is None
            any_shown |= shown
        return any_shown

    def _visit(self, command: ShellCommand, piped: bool, input_shows_files: bool) -> bool:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise TooLarge
        self._write(command.outputs)
        shown = self._shows_files(command, piped, input_shows_files)
        self._depth -= 1
        return shown

    def _shows_files(self, command: ShellCommand, piped: bool, input_shows_files: bool) -> bool:
        substitution_shows_files = self._run(command.substitutions)
        program, arguments, through_xargs = unwrap(command.words)
        if through_xargs:
            arguments, piped = [*arguments, "{}"], False
        options, operands = split_options(arguments)
        if not program:
            return self._run(command.body)
        if program == "eval":
            return self._run(parse(" ".join(arguments), self._depth))
        if program in _SHELLS and operands and has_option(options, "c"):
            return self._run(parse(operands[0], self._depth))
        self._record_effects(program, options, operands)
        if program in ("echo", "printf") and substitution_shows_files:
            return True
        is_quiet = (program in _GREPS or program == "rg") and has_option(options, "q", "--quiet")
        if is_quiet or has_option(options, "", "--help", "--version"):
            return False
        if program in _LISTERS:
            return self._shows_listing(program, arguments)
        if program in _READERS and not piped:
            names = _input_files(program, options, operands, command.stdin)
            self.read += [os.path.join(self._folder, name) for name in names]
            return substitution_shows_files if names[-1:] == ["<()"] else bool(names)
        return input_shows_files and (program in _READERS or program in _FILTERS)

    def _record_effects(self, program: str, options: list[str], operands: list[str]) -> None:
        if program == "cd" and operands:
            self._folder = os.path.join(self._folder, operands[0])
        elif program == "tee":
            self._write(operands)
        elif has_option(options, *_EDITING_OPTIONS.get(program, ("",))):
            self._only_looks = False
            self._write(operands)
        elif not _only_looks(program, options, operands):
            self._only_looks = False

    def _shows_listing(self, program: str, arguments: list[str]) -> bool:
        self.read.append(".")
        shown = True
        starts = [n for n, word in enumerate(arguments) if word in _RUNS_A_PROGRAM.get(program, ())]
        for start, stop in zip(starts, [*starts[1:], len(arguments)]):
            action = ShellCommand()
            action.words = [*arguments[start + 1 : stop], "{}"]
            shown = self._visit(action, False, True)
        return shown

    def _write(self, names: list[str]) -> None:
        for name in names:
            if not name.startswith("/dev/"):
                self._only_looks = False
                self.written.append(os.path.join(self._folder, name))


def _only_looks(program: str, options: list[str], operands: list[str]) -> bool:
    if program == "git":
        is_query = bool(operands) and operands[0] in _GIT_QUERIES
        return is_query and not has_option(options, "", "--output")
    if program == "find":
        return _FIND_ACTIONS.isdisjoint(options)
    if program == "tail":
        return not has_option(options, "fF", "--follow")
    if program in ("uniq", "xxd"):  # A second file is the output.
        return sum(not operand.isdecimal() for operand in operands) < 2
    if program == "sed":
        return not any(map(_sed_script_writes, operands))
    if program in _AWKS:
        return not any(map(_awk_script_acts, operands))
    return any(program in group for group in (_LISTERS, _READERS, _FILTERS, _HARMLESS))


def _sed_script_writes(script: str) -> bool:
    """Whether it has a `w FILE` command or flag, which follows an address or a substitution."""
    before, found, _ = script.partition("w ")
    return bool(found) and before.rstrip("gp ")[-1:] in "/|#;{$0123456789"


def _awk_script_acts(script: str) -> bool:
    printed = script.partition("print")[2]
    return "system(" in script or "getline" in script or ">" in printed or "|" in printed


def _input_files(
    program: str, options: list[str], operands: list[str], stdin: str | None
) -> list[str]:
    if program in ("jq", "yq") and has_option(options, "n", "--null-input"):
        return []
    names = operands[1:] if program in _TAKE_A_SCRIPT else operands
    if stdin is not None:
        names = [stdin]
    elif not names:
        is_recursive = program in _GREPS and has_option(options, "rR")
        return ["."] if is_recursive or program in _TREE_SEARCHERS else []
    return names if names[-1] and not names[-1].startswith(("/dev/", "/proc/")) else []
