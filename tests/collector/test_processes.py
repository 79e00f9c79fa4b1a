"""However the program ends, forks or is signalled, it behaves as without uvmprof and leaves a profile."""

import fcntl
import os
import pty
import signal
import termios

from fake_gpu import APP, FakeGpuTest, truth, wait_until

ENDINGS = "SELECT end_reason, exit_code, signal FROM processes ORDER BY id"


class Endings(FakeGpuTest):
    def assert_has_faults(self, profile):
        """Those still in the driver's ring when the process died included."""
        for figure in ("cpu_faults", "gpu_faults", "gpu_entries"):
            self.assertEqual(self.measured(profile)[figure], truth(profile)[figure], figure)
        self.assertEqual(profile.one("SELECT count(*) FROM allocations"), 2)
        self.assertEqual(len(profile.launches_of("add")), 3)
        self.assertEqual(self.coverage(profile)["gpu_fault"], "complete")
        if self.coverage(profile)["migration"] == "complete":
            self.assertEqual(self.measured(profile), truth(profile))

    def test_exit(self):
        profile = self.record("upload truth exit=3", status=3)
        self.assert_whole(profile)
        self.assertEqual(self.table(profile, ENDINGS), [("exited", 3, None)])

    def test_exit_without_cleanup(self):
        profile = self.record("upload truth exit_at_once=4", status=4)
        self.assert_has_faults(profile)
        # Clang links its sanitizers' own _exit into the program, where it cannot be redirected.
        if b"__interceptor__exit" not in APP.read_bytes():
            self.assertEqual(self.coverage(profile)["migration"], "complete")
        self.assertEqual(self.table(profile, ENDINGS), [("exited_without_cleanup", 4, None)])

    def test_signals(self):
        for number in (signal.SIGKILL, signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS):
            with self.subTest(number):
                profile = self.record(f"upload truth raise={number:d}", status=128 + number)
                self.assert_has_faults(profile)
                self.assertEqual(self.table(profile, ENDINGS), [("killed", None, number)])
                self.assertEqual(profile.one("SELECT count(*) FROM signals"), 0, "it was sent, not a fault")

    def test_a_kill_with_the_cupti_source_keeps_the_calls(self):
        profile = self.record("upload raise=9", "--source", "cupti", status=137)
        self.assertEqual(len(profile.launches_of("add")), 3)
        self.assertNotEqual(profile.one("SELECT completeness FROM recordings"), "complete")


class SignalHandlers(FakeGpuTest):
    def test_a_fault_with_no_handler_is_recorded_and_still_kills(self):
        profile = self.record("init segv=24", status=139)
        self.assertEqual(
            self.table(profile, "SELECT signal, address, access FROM signals"), [(11, 24, "read")]
        )

    def test_the_programs_handler_runs_whenever_it_was_installed(self):
        for scenarios in ("recover_from_segv init", "init recover_from_segv"):
            with self.subTest(scenarios):
                profile = self.record(f"{scenarios} segv=0 segv=24 upload")
                self.assertEqual(profile.stdout, "recovered 1\nrecovered 2\nsum 4\n")
                self.assertEqual(profile.one("SELECT count(*) FROM crashes"), 0)

    def test_a_handler_without_siginfo_decides_the_status(self):
        self.record("exit_on=11 init segv=24", status=42)


class Interruptions(FakeGpuTest):
    def test_requests_to_stop_reach_the_program_and_leave_a_profile(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            for handler, status in (("", 128 + number), (f"exit_on={number:d}", 42)):
                with self.subTest(number, handler=handler):
                    run = self.start_recording(f"{handler} upload pause sleep=60000")
                    self.wait_for_pause(run)
                    run.send_signal(number)
                    self.assertEqual(len(self.finish_recording(run, status).launches_of("add")), 3)

    def test_ctrl_c_at_a_terminal(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        run = self.start_recording(
            "upload pause", stdin=terminal, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        )
        self.wait_for_pause(run)
        os.write(keyboard, b"\x03")
        self.assertEqual(self.table(self.finish_recording(run, 130, None), ENDINGS), [("killed", None, 2)])


class Families(FakeGpuTest):
    def test_a_program_with_no_cuda(self):
        profile = self.record(["sh", "-c", "exit 5"], status=5)
        self.assertEqual(profile.one("SELECT count(*) FROM processes"), 0)
        self.assertEqual(profile.one("SELECT exit_code FROM runs"), 5)
        self.assertIn("CUDA", profile.stderr)

    def test_standard_streams_belong_to_the_program(self):
        text = "one\n\ttwo ünï\n" * 1000
        profile = self.record(["sh", "-c", f"{APP} upload; cat; echo own >&2"], stdin=text)
        self.assertEqual(profile.stdout, "sum 4\n" + text)
        self.assertTrue(profile.stderr.startswith("own\n"), profile.stderr)

    def test_the_program_inherits_no_descriptor_or_signal_mask_of_uvmprofs(self):
        command = [
            "sh",
            "-c",
            "ls /proc/$$/fd; exec sed -nE 's/(SigBlk|SigIgn):.{9}/\\1 /p' /proc/self/status",
        ]
        # posix_spawn sets the C library's own two signals, 32 and 33, to be ignored.
        self.assertEqual(
            self.record(command).stdout.replace("SigIgn 8", "SigIgn 0"), self.execute(*command).stdout
        )

    def test_a_forked_child_leaves_the_parents_recording_alone(self):
        # What the parent's other threads hold looks leaked in the child.
        profile = self.record("upload fork ping_pong=2 truth", env={"ASAN_OPTIONS": "detect_leaks=0"})
        self.assertIn("child 7\n", profile.stdout)
        self.assert_whole(profile)

    def test_exec_starts_a_new_process_with_the_same_pid(self):
        profile = self.record("upload exec")
        self.assertEqual(self.table(profile, ENDINGS), [("vanished", None, None), ("exited", 0, None)])
        self.assertEqual(profile.one("SELECT count(DISTINCT pid) FROM processes"), 1)
        self.assertEqual(profile.column("SELECT count(*) FROM launches GROUP BY process_id"), [3, 2])

    def test_three_workers_that_end_in_three_ways(self):
        script = f"{APP} upload & {APP} upload exit_at_once=0 & {APP} upload raise=9 & wait"
        profile = self.record(["sh", "-c", script])
        query = """SELECT substr(command, instr(command, ' upload')), end_reason, completeness,
                          (SELECT count(*) FROM faults WHERE process_id = p.id AND processor = 'cpu')
                   FROM processes p JOIN recordings ON process_id = p.id ORDER BY 1"""
        returned, left, killed = self.table(profile, query)
        self.assertEqual(returned[1:], ("exited", "complete", 36))
        # Before Linux 6.15, only a parent learns how its child ended.
        self.assertIn(left[1], ("exited_without_cleanup", "vanished"))
        self.assertIn(killed[1], ("killed", "vanished"))
        self.assertEqual([left[3], killed[3]], [36, 36])
        self.assertNotEqual(killed[2], "complete")

    def test_a_child_that_outlives_the_program_is_waited_for(self):
        self.assert_whole(self.record("daemon sleep=200 upload truth"))

    def test_a_request_to_stop_ends_the_wait_for_such_a_child(self):
        run = self.start_recording("daemon upload pause")
        self.wait_for_pause(run)
        self.assertIn("waiting for processes", run.stderr.readline())
        run.terminate()
        wait_until(lambda: run.poll() is not None)
        profile = self.finish_recording(run)
        self.assertEqual(self.table(profile, ENDINGS), [("running", None, None)])
        self.assertEqual(profile.one("SELECT completeness FROM recordings"), "unknown")
