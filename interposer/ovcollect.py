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

_PAUSE, _RESUME, _FIND_BEGIN, _FIND_END, _FIND_BUILTIN, _PIPE_BUF = -20310, -20311, -20312, -20313, -20314, 5
_PYTHON_API = [
    "PyCFunction_NewEx",
    "PyUnicode_AsUTF8AndSize",
    "PyErr_Clear",
    "PyObject_CallFunctionObjArgs",
    "Py_IncRef",
]
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def _ask(request: int) -> int:
    if _libc is None:
        return -1
    _libc.fpathconf.restype = ctypes.c_long
    return int(_libc.fpathconf(request, _PIPE_BUF))


def _as_builtin(request: int, mark: Callable[[str], None]) -> Callable[[str], None]:
    """ctypes is slow, so the profiler makes a built-in function. It leaves odd names to `mark`."""
    address = _ask(_FIND_BUILTIN)
    api = getattr(ctypes, "pythonapi", None)
    if address == -1 or not all(hasattr(api, name) for name in _PYTHON_API):
        return mark
    addresses = [ctypes.cast(getattr(api, name), ctypes.c_void_p).value for name in _PYTHON_API]
    table = (ctypes.c_void_p * (len(addresses) + 1))(*addresses, id(None))
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_int, ctypes.c_void_p, ctypes.py_object)(address)
    builtin: Callable[[str], None] = make(request, table, mark)
    return builtin


def _find(request: int) -> Callable[[str], None]:
    address = _ask(request)
    if address == -1:
        return lambda name: None
    # This kind of function keeps the GIL, so no other thread runs for the call's sake.
    function = ctypes.PYFUNCTYPE(None, ctypes.c_char_p, ctypes.c_size_t)(address)

    def mark(name: str) -> None:
        text = str(name).encode(errors="replace")
        function(text, len(text))

    return _as_builtin(request, mark)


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
