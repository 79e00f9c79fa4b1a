"""Hints are injected from inside CUPTI's callbacks, which only a real driver can show to be sound."""

import json

from harness import FOLDER, TREE, GpuTest, record_once, uvmprof

INJECTED_BYTES = """SELECT total(m.bytes) FROM migrations m JOIN launches l ON l.id = m.launch_id
                    WHERE l.name = 'injected prefetch' AND m.direction = 'host_to_device'"""


class Try(GpuTest):
    def trial(self, command, *options):
        program, *arguments = command.split()
        plan = FOLDER / ("-".join([program.split("/")[-1], *arguments]) + ".plan")
        options = (*options, "--format", "json", "--force", "-o", plan)
        result = uvmprof("try", record_once(command).path, *options, "--", TREE / program, *arguments)
        self.assert_status(result, 0)
        return json.loads(result.stdout)

    def test_the_kept_plan_removes_the_faults(self):
        report = self.trial("examples/upload_by_fault")
        self.assertGreater(report["speedup"], 1)
        hinted = self.clean_run("examples/upload_by_fault", "--apply", report["plan"])
        self.assert_no_rows(hinted, "SELECT * FROM faults WHERE processor = 'gpu'")
        self.assert_no_rows(hinted, "SELECT * FROM launches WHERE kind = 'kernel' AND start_ns IS NULL")
        self.assertEqual(
            hinted.one(INJECTED_BYTES),
            hinted.one("SELECT sum(bytes) FROM allocations WHERE kind = 'managed'"),
        )

    def test_a_captured_graph_is_hinted_at_its_launch(self):
        plan = self.trial("bench/api_tour graph-capture", "--dry-run")["plan"]
        hinted = self.clean_run("bench/api_tour graph-capture", "--apply", plan)
        self.assertGreater(hinted.one(INJECTED_BYTES), 0)
        self.assertNotIn("does not match", hinted.stderr)
        self.assert_no_rows(hinted, "SELECT * FROM failed_calls")
