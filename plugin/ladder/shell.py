"""Decides whether a shell command is a search.

It is one if some pipeline in it shows the model the names or the content of files: a listing or a
reading program, followed only by filters, with its output not sent to a file. Filtering another
program's output is no search, and neither is feeding a file to a program that acts on it.
"""

from __future__ import annotations

from .shell_syntax import MAX_DEPTH, Command, TooLarge, parse

_LISTERS = {"ls", "eza", "exa", "lsd", "tree", "find", "fd", "fdfind", "locate", "mdfind"}
_TREE_SEARCHERS = {"rg", "ag", "ack", "ast-grep"}
_GREPS = {"grep", "egrep", "fgrep", "zgrep", "ugrep"}
_TAKE_A_SCRIPT = {"sed", "awk", "gawk", "mawk", "jq", "yq", *_GREPS}
_READERS = {"cat", "bat", "zcat", "tac", "nl", "head", "tail", "less", "more", "wc", "diff"}
_READERS |= {"cut", "sort", "uniq", "column", "strings", "xxd", "od", "hexdump"}
_READERS |= _TREE_SEARCHERS | _TAKE_A_SCRIPT
_FILTERS = {"tee", "tr", "paste", "fold", "fmt", "rev", "xargs", "echo", "basename", "dirname"}
_SHELLS = {"sh", "bash", "zsh", "dash"}

# Options with which a program changes, waits or tests rather than shows.
_NOT_SHOWING = {
    "sed": ("i", "--in-place"),
    "yq": ("i", "--inplace"),
    "awk": ("i",),
    "gawk": ("i",),
    "sort": ("o", "--output"),
    "tail": ("fF", "--follow"),
    "ast-grep": ("Ui", "--update-all"),
    **dict.fromkeys(("rg", *_GREPS), ("q", "--quiet")),
}
# Programs that run the rest of their line, with their options that take a value.
_WRAPPERS = {
    "sudo": ("-u", "-g"),
    "env": ("-u", "-C"),
    "timeout": ("-s", "-k"),
    "nice": ("-n",),
    "stdbuf": ("-i", "-o", "-e"),
    "xargs": ("-I", "-n", "-P", "-d", "-L", "-s", "-a"),
    **dict.fromkeys(("time", "nohup", "command", "builtin", "exec"), ()),
}
_RUNS_A_PROGRAM = {
    "find": ("-exec", "-execdir", "-ok", "-okdir"),
    **dict.fromkeys(("fd", "fdfind"), ("-x", "-X", "--exec", "--exec-batch")),
}


def is_search(line: str) -> bool:
    try:
        return _Judge().any_shows_files(parse(line))
    except TooLarge:
        return False


class _Judge:
    def __init__(self) -> None:
        self.written: set[str] = set()  # Reading back `pytest > log` is still the test run.
        self.depth = 0

    def any_shows_files(self, pipelines: list[list[Command]]) -> bool:
        for pipeline in pipelines:
            showing = False
            for position, command in enumerate(pipeline):
                showing = self._shows_files(command, position > 0, showing)
                if command.stdout is not None:
                    self.written.add(command.stdout)
                    showing = False
            if showing:
                return True
        return False

    def _shows_files(self, command: Command, piped: bool, input_shows_files: bool) -> bool:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooLarge
        shows = self._classify(command, piped, input_shows_files)
        self.depth -= 1
        return shows

    def _classify(self, command: Command, piped: bool, input_shows_files: bool) -> bool:
        program, arguments, through_xargs = _unwrap(command.words)
        if through_xargs:
            arguments, piped = [*arguments, "{}"], False
        options, operands = _split(arguments)
        if not program:
            return self.any_shows_files(command.body)
        if program == "eval":
            return self.any_shows_files(parse(" ".join(arguments), self.depth))
        if program in _SHELLS and operands and _has_option(options, "c"):
            return self.any_shows_files(parse(operands[0], self.depth))
        if program in ("echo", "printf") and self.any_shows_files(command.substitutions):
            return True
        if _has_option(options, *_NOT_SHOWING.get(program, ("",)), "--help", "--version"):
            return False
        if program in _LISTERS:
            return self._listing_is_shown(program, arguments)
        if program == "tee":
            self.written.update(operands)
        if program in _READERS and not piped:
            return self._reads_files(program, options, operands, command)
        return input_shows_files and (program in _READERS or program in _FILTERS)

    def _listing_is_shown(self, program: str, arguments: list[str]) -> bool:
        for position, argument in enumerate(arguments):
            if argument in _RUNS_A_PROGRAM.get(program, ()):
                action = Command()
                action.words = [*arguments[position + 1 :], "{}"]
                return "-delete" not in arguments and self._shows_files(action, False, True)
        return "-delete" not in arguments

    def _reads_files(
        self, program: str, options: list[str], operands: list[str], command: Command
    ) -> bool:
        if command.stdin is not None:
            return self._is_users_file(command.stdin)
        if program in ("jq", "yq") and _has_option(options, "n", "--null-input"):
            return False
        names = operands[1:] if program in _TAKE_A_SCRIPT | _TREE_SEARCHERS else operands
        if not names:
            return program in _TREE_SEARCHERS or (program in _GREPS and _has_option(options, "rR"))
        if names[-1] == "<()":
            return self.any_shows_files(command.substitutions)
        return self._is_users_file(names[-1])

    def _is_users_file(self, name: str) -> bool:
        return bool(name) and name not in self.written and not name.startswith(("/dev/", "/proc/"))


def _unwrap(words: list[str]) -> tuple[str, list[str], bool]:
    """The program that really runs, its arguments, and whether xargs adds more."""
    wrapper = ""
    through_xargs = False
    position = 0
    while position < len(words):
        word = words[position]
        position += 1
        program = word.rpartition("/")[2]
        if wrapper == "command" and word in ("-v", "-V"):
            return wrapper, [], False
        if wrapper and word in _WRAPPERS[wrapper]:
            position += 1
        elif "=" in word and word.partition("=")[0].isidentifier():
            continue
        elif program in _WRAPPERS:
            wrapper = program
            through_xargs |= program == "xargs"
        elif not (word[:1] == "-" or (wrapper == "timeout" and word[:1].isdigit())):
            return program or word, words[position:], through_xargs
    return wrapper, [], False


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Options and operands. A value in a word of its own is taken for an operand."""
    options: list[str] = []
    operands: list[str] = []
    for position, word in enumerate(arguments):
        if word == "--":
            return options, operands + arguments[position + 1 :]
        is_pattern = position > 0 and arguments[position - 1] == "-e"
        (options if word.startswith("-") and not is_pattern else operands).append(word)
    return options, operands


def _has_option(options: list[str], letters: str, *long_names: str) -> bool:
    for option in options:
        cluster = option[1:].partition(".")[0]  # as in `sed -i.bak`
        if cluster.isalnum() and any(letter in cluster for letter in letters):
            return True
        if option.partition("=")[0] in long_names:
            return True
    return False
