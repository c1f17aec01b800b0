"""Compares the crate with NumPy, einops and ONNX's node cases.

    pip install -r tests/oracle/requirements.txt
    python tests/oracle/run.py

It builds and starts tests/oracle/subject. A failing chain is printed with its seed, and with the
fewest of its steps that still fail.
"""

import argparse
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

import chains
import einsums
import functions
import onnx_cases
import windows
from driver import Driver, Refused, difference

Verdicts = Iterator[tuple[str, str | None]]

MANIFEST = Path(__file__).parents[2] / "Cargo.toml"
EXAMPLE = ["--example", "oracle", "--features", "matrixmultiply,num-complex"]
CARGO = ["cargo", "run", "--quiet", "--manifest-path", str(MANIFEST), *EXAMPLE]


def fault_of(driver: Driver, chain: chains.Chain, seed: int) -> str | None:
    actual = driver.run(chain.source, chain.steps, seed)
    return difference(actual, chain.expected, atol=chain.tolerance)


def shortest(driver: Driver, chain: chains.Chain, seed: int) -> chains.Chain:
    """The shortest run of neighbouring steps that fails, from the reference's input to it."""
    runs = []
    source = chain.source
    for first in range(len(chain.steps)):
        run: chains.Chain | None = chains.Chain(source, [], source)
        for step in chain.steps[first:]:
            if run := run and chains.extend(run, step):
                runs.append(run)
                if len(run.steps) == 1 and not isinstance(run.expected, Refused):
                    source = run.expected
    runs.sort(key=lambda run: len(run.steps))
    return next((run for run in runs if fault_of(driver, run, seed)), chain)


def check_chains(driver: Driver, seeds: range) -> Verdicts:
    accepted: Counter[str] = Counter()
    refusals = passes = 0
    for seed in seeds:
        chain = chains.draw(Random(seed))
        if fault_of(driver, chain, seed):
            chain = shortest(driver, chain, seed)
            steps = "".join(f"\n    {step}" for step in chain.steps)
            fault = f"{fault_of(driver, chain, seed) or 'fails only sometimes'}{steps}"
            yield f"seed {seed}, {chain.source.dtype} {chain.source.shape}", fault
            continue
        yield f"seed {seed}", None
        if isinstance(chain.expected, Refused):
            refusals += 1
        else:
            accepted.update(step.name for step in chain.steps)
            passes += driver.passes
    rarest = min(chains.OPERATIONS, key=lambda name: accepted[name])
    print(
        f"{len(seeds)} chains: {refusals} rightly refused; {accepted.total()} steps evaluated in "
        f"{passes} passes; the rarest of {len(chains.OPERATIONS)} operations, {rarest}, "
        f"ran {accepted[rarest]} times"
    )


def check_onnx(driver: Driver) -> Verdicts:
    skipped: dict[str, list[str]] = {}
    verdicts = list(onnx_cases.check(driver, skipped))
    yield from verdicts
    print(f"{len(verdicts)} ONNX cases")
    for reason, names in skipped.items():
        print(f"skipped {len(names)} ({reason}): {' '.join(names)}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--chains", type=int, default=5000, help="how many chains to run")
    parser.add_argument("--seed", type=int, default=0, help="the first chain's seed")
    parser.add_argument("--driver", help="a built tests/oracle/subject, to use in place of cargo")
    options = parser.parse_args()
    # The mean of nothing and an overflowing product are among the cases.
    warnings.simplefilter("ignore", RuntimeWarning)

    driver = Driver([options.driver] if options.driver else CARGO)
    seeds = range(options.seed, options.seed + options.chains)
    passed = failed = 0
    for verdicts in (
        check_chains(driver, seeds),
        functions.check(driver, seeds),
        einsums.check(driver, seeds),
        windows.check(driver, seeds),
        check_onnx(driver),
    ):
        for name, fault in verdicts:
            if fault:
                failed += 1
                print(f"FAILED {name}: {fault}")
            else:
                passed += 1
    driver.close()
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
