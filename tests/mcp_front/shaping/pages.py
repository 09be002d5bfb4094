"""Random Markdown pages, and an independent parser's view of their code blocks."""

from hypothesis import strategies as st
from markdown_it import MarkdownIt

PARSER = MarkdownIt("commonmark").enable("table")
WORDS = [
    "kelp",
    "grows",
    "fast.",
    "`inline`",
    "海藻很长。",
    "cafe\u0301",
    "x" * 70,
    "a ``` b",
    "👩‍👧",
]
CODE = ["x = 1", "", "    indented()", "# not a heading", "``", "kelp " * 30, "y" * 150, "| - |"]

sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=40).map(" ".join)


@st.composite
def code_blocks(draw):
    marker = draw(st.sampled_from(["```", "````", "~~~"]))
    nested = [] if marker == "```" else ["```", "```js"]
    body = draw(st.lists(st.sampled_from(CODE + nested), max_size=25))
    first, margin = draw(st.sampled_from([("", ""), ("", ""), ("> ", "> "), ("- ", "  ")]))
    opening = first + marker + draw(st.sampled_from(["", "python", 'js title="a.js"']))
    return "\n".join([opening, *(margin + line for line in [*body, marker])])


blocks = st.one_of(
    sentences,
    code_blocks(),
    st.sampled_from(["# Kelp", "## Growth", "| a | b |\n| --- | --- |\n| kelp | 2 |\n| 3 | 4 |"]),
    st.lists(sentences, min_size=1, max_size=4).map(lambda items: "- " + "\n- ".join(items)),
)


@st.composite
def pages(draw):
    page = "\n\n".join(draw(st.lists(blocks, min_size=1, max_size=10)))
    page += draw(st.sampled_from(["", "\n", "\n\n```sh\nnever closed"]))
    return page.replace("\n", draw(st.sampled_from(["\n", "\n", "\r\n"])))


def fences(markdown):
    return [token for token in PARSER.parse(markdown) if token.type == "fence"]


def code_of(markdown):
    """All the code, without the white space that a cut may add or move."""
    return "".join("".join(token.content.split()) for token in fences(markdown))


def leaves_a_fence_open(markdown):
    # A closed fence spans two lines more than it holds.
    return any(
        token.map[1] - token.map[0] != token.content.count("\n") + 2
        for token in fences(markdown + "\n")
    )
