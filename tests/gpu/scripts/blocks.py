"""Lets a script say which of its lines is to touch which memory."""

from __future__ import annotations

import ctypes
import json
import sys
from typing import Any

import numpy


def host_view(name: str, address: int, nbytes: int, lines_down: int = 0) -> Any:
    """A NumPy array over the memory, which on the host only the caller's line may touch."""
    line = sys._getframe(1).f_lineno + lines_down
    print(json.dumps({"fact": "block", "name": name, "address": address, "bytes": nbytes, "line": line}))
    return numpy.frombuffer((ctypes.c_char * nbytes).from_address(address), dtype=numpy.float32)
