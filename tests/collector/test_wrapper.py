"""Signals, pipes, standard input and the exit status are as they would be without uvmprof."""

import os
import signal
import subprocess
import sys

from fake_gpu import APP, UVMPROF, FakeGpuTest

# Counts deliveries until its input ends. The wake-up descriptor sees each, where a handler might merge two.
COUNTS_SIGNALS = """
import os, signal, sys, time
heard, told = os.pipe2(os.O_NONBLOCK)
signal.set_wakeup_fd(told)
signal.signal(int(sys.argv[1]), lambda *_: None)
if sys.argv[2:]: os.setpgid(0, 0)
print("paused", os.getpid(), flush=True)
time.sleep(0.4)
print("got", len(os.read(heard, 99)))
"""


class Signals(FakeGpuTest):
    def test_each_arrives_once_however_it_is_sent(self):
        runs = {}
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGALRM, signal.SIGRTMIN):
            for send, leaves_group in ((os.kill, []), (os.killpg, []), (os.killpg, ["leaves"])):
                run = self.start_recording(
                    [sys.executable, "-c", COUNTS_SIGNALS, str(int(number)), *leaves_group]
                )
                self.wait_for_pause(run)
                send(run.pid, number)
                runs[(number, send.__name__, *leaves_group)] = run
        for case, run in runs.items():
            with self.subTest(case):
                self.assertEqual(self.finish_recording(run).stdout, "got 1\n")

    def test_uvmprof_ends_by_the_signal_that_ended_the_program(self):
        for number in (signal.SIGINT, signal.SIGSEGV, signal.SIGKILL):
            run = self.start_recording(f"upload raise={int(number)}")
            self.finish_recording(run, 128 + number)
            self.assertEqual(run.returncode, -number)
        self.assertEqual(list(self.journals.iterdir()), [])

    def test_a_hang_up_under_nohup_stops_no_repeat(self):
        path = next(self.outputs)
        script = f"kill -HUP 0; {APP} upload"
        result = self.execute("nohup", UVMPROF, "run", "--repeat", "3", "-o", path, "sh", "-c", script)
        self.assertEqual(self.profile(result, path).one("SELECT count(*) FROM runs"), 3)

    def test_repeats_that_stop_early_say_so(self):
        self.assertIn("stopped after 1 of 3 runs", self.record("exit=2", "--repeat", "3", status=2).stderr)


class Streams(FakeGpuTest):
    def test_a_reader_that_has_gone_costs_neither_status_nor_profile(self):
        heard, told = os.pipe()
        os.close(heard)
        run = self.start_recording("ping_pong=2 exit=3", stderr=told)
        os.close(told)
        self.assertEqual(run.wait(), 3)
        self.assertTrue(run.path.exists())
        self.assertEqual(list(self.journals.iterdir()), [])

    def test_a_reader_sees_the_end_when_the_program_closes_its_output(self):
        run = self.start_recording(["sh", "-c", "echo all; exec >&-; read line"])
        self.assertEqual(run.stdout.read(), "all\n")
        self.finish_recording(run, stdin="\n")

    def test_each_repeat_reads_all_of_a_file(self):
        (self.folder / "input").write_text("header\nrow\n")
        script = f"{{ read header; {UVMPROF} run --repeat 3 cat; }} < input"
        self.assertEqual(self.execute("sh", "-c", script).stdout, "row\n" * 3)

    def test_a_pipe_cannot_be_repeated(self):
        result = self.execute(UVMPROF, "run", "--repeat", "2", "cat", stdin="data")
        self.assertEqual((result.status, result.stdout), (2, ""))
        self.assertIn("standard input is a pipe", result.stderr)
        self.finish_recording(self.start_recording("init", "--repeat", "2", stdin=subprocess.DEVNULL))
