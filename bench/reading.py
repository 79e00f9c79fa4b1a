#!/usr/bin/env python3
"""Times the commands that read a profile, on a synthetic one. It needs no GPU; use a Release build."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tables import markdown_table

GROUPINGS = "allocation site kernel launch stream host-line range process device offset argument"
USUAL_COUNTS = {"faults": 10_000_000, "launches": 1_000_000, "allocations": 1_000_000}
MIB = 1 << 20


def measure(command: list[str], folder: Path) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak bytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def commands(uvmprof: str) -> list[str]:
    queries = json.loads(subprocess.check_output([uvmprof, "sql", "--list", "--format", "json"]))
    return [
        "report app.db",
        *(f"report app.db --by {by}" for by in GROUPINGS.split()),
        *(f"sql app.db --named {query['name']}" for query in queries),
        "report app.db --force --html out",
        "export app.db --force -o out",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("kind", choices=USUAL_COUNTS, help="what the profile has many of")
    parser.add_argument("--count", type=int, help="how many")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each command; the median is shown")
    options = parser.parse_args()
    build = options.build.resolve()
    uvmprof = str(build / "bin/uvmprof")

    rows = [["command", "wall ms", "CPU ms", "peak MiB", "output MiB"]]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        count = options.count or USUAL_COUNTS[options.kind]
        measure([str(build / "bench/synthetic_journal"), "journal", options.kind, str(count)], folder)
        measure([uvmprof, "recover", "journal", "-o", "app.db"], folder)
        for command in commands(uvmprof):
            samples = [measure([uvmprof, *command.split()], folder) for _ in range(options.repeats)]
            wall, cpu, peak = map(statistics.median, zip(*samples))
            size = f"{(folder / 'out').stat().st_size / MIB:.1f}" if command.endswith(" out") else ""
            rows.append([command, f"{wall * 1000:.0f}", f"{cpu * 1000:.0f}", f"{peak / MIB:.0f}", size])
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
