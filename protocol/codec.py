"""Messages to frames and back. No sockets here."""

import sys
import warnings
from collections.abc import Callable
from typing import Any, get_args

import msgpack
import msgspec

from protocol.messages import Message, Reply
from protocol.repair import repair_reply

MAX_FRAME_BYTES = 32 * 1024 * 1024
# A frame of millions of tiny values would hold up whoever decodes it.
MAX_VALUES = 100_000

_TYPES = {kind.__struct_config__.tag: kind for kind in get_args(Message)}

if sys.platform == "win32":
    # pyzmq warns that it polls in a thread there, which is what we want: the other kind of loop
    # cannot run subprocesses. Both ends of every ZeroMQ socket import this module.
    warnings.filterwarnings("ignore", "Proactor event loop does not implement", RuntimeWarning)


class BadFrame(ValueError):
    """The frame is not a valid message, or the message does not fit a frame."""


def encode(message: Message) -> bytes:
    """Raises BadFrame for a message past a limit, since the receiver would drop its sender."""
    fields = msgspec.to_builtins(message)
    frame: bytes = msgpack.packb(fields, unicode_errors="replace")
    _check_size(frame)
    # A value takes at least one byte, so a short frame need not be counted.
    if len(frame) > MAX_VALUES and (count := _count_values(fields)) > MAX_VALUES:
        raise BadFrame(f"{count:,} values is over the frame limit of {MAX_VALUES:,}")
    return frame


def decode(frame: bytes, on_loss: Callable[[str], object] = lambda _: None) -> Message | None:
    """Return the message, or None for a type that a later version added.

    `on_loss` is told of each invalid part that was left out of a reply.
    """
    _check_size(frame)
    fields = _unpack(frame)
    if not isinstance(fields, dict) or not isinstance(fields.get("type"), str):
        raise BadFrame("a message must be a map with a string `type`")
    if fields["type"] not in _TYPES:
        return None
    try:
        return _convert(fields)
    except BadFrame:
        if _TYPES[fields["type"]] is not Reply:
            raise
    for loss in repair_reply(fields):
        on_loss(loss)
    return _convert(fields)


def _convert(fields: dict[str, Any]) -> Message:
    try:
        message: Message = msgspec.convert(fields, _TYPES[fields["type"]])
    except msgspec.ValidationError as error:
        raise BadFrame(f"invalid {fields['type']}: {error}") from None
    return message


def _check_size(frame: bytes) -> None:
    if len(frame) > MAX_FRAME_BYTES:
        raise BadFrame(f"{len(frame):,} bytes is over the frame limit of {MAX_FRAME_BYTES:,}")


def _count_values(value: object) -> int:
    if isinstance(value, dict):
        return len(value) + sum(map(_count_values, value.values()))
    if not isinstance(value, list | tuple) or not value:
        return 0
    # A list's items are all of one type, so a list of text need not be walked.
    return len(value) + (0 if isinstance(value[0], str) else sum(map(_count_values, value)))


def _unpack(frame: bytes) -> Any:
    values = 0

    def counted(container: Any) -> Any:
        nonlocal values
        values += len(container)
        if values > MAX_VALUES:
            raise ValueError(f"more than {MAX_VALUES:,} values")
        return container

    def without_nils(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in counted(fields).items() if value is not None}

    try:
        return msgpack.unpackb(
            frame,
            object_hook=without_nils,
            list_hook=counted,
            max_array_len=MAX_VALUES,
            max_map_len=MAX_VALUES,
            unicode_errors="replace",
        )
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise BadFrame(f"not one msgpack value: {error or type(error).__name__}") from None
