"""What is recorded, and how it is linked, from the collector to the public views."""

import subprocess

from fake_gpu import MIB, TREE, FakeGpuTest, line_in, truth

GPU_LINKS = """SELECT DISTINCT a.name, substr(l.name, 1, instr(l.name || '(', '(') - 1) AS launch
               FROM faults f LEFT JOIN allocations a ON a.id = f.allocation_id
               LEFT JOIN launches l ON l.id = f.launch_id
               WHERE f.processor = 'gpu' ORDER BY 1, 2"""


class DriverSource(FakeGpuTest):
    def test_every_fault_has_its_allocation_launch_stream_and_line(self):
        profile = self.record("upload truth")
        self.assert_whole(profile)
        self.assertEqual(profile.one("SELECT source FROM recordings"), "driver")
        self.assertEqual(self.table(profile, GPU_LINKS), [("x", "add"), ("y", "add")])
        first = profile.launches_of("add")[0]
        self.assertEqual(first["line"], line_in("paging.cpp", "upload", "launch<add>"))
        query = "SELECT DISTINCT launch_id, stream_id FROM faults WHERE processor = 'gpu'"
        self.assertEqual(self.table(profile, query), [(first["id"], first["stream_id"])])
        query = """SELECT a.name, f.line, f.launch_id, count(*)
                   FROM faults f JOIN allocations a ON a.id = allocation_id
                   WHERE processor = 'cpu' GROUP BY 1, 2, 3 ORDER BY 2"""
        self.assertEqual(
            self.table(profile, query),
            [
                ("x", line_in("paging.cpp", "upload", "host_write(x"), None, 12),
                ("y", line_in("paging.cpp", "upload", "host_write(y"), None, 12),
                ("y", line_in("paging.cpp", "upload", "host_read(y"), first["id"], 12),
            ],
        )

    def test_the_machine_is_described(self):
        profile = self.record("upload", fake="driver=570.86.15")
        self.assertEqual(profile.one("SELECT driver_version FROM processes"), "570.86.15")
        query = "SELECT name, compute_capability, memory_bytes, demand_paging, system_memory FROM devices"
        self.assertEqual(self.table(profile, query), [("Fake GPU", "9.0", 4096 * MIB, 1, "none")])

    def test_concurrent_streams_keep_their_own_faults(self):
        profile = self.record("two_streams truth")
        self.assert_whole(profile)
        self.assertEqual(self.table(profile, GPU_LINKS), [("left", "fill"), ("right", "scan")])
        self.assertEqual(
            profile.one("SELECT count(DISTINCT stream_id) FROM faults WHERE processor = 'gpu'"), 2
        )

    def test_threads_that_reuse_addresses(self):
        profile = self.record("threads truth")
        self.assert_whole(profile)
        query = """SELECT count(*), count(DISTINCT f.allocation_id), count(DISTINCT f.launch_id) FROM faults f
                   JOIN allocations a ON a.id = f.allocation_id JOIN launches l ON l.id = f.launch_id
                   WHERE processor = 'gpu' AND a.thread_id = l.thread_id"""
        self.assertEqual(self.table(profile, query), [(truth(profile)["gpu_faults"], 40, 40)])

    def test_a_graph_has_a_launch_for_each_node_that_ran_and_none_for_its_capture(self):
        profile = self.record("graph truth")
        self.assert_whole(profile)
        self.assertEqual(self.table(profile, GPU_LINKS), [("first", "fill"), ("second", "scan")])
        self.assertEqual(self.table(profile, "SELECT count(*), count(graph_node) FROM launches"), [(6, 6)])

    def test_arguments_settle_a_shared_page(self):
        self.assertEqual(self.table(self.record("shared_page"), GPU_LINKS), [("for_gpu", "fill")])

    def test_copies_and_memsets_fault_too(self):
        profile = self.record("copies truth")
        self.assert_whole(profile)
        self.assertEqual(
            self.table(profile, GPU_LINKS), [("cleared", "cuMemsetD8Async"), ("copied", "cudaMemcpy")]
        )

    def test_a_prefetch_owns_its_migrations(self):
        profile = self.record("prefetched truth")
        self.assert_whole(profile)
        query = """SELECT cause, l.kind, sum(m.bytes)
                   FROM migrations m LEFT JOIN launches l ON l.id = launch_id GROUP BY 1, 2"""
        self.assertEqual(self.table(profile, query), [("prefetch_call", "prefetch", 4 * MIB)])

    def test_a_managed_variable_is_one_allocation_with_its_name(self):
        profile = self.record("variable")
        self.assertEqual(
            self.table(profile, "SELECT name, kind, bytes FROM allocations"), [("counter", "managed", 8)]
        )
        self.assertEqual(self.table(profile, GPU_LINKS), [("counter", "fill")])

    def test_a_reset_in_mid_run(self):
        profile = self.record("prefetched reset upload truth")
        self.assert_whole(profile)
        query = "SELECT name, end_reason FROM allocations ORDER BY id"
        self.assertEqual(
            self.table(profile, query), [("data", "context_destroyed"), ("x", "freed"), ("y", "freed")]
        )

    def test_a_long_kernel_that_holds_the_buffer_back_takes_no_faults(self):
        profile = self.record("long_kernel=700 upload truth")
        self.assert_whole(profile)
        self.assertEqual(self.table(profile, GPU_LINKS), [("x", "add"), ("y", "add")])

    def test_lost_kernel_times_are_null_and_faults_are_still_linked(self):
        profile = self.record("variable no_address", status=1)
        self.assertEqual(
            self.table(profile, "SELECT start_ns, end_ns FROM launches WHERE name LIKE 'trap%'"),
            [(None, None)],
        )
        self.assertEqual(self.table(profile, GPU_LINKS), [("counter", "fill")])
        self.assertEqual(self.coverage(profile)["launch_time"], "lossy")

    def test_hmm_faults_have_a_launch_and_no_allocation(self):
        profile = self.record("host_memory truth", fake="hmm=1")
        self.assert_whole(profile)
        self.assertEqual(profile.one("SELECT system_memory FROM devices"), "hmm")
        self.assertEqual(self.table(profile, GPU_LINKS), [(None, "fill")])
        self.assertEqual(profile.column("SELECT DISTINCT allocation_link FROM faults"), ["none"])

    def test_eviction(self):
        profile = self.record("model=24 truth", fake="gpu_mib=16")
        self.assert_whole(profile)
        evicted = profile.one("SELECT evicted_bytes FROM totals WHERE grouping = 'process'")
        self.assertEqual(evicted, (4 * 24 - 16) * MIB)

    def test_a_gpu_without_demand_paging(self):
        profile = self.record("upload truth", fake="concurrent=0")
        self.assert_whole(profile)
        self.assertEqual(profile.one("SELECT demand_paging FROM devices"), 0)


class BothSources(FakeGpuTest):
    def test_several_gpus(self):
        query = """SELECT DISTINCT s.ordinal AS source, d.ordinal FROM migrations m
                   LEFT JOIN devices s ON s.id = from_device_id JOIN devices d ON d.id = to_device_id
                   ORDER BY 2"""
        faults = """SELECT DISTINCT d.ordinal, l.id - (SELECT min(id) FROM launches) FROM faults f
                    JOIN devices d ON d.id = f.device_id LEFT JOIN launches l ON l.id = launch_id
                    ORDER BY 1"""
        for source in ("driver", "cupti"):
            with self.subTest(source):
                profile = self.record("relay=3", "--source", source, fake="gpus=3")
                self.assertEqual(self.table(profile, query), [(None, 0), (0, 1), (1, 2)])
                self.assertEqual(self.table(profile, faults), [(0, 0), (1, 1), (2, 2)])

    def test_thrashing(self):
        for source in ("driver", "cupti"):
            with self.subTest(source):
                profile = self.record("shared_page", "--source", source, fake="thrash_us=10000000")
                kinds = profile.column("SELECT DISTINCT kind FROM paging_events ORDER BY 1")
                self.assertEqual(kinds, ["remote_map", "thrashing", "throttling"])

    def test_what_a_detail_leaves_out_is_not_recorded_rather_than_zero(self):
        for source, state in (("driver", "complete"), ("cupti", "unknown")):
            with self.subTest(source, detail="faults"):
                profile = self.record("upload truth", "--source", source, "--detail", "faults")
                self.assertEqual(self.measured(profile)["gpu_entries"], truth(profile)["gpu_entries"])
                self.assertEqual(profile.one("SELECT count(*) FROM migrations"), 0)
                self.assertEqual(self.coverage(profile)["migration"], "not_recorded")
                self.assertEqual(profile.one("SELECT completeness FROM recordings"), state)
            with self.subTest(source, detail="crash"):
                profile = self.record("upload", "--source", source, "--detail", "crash")
                self.assertEqual(profile.one("SELECT count(*) FROM allocations"), 2)
                self.assertEqual(self.coverage(profile)["cpu_fault"], "not_recorded")
                self.assertEqual(profile.one("SELECT completeness FROM recordings"), state)


class CuptiSource(FakeGpuTest):
    def test_a_small_program_gives_the_same_totals_with_a_row_for_each_batch(self):
        profile = self.record("upload truth", "--source", "cupti")
        self.assertEqual(self.measured(profile), {**truth(profile), "gpu_faults": truth(profile)["batches"]})
        self.assertEqual(
            profile.column("SELECT DISTINCT allocation_link FROM faults WHERE processor = 'gpu'"), ["sampled"]
        )

    def test_silent_loss_is_never_called_complete(self):
        profile = self.record("two_streams truth", "--source", "cupti", fake="cupti_slots=20")
        self.assertLess(self.measured(profile)["gpu_entries"], truth(profile)["gpu_entries"])
        self.assertIn(profile.one("SELECT completeness FROM recordings"), ("unknown", "lossy"))
        self.assertNotEqual(profile.one("SELECT lost_events FROM recordings"), 0)


class OtherTools(FakeGpuTest):
    def test_when_another_tool_holds_cupti_the_driver_still_gives_the_faults(self):
        profile = self.record("init sleep=300 upload truth", fake="cupti_held=1")
        self.assertEqual(self.measured(profile), truth(profile))
        self.assertEqual(self.coverage(profile)["launch"], "not_recorded")
        self.assertEqual(
            profile.column("SELECT DISTINCT launch_link FROM faults WHERE processor = 'gpu'"),
            ["not_recorded"],
        )
        self.assertIn("another tool holds CUPTI", profile.stderr)

    def test_faults_before_the_queue_could_be_opened_are_not_called_complete(self):
        profile = self.record("upload sleep=100 truth", fake="cupti_held=1 fault_us=0")
        self.assertEqual(self.coverage(profile)["cpu_fault"], "unknown")

    def test_when_another_tool_takes_the_buffers_only_launch_times_are_lost(self):
        profile = self.record("init take_buffers upload truth")
        self.assertEqual(self.measured(profile), truth(profile))
        self.assertEqual(self.coverage(profile)["launch_time"], "lossy")
        self.assertEqual(self.table(profile, "SELECT count(*), count(start_ns) FROM launches"), [(3, 0)])

    def test_when_another_tool_shuts_cupti_down_later_faults_are_not_given_to_earlier_launches(self):
        profile = self.record("upload finalize_cupti ping_pong=2 truth")
        self.assertEqual(self.measured(profile), truth(profile))
        self.assertEqual(self.coverage(profile)["launch"], "lossy")
        self.assertIn("another tool", profile.one("SELECT source_note FROM recordings"))
        self.assertEqual(
            profile.column("SELECT DISTINCT launch_id FROM faults WHERE allocation_id IS NULL"), [None]
        )


class Library(FakeGpuTest):
    def symbols(self, *options):
        command = ["nm", "-D", *options, TREE / "lib/uvmprof/libuvmprof-collector.so"]
        return [line.split()[-1] for line in subprocess.check_output(command, text=True).splitlines()]

    def test_it_exports_only_its_entry_points(self):
        exported = self.symbols("--defined-only")
        self.assertIn("InitializeInjection", exported)
        self.assertEqual(
            [
                name
                for name in exported
                if not name.startswith(("InitializeInjection", "uvmprof_", "kokkosp_"))
            ],
            [],
        )

    def test_it_needs_no_cxx_library_and_none_of_the_tools_dependencies(self):
        needed = " ".join(self.symbols("--undefined-only"))
        self.assertNotRegex(needed, "GLIBCXX|CXXABI|sqlite3_|dwarf_|boost|ZSTD_")
