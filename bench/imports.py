#!/usr/bin/env python3
"""Times `uvmprof import` against the unified-memory reports of `nsys stats`, interleaved. Needs no GPU."""

from __future__ import annotations

import argparse
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from ratios import geometric_mean
from scale import MIB, measure
from tables import markdown_table

STATS = ["stats", "-r", "um_sum,um_total_sum,um_cpu_page_faults_sum"]
EVENT_TABLES = """SELECT name FROM sqlite_schema WHERE type = 'table'
                  AND (name GLOB 'CUPTI_ACTIVITY_KIND_*' OR name GLOB 'CUDA_*_EVENTS')"""
# Past the end of a short run, and past its correlation ids.
COPY_STEPS = {"start": 60_000_000_000, "end": 60_000_000_000, "correlationId": 1_000_000}


def repeat_events(export: Path, copies: int) -> None:
    with closing(sqlite3.connect(export)) as database, database:
        for (table,) in database.execute(EVENT_TABLES).fetchall():
            names = [column[1] for column in database.execute(f'PRAGMA table_info("{table}")')]
            values = ", ".join(
                f"{name} + iif({name}, ?1 * {COPY_STEPS[name]}, 0)" if name in COPY_STEPS else f'"{name}"'
                for name in names
            )
            (rows,) = database.execute(f'SELECT max(rowid) FROM "{table}"').fetchone()
            insert = f'INSERT INTO "{table}" SELECT {values} FROM "{table}" WHERE rowid <= ?2'
            database.executemany(insert, [(copy, rows) for copy in range(1, copies)])


def time_pair(uvmprof: Path, nsys: str, export: Path) -> tuple[float, float]:
    profile = export.with_name("profile.db")
    ours, _, _ = measure([str(uvmprof), "import", str(export), "-o", str(profile)], export.parent)
    profile.unlink()
    theirs, _, _ = measure([nsys, *STATS, str(export)], export.parent)
    return ours, theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a Release build")
    parser.add_argument("exports", type=Path, nargs="+", help="from `nsys export --type sqlite`")
    parser.add_argument("--nsys", default="nsys", metavar="PATH")
    parser.add_argument(
        "--copies", type=int, default=1, help="repeat the events of a run under a minute long"
    )
    parser.add_argument("--repetitions", type=int, choices=range(1, 101), default=10, metavar="N")
    options = parser.parse_args()
    uvmprof = options.build.resolve() / "bin/uvmprof"

    rows = [["export", "MiB", "import ms", "nsys stats ms", "quicker by"]]
    for original in options.exports:
        with tempfile.TemporaryDirectory() as folder:
            export = Path(shutil.copyfile(original, Path(folder, "export.sqlite")))
            repeat_events(export, options.copies)
            if b"SKIPPED" in subprocess.check_output(
                [options.nsys, *STATS, export], stderr=subprocess.STDOUT
            ):
                sys.exit(f"{original} lacks CPU or GPU faults, so nsys skips its reports")
            pairs = [time_pair(uvmprof, options.nsys, export) for _ in range(options.repetitions)]
            medians = (f"{statistics.median(seconds) * 1000:.0f}" for seconds in zip(*pairs))
            speedup = geometric_mean([theirs / ours for ours, theirs in pairs]).text()
            rows.append([original.name, f"{export.stat().st_size / MIB:.1f}", *medians, speedup])
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
