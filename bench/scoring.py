"""Holds a profile's links against the truth that the accuracy program wrote.

Nothing here trusts a link under test. Rounds are told apart by the host's calls of mark_round, launches by
their round and block size, streams by the mark_stream launches, and allocations by address and order.
"""

from __future__ import annotations

import json
import sqlite3
from bisect import bisect_right
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

CLASSES = ("disjoint", "parts", "pool", "shared-page", "decoy", "table", "mixed", "short")
# In the other classes, concurrent launches cannot be told apart by their pointer arguments.
DECIDABLE = ("disjoint", "parts", "shared-page", "short")
LINKS = ("allocation", "launch", "stream")


class MismatchError(Exception):
    """The profile lacks something that the truth says the program did."""


@dataclass
class Tally:
    """Outcomes of one kind of link: right, wrong, ambiguous, unlinked and sampled."""

    outcomes: Counter[str] = field(default_factory=Counter)
    # Ambiguous links by the size of their candidate set, and how many of those sets lack the truth.
    set_sizes: Counter[int] = field(default_factory=Counter)
    truth_missing: int = 0

    @property
    def total(self) -> int:
        return sum(self.outcomes.values())

    def share(self, outcome: str) -> float:
        return self.outcomes[outcome] / max(self.total, 1)

    def add(self, link: str, found: int | None, candidates: set[int], truth: int) -> None:
        if link == "ambiguous":
            self.outcomes[link] += 1
            self.set_sizes[len(candidates)] += 1
            self.truth_missing += truth not in candidates
        elif link == "sampled":
            self.outcomes[link] += 1
        elif found is None:
            self.outcomes["unlinked"] += 1
        else:
            self.outcomes["right" if found == truth else "wrong"] += 1


@dataclass
class Score:
    """The GPU faults of one or more runs of one class, as recorded from one source."""

    name: str
    source: str
    uvmprof: dict[str, Tally] = field(default_factory=lambda: {link: Tally() for link in LINKS})
    plain_join: dict[str, Tally] = field(default_factory=lambda: {link: Tally() for link in LINKS})
    # Faults on a page that no launch of their round was meant to touch.
    unscored: int = 0

    def missed_targets(self) -> list[str]:
        missed = []
        scored = self.uvmprof["launch"].total
        if scored == 0 or self.unscored > scored / 1000:
            missed.append(f"{scored} faults were scored and {self.unscored} could not be")
        for link, tally in self.uvmprof.items():
            if tally.share("wrong") >= 0.001:
                missed.append(f"{tally.share('wrong'):.2%} of {link} links are wrong")
            if (lost := tally.outcomes["unlinked"] + tally.truth_missing) > scored / 1000:
                missed.append(f"{lost} of {scored} {link} links neither name the truth nor list it")
            target = 0.999 if link == "allocation" else 0.99 if self.name in DECIDABLE else 0
            if self.source == "driver" and tally.share("right") < target:
                missed.append(f"only {tally.share('right'):.2%} of {link} links are right")
        return [f"{self.name}, {self.source}: {text}" for text in missed]


@dataclass
class Region:
    """The bytes that one launch touched in one round, and the profile's id for each true link."""

    start: int
    end: int
    ids: dict[str, int]


class Recording:
    """A profile of one run of the accuracy program, with that run's truth."""

    def __init__(self, database: sqlite3.Connection, truth: list[dict[str, int]]) -> None:
        self.database = database
        self.page_bytes: int = self.rows("SELECT page_bytes FROM processes")[0][0]
        kernels = self.rows("SELECT * FROM launches WHERE kind = 'kernel' ORDER BY call_ns, id")
        self.round_starts = [row["call_ns"] for row in kernels if "mark_round" in row["name"]]
        self.stream_of = {row["id"]: row["stream_id"] for row in kernels}
        self.kernels: dict[int, list[sqlite3.Row]] = defaultdict(list)
        for row in kernels:
            if "mark_" not in row["name"]:
                self.kernels[self.round_at(row["call_ns"])].append(row)
        self.allocations = self.rows("SELECT * FROM allocations WHERE kind = 'managed' ORDER BY alloc_ns, id")
        self.allocations_over: dict[int, list[sqlite3.Row]] = {}

        streams = {row["block_x"] - 1: row["stream_id"] for row in kernels if "mark_stream" in row["name"]}
        lifetimes: dict[int, list[int]] = defaultdict(list)
        for row in self.allocations:
            lifetimes[row["address"]].append(row["id"])
        self.regions: dict[int, list[Region]] = defaultdict(list)
        for fact in truth:
            try:
                (launch,) = (row for row in self.kernels[fact["round"]] if row["block_x"] == fact["block_x"])
                allocation = lifetimes[fact["allocation_address"]][fact["allocation_nth"]]
                ids = {"allocation": allocation, "launch": launch["id"], "stream": streams[fact["stream"]]}
            except (ValueError, LookupError):
                raise MismatchError(
                    f"the profile has no single launch, allocation and stream for {fact}"
                ) from None
            self.regions[fact["round"]].append(Region(fact["address"], fact["address"] + fact["bytes"], ids))

    def rows(self, query: str) -> list[sqlite3.Row]:
        return self.database.execute(query).fetchall()

    def round_at(self, time_ns: int) -> int:
        return bisect_right(self.round_starts, time_ns) - 1

    def truth_of(self, time_ns: int, page: int) -> dict[str, int] | None:
        regions = self.regions[self.round_at(time_ns)]
        return next((r.ids for r in regions if r.start < page + self.page_bytes and page < r.end), None)

    def plain_join(self, time_ns: int, page: int) -> dict[str, int | None]:
        """The live allocation that holds the address, and the running kernel that started last."""
        if page not in self.allocations_over:
            self.allocations_over[page] = [
                a for a in self.allocations if 0 <= page - a["address"] < a["bytes"]
            ]
        live = (
            a for a in self.allocations_over[page] if a["alloc_ns"] <= time_ns <= (a["free_ns"] or time_ns)
        )
        timed = (k for k in self.kernels[self.round_at(time_ns)] if None not in (k["start_ns"], k["end_ns"]))
        running = [(k["start_ns"], k["id"]) for k in timed if k["start_ns"] <= time_ns <= k["end_ns"]]
        launch = max(running)[1] if running else None
        return {
            "allocation": next((a["id"] for a in live), None),
            "launch": launch,
            "stream": self.stream_of.get(launch),
        }

    def add_to(self, score: Score) -> None:
        candidates: dict[tuple[int, str], set[int]] = defaultdict(set)
        for fault, allocation, launch in self.rows(
            "SELECT fault_id, allocation_id, launch_id FROM fault_candidates"
        ):
            for link, found in zip(LINKS, (allocation, launch, self.stream_of.get(launch))):
                if found is not None:
                    candidates[fault, link].add(found)
        for fault in self.database.execute("SELECT * FROM faults WHERE processor = 'gpu'"):
            truth = self.truth_of(fault["time_ns"], fault["address"])
            if truth is None:
                score.unscored += 1
                continue
            joined = self.plain_join(fault["time_ns"], fault["address"])
            for link in LINKS:
                listed = candidates.get((fault["id"], link), set())
                score.uvmprof[link].add(fault[f"{link}_link"], fault[f"{link}_id"], listed, truth[link])
                score.plain_join[link].add("exact", joined[link], set(), truth[link])


def score_recordings(pairs: list[tuple[Path, Path]]) -> list[Score]:
    """Scores (profile, truth file) pairs, summing those of one class and source."""
    scores: dict[tuple[str, str], Score] = {}
    for profile, truth_file in pairs:
        header, *truth = (
            json.loads(line) for line in truth_file.read_text("utf-8-sig").splitlines() if line.strip()
        )
        with closing(sqlite3.connect(profile.resolve().as_uri() + "?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            key = (header["class"], database.execute("SELECT source FROM recordings").fetchone()[0])
            Recording(database, truth).add_to(scores.setdefault(key, Score(*key)))
    return list(scores.values())
