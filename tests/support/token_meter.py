"""Counts a Messages API request as the real API bills it: by size, with prefix caching.

A token is four characters of JSON. Each `cache_control` mark stores the prefix up to it, for that
model. A request reads the longest stored prefix, writes from there to its last mark, and pays the
input rate for the rest. Nothing expires.
"""

import hashlib
import json


class TokenMeter:
    def __init__(self):
        self._stored = set()

    def __call__(self, body, reply):
        prefix = hashlib.sha256(body["model"].encode())
        total = read = marked = 0
        lifetime = "5m"
        for block in _blocks(body):
            text = json.dumps({key: block[key] for key in block if key != "cache_control"})
            prefix.update(text.encode())
            total += _tokens(text)
            if prefix.digest() in self._stored:
                read = total
            if mark := block.get("cache_control"):
                self._stored.add(prefix.digest())
                marked, lifetime = total, mark.get("ttl", "5m")
        written = max(0, marked - read)
        return {
            "input_tokens": total - read - written,
            "output_tokens": _tokens(json.dumps(reply)),
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "cache_creation": {f"ephemeral_{lifetime}_input_tokens": written},
        }


def _blocks(body):
    yield from body.get("tools", [])
    for content in (body.get("system", []), *(m["content"] for m in body["messages"])):
        yield from [{"type": "text", "text": content}] if isinstance(content, str) else content


def _tokens(text):
    return -(-len(text) // 4)
