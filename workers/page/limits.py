"""The pipeline's stated limits, and the error that refuses a document."""

from protocol.errors import Cause, ErrorCode, ErrorKind, Failure

MAX_DEPTH = 512  # where Chromium, too, stops nesting elements
MAX_TAGS = 1_000_000
MAX_PDF_PAGES = 1_000  # in one read
PDF_PART_PAGES = 100  # A longer PDF is read in parts of this size.
MAX_PDF_SECONDS = 7  # The pages read by then are a part, well inside the reader's time-out.
MAX_PDF_CHARS = 10_000_000
MAX_PDF_STREAM_BYTES = 25_000_000
MAX_PDF_UNPACKED_BYTES = 250_000_000


def unreadable(message: str, code: ErrorCode | None = None) -> Failure:
    """The document is at fault, though another reader might still manage it."""
    return Failure(ErrorKind.PERMANENT, message, Cause.TARGET, code=code)


def nothing_to_read(message: str) -> Failure:
    """Every reader would be sent the same response, so no other is asked, or paid."""
    return Failure(ErrorKind.FATAL, message, Cause.TARGET)


def too_deep() -> Failure:
    return unreadable(f"the page nests elements deeper than the limit of {MAX_DEPTH}")
