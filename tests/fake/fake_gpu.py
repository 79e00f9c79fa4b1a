"""A test case that runs uvmprof on the fake GPU, in a folder of its own. UVMPROF_TREE names the build."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "gpu"))
from harness import MIB, TIMEOUT_S, TREE, Profile, Result, line_of  # noqa: E402

__all__ = ["APP", "MIB", "TREE", "UVMPROF", "FakeGpuTest", "Profile", "line_in", "truth", "wait_until"]

UVMPROF = TREE / "bin/uvmprof"
APP = TREE / "tests/fake/fake_app"


def line_in(source, scenario, text):
    return line_of(f"tests/fake/programs/{source}", f"SCENARIO({scenario})", text)


def truth(result):
    """What the scenario `truth` printed."""
    return json.loads(result.stdout[result.stdout.rindex("{") :].splitlines()[0])


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def end_group(process):
    with contextlib.suppress(ProcessLookupError), process:
        if not process.stdout.closed:
            os.killpg(process.pid, signal.SIGKILL)


class FakeGpuTest(unittest.TestCase):
    maxDiff = 4000

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.journals = self.folder / "tmp"
        self.journals.mkdir()
        self.outputs = (self.folder / f"{number}.db" for number in itertools.count())

    def start(self, *command, fake="", env=None, **popen):
        """Starts a command in a process group of its own. With fake=None, the machine is the real one."""
        wrapper = [] if fake is None else [TREE / "tests/fake/with-fake-gpu"]
        environment = {**os.environ, "TMPDIR": str(self.journals), "FAKE_CUDA": fake or "", **(env or {})}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [*wrapper, *command],
            **{**pipes, **popen},
            cwd=self.folder,
            env=environment,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        self.addCleanup(end_group, process)
        return process

    def finish(self, process, stdin=""):
        stdout, stderr = process.communicate(stdin, timeout=TIMEOUT_S)
        self.assertNotRegex(stderr, r"(ERROR|WARNING): \w+Sanitizer|runtime error:")
        status = process.returncode
        return Result(status if status >= 0 else 128 - status, stdout, stderr)

    def execute(self, *command, stdin="", **machine):
        return self.finish(self.start(*command, **machine), stdin)

    def start_recording(self, program, *options, **machine):
        """`program` is a command, or a string of fake_app's scenarios."""
        command = [APP, *program.split()] if isinstance(program, str) else program
        path = next(self.outputs)
        process = self.start(UVMPROF, "run", "-o", path, *options, "--", *command, **machine)
        process.path = path
        return process

    def finish_recording(self, process, status=0, stdin=""):
        return self.profile(self.finish(process, stdin), process.path, status)

    def record(self, program, *options, status=0, stdin="", **machine):
        return self.finish_recording(self.start_recording(program, *options, **machine), status, stdin)

    def recover(self, journal):
        path = next(self.outputs)
        return self.profile(self.execute(UVMPROF, "recover", journal, "-o", path, fake=None), path)

    def profile(self, result, path, status=0):
        self.assertEqual(result.status, status, result.stderr[-3000:])
        self.assertTrue(path.exists(), result.stderr[-3000:])
        return Profile(result.status, result.stdout, result.stderr, path)

    def wait_for_pause(self, process):
        """The pid of the program, once it is in the scenario `pause`. A line of input ends that."""
        line = b""
        # Unbuffered, so that the rest of the output is left for finish().
        while not (line.startswith(b"paused") and line.endswith(b"\n")):
            byte = os.read(process.stdout.fileno(), 1)
            self.assertTrue(byte, "the program ended")
            line = (b"" if line.endswith(b"\n") else line) + byte
        return int(line.split()[1])

    def table(self, profile, query, *parameters):
        return [tuple(row.values()) for row in profile.rows(query, *parameters)]

    def coverage(self, profile):
        return dict(self.table(profile, "SELECT event_kind, state FROM coverage"))

    def measured(self, profile):
        """The figures that `truth` prints, from the public views."""
        return profile.rows(
            """SELECT * FROM
               (SELECT total(processor = 'cpu') AS cpu_faults, total(processor = 'gpu') AS gpu_faults,
                       total((processor = 'gpu') * count) AS gpu_entries, count(DISTINCT batch_id) AS batches
                FROM faults),
               (SELECT total((direction = 'host_to_device') * bytes) AS host_to_device,
                       total((direction = 'device_to_host') * bytes) AS device_to_host,
                       total((direction = 'device_to_device') * bytes) AS device_to_device,
                       total((cause = 'eviction') * bytes) AS evicted
                FROM migrations)"""
        )[0]

    def assert_whole(self, profile, output=None):
        """The profile says that it is complete, and holds exactly what the fake driver did."""
        self.assertEqual(self.measured(profile), truth(output or profile))
        self.assertEqual(
            self.table(profile, "SELECT completeness, lost_events FROM recordings"), [("complete", 0)]
        )
