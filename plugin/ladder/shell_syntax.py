"""Parses as much of a shell line as it takes to tell which programs run and where output goes.

Nothing is expanded or run. Any text parses: what the shell would reject is read as far as it goes.
"""

from __future__ import annotations

MAX_DEPTH = 40
MAX_STEPS = 2000  # About one for each word. A quoted text or a here-document is one, however long.

_BLOCKS = {"{": "}", "if": "fi", "case": "esac", "for": "done", "select": "done"}
_BLOCKS |= {"while": "done", "until": "done"}
_HAVE_A_HEADER = ("for", "select", "case")
_JOINING_WORDS = ("then", "elif", "else", "do", "!", "time")
_REDIRECTS = ("&>>", "<<<", "<<-", "&>", ">>", ">|", ">&", "<<", "<&", "<>", ">", "<")
_ENDS_A_WORD = " \t\r\n;&|<>)"


class TooLarge(Exception):
    """The line is a program, and not worth the time that parsing it would add to the call."""


class ShellCommand:
    def __init__(self) -> None:
        self.words: list[str] = []  # with quotes removed
        self.body: list[list[ShellCommand]] = []  # the pipelines of a subshell, loop or other block
        self.substitutions: list[list[ShellCommand]] = []  # the pipelines inside its words
        self.stdin: str | None = None  # a file, or "" for a here-document
        self.stdout: str | None = None  # a file
        self.outputs: list[str] = []  # the files that any of its streams go to


def parse(text: str, depth: int = 0) -> list[list[ShellCommand]]:
    """The pipelines of a command line, in order."""
    return _Parser(text, depth).pipelines("")


class _Parser:
    def __init__(self, text: str, depth: int) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self.steps = 0
        self.open_heredocs: list[str] = []

    def pipelines(self, closer: str) -> list[list[ShellCommand]]:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooLarge
        found: list[list[ShellCommand]] = []
        piped = False
        while self._skip_blanks():
            if self._take(")"):
                if closer == ")":
                    break
                if closer == "esac" and found:
                    found.pop()  # That was a pattern, not a command.
            elif self._take("\n"):
                self._skip_heredocs()
            elif self._take("||", ";") or (not self._sees("&>") and self._take("&")):
                piped = False
            elif self._take("|&", "|"):
                piped = bool(found)
            else:
                command = self._command(closer)
                if command is None:
                    break
                if piped and found:
                    found[-1].append(command)
                else:
                    found.append([command])
                piped = False
        self.depth -= 1
        return found

    def _command(self, closer: str) -> ShellCommand | None:
        """The next command, or None at the word that closes the block."""
        command = ShellCommand()
        while self._skip_blanks():
            start = self.at
            if self._redirect(command):
                continue
            if self.text[start] in "\n;&|)":
                break
            if self._skip_arithmetic():
                continue
            if not command.words and self._take("("):
                command.body = self.pipelines(")")
            else:
                word = self._word(command)
                could_be_keyword = not command.words and self.text[start : self.at] == word
                if could_be_keyword and word == closer:
                    return None
                if could_be_keyword and word in _BLOCKS:
                    header = ShellCommand()
                    while word in _HAVE_A_HEADER and self._skip_blanks() and not self._ends_word():
                        if self._word(header) == "in" and word == "case":
                            break
                    command.substitutions += header.substitutions
                    command.body = self.pipelines(_BLOCKS[word])
                elif word.endswith("()") and not command.words:
                    break  # A function's name: its body is the next command.
                elif not (could_be_keyword and word in _JOINING_WORDS):
                    command.words.append(word)
        return command

    def _redirect(self, command: ShellCommand) -> bool:
        start = self.at
        descriptor = self._take(*"0123456789") if self.text[start].isdigit() else ""
        operator = "" if self._sees("<(", ">(") else self._take(*_REDIRECTS)
        if not operator:
            self.at = start
            return False
        self._skip_blanks()
        target = self._word(command)
        if operator in ("<<", "<<-"):
            self.open_heredocs.append(target)
        if operator[0] == "<":
            command.stdin = "" if operator.startswith("<<") else target
        elif target not in ("1", "2", "-", "/dev/stdout", "/dev/stderr"):
            command.outputs.append(target)
            if descriptor in ("", "1"):
                command.stdout = target
        return True

    def _word(self, command: ShellCommand) -> str:
        pieces = []
        if self._take("<(", ">("):
            command.substitutions += self.pipelines(")")
            pieces.append("<()")
        quoted = False
        while self.at < len(self.text) and (quoted or self.text[self.at] not in _ENDS_A_WORD):
            character = self.text[self.at]
            self.at += 1
            if character not in "\"'\\$`(":
                pieces.append(character)
            elif character == '"':
                quoted = not quoted
            elif character == "\\":
                escaped = self.text[self.at : self.at + 1]
                self.at += 1
                if escaped != "\n":
                    pieces.append("\\" + escaped if quoted and escaped not in '"\\$`' else escaped)
            elif character == "`":
                command.substitutions += parse(self._through("`"), self.depth)
                pieces.append("$()")
            elif character == "$":
                pieces.append(self._after_dollar(command, quoted))
            elif quoted:
                pieces.append(character)
            elif character == "'":
                pieces.append(self._through("'"))
            else:
                self.pipelines(")")  # An array, a function's brackets or an extended glob.
                pieces.append("()")
        return "".join(pieces)

    def _after_dollar(self, command: ShellCommand, quoted: bool) -> str:
        if self._skip_arithmetic():
            return "0"
        if self._take("("):
            command.substitutions += self.pipelines(")")
            return "$()"
        if self._take("{"):
            return "${" + self._through("}") + "}"
        if not quoted and self._take("'"):
            start = self.at
            while self.at < len(self.text) and self.text[self.at] != "'":
                self.at += 2 if self.text[self.at] == "\\" else 1
            self.at += 1
            return self.text[start : self.at - 1]
        return "$"

    def _skip_arithmetic(self) -> bool:
        """Move past `((a << b))`, but not past the two subshells of `((a); b)`."""
        if not self._sees("(("):
            return False
        end, open_brackets = self.at + 2, 1
        while open_brackets and end < len(self.text):
            open_brackets += {"(": 1, ")": -1}.get(self.text[end], 0)
            end += 1
        if self.text[end : end + 1] not in (")", ""):
            return False
        self.at = end + 1
        return True

    def _skip_blanks(self) -> bool:
        """Move to the next token, and say whether there is one."""
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TooLarge
        while self._take(" ", "\t", "\r", "\\\n"):
            pass
        if self._sees("#"):
            end = self.text.find("\n", self.at)
            self.at = len(self.text) if end < 0 else end
        return self.at < len(self.text)

    def _skip_heredocs(self) -> None:
        for delimiter in self.open_heredocs:
            while self.at < len(self.text) and self._through("\n").strip("\t\r") != delimiter:
                pass
        self.open_heredocs.clear()

    def _through(self, closer: str) -> str:
        """The text up to `closer`, moving past both."""
        start, end = self.at, self.text.find(closer, self.at)
        if end < 0:
            end = len(self.text)
        self.at = end + len(closer)
        return self.text[start:end]

    def _ends_word(self) -> bool:
        return self.text[self.at] in _ENDS_A_WORD

    def _sees(self, *options: str) -> bool:
        return self.text.startswith(options, self.at)

    def _take(self, *options: str) -> str:
        if not self.text.startswith(options, self.at):
            return ""
        found = next(option for option in options if self.text.startswith(option, self.at))
        self.at += len(found)
        return found
