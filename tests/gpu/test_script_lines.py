"""Lines that no CUDA call gives away: of host accesses, of autograd's work and of PyTorch's tensors."""

import importlib.util
import sys

from harness import MIB, SOURCE_ROOT, TREE, faults_in, line_of
from test_ecosystems import GPU_FAULTED, EcosystemTest

SCRIPTS = SOURCE_ROOT / "tests/gpu/scripts"
ALLOCATOR = TREE / "examples/libmanaged_allocator.so"
ON_AUTOGRADS_THREAD = "thread_id != (SELECT pid FROM processes WHERE id = process_id)"


class Lines(EcosystemTest):
    def run_script(self, package, script):
        if importlib.util.find_spec(package) is None:
            self.skipTest(f"{package} is not installed")
        return self.clean_run(f"{sys.executable} -B {SCRIPTS / script} {ALLOCATOR}")

    def assert_lines(self, profile):
        """Each block's CPU faults have its line. Only in a hot loop may they be less than exact."""
        blocks = {block["name"]: block for block in profile.facts("block")}
        self.assertTrue(blocks)
        for name, block in blocks.items():
            with self.subTest(name):
                faults = faults_in(profile, block)
                right = [link for line, link in faults if line == block["line"]]
                print(f"{name}: {len(right)} of {len(faults)} right, {right.count('exact')} exact")
                self.assertTrue(faults)
                self.assertEqual({line for line, _ in faults}, {block["line"]})
                if name != "hot loop":
                    self.assertIn("exact", right)

    def require_line_events(self):
        if sys.version_info < (3, 12):
            self.skipTest("CPU faults get their lines from Python 3.12 on")

    def test_numpy_on_a_cupy_array(self):
        self.require_line_events()
        self.assert_lines(self.run_script("cupy", "numpy_on_cupy.py"))

    def test_numpy_on_tensors(self):
        self.require_line_events()
        self.assert_lines(self.run_script("torch", "torch_training.py"))

    def test_autograds_work_has_the_line_of_backward(self):
        profile = self.run_script("torch", "torch_training.py")
        script = SCRIPTS / "torch_training.py"
        for view in ("allocations", "launches"):
            with self.subTest(view):
                places = profile.rows(f"SELECT DISTINCT file, line FROM {view} WHERE {ON_AUTOGRADS_THREAD}")
                self.assertEqual(places, [{"file": str(script), "line": line_of(script, "backward()")}])

    def test_the_caching_allocators_blocks_are_named(self):
        profile = self.run_script("torch", "torch_pool.py")
        query = """SELECT a.name, a.kind, a.line, pool.bytes FROM allocations a
                   JOIN allocations pool ON pool.id = a.parent_id ORDER BY a.alloc_ns"""
        segments = [("on_device", "device", 2)] + [(n, "managed", 20) for n in ("unused", "source", "total")]
        expected = [
            (name, kind, line_of(SCRIPTS / "torch_pool.py", f"{name} = "), mib * MIB)
            for name, kind, mib in segments
        ]
        self.assertEqual([tuple(row.values()) for row in profile.rows(query)], expected)
        self.assertEqual(profile.column(GPU_FAULTED), ["source", "total"])

    def test_read_into_managed_memory(self):
        self.assert_lines(self.clean_run("bench/api_tour system-calls"))
