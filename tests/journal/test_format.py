"""Every build must read the first format whole. format-1/ was recorded on the fake GPU."""

import lzma
from pathlib import Path

from fake_gpu import UVMPROF, FakeGpuTest, Profile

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

    def test_the_profile(self):
        path = self.folder / "first.db"
        path.write_bytes(lzma.decompress((FOLDER / "profile.db.xz").read_bytes()))
        profile = Profile(0, "", "", path)
        self.assert_has_everything(profile)
        # `sql` reads the old tables through this build's views.
        views = profile.column("SELECT name FROM sqlite_schema WHERE type = 'view'")
        commands = [(["sql", path, f"SELECT * FROM {view} LIMIT 0", "--format", "csv"], "") for view in views]
        commands += [
            (["sql", path, "SELECT sum(count) FROM faults"], "3456"),
            (["report", path], "16 managed allocations"),
            (["report", path, "--by", "kernel"], "scan"),
            (["report", path, "--html", "first.html"], ""),
            (["explain", path], "`stale` after it was destroyed"),
            (["explain", path, "--fault", "100"], "add"),
            (["export", path, "--format", "perfetto", "-o", "first.trace"], ""),
            (["merge", path, self.recover(FOLDER / "journal").path, "-o", "merged.db"], ""),
        ]
        for command, expected in commands:
            with self.subTest(command):
                result = self.execute(UVMPROF, *command, fake=None)
                self.assertEqual(result.status, 0, result.stderr)
                self.assertIn(expected, result.stdout.replace(",", ""))
