"""Drivers of every layout, missing pieces, and each call into CUPTI or the driver failing in turn."""

import re

from fake_gpu import APP, TREE, FakeGpuTest, truth

# The first and the last release of each request layout.
LAYOUTS = (
    "515.43.04",
    "550.40.07",
    "550.40.53",
    "555.58.02",
    "560.28.03",
    "560.35.03",
    "565.57.01",
    "595.45.04",
    "610.43.02",
    "620.70.06",
)
SCENARIOS = "upload graph truth"
FIGURES = {"cpu_fault": "cpu_faults", "gpu_fault": "gpu_entries", "migration": "host_to_device"}
RIGHT_LAUNCHES = {"x": "add", "y": "add", "first": "fill", "second": "scan"}


def calls_of_the_collector():
    """The functions that the collector names and the fake has, and the driver's requests."""

    def names(path):
        return {
            name.decode() for name in re.findall(rb"\0(cu(?:pti)?[A-Z]\w+)(?=\0)", (TREE / path).read_bytes())
        }

    used = names("lib/uvmprof/libuvmprof-collector.so")
    faked = names("tests/fake/libcuda.so.1") | names("tests/fake/libcupti.so")
    # The collector names the program's own calls too, to hook them.
    queries = {name for name in used & faked if "Get" in name or name.startswith(("cupti", "cuDevice"))}
    return sorted(queries) + [f"ioctl{number}" for number in (56, 58, 60, 64, 67)]


class Drivers(FakeGpuTest):
    def test_each_layout(self):
        for version in LAYOUTS:
            with self.subTest(version):
                profile = self.record("relay=2 truth", "--source", "driver", fake=f"gpus=2 driver={version}")
                self.assert_whole(profile)
                query = (
                    "SELECT DISTINCT ordinal FROM faults f JOIN devices d ON d.id = device_id ORDER BY f.id"
                )
                self.assertEqual(profile.column(query), [0, 1])

    def test_a_refusal_is_seen_in_each_layout(self):
        for version in LAYOUTS[::2]:
            with self.subTest(version):
                self.assert_falls_back(f"driver={version} fail=ioctl56", "refused")

    def test_a_driver_that_is_too_old(self):
        self.assert_falls_back("driver=470.256.02", "470.256.02")

    def test_a_newer_driver_is_believed_while_it_adds_up(self):
        profile = self.record("upload sleep=600 ping_pong=5 truth", fake="driver=700.1")
        self.assert_whole(profile)
        self.assertEqual(profile.one("SELECT source FROM recordings"), "driver")

    def test_a_newer_driver_that_cannot_count_is_not_used(self):
        self.assert_falls_back("driver=700.1 fail=ioctl60", "refused to count")

    def test_a_newer_driver_is_dropped_once_it_makes_no_sense(self):
        for flaw, reason in (
            ("shifted=8", "make no sense"),
            ("counted_percent=50", "make no sense"),
            ("counted_percent=200", "do not add up"),
        ):
            with self.subTest(flaw):
                profile = self.record("upload sleep=900 lookup", fake=f"driver=700.1 {flaw}")
                row = self.table(profile, "SELECT source, completeness, bytes_to_device FROM recordings")
                self.assertEqual(row, [("cupti", "lossy", None)])
                self.assertIn(reason, profile.one("SELECT source_note FROM recordings"))
                later = "SELECT migrated_bytes FROM totals WHERE grouping = 'allocation' AND name = 'table'"
                self.assertGreater(profile.one(later), 0)
                self.assertEqual(profile.rows("SELECT * FROM faults WHERE allocation_link = 'none'"), [])

    def test_a_newer_driver_is_doubted_even_if_the_program_ends_first(self):
        profile = self.record("upload", fake="driver=700.1 counted_percent=200")
        self.assertEqual(self.coverage(profile)["gpu_fault"], "lossy")

    def test_an_older_cupti_is_named_and_need_not_have_every_function(self):
        self.assertIn(
            "is older than",
            self.record("upload", fake="cupti_version=19").one("SELECT source_note FROM recordings"),
        )
        imports = self.execute("nm", "-D", TREE / "lib/uvmprof/libuvmprof-collector.so").stdout
        self.assertIn("w cuptiGetGraphExecId", imports)

    def test_cupti_says_why_it_refused(self):
        for code, reason in ((15, "too new for the driver"), (2, "does not support this GPU")):
            note = self.record("init sleep=100", fake=f"subscribe_error={code}").one(
                "SELECT source_note FROM recordings"
            )
            self.assertIn(reason, note)

    def test_a_missing_node(self):
        self.assert_falls_back("tools_node=0", "/dev/nvidia-uvm-tools")

    def assert_falls_back(self, machine, reason):
        profile = self.record("upload truth", fake=machine)
        self.assertEqual(
            self.table(profile, "SELECT source, completeness FROM recordings"), [("cupti", "unknown")]
        )
        self.assertEqual(self.measured(profile)["host_to_device"], truth(profile)["host_to_device"])
        self.assertIn(reason, profile.one("SELECT source_note FROM recordings"))
        self.assertIn(reason, " ".join(profile.stderr.split()))

    def test_with_neither_source_faults_are_not_recorded_rather_than_none(self):
        profile = self.record("upload", fake="tools_node=0 fail=cuptiActivityConfigureUnifiedMemoryCounter")
        self.assertEqual(self.coverage(profile)["gpu_fault"], "not_recorded")
        self.assertNotEqual(profile.one("SELECT completeness FROM recordings"), "complete")


class EveryCall(FakeGpuTest):
    def assert_honest(self, profile):
        """Whatever is called complete is, and no link is wrong."""
        coverage, measured = self.coverage(profile), self.measured(profile)
        for kind, figure in FIGURES.items():
            self.assertLessEqual(measured[figure], truth(profile)[figure], kind)
            if coverage[kind] == "complete":
                self.assertEqual(measured[figure], truth(profile)[figure], kind)
        for kind, count, query in (
            ("allocation", 4, "SELECT count(*) FROM allocations"),
            ("launch", 6, "SELECT count(DISTINCT call_ns) FROM launches"),
            (
                "launch_time",
                9,
                "SELECT count(*) FROM launches WHERE start_ns BETWEEN call_ns AND call_ns + 60e9",
            ),
        ):
            if coverage[kind] == "complete":
                self.assertEqual(profile.one(query), count, kind)
        query = """SELECT DISTINCT a.name AS buffer, l.name
                   FROM faults f JOIN allocations a ON a.id = allocation_id
                   JOIN launches l ON l.id = launch_id WHERE processor = 'gpu' AND l.kind = 'kernel'"""
        links = {(buffer, kernel.split("(")[0]) for buffer, kernel in self.table(profile, query) if kernel}
        self.assertLessEqual(links, set(RIGHT_LAUNCHES.items()))
        if set(coverage.values()) == {"complete"}:
            self.assertEqual(links, set(RIGHT_LAUNCHES.items()))

    def fail_each(self, calls, *options, after=0):
        expected = self.execute(APP, *SCENARIOS.split()).stdout
        for call in calls:
            with self.subTest(call):
                profile = self.record(SCENARIOS, *options, fake=f"fail={call} fail_after={after}")
                self.assertEqual(profile.stdout, expected)
                self.assert_honest(profile)

    def test_from_the_start(self):
        calls = calls_of_the_collector()
        self.assertGreater(len(calls), 30)
        self.fail_each(calls)

    def test_after_it_has_worked(self):
        self.fail_each(calls_of_the_collector(), after=1)

    def test_with_the_cupti_source(self):
        calls = [
            call
            for call in calls_of_the_collector()
            if call.startswith(("cuptiActivity", "cuptiGetTime", "cuptiSub"))
        ]
        self.fail_each(calls, "--source", "cupti")

    def test_switching_events_off(self):
        profile = self.record("upload", "--profiler-api", fake="fail=ioctl59")
        self.assertNotEqual(profile.one("SELECT completeness FROM recordings"), "complete")
