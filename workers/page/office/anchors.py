"""Takes the `<a id>` tags that anydoc writes for link targets out of the text."""

import re

_CODE_OR_ANCHOR = re.compile(
    r"(`{3,}+)[^`\n]*+\n(?s:.*?)(?:^[ >]*+\1|\Z)|\\.|`[^`\n]*+`"
    r'|^<a id="([^"\n]{1,300})"></a>\n\n|<a id="([^"\n]{1,300})"></a>',
    re.M,
)


def without_anchor_tags(markdown: str) -> tuple[str, dict[str, int]]:
    """The text, and the offset in it of each tag that was taken out."""
    parts, anchors, position, length = [], {}, 0, 0
    for match in _CODE_OR_ANCHOR.finditer(markdown) if '<a id="' in markdown else ():
        if name := match[2] or match[3]:
            parts.append(before := markdown[position : match.start()])
            position, length = match.end(), length + len(before)
            anchors[name] = length
    text = "".join([*parts, markdown[position:]])
    # A tag may be inside a heading or a paragraph, which it then names.
    return text, {
        name: text.rfind("\n", max(at - 2000, 0), at) + 1 or (at if at > 2000 else 0)
        for name, at in anchors.items()
    }
