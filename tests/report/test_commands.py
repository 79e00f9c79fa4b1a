"""sql and report, as a user runs them."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import struct
import subprocess
import termios
import unittest
from pathlib import Path

from profiles import HOSTILE_NAMES, ProfileTest

GROUPINGS = (
    "allocation site stack kernel launch stream host-line range process device offset argument".split()
)
ENDLESS = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) AS id FROM n"


class Sql(ProfileTest):
    def test_a_query_comes_from_an_argument_a_file_or_standard_input(self):
        self.profile()
        query = "SELECT count(*) AS n\nFROM faults; -- all\n"
        saved_on_windows = b"\xef\xbb\xbf" + query.replace("\n", "\r\n").encode()
        (self.folder / "q.sql").write_bytes(saved_on_windows)
        for words in ([query], ["q.sql"], ["--file", "q.sql"], ["-"], []):
            self.assertEqual(
                self.output("sql", "app.db", "--format", "csv", *words, stdin=saved_on_windows), "n\n7\n"
            )

    def test_line_endings_do_not_change_a_query(self):
        self.profile()
        query = b"SELECT count(*) AS n, length('a\nb') AS letters FROM faults -- some\nWHERE id < 3\n"
        for ending in (b"\n", b"\r\n", b"\r"):
            saved = query.replace(b"\n", ending)
            self.assertEqual(self.output("sql", "app.db", "--format", "csv", stdin=saved), "n,letters\n2,3\n")

    def test_nothing_can_be_written_or_reached(self):
        self.profile()
        before = (self.folder / "app.db").read_bytes()
        for query in (
            "DELETE FROM _faults",
            "DELETE FROM faults",
            "SELECT 1; DROP TABLE _faults",
            "DELETE FROM _faults RETURNING id",
            "CREATE TEMP TABLE t (a)",
            "ATTACH 'other.db' AS other",
            "VACUUM INTO 'copy.db'",
            "SELECT load_extension('library')",
            "PRAGMA journal_mode = WAL",
            "PRAGMA writable_schema = ON",
        ):
            self.assertIn("only queries that read", self.refusal("sql", "app.db", query), query)
        self.assertEqual(os.listdir(self.folder), ["app.db"])
        self.assertEqual((self.folder / "app.db").read_bytes(), before)

    def test_table_functions_and_the_users_own_views_work(self):
        self.profile(afterwards="CREATE VIEW mine AS SELECT 5 AS five FROM _runs")
        query = "SELECT five, value, name FROM mine, json_each('[6]'), pragma_table_info('runs') LIMIT 1"
        self.assertEqual(self.output("sql", "app.db", query, "--format", "csv"), "five,value,name\n5,6,id\n")

    def test_mistakes_get_a_cause_and_a_next_step(self):
        self.profile()
        for words, expected in (
            (["app.db", "SELEC 1"], "syntax error"),
            (["app.db", "SELECT * FROM fault"], "The views are runs,"),
            (["app.db", "SELECT size FROM allocations"], "allocations has id, process_id"),
            (["app.db", "SELECT abs(-9223372036854775808)"], "overflow"),
            (["app.db", "SELECT\u00a0id FROM runs"], "non-breaking space"),
            (["app.db", ".tables"], "sql --schema"),
            (["app.db", "SELECT ?"], "parameter"),
            (["app.db", " "], "empty"),
            (["app.db", "SELECT 1; SELECT 2", "--format", "json"], "one statement"),
            (["app.db", "--named", "cost"], "costly-sites"),
            (["app.db", "--file", "absent.sql"], "cannot read absent.sql"),
            (["absent.db", "SELECT 1"], "cannot read absent.db"),
        ):
            self.assertIn(expected, self.refusal("sql", *words))
        self.assertIn("longer than", self.refusal("sql", "app.db", stdin=b" " * (2 << 20)))

    def test_every_listed_query_runs_as_its_shown_text_does(self):
        self.profile()
        listed = json.loads(self.output("sql", "--list", "--format", "json"))
        self.assertGreaterEqual(len(listed), 10)
        for name in (query["name"] for query in listed):
            shown = self.output("sql", "--show", name).encode()
            self.assertEqual(
                self.output("sql", "app.db", "--named", name, "--format", "csv"),
                self.output("sql", "app.db", "--format", "csv", stdin=shown),
            )

    def test_every_query_of_the_cookbook_runs(self):
        self.profile()
        queries = re.findall(
            "```sql(.*?)```", (Path(__file__).parents[2] / "docs/sql.md").read_text(), re.DOTALL
        )
        self.assertGreater(len(queries), 10)
        for query in queries:
            self.assertTrue(self.output("sql", "app.db", query))


class Report(ProfileTest):
    def rows(self, by):
        return [
            tuple(row.values())
            for row in json.loads(self.output("report", "app.db", "--by", by, "--format", "json"))
        ]

    def on_a_terminal(self, *words, columns=80, **variables):
        reader, writer = pty.openpty()
        fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
        subprocess.run(
            [os.environ["UVMPROF"], *words], cwd=self.folder, stdout=writer, env=environment, check=True
        )
        os.close(writer)
        with os.fdopen(reader, "rb", buffering=0) as screen:
            return screen.read(1 << 16).decode()

    def test_a_limit_is_never_ignored(self):
        self.assertIn("--limit needs --by", self.refusal("report", self.profile(), "--limit", "1"))

    def test_names_stay_text_in_every_format(self):
        self.profile(HOSTILE_NAMES)
        self.assertNotRegex(self.output("report", "app.db"), "[\x1b\u009b]")
        for by in GROUPINGS:
            table, commas, objects = (
                self.output("report", "app.db", "--by", by, "--format", f) for f in ("table", "csv", "json")
            )
            self.assertNotRegex(table + commas + objects, "[\x1b\u009b]")
            records = list(csv.reader(io.StringIO(commas)))
            self.assertEqual({len(record) for record in records}, {len(json.loads(objects)[0])})
            self.assertFalse([field for record in records for field in record if field.startswith("=")])

    def test_a_terminal_gets_colour_and_its_own_width(self):
        self.profile(f"UPDATE _names SET name = name || '{'_long' * 30}' WHERE id < 3;")
        self.assertIn("\x1b[1m", self.on_a_terminal("report", "app.db", "--by", "allocation"))
        plain = self.on_a_terminal("report", "app.db", "--by", "allocation", columns=90, NO_COLOR="1")
        self.assertNotIn("\x1b", plain)
        self.assertEqual(max(map(len, plain.splitlines())), 90)

    def test_a_pool_by_offset(self):
        self.profile()
        self.assertEqual(
            self.rows("offset"),
            [(0, 4096, 1, 1, 4096, 0), (4096, 4096, 1, 1, 4096, 0), (8192, 2048, 0, 0, 0, 0)],
        )

    def test_a_pool_by_argument_does_not_guess_inside_a_shared_page(self):
        self.profile(
            "INSERT INTO _arguments VALUES (1, 0, 0, 8, 0x10000, 1, 0), (1, 1, 0, 8, 0x11400, 1, 0);"
        )
        self.assertEqual(
            [row[1:] for row in self.rows("argument")],
            [
                (0, 0, 0, "nearest", 1, 5120),
                (1, 0, 5120, "nearest", 0, 3072),
                (None, None, None, "ambiguous", 1, 0),
            ],
        )

    def test_files_are_replaced_only_with_force_and_the_profile_never(self):
        self.profile()
        for words in (["report", "app.db", "--html"], ["export", "app.db", "--format", "perfetto", "-o"]):
            (self.folder / "out").write_text("mine")
            self.assertIn("--force", self.refusal(*words, "out"))
            self.assertEqual((self.folder / "out").read_text(), "mine")
            self.output(*words, "out", "--force")
            self.assertGreater((self.folder / "out").stat().st_size, 500)
            self.assertIn("is also an input", self.refusal(*words, "./app.db", "--force"))
            self.assertEqual(sorted(os.listdir(self.folder)), ["app.db", "out"])


class AProfileFromAStranger(ProfileTest):
    def page(self, *words):
        self.output("report", "app.db", "--html", "page.html", "--force", *words)
        return (self.folder / "page.html").read_text()

    def test_its_own_views_never_run(self):
        honest = self.output("report", self.profile(name="honest.db"))
        self.profile(afterwards=f"DROP VIEW totals; CREATE VIEW totals AS {ENDLESS}")
        self.assertEqual(self.output("report", "app.db"), honest)

    def test_tables_that_compute_or_repeat_ids_are_refused(self):
        for number, change in enumerate(
            (
                f"DROP TABLE _runs; CREATE VIEW _RUNS AS {ENDLESS}",
                "DROP TABLE _names; CREATE TABLE _names (id, name, symbol)",
                "DROP TABLE _names; CREATE TABLE _names (id INTEGER PRIMARY KEY, name AS (zeroblob(999999)))",
                "DROP TABLE _coverage; CREATE VIRTUAL TABLE _coverage USING fts4(process_id, state)",
            )
        ):
            self.assertIn(
                "has been altered",
                self.refusal("report", self.profile(afterwards=change, name=f"{number}.db")),
            )

    def test_rows_that_multiply_the_work_are_cut_short(self):
        self.profile(
            afterwards="""
            DROP INDEX _coverage_by_process;
            WITH n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n LIMIT 20000)
            INSERT INTO _processes (id) SELECT i FROM n;
            INSERT INTO _coverage (process_id) SELECT id FROM _processes"""
        )
        self.assertIn("far more work", self.refusal("report", "app.db"))

    def test_absurd_numbers_give_a_result_or_an_error(self):
        self.profile(
            afterwards="""
            UPDATE _faults SET time_ns = 9223372036854775807, address = -1 WHERE id % 2;
            UPDATE _migrations SET bytes = 9223372036854775807, duration_ns = -5;
            UPDATE _allocations SET bytes = iif(id = 1, 9223372036854775807, -1), address = 'text';
            UPDATE _launches SET start_ns = -9223372036854775808, end_ns = 1e300"""
        )
        commands = [["report", "app.db", "--by", by] for by in GROUPINGS]
        for words in [*commands, ["report", "app.db", "--html", "page"], ["export", "app.db", "-o", "trace"]]:
            self.assertIn(self.run_uvmprof(*words).returncode, (0, 1), words)

    def test_source_files_are_read_only_under_the_root_given(self):
        root = self.folder / "root"
        root.mkdir()
        for path in (root / "app.cu", root / ".env", self.folder / "outside.cu"):
            path.write_text(f"text of {path.name}\n" * 50)
        (root / "link.cu").symlink_to(self.folder / "outside.cu")
        self.profile(
            f"""UPDATE _sites SET file = '{root}/app.cu' WHERE id = 1;
                UPDATE _sites SET file = '{root}/../outside.cu' WHERE id = 2;
                UPDATE _sites SET file = '{root}/link.cu' WHERE id = 3;
                UPDATE _sites SET file = '.env' WHERE id = 4;
                UPDATE _sites SET file = '{self.folder}/outside.cu' WHERE id = 5;"""
        )
        self.assertNotIn("text of", self.page())
        page = self.page("--source-root", "root")
        self.assertIn("text of app.cu", page)
        self.assertNotIn("text of outside.cu", page)
        self.assertNotIn("text of .env", page)

    def test_a_source_file_that_has_changed_is_not_shown(self):
        (self.folder / "app.cu").write_text("newer text\n" * 50)
        self.profile("INSERT INTO _source_lines VALUES ('/src/app.cu', 10, 'recorded text');")
        page = self.page("--source-root", ".")
        self.assertIn("recorded text", page)
        self.assertNotIn("newer text", page)


if __name__ == "__main__":
    unittest.main()
