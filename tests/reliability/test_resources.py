"""When disk, ring or reader give out, the program finishes with its own result and the loss is counted."""

import os
import resource
import shlex
import signal
import stat
import subprocess
import sys

from fake_gpu import APP, MIB, TREE, UVMPROF, FakeGpuTest, truth, wait_until

# Mounts made under this are private to the command, and go with it.
OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]


class Disks(FakeGpuTest):
    def on_small_disk(self, options, script):
        """Runs a shell script with a tmpfs on the folder `disk`."""
        if "TMPDIR=disk" in script and b"__tsan_init" in UVMPROF.read_bytes():
            self.skipTest("ThreadSanitizer fills TMPDIR itself")
        (self.folder / "disk").mkdir(exist_ok=True)
        mount = f"mount -t tmpfs -o {options} none disk"
        if (
            subprocess.run([*OWN_MOUNTS, "sh", "-c", mount], cwd=self.folder, capture_output=True).returncode
            != 0
        ):
            self.skipTest("this user may not mount a tmpfs")
        return self.execute(*OWN_MOUNTS, "sh", "-c", f"{mount} && {script}")

    def assert_counts_the_loss(self, profile):
        self.assertLess(self.measured(profile)["gpu_faults"], truth(profile)["gpu_faults"])
        self.assertEqual(profile.one("SELECT completeness FROM recordings"), "lossy")
        self.assertGreater(profile.one("SELECT lost_events FROM recordings") or 0, 0)

    def test_the_journals_disk_fills(self):
        for size in ("100k", "400k"):
            with self.subTest(size):
                path = next(self.outputs)
                script = f"TMPDIR=disk {UVMPROF} run -o {path} {APP} ping_pong=150 truth exit=3"
                result = self.on_small_disk(f"size={size}", script)
                self.assert_counts_the_loss(self.profile(result, path, 3))
                self.assertRegex(result.stderr, r"(?m)^uvmprof: the journal .* has no more room")

    def test_the_program_keeps_room_for_its_own_files(self):
        checkpoint = f"{APP} ping_pong=1200 truth && head -c 2500K /dev/zero > disk/checkpoint"
        for where, output in (("TMPDIR=disk", "a.db"), ("", "disk/b.db")):
            with self.subTest(output):
                script = f"{where} {UVMPROF} run -o {output} sh -c '{checkpoint}' && cp {output} kept.db"
                result = self.on_small_disk("size=6m", f"export FAKE_CUDA=fault_us=0; {script}")
                profile = self.profile(result, self.folder / "kept.db")
                self.assertRegex(result.stderr, r"\Auvmprof: .*(filling up|no more room)")
                if output == "disk/b.db":
                    total = profile.one("SELECT cpu_faults FROM totals WHERE grouping = 'process'")
                    self.assertEqual(total, truth(profile)["cpu_faults"])
                    self.assertEqual(profile.column("SELECT kind FROM doubts"), ["size_cap"])

    def test_there_is_no_room_even_to_start_a_journal(self):
        for size in ("4k", "8k", "32k"):
            with self.subTest(size):
                path = next(self.outputs)
                result = self.on_small_disk(
                    f"size={size}", f"TMPDIR=disk {UVMPROF} run -o {path} {APP} upload"
                )
                profile = self.profile(result, path)
                self.assertEqual(profile.stdout, "sum 4\n")
                self.assertIn(
                    profile.column("SELECT completeness FROM recordings"), (["lossy"], ["not_recorded"])
                )

    def test_the_profiles_disk_fills(self):
        script = f"{UVMPROF} run -o disk/full.db {APP} ping_pong=100 truth exit=3; echo status $?; ls -A disk"
        result = self.on_small_disk("size=256k", script)
        self.assertTrue(result.stdout.endswith("}\nstatus 3\n"), result.stdout[-200:])
        self.assertIn("the disk is full", result.stderr)
        advice = shlex.split(result.stderr[result.stderr.index("uvmprof recover") :])
        recovered = self.recover(advice[2])
        self.assert_whole(recovered, result)
        self.assertEqual(recovered.one("SELECT exit_code FROM runs"), 3)

    def test_totals_that_outgrow_the_disk_stop_before_it_is_full(self):
        maker = TREE / "bench/synthetic_journal"
        if not maker.exists():
            self.skipTest("the benchmarks are not built")
        self.execute(maker, "journal", "allocations", "3000000")
        result = self.on_small_disk("size=40m", f"{UVMPROF} recover journal -o disk/a.db; ls -A disk")
        self.assertEqual(result.stdout, "")
        self.assertIn("even the totals would fill", result.stderr)

    def test_every_journal_of_a_repeated_run_is_named(self):
        result = self.on_small_disk("size=256k", f"{UVMPROF} run --repeat 3 -o disk/full.db {APP} upload")
        named = [word for word in result.stderr.split() if word.startswith(str(self.journals))]
        self.assertEqual(len(named), 3, result.stderr)
        self.assertCountEqual(named, map(str, self.journals.iterdir()))

    def test_read_only_folders_are_refused_before_the_program_starts(self):
        for command in (
            f"{UVMPROF} run -o disk/a.db {APP} upload",
            f"TMPDIR=disk {UVMPROF} run {APP} upload",
        ):
            result = self.on_small_disk("ro", command)
            self.assertEqual((result.status, result.stdout), (1, ""))
            self.assertRegex(result.stderr, r"\Auvmprof: .*Read-only file system\n.+\n\Z")

    def test_the_program_has_a_file_size_limit(self):
        # In blocks of 512 bytes. The ring counts as a file too, so CUPTI takes over.
        profile = self.record(["sh", "-c", f"ulimit -f 256; exec {APP} launches=3000 upload truth"])
        self.assertIn("file-size limit", profile.one("SELECT source_note FROM recordings"))
        self.assert_counts_the_loss(profile)

    def test_uvmprof_has_a_file_size_limit(self):
        run = self.start_recording(
            "upload truth exit=3",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (MIB // 3,) * 2),
        )
        result = self.finish(run)
        self.assertEqual(result.status, 3, result.stderr)
        self.assertEqual(list(self.folder.glob("*.db*")), [])
        (journal,) = self.journals.iterdir()
        self.assertIn(f"uvmprof recover {journal}", result.stderr)
        self.assertEqual(self.measured(self.recover(journal))["cpu_faults"], truth(result)["cpu_faults"])

    def test_the_journal_is_deleted_under_the_program(self):
        run = self.start_recording("init pause ping_pong=50 truth")
        self.wait_for_pause(run)
        subprocess.run(["rm", "-r", *self.journals.iterdir()], check=True)
        profile = self.finish_recording(run)
        self.assertEqual(truth(profile)["cpu_faults"], 300)
        self.assertNotIn("complete", profile.column("SELECT completeness FROM recordings"))


class Readers(FakeGpuTest):
    def test_a_stalled_uvmprof_holds_nothing_up_and_loses_nothing(self):
        run = self.start_recording("pause ping_pong=400 pause truth", fake="fault_us=0")
        self.wait_for_pause(run)
        run.send_signal(signal.SIGSTOP)
        print(file=run.stdin, flush=True)
        self.wait_for_pause(run)
        run.send_signal(signal.SIGCONT)
        self.assert_whole(self.finish_recording(run))

    def test_a_full_ring_counts_exactly_what_it_dropped(self):
        for ending, status in (("", 0), ("raise=9", 137)):
            with self.subTest(ending):
                profile = self.record(
                    f"upload truth {ending}", status=status, fake="duplicates=2000 publish_ms=500 fault_us=0"
                )
                lost = dict(
                    self.table(profile, "SELECT event_kind, lost FROM coverage WHERE state = 'lossy'")
                )
                self.assertEqual(
                    self.measured(profile)["gpu_entries"] + lost["gpu_fault"], truth(profile)["gpu_entries"]
                )
                self.assertEqual(
                    self.measured(profile)["cpu_faults"] + lost["cpu_fault"], truth(profile)["cpu_faults"]
                )
                self.assertEqual(profile.one("SELECT completeness FROM recordings"), "lossy")

    def test_a_storm_does_not_crowd_out_the_fatal_fault(self):
        profile = self.record(
            "upload null_pointer", status=1, fake="duplicates=2000 publish_ms=500 fault_us=0"
        )
        self.assertEqual(self.coverage(profile)["gpu_fault"], "lossy")
        self.assertEqual(
            self.table(profile, "SELECT address, reason FROM fatal_faults"), [(0, "invalid_address")]
        )

    def test_more_processes_at_once_than_the_handover_socket_queues(self):
        run = self.start_recording(
            ["sh", "-c", f"{APP} pause; for i in $(seq 12); do {APP} upload raise=9; done; {APP} pause"]
        )
        self.wait_for_pause(run)
        run.send_signal(signal.SIGSTOP)
        print(file=run.stdin, flush=True)
        self.wait_for_pause(run)
        run.send_signal(signal.SIGCONT)
        query = """SELECT state, (SELECT count(*) FROM faults f
                                  WHERE f.process_id = c.process_id AND processor = 'cpu')
                   FROM coverage c WHERE event_kind = 'cpu_fault'"""
        rows = self.table(self.finish_recording(run), query)
        self.assertEqual(len(rows), 12)
        self.assertEqual([row for row in rows if row[0] == "complete" and row[1] != 36], [])


class Memory(FakeGpuTest):
    def test_running_out_names_the_cause_and_keeps_the_journal(self):
        if b"__asan_init" in UVMPROF.read_bytes() or b"__tsan_init" in UVMPROF.read_bytes():
            self.skipTest("a sanitizer has its own allocator")
        run = self.start_recording("pause launches=200000 truth", fake="fault_us=0")
        self.wait_for_pause(run)
        resource.prlimit(run.pid, resource.RLIMIT_DATA, (MIB, MIB))
        result = self.finish(run)
        self.assertEqual(result.status, 1, result.stderr)
        self.assertRegex(result.stderr, "out of memory|Resource temporarily unavailable")
        (journal,) = self.journals.iterdir()
        self.assertIn(f"uvmprof recover {journal}", result.stderr)
        self.assertEqual(self.recover(journal).one("SELECT count(*) FROM launches"), 200000)


class Privacy(FakeGpuTest):
    def test_the_journal_is_private_whatever_the_umask_and_is_removed(self):
        shared_before = set(os.listdir("/dev/shm"))
        run = self.start_recording("upload pause", umask=0)
        self.wait_for_pause(run)
        (journal,) = self.journals.iterdir()
        files = wait_until(lambda: [path for path in journal.rglob("*") if not path.is_socket()])
        self.assertEqual({stat.S_IMODE(path.stat().st_mode) for path in [journal, *files]}, {0o600, 0o700})
        self.assertEqual(
            [name for name in set(os.listdir("/dev/shm")) - shared_before if "uvmprof" in name], []
        )
        self.finish_recording(run)
        self.assertEqual(sorted(self.folder.rglob("*")), [run.path, self.journals])

    def test_a_secret_on_the_command_line_is_not_stored(self):
        script = (
            "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0); print('paused 0', flush=True); input()"
        )
        run = self.start_recording([sys.executable, "-c", script, "--token=not-for-the-profile"])
        self.wait_for_pause(run)
        stored = b"".join(path.read_bytes() for path in self.journals.rglob("*") if path.is_file())
        profile = self.finish_recording(run, stdin="\n")
        self.assertIn("--token=***", profile.one("SELECT command FROM processes"))
        self.assertNotIn(b"not-for-the-profile", stored + profile.path.read_bytes() + profile.stderr.encode())

    def test_the_environment_is_not_stored(self):
        run = self.start_recording("upload pause", env={"API_TOKEN": "not-for-the-profile"})
        self.wait_for_pause(run)
        stored = b"".join(path.read_bytes() for path in self.journals.rglob("*") if path.is_file())
        self.assertNotIn(b"not-for-the-profile", stored + self.finish_recording(run).path.read_bytes())
