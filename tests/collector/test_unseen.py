"""What the program does to the journal, and the processes that get no recording."""

import os
import signal

from fake_gpu import APP, UVMPROF, FakeGpuTest

DOUBTS = "SELECT kind, count FROM doubts"


class Journals(FakeGpuTest):
    def test_a_program_that_opens_or_closes_any_file_is_still_recorded(self):
        for scenario in ("read_tmpdir", "close_status"):
            with self.subTest(scenario):
                self.assert_whole(self.record(f"upload {scenario} sleep=100 ping_pong=20 truth"))

    def test_a_step_after_tmpdir_was_emptied_is_recorded(self):
        profile = self.record(["sh", "-c", f'{APP} upload; sleep 0.3; rm -rf "$TMPDIR"/*; {APP} upload'])
        self.assertEqual(profile.column("SELECT completeness FROM recordings"), ["complete"] * 2)


class Processes(FakeGpuTest):
    def assert_admits(self, profile, kind, completeness, check_status=5):
        self.assertEqual(self.table(profile, DOUBTS), [(kind, 1)])
        self.assertEqual(profile.column("SELECT completeness FROM recordings"), [completeness])
        self.assertIn(
            profile.one("SELECT detail FROM doubts").split(",")[0], " ".join(profile.stderr.split())
        )
        self.assertEqual(self.execute(UVMPROF, "check", profile.path, "bytes <= 1 GiB").status, check_status)

    def test_one_that_cannot_write_to_the_journal(self):
        profile = self.record(["sh", "-c", f"{APP} upload; UVMPROF_JOURNAL=/proc {APP} upload"])
        self.assert_admits(profile, "unrecorded_process", "lossy")

    def test_one_that_lost_its_environment(self):
        profile = self.record(
            ["sh", "-c", f"{APP} upload; env -u CUDA_INJECTION64_PATH {APP} upload sleep=1000"]
        )
        self.assert_admits(profile, "unrecorded_process", "lossy")

    def test_one_that_is_left_running(self):
        script = f"{APP} upload; (sleep 60; {APP} upload) >/dev/null 2>&1 &"
        run = self.start_recording(["sh", "-c", script], "--keep-journal", "kept")
        self.assertIn("waiting for processes", run.stderr.readline())
        run.send_signal(signal.SIGINT)
        profile = self.finish_recording(run)
        os.killpg(run.pid, signal.SIGKILL)
        for each in (profile, self.recover("kept")):
            self.assertEqual(each.column("SELECT kind FROM doubts"), ["unseen_process"])
            self.assertEqual(each.one("SELECT completeness FROM recordings"), "unknown")

    def test_a_forked_child_that_crashes(self):
        for number in (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS):
            with self.subTest(number.name):
                profile = self.record(f"upload fork_and_raise={int(number)}")
                self.assertIn(f"child died of {int(number)}", profile.stdout)
                self.assert_admits(profile, "crashed_child", "complete", check_status=4)

    def test_a_host_stack_overflow_has_its_signal(self):
        profile = self.record("init overflow_stack", status=139)
        self.assertEqual(profile.one("SELECT evidence FROM crashes"), "signal")
