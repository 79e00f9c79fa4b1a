"""The guard, preloaded into Python programs that call a mock libcuda."""

import os
import subprocess
import sys
import tempfile
import unittest

STOPPED = 99
MIB = 1 << 20

PRELUDE = """
import os, sys
from ctypes import *
cuda = CDLL("libcuda.so.1")
ALLOCATE = CFUNCTYPE(c_int, POINTER(c_uint64), c_size_t, c_uint)
FREE = CFUNCTYPE(c_int, c_uint64)
LOOK_UP = CFUNCTYPE(c_int, c_char_p, POINTER(c_void_p), c_int, c_uint64, c_void_p)
allocate_managed, free = cast(cuda.cuMemAllocManaged, ALLOCATE), cast(cuda.cuMemFree_v2, FREE)

def allocate(mib, flags=1):
    address = c_uint64()
    allocate_managed(byref(address), mib << 20, flags)
    return address.value

def look_up(through, name, signature):
    function = c_void_p()
    cast(through, LOOK_UP)(name, byref(function), 13000, 0, None)
    return cast(function, signature)

def allocate_from_pool(pool_type, mib):
    pool, address = c_void_p(), c_uint64()
    cuda.cuMemPoolCreate(byref(pool), byref(c_int(pool_type)))
    cuda.cuMemAllocFromPoolAsync(byref(address), c_size_t(mib << 20), pool, None)
    return address
"""

# What the CUDA runtime does: it even looks up the look-up function.
AS_THE_RUNTIME = """
second_look_up = look_up(cuda.cuGetProcAddress_v2, b"cuGetProcAddress", LOOK_UP)
allocate_managed = look_up(second_look_up, b"cuMemAllocManaged", ALLOCATE)
free = look_up(second_look_up, b"cuMemFree", FREE)
"""


class GuardTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.environment = dict(
            os.environ,
            LD_PRELOAD=os.environ["GUARD_LIBRARY"],
            LD_LIBRARY_PATH=os.environ["MOCK_FOLDER"],
            UVMPROF_GUARD_FILE=os.path.join(folder.name, "ledger"),
        )

    def run_program(self, code, **environment):
        command = [sys.executable, "-S", "-c", PRELUDE + code]
        return subprocess.run(
            command, env=self.environment | environment, capture_output=True, text=True, timeout=60
        )

    def start_holder(self, mib):
        command = [sys.executable, "-S", "-c", PRELUDE + f"allocate({mib}); sys.stdin.read()"]
        holder = subprocess.Popen(
            command, env=self.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.addCleanup(holder.communicate)
        self.assertIn("driver allocated", holder.stdout.readline())
        return holder

    def test_stops_before_the_driver_sees_the_request(self):
        for way in ("", AS_THE_RUNTIME):
            result = self.run_program(way + "free(allocate(2000)); allocate(2047); allocate(1); allocate(3)")
            self.assertEqual(result.returncode, STOPPED, result.stderr)
            self.assertEqual(result.stdout.split()[2::3], [str(mib * MIB) for mib in (2000, 2047, 1)])
            self.assertIn("2 GiB", result.stderr)

    def test_a_size_that_would_wrap_the_sum_is_stopped(self):
        self.assertEqual(self.run_program("allocate(2); allocate((1 << 44) - 1)").returncode, STOPPED)

    def test_a_refused_request_is_not_counted(self):
        self.assertEqual(self.run_program("allocate(2000, flags=0); allocate(2000)").returncode, 0)

    def test_counts_other_processes_until_they_die(self):
        first, _ = self.start_holder(1000), self.start_holder(500)
        self.assertEqual(self.run_program("allocate(548)").returncode, 0)
        self.assertEqual(self.run_program("allocate(549)").returncode, STOPPED)
        first.kill()
        first.wait()
        self.assertEqual(self.run_program("allocate(1548)").returncode, 0)
        self.assertEqual(self.run_program("allocate(1549)").returncode, STOPPED)

    def test_a_forked_child_has_a_share_of_its_own(self):
        code = "allocate(1000)\nif os.fork() == 0: allocate({}); os._exit(0)\nsys.exit(os.wait()[1] >> 8)"
        self.assertEqual(self.run_program(code.format(1048)).returncode, 0)
        self.assertEqual(self.run_program(code.format(1049)).returncode, STOPPED)

    def test_keeps_to_a_quarter_of_a_small_card(self):
        self.assertEqual(self.run_program("allocate(256)", MOCK_FREE_MIB="1024").returncode, 0)
        self.assertEqual(self.run_program("allocate(257)", MOCK_FREE_MIB="1024").returncode, STOPPED)

    def test_counts_managed_pools_only(self):
        self.assertEqual(self.run_program("allocate_from_pool(1, 4096)").returncode, 0)
        self.assertEqual(self.run_program("allocate_from_pool(2, 2049)").returncode, STOPPED)
        freed = "cuda.cuMemFreeAsync(allocate_from_pool(2, 2000), None); allocate(2000)"
        self.assertEqual(self.run_program(freed).returncode, 0)

    def test_reports_its_peak_when_asked(self):
        code = "free(allocate(7)); allocate(3)"
        self.assertEqual(self.run_program(code).stderr, "")
        self.assertIn(f"peak of {7 * MIB} ", self.run_program(code, UVMPROF_GUARD_REPORT="1").stderr)

    def test_stops_when_it_cannot_count(self):
        missing = self.environment["UVMPROF_GUARD_FILE"] + "/no/such/folder"
        result = self.run_program("allocate(1)", UVMPROF_GUARD_FILE=missing)
        self.assertEqual((result.returncode, result.stdout), (STOPPED, ""))

    def test_other_look_ups_keep_their_meaning(self):
        result = self.run_program("print(cuda.finds_itself(), hasattr(cuda, 'cuMemGetMemPool'))")
        self.assertEqual(result.stdout, "1 False\n")


if __name__ == "__main__":
    unittest.main()
