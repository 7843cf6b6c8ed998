"""The calls of ovcollect.h, for Python. Copy this file beside the program, or put its folder on PYTHONPATH.

Each function makes a call of libc's that only the profiler gives a meaning to, so without it the program
runs as before.

    with ovcollect.region("solve"):
        solve()
"""

import contextlib
import ctypes
import sys
from typing import Callable

_PAUSE, _RESUME, _FIND_BEGIN, _FIND_END, _PIPE_BUF = -20310, -20311, -20312, -20313, 5
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def _find(request: int) -> Callable[[str], None]:
    if _libc is not None:
        _libc.fpathconf.restype = ctypes.c_long
    address = -1 if _libc is None else _libc.fpathconf(request, _PIPE_BUF)
    if address == -1:
        return lambda name: None
    # This kind of function keeps the GIL, so no other thread runs for the call's sake.
    function = ctypes.PYFUNCTYPE(None, ctypes.c_char_p, ctypes.c_size_t)(address)

    def mark(name: str) -> None:
        text = str(name).encode(errors="replace")
        function(text, len(text))

    return mark


# Begin and end a named region of the calling thread.
begin = _find(_FIND_BEGIN)
end = _find(_FIND_END)


class region(contextlib.ContextDecorator):
    """A named region, for `with` or as a decorator."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        begin(self.name)

    def __exit__(self, *exception: object) -> None:
        end(self.name)


def pause() -> bool:
    """Pauses sampling in all threads. Returns whether the profiler is there."""
    return _libc is not None and bool(_libc.fsync(_PAUSE) == 0)


def resume() -> bool:
    return _libc is not None and bool(_libc.fsync(_RESUME) == 0)
