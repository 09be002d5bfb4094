"""Splits a question into words, in any script and with no dictionary."""

import re
import string
import unicodedata

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han, and Hangul, whose words carry their particles.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
# Compiling this takes 4 ms and every process imports it, so `re` does that on first use.
_RUN = f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)"
_SEPARATORS = (string.punctuation + string.whitespace).encode()
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))

# Rarity on the page discounts most small words, but those that only questions use are rare too.
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about an and are as at be by can could did do does for from has have how i if in is it
        its many me much my of on or s should that the there this to was we were what when where
        which who whom whose why will with would you your
        das der die ein eine ist und wann warum welche welcher welches wer wie wo wurde
        comment est la le les pourquoi que quel quelle qui cómo cuál cuándo dónde el qué quién
        был была были было в где зачем из как какая какие каким каких каков какова каково какого
        какое какой каком какую кем когда кого кому кто куда ли на почему сколько чего чем что""",
    )
)


def fold(text: str) -> bytes:
    """Text in the form that terms are looked for in: one case, with punctuation as spaces."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return f" {folded} ".encode(errors="replace").translate(_TO_SPACES)


def telling_words(question: str) -> list[str]:
    return [unspaced or word for unspaced, word in telling_runs(question)]


def telling_runs(question: str) -> list[tuple[str, str]]:
    return [(unspaced, word) for unspaced, word in runs_of(question) if word not in _FILLER]


def runs_of(text: str) -> list[tuple[str, str]]:
    """Each is (a stretch of a script without spaces, "") or ("", a word)."""
    letters = "".join(
        character if unicodedata.category(character)[0] in "LMN" else " "
        for character in fold(text).decode()
    )
    return re.findall(_RUN, letters)
