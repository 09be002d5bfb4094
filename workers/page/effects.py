"""What a set of CSS declarations does to an element's text, as bit flags."""

import re

from workers.page.blocks import word_set

(
    UNDISPLAYED,  # display: none, visibility: hidden
    FADED,  # opacity: 0, or a box of no size; a script often undoes these
    CLIPPED,  # off screen, clipped or scaled away, which is how screen-reader text is set
    UNREADABLE,  # tiny or transparent text; inherited, so a descendant can undo it
    READABLE,  # sets a font size or colour that undoes UNREADABLE
    WHITE,
    BLOCK,
    ROW,  # a flex or grid container, whose children have gaps between them
    KEEPS_LINES,
    MONOSPACE,
    RAISED,
    LOWERED,
    STRUCK,
    TABLE,
    TABLE_ROW,
    TABLE_CELL,
) = (1 << bit for bit in range(16))
HIDING = UNDISPLAYED | FADED | CLIPPED | UNREADABLE | WHITE

_DISPLAYS = {
    "none": UNDISPLAYED,
    "block": BLOCK,
    "flex": ROW,
    "inline-flex": ROW,
    "grid": ROW,
    "inline-grid": ROW,
    "table": TABLE,
    "table-row": TABLE_ROW,
    "table-cell": TABLE_CELL,
}
# Beside `display`. Most rules set none of these, and need no further look.
_PROPERTIES = word_set(
    "visibility content-visibility white-space font font-family font-size vertical-align color "
    "-webkit-text-fill-color position text-indent margin-left margin-top clip clip-path transform "
    "scale overflow overflow-y opacity filter text-decoration text-decoration-line"
)
_SIZES = ("height", "max-height", "width", "max-width")
_COMMENT = re.compile(r"/\*(?:[^*]++|\*(?!/))*+(?:\*/)?")
_LENGTH = re.compile(r"([-+]?(?:\d{1,9}(?:\.\d{1,9})?|\.\d{1,9}))([a-z%]*)")
_PIXELS = {"em": 16.0, "rem": 16.0, "pt": 1.33, "vw": 12.8, "vh": 8.0, "in": 96.0}
_MONOSPACE = re.compile(r"mono|courier|consolas|menlo|monaco")
_TRANSPARENT = re.compile(
    r"transparent|#[0-9a-f]{3}0|#[0-9a-f]{6}00|(?:rgb|hsl)a?\((?:(?:[^,]*,){3}|[^/]*/)0*\.?0+%?\)"
)
_COLOUR_NAMES = {
    **dict.fromkeys(("#fff", "#ffffff", "rgb(255,255,255)", "rgba(255,255,255,1)"), "white"),
    **dict.fromkeys(("#000", "#000000", "rgb(0,0,0)", "rgba(0,0,0,1)"), "black"),
}
_PAINTS_TEXT = re.compile(r"background-clip|gradient|text-stroke|text-shadow")
_EMPTY_CLIP = re.compile(
    r"rect\((?:[01](?:px)?[, ]*){4}\)|inset\((?:[5-9]\d|100)%\)|circle\(0(?:px|%)?[ )]"
    r"|polygon\((?:0(?:px|%)?[, ]*)+\)"
)
_SCALED_AWAY = re.compile(r"scale[xy]?\((?:[\d.]+, ?)?(?:0|0?\.0\d{0,6})[,)]")
_MOVED_AWAY = re.compile(r"translate(?:[xy]|3d)?\((?:0(?:px)?, ?)?-(?:[5-9]\d{3}|\d{5,9})px")
_ANIMATES = re.compile(r"transition|animation|will-change|(?<!-)transform|blur\(")


def parse_declarations(text: str) -> dict[str, str]:
    """Each property's value. The last one wins, unless an earlier one is `!important`."""
    pairs = [part.partition(":") for part in without_comments(text).lower().split(";")]
    values = {name.strip(): value.strip() for name, _, value in pairs}
    if "!" in text:
        for name, _, value in pairs:
            if "!" in value:
                values[name.strip()] = value.partition("!")[0].strip()
    return values


def without_comments(css: str) -> str:
    return _COMMENT.sub("", css) if "/*" in css else css


def background(style: dict[str, str]) -> str | None:
    value = style.get("background-image") or style.get("background-color")
    return _colour(value or style.get("background", "")) or None


def effects_of(declarations: str) -> int:
    style = parse_declarations(declarations)
    effects = _DISPLAYS.get(style.get("display", ""), 0)
    if _PROPERTIES.isdisjoint(style):
        return effects
    if style.get("visibility") in ("hidden", "collapse"):
        effects |= UNDISPLAYED
    if style.get("content-visibility") == "hidden":
        effects |= UNDISPLAYED
    if style.get("white-space", "").startswith(("pre", "break-spaces")):
        effects |= KEEPS_LINES
    if _MONOSPACE.search(style.get("font-family") or style.get("font", "")):
        effects |= MONOSPACE
    effects |= {"super": RAISED, "sub": LOWERED}.get(style.get("vertical-align", ""), 0)
    if "line-through" in (style.get("text-decoration-line") or style.get("text-decoration", "")):
        effects |= STRUCK
    if _is_clipped(style):
        effects |= CLIPPED
    elif _is_faded(style) and not _ANIMATES.search(declarations):
        effects |= FADED
    return effects | _legibility(style, declarations)


def _legibility(style: dict[str, str], declarations: str) -> int:
    size = style.get("font-size") or style.get("font", "").partition("/")[0]
    if size and _pixels(size, 16) <= (10 if size.endswith("%") else 2):
        return UNREADABLE
    colour = _colour(style.get("-webkit-text-fill-color") or style.get("color", ""))
    if colour and not _PAINTS_TEXT.search(declarations):
        if _TRANSPARENT.fullmatch(colour):
            return UNREADABLE
        if colour == background(style) and colour not in ("inherit", "initial", "unset"):
            return UNREADABLE
        if colour == "white":
            return READABLE | WHITE
    return READABLE if size or colour else 0


def _is_clipped(style: dict[str, str]) -> bool:
    if "position" in style and (position := style["position"]) != "static":
        # A carousel moves its track by a few screens, with a relative position.
        limit = -5_000 if position == "relative" else -999
        left, top, right = [_pixels(style.get(side), 0) for side in ("left", "top", "right")]
        if min(left, top, right) <= limit or left >= 9_000:
            return True
    if "text-indent" in style and _pixels(style["text-indent"], 0) <= -999:
        return True
    # Full-width backgrounds pair a huge negative margin with as much padding.
    if min(_pixels(style.get("margin-left"), 0), _pixels(style.get("margin-top"), 0)) <= -5_000:
        return not any(name.startswith("padding") for name in style)
    if (clip := style.get("clip-path") or style.get("clip")) and _EMPTY_CLIP.match(clip):
        return True
    if (move := style.get("transform")) and (_SCALED_AWAY.search(move) or _MOVED_AWAY.search(move)):
        return True
    return style.get("scale") == "0"


def _is_faded(style: dict[str, str]) -> bool:
    if _pixels(style.get("opacity"), 1) <= 0.05 or style.get("filter") == "opacity(0)":
        return True
    # A height of 0 with padding is how a box keeps its aspect ratio.
    return (
        _hides_overflow(style)
        and any(_pixels(style.get(name), 9) <= 1 for name in _SIZES)
        and not any(name.startswith("padding") and "%" in style[name] for name in style)
    )


def _hides_overflow(style: dict[str, str]) -> bool:
    return (style.get("overflow") or style.get("overflow-y")) in ("hidden", "clip")


def _pixels(value: str | None, default: float) -> float:
    """A length in pixels, or a plain number."""
    if not value or not (found := _LENGTH.fullmatch(value)):
        return default
    return float(found[1]) * _PIXELS.get(found[2], 1.0)


def _colour(value: str) -> str:
    value = value.replace(" ", "")[:100]
    return _COLOUR_NAMES.get(value, value)
