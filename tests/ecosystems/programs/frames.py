"""Names a block at each of many kinds of place, and prints the place that the interpreter itself reports."""

import asyncio
import ctypes
import json
import multiprocessing
import os
import sys
import threading

import uvmprof

record = ctypes.CDLL(
    os.environ["UVMPROF_COLLECTOR"]
).uvmprof_record_block  # releases the GIL, as CUDA calls do
places = {}


def here(name):
    caller = sys._getframe(1)
    places[name] = [os.path.abspath(caller.f_code.co_filename), caller.f_lineno]
    return 4096 * len(places), 1, name.encode()


def generator():
    yield record(*here("generator"))


async def coroutine():
    await asyncio.sleep(0)
    record(*here("coroutine"))


def recurse(depth):
    return recurse(depth - 1) if depth else record(*here("deep"))


class Finalised:
    def __del__(self):
        record(*here("finaliser"))


def worker():
    uvmprof.name_block(4096, 1, "in a worker")


if __name__ == "__main__":
    record(*here("module"))
    list(generator())
    asyncio.run(coroutine())
    recurse(300)
    Finalised()
    for turn in range(100):  # long enough for the interpreter to specialise it
        record(*here(f"loop {turn}"))
    # Each of these code objects takes the address of the one before.
    for number, file in enumerate(["a.py", "b.py", "../é.py", "/中.py", "/🚀.py"] * 2):
        exec(compile("\n" * 300 * number + f"record(*here('exec {number}'))", file, "exec"))  # noqa: S102
    thread = threading.Thread(target=lambda: record(*here("thread")))
    thread.start()
    thread.join()
    for method in ("fork", "spawn"):
        process = multiprocessing.get_context(method).Process(target=worker)
        process.start()
        process.join()
    print(json.dumps(places))
