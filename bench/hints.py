#!/usr/bin/env python3
"""Compares the plan that `uvmprof try` keeps with blanket prefetching and with other builds of each program.

Every variant is timed as `try` times it: from the first managed allocation to the last CUDA call, with
recording off. Programs run one at a time.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import shlex
import sqlite3
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tables import markdown_table
from tools import RunError, inner_ms

EMPTY_PLAN = "uvmprof plan 1\n"
OUTCOME_BYTES = 64 << 20
MANAGED = "SELECT id, bytes FROM allocations WHERE api LIKE 'cu%AllocManaged%' ORDER BY alloc_ns"
ARGUMENTS = """
SELECT DISTINCT a.allocation_id, l.number
FROM (SELECT id, row_number() OVER (ORDER BY id) AS number FROM launches WHERE kind = 'kernel') l
JOIN launch_arguments a ON a.launch_id = l.id WHERE NOT a.dangling ORDER BY l.number"""


@dataclass(frozen=True)
class Run:
    span_ms: float
    output: str


def blanket_plan(profile: Path) -> str:
    """Prefetches, before every launch, the whole of each managed buffer that it is given."""
    launches: dict[int, list[str]] = defaultdict(list)
    with closing(sqlite3.connect(profile)) as database:
        buffers = database.execute(MANAGED).fetchall()
        for allocation, number in database.execute(ARGUMENTS):
            launches[allocation].append(str(number))
    lines = ["site made kind=allocation calls=1 at=anywhere", "site launched kind=launch calls=1 at=anywhere"]
    for number, (allocation, size) in enumerate(buffers, 1):
        if calls := ",".join(launches[allocation]):
            lines.append(f"buffer b{number} site=made calls={number} bytes={size}")
            lines.append(f"to_gpu b{number} offset=0 bytes={size} site=launched calls={calls}")
    return EMPTY_PLAN + "\n".join(lines)


def finish(command: list[str], timeout_s: float, **variables: str) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=timeout_s, env=os.environ | variables
        )
    except subprocess.TimeoutExpired:
        raise RunError(f"{command[0]} ran for more than {timeout_s} s") from None
    if done.returncode != 0:
        raise RunError(f"{shlex.join(command)} exited with {done.returncode}: {done.stderr[-400:]}")
    return done


def timed(tree: Path, command: list[str], plan: str, timeout_s: float) -> Run:
    with tempfile.NamedTemporaryFile("w") as plan_file, tempfile.NamedTemporaryFile() as outcome:
        plan_file.write(plan)
        plan_file.flush()
        outcome.truncate(OUTCOME_BYTES)
        done = finish(
            command,
            timeout_s,
            CUDA_INJECTION64_PATH=str(next(tree.resolve().glob("lib*/uvmprof/libuvmprof-collector.so"))),
            UVMPROF_PLAN=plan_file.name,
            UVMPROF_PLAN_OUTCOME=outcome.name,
        )
        first_ns, last_ns = struct.unpack("qq", outcome.read(16))
    if first_ns == 0:
        raise RunError(f"{command[0]} was not timed: the collector saw no managed allocation")
    return Run((last_ns - first_ns) / 1e6, done.stdout)


def outputs_by_variant(log: str) -> dict[str, list[str]]:
    """What the program printed in each of the runs that `try` made, by "plain" or "fix 1, 2"."""
    outputs = defaultdict(list)
    parts = re.split(r"^uvmprof: run \d+ \((.*)\) took .*$", log, flags=re.MULTILINE)
    for output, variant in zip(parts[::2], parts[1::2]):
        outputs[variant].append(output)
    return outputs


@dataclass
class Result:
    runs: int
    plain_ms: float
    speedups: dict[str, float]
    own_ms: dict[str, list[float]]
    outputs: dict[str, list[str]]


def evaluate(name: str, command: list[str], options: argparse.Namespace) -> Result:
    uvmprof = str(options.tree / "bin/uvmprof")
    profile, plan, report = (options.keep / f"{name}.{suffix}" for suffix in ("db", "plan", "json"))
    finish([uvmprof, "run", "--force", "-o", str(profile), "--", *command], options.timeout)
    trial_options = ["--format", "json", "--force", "-o", str(plan)]
    trial = finish([uvmprof, "try", str(profile), *trial_options, "--", *command], 40 * options.timeout)
    report.write_text(trial.stdout)
    (options.keep / f"{name}.log").write_text(trial.stderr)
    verdict = json.loads(trial.stdout)
    printed = outputs_by_variant(trial.stderr)
    kept = ", ".join(str(fix["fix"]) for fix in verdict["fixes"] if fix["kept"])
    outputs = {"plain": printed["plain"], "try": printed[f"fix {kept}" if kept else "plain"]}

    if options.after_try:
        words = [word.format(name=name, report=report) for word in shlex.split(options.after_try)]
        finish(words, options.timeout)
    variants = {"blanket": (command, blanket_plan(profile))}
    for label, pattern in (build.split("=", 1) for build in options.build):
        if Path(program := pattern.format(name=name)).exists():
            variants[label] = ([program, *command[1:]], EMPTY_PLAN)
    if options.recheck or verdict["plain_ns"] is None:
        variants |= {"plain": (command, EMPTY_PLAN), "kept": (command, plan.read_text())}
    runs = defaultdict(list)
    for _ in range(options.rounds):
        for label, (program_command, plan_text) in variants.items():
            runs[label].append(timed(options.tree, program_command, plan_text, options.timeout))

    spans_ms = {label: statistics.median(run.span_ms for run in done) for label, done in runs.items()}
    plain_ms = spans_ms.pop("plain") if "plain" in spans_ms else verdict["plain_ns"] / 1e6
    outputs |= {label: [run.output for run in done] for label, done in runs.items()}
    speedups = {"try": verdict["speedup"]} | {label: plain_ms / ms for label, ms in spans_ms.items()}
    own_ms = {
        label: [ms for text in texts if (ms := inner_ms(options.inner_pattern, text))]
        for label, texts in outputs.items()
    }
    all_spans_ms = {label: [run.span_ms for run in done] for label, done in runs.items()}
    (options.keep / f"{name}.times").write_text(json.dumps({"span_ms": all_spans_ms, "own_ms": own_ms}))
    return Result(verdict["runs"], plain_ms, speedups, own_ms, outputs)


def own_speedups(result: Result) -> dict[str, float]:
    """By the time that the program itself prints."""
    medians = {label: statistics.median(times) for label, times in result.own_ms.items() if times}
    plain_ms = medians.pop("plain", None)
    return {label: plain_ms / ms for label, ms in medians.items()} if plain_ms else {}


def check_text(result: Result, pattern: str | None) -> str:
    if pattern is None:
        return "exit 0"
    seen = {tuple(re.findall(pattern, output)) for outputs in result.outputs.values() for output in outputs}
    return "DIFFERS" if len(seen) > 1 else "exit 0" if seen == {()} else "same"


def speedup_table(rows: dict[str, dict[str, float]], extra: dict[str, dict[str, str]]) -> str:
    labels = list(dict.fromkeys(label for row in rows.values() for label in row))
    headings = list(next(iter(extra.values()), {}))
    lines = [["program", *labels, *headings]]
    for name, row in rows.items():
        cells = [f"{row[label]:.3f}" if label in row else "-" for label in labels]
        lines.append([name, *cells, *extra.get(name, {}).values()])
    means = [
        statistics.geometric_mean(row[label] for row in rows.values() if label in row) for label in labels
    ]
    lines.append(["geometric mean", *(f"{mean:.3f}" for mean in means), *[""] * len(headings)])
    return markdown_table(lines)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="the build tree")
    parser.add_argument("--program", action="append", required=True, metavar="COMMAND")
    parser.add_argument(
        "--keep", type=Path, required=True, metavar="DIR", help="for profiles, plans and logs"
    )
    parser.add_argument(
        "--build",
        action="append",
        default=[],
        metavar="LABEL=PATH",
        help="another build, as in hand=bin/{name}",
    )
    parser.add_argument(
        "--after-try", metavar="COMMAND", help="is given {name} and {report}, try's JSON file"
    )
    parser.add_argument(
        "--recheck", action="store_true", help="time the plain program and the kept plan again"
    )
    parser.add_argument("--rounds", type=int, default=3, help="runs of each variant")
    parser.add_argument(
        "--inner-pattern", default=r"inner time: ([\d.]+) (ms)", help="groups: number, s or ms"
    )
    parser.add_argument("--check-pattern", help="what this matches must be the same in every run")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one run")
    parser.add_argument(
        "--budget", type=float, default=math.inf, help="seconds after which no program is begun"
    )
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    options.keep.mkdir(parents=True, exist_ok=True)
    results = {}
    deadline = time.monotonic() + options.budget
    for command in map(shlex.split, options.program):
        name = "-".join(Path(word).name for word in command)
        try:
            if time.monotonic() > deadline:
                raise RunError("not begun, as the time is spent")
            results[name] = evaluate(name, command, options)
            print(
                name,
                {label: round(value, 3) for label, value in results[name].speedups.items()},
                file=sys.stderr,
            )
        except RunError as error:
            print(f"{name}: {error}", file=sys.stderr)
    extra = {
        name: {
            "plain ms": f"{result.plain_ms:.1f}",
            "runs": str(result.runs),
            "check": check_text(result, options.check_pattern),
        }
        for name, result in results.items()
    }
    print("Speedup of the span\n" + speedup_table({name: r.speedups for name, r in results.items()}, extra))
    own = {name: own_speedups(result) for name, result in results.items()}
    print("\nSpeedup of the time that the program prints\n" + speedup_table(own, {}))
    passed = len(results) == len(options.program) and all(row["check"] != "DIFFERS" for row in extra.values())
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
