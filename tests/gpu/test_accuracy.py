"""The accuracy targets, class by class. UVMPROF_SEED picks the seed, so that it can be one never tuned on."""

import os
import sys

from harness import SOURCE_ROOT, GpuTest, execute, record

SEED = os.environ.get("UVMPROF_SEED", "1")


class Accuracy(GpuTest):
    def check_class(self, name):
        for source in ("driver", "cupti"):
            with self.subTest(source):
                profile = record(f"bench/accuracy {name} {SEED} TRUTH", "--source", source)
                truth = profile.path.with_suffix(".truth")
                self.assert_status(profile, 0)
                score = execute(
                    sys.executable, "-B", SOURCE_ROOT / "bench/score.py", "replay", profile.path, truth
                )
                self.assertEqual(score.status, 0, f"\n{score.stdout}{score.stderr}")

    def test_disjoint(self):
        self.check_class("disjoint")

    def test_parts(self):
        self.check_class("parts")

    def test_pool(self):
        self.check_class("pool")

    def test_shared_page(self):
        self.check_class("shared-page")

    def test_decoy(self):
        self.check_class("decoy")

    def test_table(self):
        self.check_class("table")

    def test_mixed(self):
        self.check_class("mixed")

    def test_short(self):
        self.check_class("short")
