"""Kills the program, uvmprof or both at random moments. UVMPROF_KILLS sets how many times in all."""

import contextlib
import os
import random
import re
import select
import signal
import time

from fake_gpu import FakeGpuTest, Profile, truth

KILLS = int(os.environ.get("UVMPROF_KILLS", "60"))
ROUNDS = 60
# What one round of the scenario does before it prints its number.
CPU_FAULTS, GPU_FAULTS = 6, 160


class Kills(FakeGpuTest):
    def runs(self, share):
        """Yields a run and its program's pid at a random moment between CUDA's start and uvmprof's end."""
        moments = random.Random(self.id())
        spans_s = None
        for _ in range(share + 1):
            run = self.start_recording(f"pause ping_pong={ROUNDS} truth", fake="fault_us=0")
            pid = self.wait_for_pause(run)
            program = os.pidfd_open(pid)
            print(file=run.stdin, flush=True)
            if spans_s is None:
                # The first run is only timed. Most moments fall within the program's own, shorter life.
                started = time.monotonic()
                select.select([program], [], [])
                spans_s = [time.monotonic() - started] * 3
                self.finish_recording(run)
                spans_s.append(time.monotonic() - started)
            else:
                time.sleep(moments.choice(spans_s) * moments.random())
                yield run, program
            os.close(program)

    def assert_has_rounds(self, profile, output, with_faults):
        rounds = len(re.findall("^round", output.stdout, re.MULTILINE))
        self.assertEqual(profile.one("PRAGMA quick_check"), "ok")
        self.assertIn(len(profile.launches_of("fill")), (rounds, rounds + 1))
        self.assertGreaterEqual(profile.one("SELECT count(*) FROM allocations"), min(rounds, 1))
        measured = self.measured(profile)
        self.assertLessEqual(measured["cpu_faults"], (rounds + 1) * CPU_FAULTS)
        self.assertLessEqual(measured["gpu_faults"], (rounds + 1) * GPU_FAULTS)
        if with_faults or self.coverage(profile).get("gpu_fault") == "complete":
            self.assertGreaterEqual(measured["cpu_faults"], rounds * CPU_FAULTS)
            self.assertGreaterEqual(measured["gpu_faults"], rounds * GPU_FAULTS)

    def salvage(self, run, output):
        """The profile if uvmprof got as far as naming it, else what its journal gives."""
        if run.path.exists():
            return Profile(output.status, output.stdout, output.stderr, run.path)
        (journal,) = self.journals.glob(f"uvmprof-{run.pid}-*")
        return self.recover(journal)

    def test_the_program(self):
        for run, program in self.runs(KILLS - 2 * (KILLS // 3)):
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(program, signal.SIGKILL)
            output = self.finish(run)
            self.assertIn(output.status, (0, 137), output.stderr)
            self.assert_has_rounds(self.profile(output, run.path, output.status), output, with_faults=True)
        self.assertEqual(list(self.journals.iterdir()), [])

    def test_uvmprof(self):
        for run, _ in self.runs(KILLS // 3):
            run.kill()
            output = self.finish(run)
            self.assertEqual(truth(output)["cpu_faults"], ROUNDS * CPU_FAULTS, "the program ran on")
            self.assert_whole(self.salvage(run, output), output)

    def test_both(self):
        for run, _ in self.runs(KILLS // 3):
            os.killpg(run.pid, signal.SIGKILL)
            output = self.finish(run)
            self.assert_has_rounds(self.salvage(run, output), output, with_faults=False)
