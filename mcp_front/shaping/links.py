"""Focus for `links`: those whose text or address answers a question."""

from urllib.parse import unquote

from mcp_front.shaping.ranking import best_matches

_WEAKEST_SHARE = 0.5  # of the best score


def focus_links(links: list[str], texts: list[str], question: str) -> list[int]:
    """Return the indexes of the links that match, best first."""
    labels = [f"{text} {unquote(link)}" for link, text in zip(links, texts, strict=True)]
    return best_matches(labels, question, _WEAKEST_SHARE)
