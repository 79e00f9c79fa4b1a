#!/usr/bin/env python3
"""Measures how often uvmprof links a GPU fault to the right allocation, launch and stream.

Exits with 1 if a target is missed, and with 2 if a run could not be made or scored.
"""

from __future__ import annotations

import argparse
import itertools
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from scoring import CLASSES, LINKS, MismatchError, Score, Tally, score_recordings
from tables import markdown_table

HEADINGS = (
    "class | source | link | faults | right | ambiguous | wrong | unlinked | sampled | truth listed"
    " | mean set | largest set | plain join right | plain join wrong"
).split(" | ")


def candidate_cells(tally: Tally) -> list[str]:
    sets = tally.outcomes["ambiguous"]
    if sets == 0:
        return ["-"] * 3
    mean = sum(size * count for size, count in tally.set_sizes.items()) / sets
    return [f"{1 - tally.truth_missing / sets:.2%}", f"{mean:.1f}", str(max(tally.set_sizes))]


def table(scores: list[Score]) -> str:
    rows = [HEADINGS]
    for score, link in itertools.product(scores, LINKS):
        ours, plain = score.uvmprof[link], score.plain_join[link]
        rows.append(
            [score.name, score.source, link, str(ours.total)]
            + [
                f"{ours.share(outcome):.2%}"
                for outcome in ("right", "ambiguous", "wrong", "unlinked", "sampled")
            ]
            + candidate_cells(ours)
            + [f"{plain.share(outcome):.2%}" for outcome in ("right", "wrong")]
        )
    return markdown_table(rows)


def record(options: argparse.Namespace, folder: Path) -> list[tuple[Path, Path]]:
    pairs = []
    for name, source, seed in itertools.product(options.classes, options.sources, options.seeds):
        stem = folder / f"{name}-{source}-{seed}"
        profile, truth = stem.with_suffix(".sqlite"), stem.with_suffix(".truth")
        command = [options.tree / "bin/uvmprof", "run", "-o", profile, "--source", source]
        if options.keep:
            command += ["--keep-journal", stem.with_suffix(".journal")]
        command += ["--", options.tree / "bench/accuracy", name, str(seed), truth]
        if options.rounds:
            command.append(str(options.rounds))
        result = subprocess.run(command, capture_output=True, text=True, timeout=600)
        if result.returncode != 0:
            raise MismatchError(f"{stem.name} exited with {result.returncode}:\n{result.stderr}")
        pairs.append((profile, truth))
    return pairs


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(dest="mode", required=True)
    run = modes.add_parser("run", help="record on this machine's GPU, then score")
    run.add_argument("tree", type=Path, help="the build folder")
    run.add_argument("--classes", nargs="+", choices=CLASSES, default=CLASSES)
    run.add_argument("--sources", nargs="+", choices=("driver", "cupti"), default=("driver", "cupti"))
    run.add_argument("--seeds", nargs="+", type=int, default=[1])
    run.add_argument("--rounds", type=int, help="rounds in each run")
    run.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep profiles, journals and truth files here"
    )
    replay = modes.add_parser("replay", help="score a profile that was recorded earlier")
    replay.add_argument("profile", type=Path)
    replay.add_argument("truth", type=Path)
    return parser.parse_args()


def measure(options: argparse.Namespace) -> list[Score]:
    if options.mode == "replay":
        return score_recordings([(options.profile, options.truth)])
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        return score_recordings(record(options, folder))


def main() -> int:
    try:
        scores = measure(parse_options())
    except (
        MismatchError,
        OSError,
        ValueError,
        LookupError,
        sqlite3.Error,
        subprocess.TimeoutExpired,
    ) as error:
        print(f"score.py: cannot score: {error}", file=sys.stderr)
        return 2
    print(table(scores))
    missed = [text for score in scores for text in score.missed_targets()]
    for text in missed:
        print(f"missed: {text}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
