"""Touches a block of managed memory in each of many ways, and prints the line that touched each."""

import asyncio
import concurrent.futures
import contextlib
import ctypes
import json
import os
import sys
import threading
import time

BLOCK = 2 << 20
cuda = ctypes.CDLL("libcuda.so.1")
touch = cuda.fakeAccess  # releases the GIL, as NumPy does
touch.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
memory = ctypes.c_void_p()
blocks = []


def block(name, lines_down=0):
    address = memory.value + BLOCK * len(blocks)
    line = sys._getframe(1).f_lineno + lines_down
    blocks.append({"fact": "block", "name": name, "address": address, "bytes": BLOCK, "line": line})
    return address, BLOCK, 1


def allocate():
    cuda.cudaMallocManaged(ctypes.byref(memory), ctypes.c_size_t(32 * BLOCK), 1)
    touch(*block("while the main thread waits"))


def in_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def generator():
    touch(*block("generator"), *(yield))
    yield


def suspended():
    touch(*(yield))
    yield


async def coroutine():
    touch(*await asyncio.sleep(0, block("coroutine")))


def fail():
    raise KeyError


def spin(turns):
    total = 0
    for turn in range(turns):
        total += turn


def calm_down():
    """Lets the collector hear its muted lines again."""
    time.sleep(0.3)


early = suspended()
next(early)
in_thread(allocate)

touch(*block("module"))
touch(block("one page")[0], 1, 1)
early.send(block("suspended", suspended.__code__.co_firstlineno + 1 - sys._getframe().f_lineno))
running = generator()
next(running)
running.send(())
asyncio.run(coroutine())
in_thread(lambda: touch(*block("thread")))
with contextlib.ExitStack() as library:
    library.callback(touch, *block("library", -1))
with contextlib.suppress(KeyError), contextlib.ExitStack() as library:
    library.callback(touch, *block("library after an exception", -1))
    library.callback(fail)
touch(*block("in a line that outlasts the wait for late events")), time.sleep(0.4)
with concurrent.futures.ThreadPoolExecutor() as library:
    library.submit(touch, *block("a library's thread")).result()

for _ in range(3):
    spin(100_000)
    touch(*block("soon after a hot loop"))
calm_down()

start = block("in a hot loop", 2)[0]
for offset in range(0, BLOCK, 64):
    touch(start + offset, 1, 1)
calm_down()

start = block("late in a hot loop", 2)[0]
for offset in range(-BLOCK, BLOCK, 64):
    touch(start + offset, 1, 1)
    offset += 1
calm_down()

if os.fork() == 0:
    with contextlib.suppress(KeyError):
        fail()
    os._exit(0)
assert os.wait()[1] == 0
touch(*block("after all that"))
print(*map(json.dumps, blocks), sep="\n")
