"""What each tag, and each widely used class name, means to the walk."""

from workers.page.blocks import BOLD, CODE, ITALIC, STRUCK, word_set
from workers.page.code import GUTTERS
from workers.page.sites.marks import BOILERPLATE, CODE_BLOCK, CONTENT
from workers.page.tabs import TAB_CLASSES

HEADINGS = {f"h{level}": level for level in range(1, 7)}
BOXES = word_set(
    "address article aside blockquote body button caption center dd details dialog dir div dl dt "
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main "
    "menu nav noscript ol p pre section summary table td th tr ul"
)
SKIPPED = word_set(
    "-comment audio canvas datalist link meta noembed noframes rp rt source style template title "
    "video"
)
LEAVES = word_set(
    "br embed iframe img input math mjx-container object script select svg textarea xmp"
)
MARKS = {
    **dict.fromkeys(("b", "strong"), BOLD),
    **dict.fromkeys(("i", "em"), ITALIC),
    **dict.fromkeys(("s", "del", "strike"), STRUCK),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), CODE),
}
ROLES = {
    **dict.fromkeys(("table", "grid", "treegrid"), "table"),
    "row": "tr",
    **dict.fromkeys(("navigation", "menu", "menubar"), "nav"),
    **dict.fromkeys(("cell", "gridcell"), "td"),
    **dict.fromkeys(("columnheader", "rowheader"), "th"),
}

FORMULAS = word_set("katex mwe-math-element")
FORMULA_IMAGES = word_set(
    "latex math mwe-math-fallback-image-inline tex"
)  # whose `alt` is their TeX
SCREEN_READER_TEXT = word_set(
    "sr-only visually-hidden visuallyhidden screen-reader-text screen-reader-only show-for-sr"
)
PERMALINKS = word_set("anchor-link hash-link header-anchor headerlink heading-anchor")
# MathJax 2 draws a formula in these, and keeps its TeX in a script beside them.
NOT_TEXT = word_set(
    "mw-editsection material-icons material-symbols-outlined MathJax MathJax_Preview "
    "MathJax_Display MathJax_SVG MathJax_CHTML"
)
MENUS = word_set(
    "sub-menu submenu mega-menu megamenu dropdown-menu mobile-menu mobile-header site-header "
    f"navheader navfooter {BOILERPLATE}"
)
# Editors and viewers that show code with an element for each line.
CODE_BLOCKS = word_set(f"cm-content CodeMirror-code react-code-lines w3-code {CODE_BLOCK}")
SPECIAL_CLASSES = frozenset([CONTENT]).union(
    FORMULAS, SCREEN_READER_TEXT, PERMALINKS, NOT_TEXT, MENUS, CODE_BLOCKS, GUTTERS, TAB_CLASSES
)
NAMING = ("id", "role", "itemprop", "data-testid", "aria-label")
