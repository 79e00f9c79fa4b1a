"""Real recordings still link to their truth, and files of released formats still open whole."""

import json
import lzma
import os
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
UVMPROF = Path(os.environ["UVMPROF_TREE"]) / "bin/uvmprof"
MIB = 1 << 20


class RecordingTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def run_well(self, *command):
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=120)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def recover(self, journal):
        self.run_well(UVMPROF, "recover", journal, "-o", journal.stem + ".db")
        return self.folder / (journal.stem + ".db")

    def rows(self, profile, query):
        rows = json.loads(self.run_well(UVMPROF, "sql", profile, query, "--format", "json"))
        return [tuple(row.values()) for row in rows]


class Accuracy(RecordingTest):
    def test_every_class_meets_its_targets(self):
        truths = sorted(HERE.glob("accuracy/*.truth"))
        self.assertEqual(len(truths), 9)
        for truth in truths:
            with self.subTest(truth.stem):
                profile = self.recover(truth.with_suffix(".journal"))
                self.run_well(
                    sys.executable, "-B", HERE.parents[1] / "bench/score.py", "replay", profile, truth
                )


class NamedQueries(RecordingTest):
    def test_each_answers_on_a_real_recording(self):
        programs = (
            "findings/slow-ping-pong",
            "findings/slow-thrashing",
            "api_tour/api_tour-hints",
            "findings/puzzles-library-upgrade",
            "findings/puzzles-library-upgrade-fixed",
        )
        self.run_well(
            UVMPROF, "merge", "-o", "all.db", *(self.recover(HERE / f"{name}.journal") for name in programs)
        )
        for query in sorted(HERE.parents[1].glob("schema/queries/*.sql")):
            with self.subTest(query.stem):
                rows = json.loads(
                    self.run_well(UVMPROF, "sql", "all.db", "--named", query.stem, "--format", "json")
                )
                # No real GPU is made to evict.
                self.assertEqual(bool(rows), query.stem != "evicted")


class Format1(RecordingTest):
    """Both files are of examples/upload_by_fault."""

    def check_answers(self, profile):
        self.assertEqual(self.rows(profile, "SELECT completeness FROM recordings"), [("complete",)])
        uploads = """SELECT a.name, a.line, sum(m.bytes)
                     FROM migrations m JOIN allocations a ON a.id = allocation_id
                     WHERE direction = 'host_to_device' GROUP BY 1"""
        self.assertEqual(self.rows(profile, uploads), [("x", 15, 32 * MIB), ("y", 16, 32 * MIB)])
        faulted = "SELECT DISTINCT launch_id FROM faults WHERE processor = 'gpu'"
        self.assertEqual(self.rows(profile, faulted), [(1,)])
        self.assertEqual(self.rows(profile, "SELECT DISTINCT kind FROM findings"), [("upload_by_fault",)])

    def test_the_journal(self):
        self.check_answers(self.recover(HERE / "format-1/upload_by_fault.journal"))

    def old_profile(self):
        profile = self.folder / "old.db"
        profile.write_bytes(lzma.decompress((HERE / "format-1/upload_by_fault.db.xz").read_bytes()))
        return profile

    def test_many_groups_stay_within_the_limit_on_work(self):
        profile = self.old_profile()
        with closing(sqlite3.connect(profile)) as stock, stock:
            names = ", ".join(column[1] for column in stock.execute("PRAGMA table_info(_fault_groups)"))
            copy = f"INSERT INTO _fault_groups SELECT NULL, {names.removeprefix('id, ')} FROM _fault_groups"
            while stock.execute(copy).rowcount < 6000:
                pass
        self.run_well(UVMPROF, "report", profile, "--html", "out.html")

    def test_totals_by_stack_are_summed_when_asked_for(self):
        rows = json.loads(
            self.run_well(UVMPROF, "report", self.old_profile(), "--by", "stack", "--format", "json")
        )
        uploads = sorted((row["name"], row["to_device_bytes"]) for row in rows if row["name"])
        self.assertEqual(uploads, [("x", 32 * MIB), ("y", 32 * MIB)])

    def test_the_profile(self):
        profile = self.old_profile()
        self.check_answers(profile)
        with closing(sqlite3.connect(profile)) as stock:
            views = stock.execute("SELECT name FROM sqlite_schema WHERE type = 'view' AND name NOT GLOB '_*'")
            for (view,) in views.fetchall():
                with self.subTest(view):
                    stored = stock.execute(f"SELECT * FROM {view}")
                    columns = ", ".join(f'"{column[0]}"' for column in stored.description)
                    self.assertEqual(self.rows(profile, f"SELECT {columns} FROM {view}"), stored.fetchall())
        for command in (
            "report",
            "explain",
            "report --html out.html",
            "export -o out.trace",
            "merge -o new.db",
        ):
            with self.subTest(command):
                self.run_well(UVMPROF, *command.split(), profile)
        self.check_answers(self.folder / "new.db")
        self.assertEqual(
            self.rows(profile, "SELECT sum(cost_ns) FROM transfers"),
            self.rows(profile, "SELECT paging_ns FROM totals WHERE grouping = 'process'"),
        )
        self.run_well(UVMPROF, "check", "new.db", "--baseline", profile)


if __name__ == "__main__":
    unittest.main()
