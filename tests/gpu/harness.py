"""What the GPU tests share: running a program bare or under uvmprof, and querying its profile.

UVMPROF_TREE names a folder with bin/uvmprof, examples/ and bench/. If UVMPROF_KEEP names a folder, every
run's profile, output and journal stay there. If UVMPROF_REPLAY names such a folder, its journals and outputs
stand in for the runs, and no GPU is needed.
"""

import functools
import itertools
import json
import os
import re
import resource
import signal
import sqlite3
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
TIMEOUT_S = 90
SOURCE_ROOT = Path(__file__).resolve().parents[2]
TREE = Path(os.environ.get("UVMPROF_TREE", SOURCE_ROOT / "build")).resolve()
KEEP = os.environ.get("UVMPROF_KEEP")
REPLAY = os.environ.get("UVMPROF_REPLAY")
CERTAIN = ("exact", "inferred")

_scratch = tempfile.TemporaryDirectory()
FOLDER = Path(KEEP or _scratch.name).resolve()
FOLDER.mkdir(parents=True, exist_ok=True)

# The examples that crash would otherwise write core files.
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def inner_ms(self):
        return float(re.search(r"inner time: (\S+) ms", self.stdout)[1])

    def facts(self, kind):
        lines = (json.loads(line) for line in self.stdout.splitlines() if line.startswith("{"))
        return [line for line in lines if line["fact"] == kind]

    def value(self, name):
        return next(fact["value"] for fact in self.facts("value") if fact["name"] == name)


def execute(*command):
    """Runs a command. Its status is the one that a shell would show."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, errors="replace", start_new_session=True) as process:
        try:
            stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise AssertionError(f"{command} ran for more than {TIMEOUT_S} s") from None
    return Result(process.returncode if process.returncode >= 0 else 128 - process.returncode, stdout, stderr)


def bare(command):
    program, *arguments = command.split()
    return execute(TREE / program, *arguments)


def uvmprof(*arguments):
    return execute(TREE / "bin/uvmprof", *arguments)


def unused_stem(words):
    name = re.sub(r"\W+", "-", " ".join(word for word in words if word != "TRUTH")).strip("-")
    stems = (FOLDER / (f"{name}-{copy}" if copy > 1 else name) for copy in itertools.count(1))
    return next(stem for stem in stems if not stem.with_suffix(".log").exists())


@dataclass
class Profile(Result):
    path: Path

    def rows(self, query, *parameters):
        database = sqlite3.connect(self.path.as_uri() + "?mode=ro", uri=True)
        try:
            database.row_factory = lambda cursor, row: dict(zip((c[0] for c in cursor.description), row))
            return database.execute(query, parameters).fetchall()
        finally:
            database.close()

    def column(self, query, *parameters):
        return [next(iter(row.values())) for row in self.rows(query, *parameters)]

    def one(self, query, *parameters):
        values = self.column(query, *parameters)
        assert len(values) == 1, f"{query} gave {values}"
        return values[0]

    def launches_of(self, kernel):
        query = "SELECT * FROM launches WHERE instr(name, ?) ORDER BY call_ns, start_ns, id"
        return self.rows(query, kernel)

    def allocation_name(self, allocation_id):
        return next(iter(self.column("SELECT name FROM allocations WHERE id = ?", allocation_id)), None)


def replay(path):
    """The profile of the kept run with the same name."""
    kept = Path(REPLAY) / path.name
    result = uvmprof("recover", kept.with_suffix(".journal"), "-o", path)
    assert result.status == 0, result.stderr
    path.with_suffix(".log").touch()  # so that a second run of the same command gets the next name
    output, status = kept.with_suffix(".log").read_text().rsplit("exit status", 1)
    errors = "".join(line for line in output.splitlines(True) if "CUDA error" in line)
    return Profile(int(status), output, errors + result.stderr, path)


def record(command, *options):
    """Runs a program of the tree under `uvmprof run`. An argument TRUTH names a file beside the profile."""
    program, *arguments = command.split()
    stem = unused_stem([Path(program).name, *arguments, *options])
    arguments = [stem.with_suffix(".truth") if argument == "TRUTH" else argument for argument in arguments]
    path = stem.with_suffix(".sqlite")
    if REPLAY:
        return replay(path)
    if KEEP:
        options += ("--keep-journal", stem.with_suffix(".journal"))
    result = uvmprof("run", "-o", path, *options, "--", TREE / program, *arguments)
    stem.with_suffix(".log").write_text(f"{result.stdout}{result.stderr}exit status {result.status}\n")
    assert path.exists(), f"no profile, exit status {result.status}:\n{result.stderr}"
    return Profile(result.status, result.stdout, result.stderr, path)


# For tests that look at one run from several sides.
record_once = functools.cache(record)


@functools.cache
def gpu_is_missing():
    """Only CUDA's own word for it counts: any other failure must show in the tests."""
    no_driver_or_device = r"CUDA error (34|35|100):"
    return not REPLAY and re.search(no_driver_or_device, bare("bench/workloads nothing").stderr) is not None


def line_of(source, *texts):
    """The number of the first line with the last text, searching on from each of the texts before it."""
    lines = enumerate((SOURCE_ROOT / source).read_text().splitlines(), start=1)
    return [next(number for number, line in lines if text in line) for text in texts][-1]


def faults_in(profile, block):
    """The line and its link for each CPU fault in a block that the program printed."""
    query = "SELECT line, line_link FROM faults WHERE processor = 'cpu' AND address >= ? AND address < ?"
    rows = profile.rows(query, block["address"], block["address"] + block["bytes"])
    return [(row["line"], row["line_link"]) for row in rows]


class GpuTest(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        if gpu_is_missing():
            self.skipTest("no GPU")

    def assert_status(self, result, status):
        self.assertEqual(result.status, status, result.stderr[-2000:])

    def assert_no_rows(self, profile, query, *parameters):
        with self.subTest(query):
            rows = profile.rows(query, *parameters)
            self.assertFalse(len(rows), f"rows, such as {rows[:2]}")

    def clean_run(self, command, *options, status=0):
        """The profile of a run that must end as expected, with no verdict."""
        profile = record_once(command, *options)
        self.assert_status(profile, status)
        self.assert_no_rows(profile, "SELECT * FROM crashes")
        return profile
