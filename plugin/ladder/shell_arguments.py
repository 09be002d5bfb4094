"""Finds the program, the options and the operands among the words of one shell command."""

from __future__ import annotations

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


def unwrap(words: list[str]) -> tuple[str, list[str], bool]:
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


def split_options(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Options and operands. A value in a word of its own is taken for an operand."""
    options: list[str] = []
    operands: list[str] = []
    for position, word in enumerate(arguments):
        if word == "--":
            return options, operands + arguments[position + 1 :]
        is_pattern = position > 0 and arguments[position - 1] == "-e"
        (options if word.startswith("-") and not is_pattern else operands).append(word)
    return options, operands


def has_option(options: list[str], letters: str, *long_names: str) -> bool:
    for option in options:
        cluster = option[1:].partition(".")[0]  # as in `sed -i.bak`
        if cluster.isalnum() and any(letter in cluster for letter in letters):
            return True
        if option.partition("=")[0] in long_names:
            return True
    return False
