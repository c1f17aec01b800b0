"""Reads the raw results that the Rust driver saves."""

import csv
from dataclasses import dataclass, field
from pathlib import Path

# A contender within 5% of another is not behind it.
NOISE = 0.95
# A destination this large, with its source, exceeds the cache that one core can use on most CPUs.
OUT_OF_CACHE_BYTES = 32 << 20
BEST_PEER = "best peer"
PERMUTE_TABLES = ("hptt57", "everyday", "assorted")


@dataclass
class Case:
    table: str
    name: str
    element: str
    shape: str
    perm: str
    size: int
    # Times of the contenders that were not wrong.
    seconds: dict[str, float] = field(default_factory=dict)
    peers: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    checked: bool = True

    @property
    def best_peer(self) -> str | None:
        return min(self.peers, key=self.seconds.__getitem__, default=None)

    def speed(self, rival: str, of: str = "axisfuse") -> float | None:
        """One contender's speed over another's, or None if either has no time."""
        ours, theirs = (
            self.seconds.get(self.best_peer or "" if name == BEST_PEER else name)
            for name in (of, rival)
        )
        return theirs / ours if ours and theirs else None


@dataclass
class Run:
    facts: dict[str, str] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)

    def table(self, name: str) -> list[Case]:
        return [case for case in self.cases if case.table == name]


def read(path: Path) -> Run:
    """A missing file is a run with no cases."""
    if not path.exists():
        return Run()
    lines = path.read_text(encoding="utf-8").splitlines()
    facts = dict(line[1:].split("\t", 1) for line in lines if line.startswith("#"))
    cases: dict[tuple[str, str], Case] = {}
    for row in csv.DictReader((line for line in lines if line[:1] != "#"), delimiter="\t"):
        key = (row["table"], row["case"])
        blank = Case(*key, row["type"], row["shape"], row["perm"], int(row["bytes"]))
        case = cases.setdefault(key, blank)
        if row["answer"] == "wrong":
            case.wrong.append(row["contender"])
            continue
        case.checked &= row["answer"] == "right"
        case.seconds[row["contender"]] = float(row["seconds"])
        if row["role"] == "peer":
            case.peers.append(row["contender"])
    return Run(facts, list(cases.values()))


class Results:
    """The files that `run` writes."""

    def __init__(self, folder: Path) -> None:
        self.permute = read(folder / "permute.tsv")
        self.two_threads = read(folder / "permute-2-threads.tsv")
        self.avx2 = read(folder / "permute-avx2.tsv")
        self.accumulate = read(folder / "accumulate.tsv")
        self.fused = read(folder / "fused.tsv")
        self.image = read(folder / "image.tsv")
        self.windows = read(folder / "windows.tsv")
        runs = (self.permute, self.two_threads, self.avx2, self.accumulate, self.fused, self.image)
        self.runs = [run for run in (*runs, self.windows) if run.cases]


def speeds(cases: list[Case], rival: str, of: str = "axisfuse") -> dict[str, float]:
    """`Case.speed` by case name, for the cases that have one."""
    return {case.name: speed for case in cases if (speed := case.speed(rival, of)) is not None}
