"""Times random lines fused and in steps, checks that they agree, and lists the worst.

A line's speed is the time of its steps over its time fused, so below 1 fusion loses. The exit
status is 1 if any line disagrees, panics or does not finish.
"""

import argparse
import math
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import program
from draw import DEEPEST, draw
from nodes import Line

# A line under this speed is timed again, in case noise put it there.
SLOW = 0.9


@dataclass
class Outcome:
    """The best times so far, in milliseconds."""

    fused: float = math.inf
    steps: float = math.inf
    failure: str = ""

    @property
    def speed(self) -> float:
        return 0 if self.failure else self.steps / self.fused

    def measure(self, binary: Path, number: int, seconds: float) -> None:
        """A line has a process of its own, which reports as it goes and so can be stopped."""
        command = [str(binary), str(number)]
        try:
            done = subprocess.run(command, capture_output=True, timeout=seconds, check=False)
            output = done.stdout
            if done.returncode != 0:
                self.failure = f"status {done.returncode}: {done.stderr.decode().strip()}"
        except subprocess.TimeoutExpired as stopped:
            output = stopped.stdout or b""
        for name, time in map(str.split, output.decode().splitlines()):
            setattr(self, name, min(getattr(self, name), float(time)))
        if self.fused == math.inf and not self.failure:
            self.failure = f"not finished after {seconds:g} s"


def show(number: int, line: Line, heading: str = "") -> None:
    print(f"\nline {number}{heading}\n    {line.fused()}\n    {line.shapes()}")


def report(lines: dict[int, Line], outcomes: dict[int, Outcome], worst: int) -> None:
    speeds = [outcome.speed for outcome in outcomes.values() if not outcome.failure]
    failed = len(outcomes) - len(speeds)
    for number in sorted(outcomes, key=lambda number: outcomes[number].speed)[: failed + worst]:
        outcome = outcomes[number]
        times = f"fused {outcome.fused:.3f} ms, steps {outcome.steps:.3f} ms"
        show(number, lines[number], f": {outcome.failure or f'{outcome.speed:.3f}x'}, {times}")
    print(
        f"\n{len(outcomes)} lines: {failed} failed, {sum(s < SLOW for s in speeds)} under {SLOW}x"
    )
    if speeds:
        mean = statistics.geometric_mean(speeds)
        print(f"speed: least {min(speeds):.3f}x, geometric mean {mean:.3f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--count", type=int, default=100, help="how many lines to draw")
    add("--deepest", type=int, default=DEEPEST, help="the most operations in a line, from 2")
    add("--assign", action="store_true", help="assign to tensors that exist, in every step too")
    add("--only", type=int, nargs="+", metavar="LINE", help="draw just these lines of the seed")
    add("--worst", type=int, default=20, help="how many lines to list")
    add("--timeout", type=float, default=10, help="seconds for each line")
    add("--library", type=Path, default=program.HERE.parents[1], help="another axisfuse to time")
    add("--list", action="store_true", help="print the lines, and build nothing")
    options = parser.parse_args()
    if not (options.library / "Cargo.lock").exists():
        parser.error(f"{options.library} is not a checkout of axisfuse")
    if options.deepest < 2:
        parser.error(f"--deepest is {options.deepest}, but fusing takes at least 2 operations")

    numbers = options.only or range(options.count)
    lines = {number: draw(options.seed, number, options.deepest) for number in numbers}
    if options.list:
        for number, line in lines.items():
            show(number, line)
        return
    binary = program.build(lines, options.library.resolve(), options.assign)
    outcomes = {number: Outcome() for number in lines}
    for number, outcome in outcomes.items():
        outcome.measure(binary, number, options.timeout)
        print(".", end="", file=sys.stderr, flush=True)
    for number, outcome in outcomes.items():
        if SLOW / 3 < outcome.speed < SLOW:
            outcome.measure(binary, number, options.timeout)
    report(lines, outcomes, options.worst)
    sys.exit(any(outcome.failure for outcome in outcomes.values()))


if __name__ == "__main__":
    main()
