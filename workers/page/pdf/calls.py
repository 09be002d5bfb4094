"""Quick calls into PDFium, for the functions that are called for each word or drawn object."""

import ctypes
from collections.abc import Callable
from typing import Any


def untyped(function: Any, result: Any = ctypes.c_int) -> Callable[..., Any]:
    """The same C function without ctypes' checks, which take most of the time of a call.

    Pass only C ints, ctypes pointers, arrays and `byref`: a bare address would be cut to 32 bits.
    The call keeps the GIL.
    """
    address = ctypes.cast(function, ctypes.c_void_p).value
    assert address
    return ctypes.PYFUNCTYPE(result)(address)
