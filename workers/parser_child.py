"""One parser process: it reads a job from stdin, writes the reply to stdout, and repeats.

Each frame is its length and then msgpack. The first frame out is empty, and says "ready".
"""

import gc
import os
import signal
import struct
import sys
import traceback
from collections.abc import Callable
from typing import BinaryIO

import msgpack

from protocol.codec import encode
from protocol.errors import Cause, ErrorKind, Failure
from protocol.messages import Reply
from protocol.results import Page
from workers.truncation import encode_reply

LENGTH = struct.Struct("!I")
MAX_PARSE_S = 120
_SAMPLE_PAGE = b"<title>Sample</title><h1>Sample</h1><p>A sentence, with a <a href=/>link</a>." * 20


def serve(**readers: Callable[..., Page]) -> None:
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # What a library prints goes to stderr, not between the frames.
        # Collecting during a parse walks the tree many times, and adds 20% to a large page.
        gc.disable()
        gc.freeze()
        _send(replies, b"")
        while header := sys.stdin.buffer.read(LENGTH.size):
            _die_after(MAX_PARSE_S)
            _send(replies, _answer(readers, sys.stdin.buffer.read(*LENGTH.unpack(header))))
            _die_after(0)
            gc.collect(0)


def _answer(readers: dict[str, Callable[..., Page]], job: bytes) -> bytes:
    name, arguments, options = msgpack.unpackb(job, use_list=False)
    try:
        return encode_reply(Reply.of("", readers[name](*arguments, **options)))
    except Failure as failure:
        return encode(Reply.of("", failure))
    except Exception as error:
        # The error's own text may quote the page, and this goes to a log.
        traceback.print_tb(error.__traceback__, limit=-5)
        message = f"the page could not be parsed ({type(error).__name__})"
    return encode(Reply.of("", Failure(ErrorKind.PERMANENT, message, Cause.TARGET)))


def _send(replies: BinaryIO, frame: bytes) -> None:
    replies.write(LENGTH.pack(len(frame)) + frame)
    replies.flush()


def _die_after(seconds: int) -> None:
    """Ends a child that has lost its parent while stuck in C code, where it reads no stdin."""
    if sys.platform != "win32":
        signal.alarm(seconds)


if __name__ == "__main__":
    gc.disable()  # Imports make many objects and no garbage.
    from workers.page.pipeline import read_document, read_markdown
    from workers.site_readers.document import read_site

    # Loads the HTML reader and its model, so that the first real page does not wait for them.
    read_document(_SAMPLE_PAGE, "text/html", "https://example.org/", ["markdown"])
    serve(read_document=read_document, read_markdown=read_markdown, read_site=read_site)
