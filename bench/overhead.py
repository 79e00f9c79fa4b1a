#!/usr/bin/env python3
"""Times programs bare and under each tool, interleaved, and prints ratios with 95% confidence intervals."""

from __future__ import annotations

import argparse
import json
import operator
import random
import shlex
import statistics
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Callable

from ratios import geometric_mean, mean
from tables import markdown_table
from tools import TOOLS, RunError, Sample, Setup, measure

MAIN_WORKLOADS = ("sweep", "scatter", "two-streams", "one-page", "launches", "allocations")
LAUNCH_COUNT = 300_000

# By program and tool, the sample of each repetition.
Results = dict[tuple[str, str], dict[int, Sample]]


def run_all(
    programs: dict[str, list[str]], options: argparse.Namespace, setup: Setup
) -> tuple[Results, bool]:
    """A failed tool is not tried again on that program, and the others go on."""
    results: Results = defaultdict(dict)
    failed: set[tuple[str, str]] = set()
    order = random.Random(0)
    # Whichever tool came first would otherwise pay for reading the libraries and compiling the kernels.
    for command in options.program:
        with suppress(RunError, OSError):
            measure("bare", programs[command], setup)
    warm_up = {"warm-up": [str(setup.tree / "bench/workloads"), "nothing"]}
    for repetition, batch in enumerate([warm_up] + [programs] * options.repetitions):
        for name, command in batch.items():
            for tool in order.sample(options.tools, len(options.tools)):
                if {(name, tool), ("warm-up", tool)} & failed:
                    continue
                try:
                    sample = measure(tool, command, setup)
                except (RunError, OSError) as error:
                    print(f"{name} under {tool} failed: {error}", file=sys.stderr)
                    failed.add((name, tool))
                    continue
                if batch is programs:
                    results[name, tool][repetition] = sample
                    if options.samples:
                        line = {"program": name, "tool": tool, **asdict(sample)}
                        print(json.dumps(line), file=options.samples, flush=True)
    return results, not failed


def paired(
    first: dict[int, Sample], second: dict[int, Sample], field: str, combine: Callable[[float, float], float]
) -> list[float]:
    pairs = ((getattr(first[key], field), getattr(second[key], field)) for key in first if key in second)
    return [combine(a, b) for a, b in pairs if a and b]


def ratio(first: dict[int, Sample], second: dict[int, Sample], field: str) -> str:
    samples = paired(first, second, field, operator.truediv)
    return geometric_mean(samples).text() if samples else "-"


def difference(
    first: dict[int, Sample], second: dict[int, Sample], field: str, scale: float, digits: int
) -> str:
    samples = paired(first, second, field, lambda a, b: (a - b) * scale)
    return mean(samples).text(digits) if samples else "-"


def median(samples: dict[int, Sample], field: str, digits: int) -> str:
    values = [value for sample in samples.values() if (value := getattr(sample, field)) is not None]
    return f"{statistics.median(values):.{digits}f}" if values else "-"


def tool_table(results: Results, programs: list[str], tools: list[str]) -> str:
    rows = [["program", "tool", "wall s", "added wall ms", "inner ms", "slowdown inside", "migrated MiB"]]
    for name in programs:
        bare = results[name, "bare"]
        for tool in tools:
            own = results[name, tool]
            against = {} if tool == "bare" else bare
            wall = [median(own, "wall_s", 2), difference(own, against, "wall_s", 1000, 0)]
            inner = [median(own, "inner_ms", 1), ratio(own, against, "inner_ms")]
            rows.append([name, tool, *wall, *inner, median(own, "migrated_mib", 0)])
    return markdown_table(rows)


def peer_table(results: Results, programs: list[str]) -> str:
    rows = [["program", "wall: nsys / uvmprof", "inside: uvmprof / nsys", "inside: uvmprof / floor"]]
    for name in programs:
        ours, nsys, floor = (results[name, tool] for tool in ("uvmprof", "nsys", "floor"))
        rows.append(
            [name, ratio(nsys, ours, "wall_s"), ratio(ours, nsys, "inner_ms"), ratio(ours, floor, "inner_ms")]
        )
    return markdown_table(rows)


def headlines(results: Results, programs: list[str]) -> list[str]:
    lines = []
    compared = [name for name in programs if name != "nothing"]
    speedups = [
        paired(results[name, "nsys"], results[name, "uvmprof"], "wall_s", operator.truediv)
        for name in compared
    ]
    if overall := [statistics.geometric_mean(repetition) for repetition in zip(*speedups)]:
        lines.append(
            f"wall, nsys / uvmprof, geometric mean of {len(compared)}: {geometric_mean(overall).text()}"
        )
    ours, floor = results["launches", "uvmprof"], results["launches", "floor"]
    if ours and floor:
        lines.append(
            f"us a launch above the floor: {difference(ours, floor, 'inner_ms', 1000 / LAUNCH_COUNT, 2)}"
        )
    return lines


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="the build folder")
    workloads = (*MAIN_WORKLOADS, "nothing")
    parser.add_argument(
        "--workloads", nargs="*", choices=workloads, help="default: all, unless there is a --program"
    )
    parser.add_argument(
        "--program", action="append", default=[], metavar="COMMAND", help="time this command too"
    )
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=["bare", "floor", "uvmprof", "nsys"])
    parser.add_argument("--repetitions", type=int, choices=range(1, 101), default=3, metavar="N")
    parser.add_argument("--nsys", default="nsys", metavar="PATH")
    parser.add_argument("--sanitizer", default="compute-sanitizer", metavar="PATH")
    parser.add_argument(
        "--inner-pattern",
        default=r"inner time: ([\d.]+) (ms)",
        metavar="REGEX",
        help="finds a program's own time in its output: a number, then its unit, s or ms",
    )
    parser.add_argument("--timeout", type=float, default=300, metavar="SECONDS", help="for each run")
    parser.add_argument(
        "--samples", type=argparse.FileType("a"), metavar="FILE", help="append every run, as JSON"
    )
    options = parser.parse_args()
    if options.workloads is None:
        options.workloads = [] if options.program else workloads
    return options


def main() -> int:
    options = parse_options()
    setup = Setup(
        options.tree.resolve(), options.nsys, options.sanitizer, options.inner_pattern, options.timeout
    )
    programs = {name: [str(setup.tree / "bench/workloads"), name] for name in options.workloads}
    programs |= {command: shlex.split(command) for command in options.program}
    results, all_ran = run_all(programs, options, setup)
    names = list(programs)
    print(tool_table(results, names, options.tools), peer_table(results, names), sep="\n\n", end="\n\n")
    print(*headlines(results, names), sep="\n")
    return 0 if all_ran else 1


if __name__ == "__main__":
    sys.exit(main())
