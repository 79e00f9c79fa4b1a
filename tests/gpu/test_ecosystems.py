"""The recipes of docs/ecosystems.md. Each is skipped where its library is not installed."""

import importlib.util
import os
import shutil
import sys
from unittest import mock

from harness import (
    MIB,
    SOURCE_ROOT,
    TREE,
    GpuTest,
    Profile,
    bare,
    execute,
    line_of,
    unused_stem,
)

EXAMPLES = "examples/ecosystems/"
GPU_FAULTED = """SELECT DISTINCT a.name FROM faults f JOIN allocations a ON a.id = f.allocation_id
                 WHERE f.processor = 'gpu' ORDER BY a.name"""


class EcosystemTest(GpuTest):
    def setUp(self):
        super().setUp()
        guarded = {
            "LD_PRELOAD": str(TREE / "bench/libcuda_guard.so"),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        patch = mock.patch.dict(os.environ, guarded)
        patch.start()
        self.addCleanup(patch.stop)

    def require_program(self, name):
        if not (TREE / name).exists():
            self.skipTest(f"{name} was not built")

    def assert_place(self, rows, source, text):
        places = {(os.path.basename(row["file"] or ""), row["line"]) for row in rows}
        self.assertEqual(places, {(os.path.basename(source), line_of(EXAMPLES + source, text))})

    def assert_array(self, profile, name, source, text):
        """The allocation of that name which the GPU faulted on was made by the line with that text."""
        with self.subTest(name):
            query = """SELECT file, line FROM allocations WHERE name = ?
                       AND id IN (SELECT allocation_id FROM faults WHERE processor = 'gpu')"""
            self.assert_place(profile.rows(query, name), source, text)

    def assert_launch(self, profile, source, text):
        with self.subTest(text):
            query = "SELECT line FROM launches WHERE kind = 'kernel' AND file LIKE '%/' || ?"
            self.assertIn(line_of(EXAMPLES + source, text), profile.column(query, os.path.basename(source)))

    def assert_ranges(self, profile, name, count):
        with self.subTest(f"range {name}"):
            self.assertEqual(profile.one("SELECT count(*) FROM ranges WHERE name = ?", name), count)


class Python(EcosystemTest):
    def run_script(self, package, script, *arguments):
        """The profile of a script, which must print what it prints without uvmprof."""
        if importlib.util.find_spec(package) is None:
            self.skipTest(f"{package} is not installed")
        command = " ".join([sys.executable, str(SOURCE_ROOT / EXAMPLES / script), *arguments])
        plain = bare(command)
        self.assert_status(plain, 0)
        self.assertIn("result", plain.stdout)
        profile = self.clean_run(command)
        self.assertEqual(profile.stdout, plain.stdout)
        return profile

    def test_cupy(self):
        profile = self.run_script("cupy", "cupy_pool.py")
        self.assert_array(profile, "source", "cupy_pool.py", "source = ")
        self.assert_array(profile, "total", "cupy_pool.py", "total = ")
        self.assert_launch(profile, "cupy_pool.py", "total += source")
        self.assert_ranges(profile, "step", 3)
        with self.subTest("both levels"):
            query = """SELECT pool.bytes FROM allocations a JOIN allocations pool ON pool.id = a.parent_id
                       WHERE a.name IN ('source', 'total')"""
            self.assertEqual(profile.column(query), [64 * MIB] * 2)
        with self.subTest("CPU faults"):
            query = """SELECT f.file, f.line FROM faults f JOIN allocations a ON a.id = f.allocation_id
                       WHERE f.processor = 'cpu' AND a.name = 'source'"""
            if sys.version_info < (3, 12):
                self.skipTest("CPU faults get their lines from Python 3.12 on")
            self.assert_place(profile.rows(query), "cupy_pool.py", "memset(source")

    def test_numba(self):
        profile = self.run_script("numba", "numba_managed.py")
        self.assert_array(profile, "x", "numba_managed.py", "x = cuda")
        self.assert_array(profile, "y", "numba_managed.py", "y = cuda")
        self.assert_launch(profile, "numba_managed.py", "kernel[")

    def test_torch_with_a_managed_allocator(self):
        profile = self.run_script("torch", "torch_managed.py", str(TREE / "examples/libmanaged_allocator.so"))
        for name in "xyz":
            self.assert_array(profile, name, "torch_managed.py", f"{name} = ")
        self.assert_launch(profile, "torch_managed.py", "z = x + y")

    def test_plain_torch(self):
        profile = self.run_script("torch", "torch_plain.py")
        self.assert_no_rows(profile, "SELECT * FROM allocations WHERE kind = 'managed'")
        self.assert_launch(profile, "torch_plain.py", "loss = ")
        self.assert_ranges(profile, "step", 3)

    def test_torch_with_its_own_profiler(self):
        profile = self.run_script("torch", "torch_plain.py", "profile")
        self.assert_launch(profile, "torch_plain.py", "batch = ")
        self.assert_ranges(profile, "step", 3)

    def test_jax(self):
        profile = self.run_script("jax", "jax_plain.py")
        self.assertIn("gpu", profile.stdout)
        self.assertGreater(profile.one("SELECT count(*) FROM launches"), 0)


class Cpp(EcosystemTest):
    def test_thrust(self):
        profile = self.clean_run("examples/thrust_vector")
        self.assert_array(profile, "x", "thrust_vector.cu", "> x(n)")
        self.assert_array(profile, "y", "thrust_vector.cu", "> y(n)")
        self.assert_launch(profile, "thrust_vector.cu", "thrust::transform(")

    def test_kokkos(self):
        self.require_program("examples/kokkos_views")
        profile = self.clean_run("examples/kokkos_views")
        self.assert_array(profile, "heat source", "kokkos/kokkos_views.cpp", '"heat source"')
        self.assertEqual(profile.column(GPU_FAULTED), ["heat source", "temperature"])
        self.assert_launch(profile, "kokkos/kokkos_views.cpp", "parallel_for")
        self.assert_ranges(profile, "step", 3)
        self.assert_ranges(profile, "heat", 3)

    def test_the_block_that_was_not_prefetched_is_named(self):
        profile = self.clean_run("examples/pool_blocks")
        self.assertEqual(profile.column(GPU_FAULTED), ["bias"])
        self.assert_array(profile, "bias", "pool_blocks.cu", '"bias"')
        self.assert_ranges(profile, "forward", 1)
        self.assertEqual(self.clean_run("examples/pool_blocks fixed").column(GPU_FAULTED), [])
        blamed = profile.column("SELECT allocation_id FROM findings WHERE kind = 'upload_by_fault'")
        self.assertEqual([profile.allocation_name(allocation) for allocation in blamed], ["bias"])


class Processes(EcosystemTest):
    def test_each_worker_is_recorded_however_it_ends(self):
        profile = self.clean_run("examples/workers")
        query = """SELECT end_reason FROM processes WHERE id IN (SELECT process_id FROM launches)
                   AND id IN (SELECT process_id FROM faults WHERE processor = 'gpu') ORDER BY 1"""
        self.assertEqual(profile.column(query), ["exited", "exited_without_cleanup", "killed"])

    def test_mpi_ranks_fault_inside_the_library(self):
        self.require_program("examples/halo_exchange")
        if shutil.which("mpirun") is None:
            self.skipTest("mpirun is not installed")
        stem = unused_stem(["halo_exchange"])
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
        run = [TREE / "bin/uvmprof", "run", "-o", f"{stem}.%r.sqlite", TREE / "examples/halo_exchange"]
        result = execute(*launcher, *run)
        stem.with_suffix(".log").write_text(result.stdout + result.stderr)
        self.assert_status(result, 0)
        for rank in range(2):
            profile = Profile(0, "", "", stem.with_suffix(f".{rank}.sqlite"))
            with self.subTest(rank=rank):
                self.assertEqual(profile.column("SELECT DISTINCT rank FROM processes"), [rank])
                self.assertEqual(profile.column(GPU_FAULTED), ["field"])
                faults = profile.rows("SELECT file, line, launch_id FROM faults WHERE processor = 'cpu'")
                self.assert_place(faults, "halo_exchange.cu", "MPI_Sendrecv")
                kernels = {launch["id"] for launch in profile.launches_of("advance(")}
                self.assertGreaterEqual(len({fault["launch_id"] for fault in faults} & kernels), 9)
