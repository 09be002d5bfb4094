"""Finds content that a page carries as data for its scripts to draw."""

import json
from html import escape

from selectolax.lexbor import LexborHTMLParser


def discourse_topic(tree: LexborHTMLParser) -> str:
    """The HTML of the posts that Discourse forums preload, or ""."""
    holder = tree.css_first("#data-preloaded")
    if holder is None:
        return ""
    try:
        preloaded = json.loads(holder.attributes.get("data-preloaded") or holder.text())
        key = next(key for key in preloaded if key.removeprefix("topic_").isdecimal())
        topic = json.loads(preloaded[key])
        posts = [
            f"<article><h2>{escape(post['username'])}</h2>{post['cooked']}</article>"
            for post in topic["post_stream"]["posts"]
        ]
        return f"<h1>{escape(topic['title'])}</h1>{''.join(posts)}"
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
        return ""
