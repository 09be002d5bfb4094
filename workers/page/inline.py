"""Tidies a block's spans as a browser would lay them out, ready to be written in any format."""

from workers.page.blocks import BREAK, CODE, IMAGE, MATH, Span, is_one_line, visible

_ATOMS = IMAGE | MATH | BREAK


def tidy(spans: list[Span]) -> list[Span]:
    """Merge like neighbours, collapse white space, and move it outside of marks and links."""
    runs: list[tuple[list[str], int, str]] = []
    for text, marks, target in spans:
        if runs and runs[-1][1] == marks and runs[-1][2] == target and not marks & _ATOMS:
            runs[-1][0].append(text)
        else:
            runs.append(([text], marks, target))
    tidied: list[Span] = []
    gap = ""
    for parts, marks, target in runs:
        if is_one_line(text := "".join(parts)):
            words = text.strip()
        else:
            text = visible(text)
            words = " ".join(text.split())
        if marks & BREAK:
            gap = "\n"
        elif text[:1].isspace():
            gap = gap or " "
        if not words:
            continue
        if gap == "\n" and tidied:
            tidied.append(("\n", BREAK, ""))
        elif gap and tidied:
            # A space keeps what the two sides share, so that one link or emphasis stays one.
            _, before, previous = tidied[-1]
            shared = target if target == previous and not (marks | before) & IMAGE else ""
            tidied.append((" ", marks & before & ~(_ATOMS | CODE), shared))
        tidied.append((words, marks, target))
        gap = " " if text[-1].isspace() else ""
    return tidied
