"""Every build must read the first format whole. format-1/ was recorded on the fake GPU."""

from pathlib import Path

from fake_gpu import FakeGpuTest

FOLDER = Path(__file__).resolve().parent / "format-1"


class FirstFormat(FakeGpuTest):
    def assert_has_everything(self, profile):
        self.assertEqual(
            self.measured(profile),
            {
                "cpu_faults": 89,
                "gpu_faults": 1937,
                "gpu_entries": 3367,
                "batches": 77,
                "host_to_device": 29683712,
                "device_to_host": 12779520,
                "device_to_device": 2097152,
                "evicted": 0,
            },
        )
        self.assertEqual(profile.one("SELECT count(line) FROM launches"), 42)
        self.assertEqual(profile.one("SELECT count(name) FROM allocations"), 17)
        self.assertEqual(profile.column("SELECT verdict FROM crashes"), ["use_after_reset", "use_after_free"])
        self.assertEqual(profile.column("SELECT source FROM recordings"), ["driver"] * 4 + ["cupti"])
        self.assertEqual(
            profile.column("SELECT DISTINCT state FROM coverage WHERE event_kind = 'launch'"), ["complete"]
        )

    def test_the_journal(self):
        self.assert_has_everything(self.recover(FOLDER / "journal"))
