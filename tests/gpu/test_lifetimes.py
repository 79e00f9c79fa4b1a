"""Wrappers, children, recording windows and signals: what starts and ends a recording."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

from harness import MIB, TIMEOUT_S, TREE, GpuTest, Profile, bare, unused_stem, uvmprof

UPLOAD = "examples/upload_by_fault"
GPU_FAULTED = """SELECT DISTINCT a.name FROM faults f JOIN allocations a ON a.id = f.allocation_id
                 WHERE f.processor = 'gpu' AND f.launch_link = 'exact' ORDER BY 1"""
UPLOADED = "SELECT sum(bytes) FROM migrations WHERE direction = 'host_to_device'"


def new_profile_path(name):
    stem = unused_stem([name])
    stem.with_suffix(".log").touch()
    return stem.with_suffix(".sqlite")


def record_script(name, script):
    """Records a shell script, whose $1 is the upload example."""
    path = new_profile_path(name)
    result = uvmprof("run", "-o", path, "sh", "-c", script, "sh", TREE / UPLOAD)
    path.with_suffix(".log").write_text(result.stdout + result.stderr)
    return Profile(result.status, result.stdout, result.stderr, path)


class Wrappers(GpuTest):
    def assert_whole_uploads(self, profile, count):
        self.assertEqual(profile.column("SELECT completeness FROM recordings"), ["complete"] * count)
        self.assertEqual(profile.column(UPLOADED + " GROUP BY process_id"), [64 * MIB] * count)
        self.assertEqual(profile.column(GPU_FAULTED), ["x", "y"])

    def test_a_program_with_no_cuda_keeps_its_output_and_status(self):
        profile = record_script("no-cuda", "echo out; echo err >&2; exit 3")
        self.assert_status(profile, 3)
        self.assertEqual(profile.stdout, "out\n")
        self.assertTrue(profile.stderr.startswith("err\n"), profile.stderr)
        self.assertIn("never initialised CUDA", profile.stderr)
        self.assertEqual(profile.column("SELECT exit_code FROM runs"), [3])
        self.assert_no_rows(profile, "SELECT * FROM processes")

    def test_a_wrapper_that_runs_the_program_twice(self):
        profile = record_script("twice", 'cd /; "$1" && "$1" | cat; exit 5')
        self.assert_status(profile, 5)
        self.assertEqual(profile.stdout.count("\n"), 2 * bare(UPLOAD).stdout.count("\n"))
        self.assert_whole_uploads(profile, 2)

    def test_a_wrapper_that_becomes_the_program(self):
        profile = record_script("exec", 'exec "$1"')
        self.assert_status(profile, 0)
        self.assert_whole_uploads(profile, 1)
        self.assertEqual(profile.column("SELECT exit_code FROM processes"), [0])

    def test_children_that_start_cuda_after_the_program_has_ended(self):
        profile = record_script("orphans", '"$1" & (sleep 2; setsid "$1") & exit 4')
        self.assert_status(profile, 4)
        self.assertIn("waiting for processes", profile.stderr)
        self.assert_whole_uploads(profile, 2)

    def test_a_daemon_with_no_cuda_is_left_running(self):
        profile = record_script("daemon", '"$1" >/dev/null; sleep 60 >/dev/null 2>&1 & echo $!')
        os.kill(int(profile.stdout), signal.SIGKILL)  # raises if uvmprof outwaited or killed it
        self.assert_status(profile, 0)
        self.assertEqual(profile.one(UPLOADED), 64 * MIB)
        self.assertEqual(profile.column("SELECT kind FROM doubts"), ["unseen_process"])


class Windows(GpuTest):
    def check_only_the_middle_phase(self, *options):
        profile = self.clean_run("bench/api_tour phases", *options)
        made = profile.column("SELECT name FROM allocations WHERE kind = 'managed' ORDER BY id")
        self.assertEqual(made, ["early", "middle", "late"])
        self.assertEqual(profile.column(GPU_FAULTED), ["middle"])
        self.assertEqual(profile.one("SELECT count(DISTINCT allocation_id) FROM faults"), 1)
        self.assertEqual(profile.one("SELECT sum(bytes) FROM migrations"), 2 * MIB)

    def test_delay_and_duration(self):
        self.check_only_the_middle_phase("--delay", "2.5", "--duration", "2")

    def test_profiler_api(self):
        self.check_only_the_middle_phase("--profiler-api")

    def test_profiler_api_with_cupti_as_the_source(self):
        profile = self.clean_run("bench/api_tour phases", "--profiler-api", "--source", "cupti")
        query = (
            "SELECT name, sum(m.bytes) AS bytes FROM migrations m JOIN allocations a ON a.id = allocation_id"
        )
        self.assertEqual(profile.rows(query + " GROUP BY 1"), [{"name": "middle", "bytes": 2 * MIB}])

    def test_a_size_cap_keeps_the_totals(self):
        profile = self.clean_run("bench/workloads sweep", "--max-size", "1")
        self.assertLess(profile.path.stat().st_size, 3 * MIB)
        migrated = profile.one("SELECT migrated_bytes FROM totals WHERE grouping = 'process'")
        self.assertEqual(migrated, 3840 * MIB)


@contextmanager
def idle_job(path, *options):
    """uvmprof, in a process group of its own, recording a program that has finished with the GPU."""
    command = [TREE / "bin/uvmprof", "run", "-o", path, *options, TREE / "bench/api_tour", "idle"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as job:
        try:
            assert job.stdout.readline() == "idle\n"
            time.sleep(0.5)  # the collector's next flush
            yield job
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)


class RunningJobs(GpuTest):
    def assert_has_the_upload(self, path):
        profile = Profile(0, "", "", path)
        self.assertEqual(profile.column(GPU_FAULTED), ["data"])
        self.assertEqual(profile.one(UPLOADED), 2 * MIB)
        self.assert_no_rows(profile, "SELECT * FROM crashes")
        return profile

    def check_signal(self, send, number):
        path = new_profile_path(number.name)
        with idle_job(path) as job:
            send(job.pid, number)
            self.assertEqual(job.wait(TIMEOUT_S), -number)
        self.assertEqual(self.assert_has_the_upload(path).column("SELECT signal FROM runs"), [number])

    def test_ctrl_c_to_the_whole_group(self):
        self.check_signal(os.killpg, signal.SIGINT)

    def test_sigterm_to_uvmprof_alone(self):
        self.check_signal(os.kill, signal.SIGTERM)

    def test_a_snapshot_leaves_the_job_running(self):
        path, snapshot = new_profile_path("job"), new_profile_path("snapshot")
        journal = path.with_suffix(".journal")
        with idle_job(path, "--keep-journal", journal) as job:
            self.assert_status(uvmprof("recover", journal, "-o", snapshot), 0)
            self.assertIsNone(job.poll())
            job.terminate()
            job.wait(TIMEOUT_S)
        self.assert_has_the_upload(snapshot)
        self.assert_has_the_upload(path)
