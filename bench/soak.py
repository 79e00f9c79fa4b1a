#!/usr/bin/env python3
"""Records a long run of the sweep workload. Fails if an event is lost or if memory keeps growing."""

from __future__ import annotations

import argparse
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path

SWEEP_MIB = 256
ALLOWED_GROWTH_MIB = 32


def resident_mib(root_pid: int) -> dict[str, float]:
    """By name, for a process and its children. Mapped files are left out: the kernel can drop them."""
    sizes = {}
    for path in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError, KeyError):  # A process can end at any moment.
            status = dict(re.findall(r"^(\w+):\s+(\S+)", path.read_text(errors="replace"), re.MULTILINE))
            if str(root_pid) in (status["Pid"], status["PPid"]):
                sizes[status["Name"]] = (int(status["RssAnon"]) + int(status["RssShmem"])) / 1024
    return sizes


def memory_is_flat(history: dict[str, list[float]]) -> bool:
    flat = True
    for name, sizes in history.items():
        quarter = len(sizes) // 4
        if quarter == 0:
            continue
        early, late = max(sizes[: 2 * quarter]), max(sizes[-quarter:])
        print(f"{name}: at most {early:.0f} MiB in the first half, {late:.0f} MiB in the last quarter")
        flat &= late - early <= ALLOWED_GROWTH_MIB
    return flat


def nothing_is_lost(profile: Path, rounds: int) -> bool:
    with closing(sqlite3.connect(profile)) as database:
        state, lost, omitted = database.execute(
            "SELECT completeness, lost_events, omitted_rows FROM recordings"
        ).fetchone()
        migrated_mib = (database.execute("SELECT sum(bytes) FROM migrations").fetchone()[0] or 0) / 2**20
    expected_mib = (2 * rounds - 1) * SWEEP_MIB
    print(f"{state}, {lost} events lost")
    print(f"{profile.stat().st_size >> 20} MiB on disk, {omitted} rows past the size cap")
    print(f"migration rows hold {migrated_mib:.0f} MiB of {expected_mib} MiB")
    return state == "complete" and (bool(omitted) or migrated_mib == expected_mib)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="the build folder")
    parser.add_argument("--seconds", type=int, default=300)
    options = parser.parse_args()
    history: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "soak.sqlite"
        program = [options.tree / "bench/workloads", "sweep", str(options.seconds)]
        start = time.monotonic()
        command = [options.tree / "bin/uvmprof", "run", "-o", profile, "--", *program]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            while process.poll() is None and time.monotonic() - start < options.seconds:
                for name, size in resident_mib(process.pid).items():
                    history[name].append(size)
                time.sleep(0.5)
            output, _ = process.communicate()
        print(f"{output}{time.monotonic() - start:.1f} s to a finished profile")
        rounds = re.search(r"rounds: (\d+)", output)
        if process.returncode != 0 or not rounds:
            print(f"soak.py: the run failed with exit status {process.returncode}", file=sys.stderr)
            return 2
        return 0 if all([memory_is_flat(history), nothing_is_lost(profile, int(rounds[1]))]) else 1


if __name__ == "__main__":
    sys.exit(main())
