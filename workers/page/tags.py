"""What each tag, and each widely used class name, means to the walk."""

from workers.page.blocks import BOLD, CODE, ITALIC, STRUCK, word_set
from workers.page.code import GUTTERS

HEADINGS = {f"h{level}": level for level in range(1, 7)}
BOXES = word_set(
    "address article aside blockquote body button caption center dd details dialog dir div dl dt "
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main "
    "menu nav noscript ol p pre section summary table td th tr ul"
)
SKIPPED = word_set(
    "-comment audio canvas datalist embed iframe link meta noembed noframes object rp rt source "
    "style svg template title video"
)
LEAVES = word_set("br img input math mjx-container script select textarea")
MARKS = {
    **dict.fromkeys(("b", "strong"), BOLD),
    **dict.fromkeys(("i", "em"), ITALIC),
    **dict.fromkeys(("s", "del", "strike"), STRUCK),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), CODE),
}
FORMULAS = frozenset(["katex", "mwe-math-element"])
NOT_TEXT = GUTTERS | word_set(
    "sr-only visually-hidden visuallyhidden screen-reader-text headerlink hash-link header-anchor "
    "mw-editsection material-icons material-symbols-outlined MathJax MathJax_Preview "
    "MathJax_Display MathJax_SVG MathJax_CHTML"
)
MENUS = word_set("sub-menu submenu mega-menu megamenu dropdown-menu")
SPECIAL_CLASSES = FORMULAS | MENUS | NOT_TEXT
NAMING = ("id", "role", "itemprop", "data-testid", "aria-label")
