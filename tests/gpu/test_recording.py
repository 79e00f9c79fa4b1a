"""Recordings are complete, fully linked and honest about loss, however the program ends."""

import os
import re
from unittest import mock

from harness import MIB, TREE, GpuTest, bare, line_of, record, record_once, uvmprof

WORKLOADS = "bench/workloads.cu"
MIGRATED = "SELECT sum(bytes) FROM migrations"


class Workloads(GpuTest):
    def check_workload(self, name, mib):
        profile = self.clean_run(f"bench/workloads {name}", "--source", "driver")
        with self.subTest("migrated"):
            self.assertEqual(profile.one(MIGRATED) / MIB, mib)
        with self.subTest("the driver's own counters"):
            for column, direction in (
                ("bytes_to_device", "host_to_device"),
                ("bytes_to_host", "device_to_host"),
            ):
                counted = profile.one(f"SELECT {column} FROM recordings")
                self.assertEqual(counted, profile.one(MIGRATED + " WHERE direction = ?", direction))
        with self.subTest("complete"):
            recordings = profile.rows("SELECT completeness, lost_events FROM recordings")
            self.assertEqual(recordings, [{"completeness": "complete", "lost_events": 0}])
        self.assertGreater(profile.one("SELECT count(*) FROM faults WHERE processor = 'gpu'"), 1000)
        for link in ("allocation_id", "launch_id", "stream_id"):
            self.assert_no_rows(profile, f"SELECT * FROM faults WHERE processor = 'gpu' AND {link} IS NULL")
        for gap in ("allocation_id IS NULL", "line IS NULL", "launch_id IS NULL AND first_touch IS NOT 1"):
            self.assert_no_rows(profile, f"SELECT * FROM faults WHERE processor = 'cpu' AND {gap}")
        self.assert_no_rows(
            profile, "SELECT * FROM migrations WHERE allocation_id IS NULL OR launch_id IS NULL"
        )
        self.assert_no_rows(
            profile, "SELECT * FROM launches WHERE fault_service_ns > 1.05 * (end_ns - start_ns)"
        )
        return profile

    def test_sweep(self):
        profile = self.check_workload("sweep", 3840)
        with self.subTest("host line"):
            lines = profile.column("SELECT DISTINCT line FROM faults WHERE processor = 'cpu'")
            self.assertEqual(lines, [line_of(WORKLOADS, "void sweep(", "data[i] = round")])
        with self.subTest("allocation"):
            line = line_of(WORKLOADS, "void sweep(", "guarded_malloc_managed")
            allocations = profile.rows(
                "SELECT name, line, end_reason FROM allocations WHERE kind = 'managed'"
            )
            self.assertEqual(allocations, [{"name": "data", "line": line, "end_reason": "freed"}])
        with self.subTest("launch line"):
            lines = [launch["line"] for launch in profile.launches_of("update(")]
            self.assertEqual(lines, [line_of(WORKLOADS, "void sweep(", "update<<<")] * 8)

    def test_scatter(self):
        profile = self.check_workload("scatter", 3584)
        query = MIGRATED + " m WHERE (SELECT kind FROM launches WHERE id = m.launch_id) = 'prefetch'"
        self.assertEqual(profile.one(query), 3 * 512 * MIB)

    def test_two_streams(self):
        profile = self.check_workload("two-streams", 1856)
        pairs = profile.rows("""
            SELECT a.line, l.name, f.stream_id FROM faults f
            JOIN allocations a ON a.id = f.allocation_id JOIN launches l ON l.id = f.launch_id
            WHERE f.processor = 'gpu' GROUP BY 1, 2, 3 ORDER BY 1""")
        self.assertEqual([pair["name"].split("(")[0] for pair in pairs], ["update_left", "update_right"])
        self.assertEqual(len({pair["line"] for pair in pairs}), 2)
        self.assertEqual(len({pair["stream_id"] for pair in pairs}), 2)

    def test_every_launch_is_kept(self):
        profile = self.clean_run("bench/workloads launches")
        self.assertEqual(profile.one("SELECT count(end_ns) FROM launches WHERE kind = 'kernel'"), 300_000)

    def test_every_allocation_is_kept(self):
        profile = self.clean_run("bench/workloads allocations")
        self.assertEqual(profile.one("SELECT count(free_ns) FROM allocations WHERE kind = 'managed'"), 1500)
        self.assertEqual(profile.one("SELECT count(DISTINCT allocation_id) FROM faults"), 1500)

    def test_detail_faults_says_that_migrations_are_missing(self):
        profile = self.clean_run("examples/upload_by_fault", "--detail", "faults")
        self.assertEqual(
            profile.one("SELECT state FROM coverage WHERE event_kind = 'migration'"), "not_recorded"
        )
        self.assertGreater(profile.one("SELECT count(*) FROM faults"), 0)


class CuptiSource(GpuTest):
    def test_agrees_with_the_driver_on_a_small_program(self):
        driver, cupti = (
            self.clean_run("bench/api_tour event-sync", "--source", s) for s in ("driver", "cupti")
        )
        for query in (MIGRATED, "SELECT count(*) FROM faults WHERE processor = 'cpu'"):
            with self.subTest(query):
                self.assertGreater(driver.one(query), 0)
                self.assertEqual(cupti.one(query), driver.one(query))

    def test_never_calls_sweep_complete(self):
        profile = self.clean_run("bench/workloads sweep", "--source", "cupti")
        self.assertIn(profile.one("SELECT completeness FROM recordings"), ("lossy", "unknown"))
        self.assertIn(
            profile.one("SELECT state FROM coverage WHERE event_kind = 'gpu_fault'"), ("lossy", "unknown")
        )
        self.assertIsNone(re.search(r"\b(0|no) GPU (page )?faults", profile.stderr), profile.stderr)

    def test_does_not_pass_off_a_sample_as_exact(self):
        profile = self.clean_run("bench/workloads two-streams", "--source", "cupti")
        links = profile.column("SELECT DISTINCT allocation_link FROM faults WHERE processor = 'gpu'")
        self.assertEqual(links, ["sampled"])


class Endings(GpuTest):
    def test_the_program_keeps_its_output(self):
        command = "examples/puzzles rejected-launch fixed"
        self.assertEqual(self.clean_run(command).stdout, bare(command).stdout)

    def test_three_workers_end_in_three_ways(self):
        profile = record_once("examples/puzzles workers")
        self.assert_status(profile, 0)
        endings = dict(re.findall(r"worker (\d+): (\w+)", profile.stdout))
        reasons = {"return": "exited", "_exit": "exited_without_cleanup", "kill": "killed"}
        processes = profile.rows("SELECT * FROM processes JOIN recordings ON process_id = id")
        self.assertCountEqual([str(process["pid"]) for process in processes], endings)
        for process in processes:
            ending = endings[str(process["pid"])]
            with self.subTest(ending):
                self.assertEqual(process["end_reason"], reasons[ending])
                query = "SELECT state FROM coverage WHERE event_kind = 'migration' AND process_id = ?"
                if ending == "kill":
                    # The driver holds migrations back until asked, and a killed process cannot ask.
                    self.assertIn(profile.one(query, process["id"]), ("unknown", "lossy"))
                else:
                    self.assertEqual(profile.one(query, process["id"]), "complete")
                    self.assertEqual(profile.one(MIGRATED + " WHERE process_id = ?", process["id"]), 2 * MIB)
                self.assertEqual(
                    profile.one("SELECT count(*) FROM launches WHERE process_id = ?", process["id"]), 1
                )
                if ending == "return":
                    self.assertEqual(process["completeness"], "complete")

    def test_doctor_passes_its_self_test(self):
        self.assert_status(uvmprof("doctor"), 0)


class Guard(GpuTest):
    def test_sees_allocations_with_and_without_uvmprof(self):
        guarded = {"LD_PRELOAD": str(TREE / "bench/libcuda_guard.so"), "UVMPROF_GUARD_REPORT": "1"}
        with mock.patch.dict(os.environ, guarded):
            static, shared = bare("examples/upload_by_fault"), bare("examples/slow ping-pong fixed")
            profile = record("examples/upload_by_fault")
        for result, mib in ((static, 64), (shared, 16), (profile, 64)):
            self.assert_status(result, 0)
            self.assertIn(f"peak of {mib * MIB} managed bytes", result.stderr)
        self.assertEqual(profile.column("SELECT name FROM allocations WHERE kind = 'managed'"), ["x", "y"])
