"""The benchmark scripts' own arithmetic, on inputs small enough to work out by eye. Needs no GPU."""

import json
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from ratios import geometric_mean, mean
from scoring import MismatchError, score_recordings

HERE = Path(__file__).parent
A, B = 0x10000, 0x20000

# Round 0: launches 11 and 12 overlap, on buffers A and B. Round 1: A is reallocated, and launch 14 has it.
PROFILE = f"""
CREATE TABLE processes AS SELECT 4096 AS page_bytes;
CREATE TABLE recordings AS SELECT 'driver' AS source;
CREATE TABLE allocations (id, kind, address, bytes, alloc_ns, free_ns);
INSERT INTO allocations VALUES
  (1, 'managed', {A}, 8192, 1, 205), (2, 'managed', {B}, 8192, 2, NULL), (3, 'managed', {A}, 8192, 206, NULL);
CREATE TABLE launches (id, kind, name, block_x, stream_id, call_ns, start_ns, end_ns);
INSERT INTO launches VALUES
  (8, 'kernel', 'mark_stream()', 1, 70, 5, 6, 7), (9, 'kernel', 'mark_stream()', 2, 71, 6, 7, 8),
  (10, 'kernel', 'mark_round()', 1, 7, 100, 101, 102),
  (11, 'kernel', 'by_pointer', 32, 70, 110, 111, 150), (12, 'kernel', 'by_pointer', 64, 71, 112, 113, 150),
  (13, 'kernel', 'mark_round()', 1, 7, 200, 201, 202), (14, 'kernel', 'by_pointer', 32, 71, 210, 211, 250);
CREATE TABLE fault_candidates (fault_id, allocation_id, launch_id);
CREATE TABLE faults (id, processor, time_ns, address, allocation_id, allocation_link, launch_id, launch_link,
                     stream_id, stream_link);
INSERT INTO faults VALUES
  (1, 'gpu', 120, {A}, 1, 'exact', 11, 'inferred', 70, 'inferred'),
  (2, 'gpu', 121, {B + 4096}, 2, 'exact', 12, 'inferred', 71, 'inferred'),
  (3, 'gpu', 220, {A}, 3, 'exact', 14, 'exact', 71, 'exact'),
  (4, 'cpu', 221, {A}, 3, 'exact', NULL, 'none', NULL, 'none');
"""
KEYS = ("round", "block_x", "stream", "address", "bytes", "allocation_address", "allocation_nth")
TRUTH = [(0, 32, 0, A, 8192, A, 0), (0, 64, 1, B, 8192, B, 0), (1, 32, 1, A, 8192, A, 1)]
AMBIGUOUS = "UPDATE faults SET launch_id = NULL, launch_link = 'ambiguous' WHERE id = 1;"


class ScriptTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_script(self, name, *arguments):
        command = [sys.executable, "-B", HERE / name, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)


class Scoring(ScriptTest):
    def recording(self, change="", name="disjoint"):
        profile, truth = self.folder / "profile", self.folder / "truth"
        profile.unlink(missing_ok=True)
        with closing(sqlite3.connect(profile)) as database:
            database.executescript(PROFILE + change)
        lines = [{"class": name}] + [dict(zip(KEYS, fact)) for fact in TRUTH]
        truth.write_text("\n".join(map(json.dumps, lines)))
        return profile, truth

    def score(self, change="", name="disjoint"):
        return score_recordings([self.recording(change, name)])[0]

    def test_right_links_pass_where_the_plain_join_errs(self):
        score = self.score()
        self.assertEqual([tally.outcomes for tally in score.uvmprof.values()], [{"right": 3}] * 3)
        self.assertEqual(score.plain_join["launch"].outcomes, {"right": 2, "wrong": 1})
        self.assertEqual(score.plain_join["allocation"].outcomes, {"right": 3})
        self.assertEqual(score.missed_targets(), [])

    def test_the_earlier_life_of_an_address_is_wrong(self):
        score = self.score("UPDATE faults SET allocation_id = 1 WHERE id = 3")
        self.assertEqual(score.uvmprof["allocation"].outcomes, {"right": 2, "wrong": 1})
        self.assertTrue(score.missed_targets())

    def test_ambiguity_passes_only_where_arguments_cannot_decide(self):
        change = AMBIGUOUS + "INSERT INTO fault_candidates VALUES (1, 1, 11), (1, 1, 12)"
        self.assertEqual(self.score(change).uvmprof["launch"].set_sizes, {2: 1})
        self.assertTrue(self.score(change).missed_targets())
        self.assertEqual(self.score(change, "table").missed_targets(), [])

    def test_candidates_must_hold_the_truth(self):
        score = self.score(AMBIGUOUS + "INSERT INTO fault_candidates VALUES (1, 1, 12)", "table")
        self.assertEqual(score.uvmprof["launch"].truth_missing, 1)
        self.assertTrue(score.missed_targets())

    def test_an_empty_or_partial_profile_never_passes(self):
        self.assertTrue(self.score("DELETE FROM faults", "table").missed_targets())
        self.assertTrue(self.score("UPDATE faults SET address = 0 WHERE id = 1", "table").missed_targets())
        self.assertRaises(MismatchError, self.score, "DELETE FROM launches WHERE id = 14")

    def test_exit_codes(self):
        self.assertEqual(self.run_script("score.py", "replay", *self.recording()).returncode, 0)
        self.assertEqual(self.run_script("score.py", "replay", *self.recording(AMBIGUOUS)).returncode, 1)
        self.assertEqual(self.run_script("score.py", "replay", *reversed(self.recording())).returncode, 2)


class Overhead(ScriptTest):
    def test_intervals(self):
        self.assertEqual(mean([1, 2, 3]).text(), "2.00 (-0.48 to 4.48)")
        self.assertEqual(geometric_mean([2, 2]).text(), "2.00 (2.00 to 2.00)")
        self.assertEqual(geometric_mean([3]).text(), "3.00")

    def test_ratios_come_from_the_runs_that_worked(self):
        workloads = self.folder / "bench/workloads"
        workloads.parent.mkdir()
        workloads.write_text(
            "#!/bin/sh\n"
            'if [ "$CUDA_INJECTION64_PATH" ]; then echo "floor: discarded"; echo "inner time: 15 ms"\n'
            'else echo "inner time: 10 ms"; fi\n'
        )
        workloads.chmod(0o755)
        result = self.run_script(
            "overhead.py", self.folder, "--workloads", "sweep", "--tools", "bare", "floor", "uvmprof"
        )
        self.assertEqual(result.returncode, 1)
        self.assertIn("under uvmprof failed", result.stderr)
        self.assertRegex(result.stdout, r"sweep \| +floor .* 15\.0 \| 1\.50 \(1\.50 to 1\.50\)")


if __name__ == "__main__":
    unittest.main()
