"""What the tests of the reading commands share: a scratch folder, profiles in it, and uvmprof."""

import contextlib
import os
import sqlite3
import subprocess
import tempfile
import unittest
from pathlib import Path

HOSTILE = '=1+1 "q" \'q\' </script><img src=x onerror="window.pwned=1"><!-- \x1b[2J \u009b'

_quoted = HOSTILE.replace("'", "''")
HOSTILE_NAMES = f"""
    UPDATE _names SET name = '{_quoted}' || CAST(x'ff' AS TEXT);
    UPDATE _sites SET file = '{_quoted[:-30].replace("/", "")}', function = '{_quoted}';
    UPDATE _runs SET command = '{_quoted}';
    UPDATE _processes SET command = '{_quoted}';
    INSERT INTO _source_lines SELECT DISTINCT file, line, '{_quoted}' FROM _sites;
"""

# 400,000 more GPU faults of launch 1, scattered over x, which grows to hold them.
MANY_FAULTS = """
    UPDATE _allocations SET address = 1 << 32, bytes = 1 << 30 WHERE id = 1;
    WITH n(i) AS (SELECT 8 UNION ALL SELECT i + 1 FROM n LIMIT 400000)
    INSERT INTO _faults (id, transfer_id, time_ns, address, count)
    SELECT i, 2, 10000 + i * 1000, (1 << 32) + (i * 2654435761 % 262144) * 4096, 1 FROM n;
    UPDATE _transfers SET faults = 400002, last_fault_id = 400007, last_ns = 400017000 WHERE id = 2;
"""


class ProfileTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def profile(self, changes="", afterwards="", name="app.db"):
        """linked.sql with `changes`, concluded, and then altered by `afterwards`."""
        subprocess.run([os.environ["MAKE_PROFILE"], self.folder / name, changes], check=True)
        with contextlib.closing(sqlite3.connect(self.folder / name)) as database:
            database.executescript(afterwards)
        return name

    def run_uvmprof(self, *words, stdin=b""):
        command = [os.environ["UVMPROF"], *words]
        return subprocess.run(command, cwd=self.folder, input=stdin, capture_output=True, timeout=120)

    def output(self, *words, stdin=b""):
        result = self.run_uvmprof(*words, stdin=stdin)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout.decode(errors="replace")

    def refusal(self, *words, stdin=b""):
        """The cause and the next step."""
        result = self.run_uvmprof(*words, stdin=stdin)
        self.assertIn(result.returncode, (1, 2), words)
        self.assertEqual(len(result.stderr.splitlines()), 2, result.stderr)
        return result.stderr.decode(errors="replace")
