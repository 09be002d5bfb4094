"""Adjusts the markup of a few well-known generators, so that the general rules read it well."""

from selectolax.lexbor import LexborHTMLParser

from workers.page.sites import doxygen, gitea, javadoc, latexml, mediawiki, rustdoc

_SITES = (
    (doxygen.matches, doxygen.adjust),
    (gitea.matches, gitea.adjust),
    (javadoc.matches, javadoc.adjust),
    (latexml.matches, latexml.adjust),
    (mediawiki.matches, mediawiki.adjust),
    (rustdoc.matches, rustdoc.adjust),
)


def adjust_known_site(tree: LexborHTMLParser) -> None:
    if body := tree.body:
        for matches, adjust in _SITES:
            if matches(body):
                adjust(body)
