"""Names memory and time for uvmprof. Outside `uvmprof run` every call does nothing."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterator

__all__ = ["name_block", "named_range", "release_block"]


@functools.cache
def _collector() -> ctypes.PyDLL | None:
    path = os.environ.get("UVMPROF_COLLECTOR")
    try:
        return ctypes.PyDLL(path) if path else None
    except OSError:
        return None


def _encoded(name: str) -> bytes:
    return name.encode(errors="replace")


def name_block(address: int, nbytes: int, name: str = "") -> None:
    """Gives part of an allocation a name, a line and a lifetime of its own, as when a pool hands it out."""
    if collector := _collector():
        collector.uvmprof_record_block(ctypes.c_void_p(address), ctypes.c_size_t(nbytes), _encoded(name))


def release_block(address: int) -> None:
    """Ends the block that starts at this address."""
    if collector := _collector():
        collector.uvmprof_record_release(ctypes.c_void_p(address))


@contextlib.contextmanager
def named_range(name: str) -> Iterator[None]:
    """A range of time on this thread, for `uvmprof report --by range`. Also works as a decorator."""
    collector = _collector()
    if collector:
        collector.uvmprof_record_push(_encoded(name))
    try:
        yield
    finally:
        if collector:
            collector.uvmprof_record_pop()
