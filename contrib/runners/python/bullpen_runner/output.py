"""Standard output and error, which are the job's log."""

import io
import sys
from typing import Callable, Optional

_fflush: Optional[Callable[[None], int]]
try:
    import ctypes

    _fflush = ctypes.CDLL(None).fflush
except (ImportError, OSError):
    _fflush = None


def prepare() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)


def flush() -> None:
    """Also flushes what extension modules have printed through the C library."""
    for stream in sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__:
        try:
            stream.flush()
        except (AttributeError, OSError, ValueError):
            pass  # The application has replaced or closed it.
    if _fflush:
        _fflush(None)
