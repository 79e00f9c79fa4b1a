"""Reports the blocks of CuPy's memory pools to the collector, once the program imports CuPy.

This loads in every Python process of a run, so it imports nothing until then.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

COLLECTOR = os.environ.get("UVMPROF_COLLECTOR")
DEVICE_MEMORY = 2  # cudaMemoryTypeDevice


class PoolHook:
    """A cupy.cuda.MemoryHook. It stays idle until a pool takes memory that can fault."""

    # Idle hooks belong to the class and reporting ones to the instance, so no thread can undo a start.
    # dict is the cheapest callable of Python's own that accepts any keywords.
    alloc_preprocess: Any = dict
    malloc_preprocess: Any = dict
    malloc_postprocess: Any = dict
    free_preprocess: Any = dict
    free_postprocess: Any = dict

    def __init__(self, cupy: ModuleType) -> None:
        self.cupy = cupy
        self.native: Any = None
        self.reports = False

    def load_native_hooks(self) -> None:
        """Not before CUDA has loaded the collector, which would bring its CUPTI ahead of the program's."""
        import ctypes

        native = ctypes.PyDLL(COLLECTOR).uvmprof_cupy_hook
        native.restype = ctypes.py_object
        ignore = native(b"ignore")
        PoolHook.alloc_preprocess = PoolHook.malloc_preprocess = PoolHook.malloc_postprocess = ignore
        PoolHook.free_preprocess = PoolHook.free_postprocess = ignore
        self.native = native

    def alloc_postprocess(self, mem_ptr: int, **_: int) -> None:
        if self.reports or mem_ptr == 0:
            return
        try:
            can_fault = self.cupy.cuda.runtime.pointerGetAttributes(mem_ptr).type != DEVICE_MEMORY
            if self.native is None:
                self.load_native_hooks()
            if can_fault:
                self.free_preprocess = self.native(b"release")
                self.malloc_postprocess = self.native(b"block")
                self.reports = True
        except (ImportError, OSError, RuntimeError, ValueError):
            return  # The program's allocation succeeded, and must not fail for the profiler's sake.


def hook_all_threads(cupy: ModuleType) -> None:
    """CuPy keeps its hooks per thread, so each thread that starts from now on adds its own."""
    import threading

    hooks_of_this_thread = cupy.cuda.memory_hook.get_memory_hooks
    hook = PoolHook(cupy)
    hooks_of_this_thread()["uvmprof"] = hook

    thread_class: Any = threading.Thread
    run_thread = thread_class._bootstrap_inner

    def run_hooked_thread(thread: threading.Thread) -> None:
        hooks_of_this_thread()["uvmprof"] = hook
        run_thread(thread)

    thread_class._bootstrap_inner = run_hooked_thread


class HookingLoader:
    """Stands in for CuPy's loader until the import, which then sees only the real one."""

    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = self.loader
        self.loader.exec_module(module)
        try:
            hook_all_threads(module)
        except AttributeError:
            return  # Some other package named cupy, or a version without these hooks.


class CupyFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "cupy":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = HookingLoader(spec.loader)
                return spec  # type: ignore[no-any-return]
        return None


def watch_for_cupy() -> None:
    if COLLECTOR:
        sys.meta_path.insert(0, CupyFinder())
