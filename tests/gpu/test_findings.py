"""Each slow example gets its finding first, and its fixed twin is quicker and loses it."""

from harness import REPLAY, GpuTest, bare, record, uvmprof

RANKED = "SELECT * FROM findings ORDER BY cost_ns DESC"


class SlowExamples(GpuTest):
    def check_example(self, command, kind, buffers, mentions=()):
        with self.subTest("finding"):
            profile = self.clean_run(command)
            findings = profile.rows(RANKED)
            self.assertEqual([finding["kind"] for finding in findings][:1], [kind], findings)
            top = findings[0]
            self.assertIn(profile.allocation_name(top["allocation_id"]), buffers)
            self.assertGreater(top["cost_ns"], 0)
            self.assertTrue(top["fix"])
            for text in mentions:
                self.assertIn(text, top["message"])
        with self.subTest("the twin loses it"):
            self.assert_no_rows(
                self.clean_run(f"{command} fixed"), "SELECT * FROM findings WHERE kind = ?", kind
            )
        if not REPLAY:
            self.assertLess(bare(f"{command} fixed").inner_ms, 0.97 * bare(command).inner_ms)

    def test_upload_by_fault(self):
        self.check_example("examples/upload_by_fault", "upload_by_fault", ("x", "y"), ["add"])

    def test_ping_pong(self):
        self.check_example("examples/slow ping-pong", "ping_pong", ("solution",), ["smooth_on_host", "relax"])

    def test_shared_page(self):
        buffers = ("host_counts", "gpu_counts")
        self.check_example("examples/slow shared-page", "shared_page", buffers, buffers)

    def test_first_touch(self):
        self.check_example("examples/slow first-touch", "first_touch", ("pool",))

    def test_wasted_prefetch(self):
        self.check_example("examples/slow wasted-prefetch", "wasted_prefetch", ("grid",))

    def test_read_mostly(self):
        self.check_example("examples/slow read-mostly", "read_mostly", ("table",))

    def test_thrashing(self):
        self.check_example("examples/slow thrashing", "thrashing", ("flag",))

    def test_a_healthy_program_gets_none(self):
        self.assert_no_rows(self.clean_run("examples/slow ping-pong fixed"), RANKED)


class LibraryUpgrade(GpuTest):
    OLD = "examples/puzzles library-upgrade fixed"
    NEW = "examples/puzzles library-upgrade"

    def test_diff_names_the_allocation(self):
        result = uvmprof("diff", self.clean_run(self.OLD).path, self.clean_run(self.NEW).path)
        self.assertIn("weights", result.stdout, result.stderr)

    def test_check_fails(self):
        result = uvmprof("check", self.clean_run(self.NEW).path, "--baseline", self.clean_run(self.OLD).path)
        self.assertNotEqual(result.status, 0)
        self.assertIn("weights", result.stdout + result.stderr)

    def test_ten_reruns_raise_no_alarm(self):
        baseline = self.clean_run(self.OLD).path
        for rerun in range(2 if REPLAY else 10):
            with self.subTest(rerun):
                result = uvmprof("check", record(self.OLD).path, "--baseline", baseline)
                self.assertEqual(result.status, 0, result.stdout + result.stderr)
