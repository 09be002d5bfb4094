"""Adjusts the markup of a few well-known generators, so that the general rules read it well."""

from selectolax.lexbor import LexborHTMLParser

from workers.page.sites import (
    coverage,
    dokuwiki,
    doxygen,
    gitea,
    haddock,
    javadoc,
    latexml,
    mediawiki,
    odoc,
    rustdoc,
    swagger_ui,
)

_SITES = (
    coverage,
    dokuwiki,
    doxygen,
    gitea,
    haddock,
    javadoc,
    latexml,
    mediawiki,
    odoc,
    rustdoc,
    swagger_ui,
)


def adjust_known_site(tree: LexborHTMLParser) -> None:
    if body := tree.body:
        for site in _SITES:
            if site.matches(body):
                site.adjust(body)
