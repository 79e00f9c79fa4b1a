"""Calls beyond the usual ones, known or not, never lead to a wrong link, finding or warning."""

import sys
from pathlib import Path

from fake_gpu import TREE, UVMPROF, FakeGpuTest, line_in

PACKAGE = Path(__file__).resolve().parents[2] / "python"
UNSYNCHRONIZED = "SELECT count(*) FROM findings WHERE kind = 'unsynchronized_host_access'"
GPU_LINKS = "SELECT DISTINCT launch_link FROM faults WHERE processor = 'gpu'"


class RareCalls(FakeGpuTest):
    def test_every_way_of_waiting_counts(self):
        ways = ("none", "a host function", "CUDA 13's wait", "an unknown call", "an unknown event", "a value")
        for number, way in enumerate(ways):
            with self.subTest(way):
                self.assertEqual(self.record(f"read_after={number}").one(UNSYNCHRONIZED), way == "none")

    def test_work_from_an_unknown_call_is_a_rival(self):
        for is_kernel in (0, 1):
            profile = self.record(f"future_work={is_kernel}")
            self.assertEqual(profile.column(GPU_LINKS), ["ambiguous"])
            doubts = self.table(profile, "SELECT kind, count, detail FROM doubts ORDER BY kind")
            self.assertEqual(doubts, [("nameless_work", 1, None), ("unknown_call", 1, "cuLaunchSomehow")])

    def test_one_unmapping_ends_every_mapping_that_it_covers(self):
        ended = self.record("mappings").column("SELECT free_ns NOT NULL FROM allocations ORDER BY address")
        self.assertEqual(ended, [1, 1, 1, 0])

    def test_imported_memory_is_not_a_dangling_pointer(self):
        self.assertEqual(self.record("imported").rows("SELECT * FROM warnings"), [])

    def test_every_range_of_a_refused_batch_is_rejected(self):
        self.assertEqual(self.record("refused_prefetches").column("SELECT rejected FROM launches"), [1, 1])

    def test_a_refused_instantiation_costs_later_graphs_no_line(self):
        lines = self.record("refused_instantiation graph").column(
            "SELECT DISTINCT line FROM launches ORDER BY 1"
        )
        self.assertEqual(
            lines, [line_in("paging.cpp", "graph", text) for text in ("launch<fill>", "launch<scan>")]
        )

    def test_a_host_copy_keeps_its_line_without_a_plt_and_past_another_gpus_reset(self):
        for arguments in ([], ["reset"]):
            profile = self.record([TREE / "tests/fake/no_plt_app", *arguments], fake="gpus=2")
            self.assertEqual(profile.column("SELECT DISTINCT line_link FROM faults"), ["exact"])

    def test_a_fault_inside_a_system_call_has_the_calls_line(self):
        query = "SELECT DISTINCT line, line_link FROM faults ORDER BY 1"
        calls = ("(read(", "(pread(", "(write(", "(readv(")
        expected = [(line_in("rare_calls.cpp", "system_calls", call), "exact") for call in calls]
        self.assertEqual(self.table(self.record("system_calls"), query), expected)

    def test_cuda_starts_at_its_first_call_and_not_at_an_earlier_range(self):
        script = (
            "import ctypes, time, uvmprof\n"
            "with uvmprof.named_range('load'): time.sleep(0.2)\n"
            "ctypes.CDLL('libcuda.so.1').cuInit(0)"
        )
        if b"__asan_init" in UVMPROF.read_bytes():
            self.skipTest("Python cannot load a sanitized collector by itself")
        profile = self.record([sys.executable, "-B", "-c", script], env={"PYTHONPATH": str(PACKAGE)})
        self.assertGreaterEqual(
            profile.one("SELECT start_ns FROM processes"), profile.one("SELECT end_ns FROM ranges")
        )

    def test_a_stream_keeps_its_own_gpu(self):
        profile = self.record("foreign_stream", fake="gpus=2")
        self.assertEqual(profile.column(GPU_LINKS), ["exact"])
        self.assertEqual(profile.one("SELECT ordinal FROM launches JOIN devices d ON d.id = device_id"), 1)
        self.assertEqual(
            profile.one("SELECT stream_id FROM synchronizations"),
            profile.one("SELECT stream_id FROM launches"),
        )
