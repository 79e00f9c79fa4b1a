"""Runs one function under each kind of tool, and prints what each saw."""

import collections
import cProfile
import ctypes
import sys

cuda = ctypes.CDLL("libcuda.so.1")
data, size = ctypes.c_void_p(), ctypes.c_size_t(2 << 20)
seen = collections.Counter()


def double(number):
    return 2 * number


def work():
    cuda.cudaMallocManaged(ctypes.byref(data), size, 1)
    for _ in range(3):
        for number in range(2000):
            double(number)
        cuda.fakeAccess(data, size, 1)


def debugger(frame, event, _):
    seen["debugger", event, frame.f_lineno] += 1
    return debugger


def coverage(code, line):
    seen["coverage", code.co_name, line] += 1
    return sys.monitoring.DISABLE


sys.settrace(debugger)
work()
sys.settrace(None)

sys.monitoring.use_tool_id(sys.monitoring.COVERAGE_ID, "coverage")
sys.monitoring.register_callback(sys.monitoring.COVERAGE_ID, sys.monitoring.events.LINE, coverage)
for function in (work, double):
    sys.monitoring.set_local_events(sys.monitoring.COVERAGE_ID, function.__code__, sys.monitoring.events.LINE)
work()

with cProfile.Profile() as profiler:
    work()
for entry in profiler.getstats():
    seen["profiler", getattr(entry.code, "co_name", ""), 0] += entry.callcount
print(sorted(seen.items()))
