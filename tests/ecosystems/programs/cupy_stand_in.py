"""Calls memory hooks as CuPy 14's pool does: those of the calling thread, with these keywords."""

import threading
from types import SimpleNamespace

DEVICE, MANAGED = 2, 3
_thread = threading.local()
_chunks = {}


def get_memory_hooks():
    return vars(_thread).setdefault("hooks", {})


def _call(event, **keywords):
    for hook in get_memory_hooks().values():
        getattr(hook, event)(device_id=0, **keywords)


def grow(address, kind):
    _call("alloc_preprocess", mem_size=1 << 20)
    _chunks[address] = SimpleNamespace(type=kind)
    _call("alloc_postprocess", mem_size=1 << 20, mem_ptr=address)


def empty(size, address):
    _call("malloc_preprocess", size=size, mem_size=512)
    _call("malloc_postprocess", size=size, mem_size=512, mem_ptr=address, pmem_id=1)
    return address


def free(address):
    _call("free_preprocess", mem_size=512, mem_ptr=address, pmem_id=1)
    _call("free_postprocess", mem_size=512, mem_ptr=address, pmem_id=1)


cuda = SimpleNamespace(
    memory_hook=SimpleNamespace(get_memory_hooks=get_memory_hooks),
    runtime=SimpleNamespace(pointerGetAttributes=_chunks.get),
)
