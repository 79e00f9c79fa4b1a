#!/usr/bin/env python3
"""Times `uvmprof merge` on many synthetic profiles. Needs no GPU, and 5 GiB under $TMPDIR."""

from __future__ import annotations

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tables import markdown_table

MOST_SECONDS = 30
MOST_MIB = 1024


def count(profile: Path, view: str) -> int:
    with closing(sqlite3.connect(profile)) as database:
        return int(database.execute(f"SELECT count(*) FROM {view}").fetchone()[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="a Release build")
    parser.add_argument("--profiles", type=int, default=256)
    parser.add_argument("--faults", type=int, default=100_000, help="in each profile")
    arguments = parser.parse_args()
    uvmprof = arguments.build / "bin/uvmprof"

    with tempfile.TemporaryDirectory() as folder:
        journal, original, merged = (Path(folder, name) for name in ("journal", "rank.db", "job.db"))
        generator = arguments.build / "bench/synthetic_journal"
        subprocess.run([generator, journal, "faults", str(arguments.faults)], check=True)
        subprocess.run([uvmprof, "recover", journal, "-o", original], check=True, capture_output=True)
        ranks = [shutil.copy(original, Path(folder, f"{rank}.db")) for rank in range(arguments.profiles)]

        start = time.perf_counter()
        command = subprocess.Popen([uvmprof, "merge", *ranks, "-o", merged], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(command.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0 or count(merged, "faults") != arguments.profiles * count(original, "faults"):
            sys.exit("the merge failed or lost faults")

        peak_mib = usage.ru_maxrss / 1024
        figures = {
            "profiles": str(arguments.profiles),
            "faults": f"{count(merged, 'faults'):,}",
            "migrations": f"{count(merged, 'migrations'):,}",
            "seconds": f"{seconds:.1f}",
            "CPU seconds": f"{usage.ru_utime + usage.ru_stime:.1f}",
            "peak MiB": f"{peak_mib:.0f}",
        }
    print(markdown_table([list(figures), list(figures.values())]))
    return 0 if seconds < MOST_SECONDS and peak_mib < MOST_MIB else 1


if __name__ == "__main__":
    sys.exit(main())
