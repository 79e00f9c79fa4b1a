"""Each failing example gets its verdict, and no fixed twin gets one."""

import re

from harness import CERTAIN, MIB, REPLAY, GpuTest, bare, line_of, record_once, uvmprof

CRASHES = "examples/crashes.cu"
CUDA_ERROR = 1
SEGMENTATION_FAULT = 139
BAD_LAUNCH = 637


class CrashTest(GpuTest):
    def crash(self, command, status, *options):
        """The profile of a run that must fail, and its verdict."""
        with self.subTest("the twin has no verdict"):
            self.clean_run(f"{command} fixed")
        profile = record_once(command, *options)
        self.assert_status(profile, status)
        crashes = profile.rows("SELECT * FROM crashes")
        self.assertEqual(len(crashes), 1, profile.stderr)
        return profile, crashes[0]

    def assert_verdict(self, profile, crash, verdict, allocation=None):
        found = (crash["verdict"], profile.allocation_name(crash["allocation_id"]))
        self.assertEqual(found, (verdict, allocation), crash["message"])

    def assert_launch(self, profile, crash, kernel, nth):
        self.assertIn(crash["launch_link"], CERTAIN)
        self.assertEqual(crash["launch_id"], profile.launches_of(kernel)[nth]["id"])

    def assert_explains(self, profile, *texts):
        explanation = uvmprof("explain", profile.path).stdout
        for text in texts:
            with self.subTest(text):
                self.assertRegex(explanation, text)

    def assert_explains_lines(self, profile, function, *texts):
        self.assert_explains(
            profile, *(rf"crashes\.cu:{line_of(CRASHES, function, text)}\b" for text in texts)
        )


class BadAddresses(CrashTest):
    def test_byte_offset(self):
        command = "examples/crashes byte-offset"
        if record_once(command).status == 0:
            self.skipTest("the stray write landed in mapped memory")
        profile, crash = self.crash(command, CUDA_ERROR)
        self.assert_launch(profile, crash, "write_at", 0)
        if "CUDA error 717" in profile.stderr:
            self.assertEqual(crash["verdict"], "no_address")
        else:
            self.assert_verdict(profile, crash, "out_of_bounds", "samples")
            self.assert_explains(profile, r"3(\.0+)? GiB", r"by 4\b", "compute-sanitizer")

    def test_use_after_reset(self):
        profile, crash = self.crash("examples/crashes use-after-reset", CUDA_ERROR)
        self.assert_verdict(profile, crash, "use_after_reset", "state")
        self.assert_launch(profile, crash, "write_at", 1)
        self.assert_explains_lines(
            profile, "void use_after_reset", "cudaMalloc", "cudaDeviceReset", "cudaMemcpy"
        )
        use = line_of(CRASHES, "void use_after_reset", "cudaDeviceReset", "write_at")
        self.assert_explains(profile, rf"crashes\.cu:{use}\b")
        state = profile.one("SELECT address FROM allocations WHERE name = 'state'")
        self.assertIn(
            state, profile.column("SELECT pointee FROM failed_call_arguments WHERE name = 'source'")
        )

    def test_host_use_after_reset(self):
        profile, crash = self.crash("examples/crashes host-use-after-reset", SEGMENTATION_FAULT)
        self.assert_verdict(profile, crash, "use_after_reset", "results")
        self.assert_explains_lines(
            profile, "void host_use_after_reset", "guarded_malloc", "cudaDeviceReset", "expect("
        )

    def test_wild_read(self):
        profile, crash = self.crash("examples/crashes wild-read", CUDA_ERROR)
        self.assert_verdict(profile, crash, "unknown_address")
        self.assertEqual((crash["address"], crash["allocation_id"]), (0x0123_4567_8000, None))
        self.assert_launch(profile, crash, "sum_first_column", 0)
        self.assert_explains_lines(profile, "void wild_read", "sum_first_column<<<")

    def check_gpu_use_after_free(self, *options):
        profile, crash = self.crash("examples/crashes gpu-use-after-free", CUDA_ERROR, *options)
        self.assert_verdict(profile, crash, "use_after_free", "particles")
        self.assert_launch(profile, crash, "write_at", -1)
        self.assert_explains_lines(profile, "void gpu_use_after_free", "guarded_malloc", "guarded_free")

    def test_gpu_use_after_free(self):
        self.check_gpu_use_after_free()

    def test_gpu_use_after_free_in_crash_detail(self):
        self.check_gpu_use_after_free("--detail", "crash")

    def test_gpu_use_after_free_from_cupti(self):
        self.check_gpu_use_after_free("--source", "cupti")

    def test_host_use_after_free(self):
        command = "examples/crashes host-use-after-free"
        if not REPLAY:
            self.assert_status(bare(command), SEGMENTATION_FAULT)
        profile, crash = self.crash(command, SEGMENTATION_FAULT)
        self.assert_verdict(profile, crash, "use_after_free", "results")
        self.assert_explains_lines(profile, "void host_use_after_free", "guarded_free", "expect(")

    def test_null_pointer(self):
        profile, crash = self.crash("examples/crashes null-pointer", CUDA_ERROR)
        self.assert_verdict(profile, crash, "null_pointer")
        self.assert_launch(profile, crash, "write_at", 0)

    def test_host_pointer_on_gpu(self):
        command = "examples/crashes host-pointer-on-gpu"
        if record_once(command).one("SELECT system_memory FROM devices WHERE ordinal = 0") in ("hmm", "ats"):
            self.clean_run(command)
            return
        profile, crash = self.crash(command, CUDA_ERROR)
        self.assert_verdict(profile, crash, "host_pointer_on_gpu")
        self.assert_launch(profile, crash, "write_at", 0)

    def test_device_pointer_on_host(self):
        profile, crash = self.crash("examples/crashes device-pointer-on-host", SEGMENTATION_FAULT)
        self.assert_verdict(profile, crash, "device_pointer_on_host", "on_device")

    def test_one_bad_argument_in_a_thousand(self):
        profile, crash = self.crash("examples/crashes one-bad-argument", CUDA_ERROR)
        self.assert_verdict(profile, crash, "use_after_free", "retired")
        self.assert_launch(profile, crash, "step(", BAD_LAUNCH)

    def test_one_bad_launch_in_a_thousand_alike(self):
        profile, crash = self.crash("examples/crashes one-bad-of-many-alike", CUDA_ERROR)
        self.assertEqual((crash["launch_link"], crash["launch_id"]), ("ambiguous", None))
        steps = [launch["id"] for launch in profile.launches_of("step(")]
        suspects = set(profile.column("SELECT launch_id FROM crash_suspects"))
        self.assertIn(steps[BAD_LAUNCH], suspects)
        self.assertFalse(suspects & set(steps[:100]), "these had been waited for")


class Puzzles(CrashTest):
    def test_managed_pointer_table(self):
        query = "SELECT * FROM findings WHERE kind = 'unsynchronized_host_access'"
        self.assert_no_rows(self.clean_run("examples/puzzles managed-pointer-table fixed"), query)
        profile = self.clean_run("examples/puzzles managed-pointer-table")
        (finding,) = profile.rows(query)
        self.assertEqual(profile.allocation_name(finding["allocation_id"]), "chunk_table")
        line = line_of("examples/puzzles.cu", "int* chunk = fixed")
        self.assertRegex(finding["message"], rf"puzzles\.cu:{line}\b")
        self.assertIn("process_chunk", finding["message"])

    def test_allocation_churn_is_no_crash_and_no_leak(self):
        profile = self.clean_run("examples/puzzles allocation-churn")
        self.assertEqual(profile.one("SELECT count(*) FROM allocations WHERE kind = 'managed'"), 200 * 50)
        self.assert_no_rows(profile, "SELECT * FROM allocations WHERE kind = 'managed' AND free_ns IS NULL")
        self.assert_no_rows(profile, "SELECT * FROM launch_arguments WHERE dangling")
        self.assertLess(profile.one("SELECT max(bytes) FROM live_memory WHERE kind = 'managed'"), 8 * MIB)

    def test_ignored_switch(self):
        self.assertIn(
            "no managed allocation",
            self.clean_run("examples/puzzles ignored-switch").stderr.strip().splitlines()[0],
        )
        self.assertNotIn(
            "no managed allocation", self.clean_run("examples/puzzles ignored-switch fixed").stderr
        )

    def test_rejected_launch(self):
        self.assert_no_rows(
            self.clean_run("examples/puzzles rejected-launch fixed"), "SELECT * FROM failed_calls"
        )
        profile = record_once("examples/puzzles rejected-launch")
        self.assert_status(profile, 0)
        self.assertEqual(
            profile.rows("SELECT rejected, block_x FROM launches"), [{"rejected": 1, "block_x": 2048}]
        )
        self.assertEqual(profile.column("SELECT kind FROM warnings"), ["rejected_launch"])
        self.assertRegex(profile.stderr, r"2,?048")

    def test_echoed_error(self):
        profile, crash = self.crash("examples/puzzles echoed-error", CUDA_ERROR)
        self.assert_verdict(profile, crash, "null_pointer")
        self.assert_launch(profile, crash, "fill", 0)
        self.assertLess(len(re.findall(r"cu(da)?(Mem)?Free", profile.stderr)), 4, "eight failures are folded")

    def test_out_of_memory(self):
        profile, crash = self.crash("examples/puzzles out-of-memory", CUDA_ERROR)
        self.assertEqual(crash["verdict"], "out_of_memory")
        self.assert_explains(profile, r"not managed", r"16(\.0+)? MiB")

    def test_bad_prefetch(self):
        self.assert_no_rows(
            self.clean_run("examples/puzzles bad-prefetch fixed"), "SELECT * FROM failed_calls"
        )
        profile = record_once("examples/puzzles bad-prefetch")
        self.assert_status(profile, CUDA_ERROR)
        self.assertRegex(profile.one("SELECT api FROM failed_calls"), "Prefetch")
        self.assert_explains(profile, "ordinal")
