"""A parser child whose page says how to misbehave. A well-behaved page gives the child's pid."""

import atexit
import os
import time
from pathlib import Path

from protocol.errors import Cause, ErrorKind, Failure
from protocol.results import Page
from workers.parser_child import serve


def read_document(body, content_type, url, formats, **options):
    match body.rstrip():
        case b"hang":
            Path(url).write_text(str(os.getpid()))
            while Path(url).exists():
                time.sleep(0.01)
        case b"crash":
            os._exit(11)
        case b"leave":  # As a dying child looks before its exit is reported.
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            atexit.register(time.sleep, 100)
        case b"bug":
            raise KeyError("words from the page")
        case b"swell":
            _ = b"x" * 300_000_000
            time.sleep(100)
        case b"plump":
            _ = b"x" * 120_000_000
            time.sleep(100)
        case b"gone":
            raise Failure(ErrorKind.FATAL, "gone", Cause.TARGET)
        case b"huge":
            return Page(url, markdown="x" * 40_000_000)
        case b"chatter":
            os.write(1, b"a library's banner\n")
    return Page(url, title=str(os.getpid()), markdown=" ".join(os.environ.values()))


serve(read_document=read_document)
