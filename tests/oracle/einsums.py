"""Random `einsum` patterns, right and nearly right, on operands with any order of axes."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from driver import Array, Driver, Refused, difference
from functions import send, shape_of

LETTERS = "abcijkXYZ"
DTYPES = ["float32", "float64", "int64"]
WORK = 200_000


def draw(rng: Generator) -> tuple[list[list[str]], list[str] | None, list[list[int]]]:
    """The operands' terms, the result's unless it is implied, and the operands' shapes."""
    count = int(rng.choice([1, 2, 2, 2, 2, 3, 4, 9]))
    axes = [str(axis) for axis in rng.choice(list(LETTERS), rng.integers(1, 7), replace=False)]
    further = int(rng.choice([0, 0, 1, 2]))
    drawn = shape_of(rng, len(axes) + further, WORK if count < 5 else 200)
    while math.prod(max(extent, 1) for extent in drawn) > WORK:
        drawn[drawn.index(max(drawn))] //= 2
    extents, more = dict(zip(axes, drawn, strict=False)), drawn[len(axes) :]

    terms, shapes = [], []
    for _ in range(count):
        term = [str(axis) for axis in rng.permutation(axes) if rng.random() < 0.65]
        if term and extents[term[0]] < 9 and rng.random() < 0.2:
            term.append(term[0])
        own = {
            axis: rng.choice([extent, 1, extent + 2], p=[0.91, 0.08, 0.01])
            for axis, extent in extents.items()
        }
        shape = [own[axis] for axis in term]
        if rng.random() < (0.7 if further else 0.05):
            at = int(rng.integers(len(term) + 1))
            term.insert(at, "...")
            shape[at:at] = [1 if rng.random() < 0.2 else n for n in more[rng.integers(3) :]]
        terms.append(term)
        shapes.append([int(extent) for extent in shape] + [2] * (rng.random() < 0.005))

    used = sorted({axis for term in terms for axis in term} | {"..."})
    keeps = {"...": 0.95 if further else 0.1}
    result = [str(axis) for axis in rng.permutation(used) if rng.random() < keeps.get(axis, 0.6)]
    if rng.random() < 0.03:
        result.append(str(rng.choice(list(LETTERS))))
    return terms, None if rng.random() < 0.25 else result, shapes


def spell(terms: list[list[str]], result: list[str] | None, space: str) -> str:
    left = f",{space}".join(space.join(term) for term in terms)
    return left if result is None else f"{left}{space}->{space}{space.join(result)}"


def fault_of(driver: Driver, seed: int) -> str | None:
    rng = np.random.default_rng(seed)
    terms, result, shapes = draw(rng)
    dtype = str(rng.choice(DTYPES))
    # Whole numbers, whose sums are exact in any order.
    operands = [np.asarray(rng.integers(-1, 3, shape), dtype) for shape in shapes]
    pattern = spell(terms, result, str(rng.choice(["", " "])))
    actual = send(driver, rng, f"einsum {pattern}", operands, seed)
    expected: Array | Refused
    try:
        expected = np.asarray(np.einsum(spell(terms, result, ""), *operands))
    except ValueError as error:
        expected = Refused(str(error))
    fault = difference(actual, expected)
    return fault and f'"{pattern}" {dtype} {shapes}: {fault}'


def check(driver: Driver, seeds: range) -> Iterator[tuple[str, str | None]]:
    for seed in seeds:
        yield f"seed {seed}, einsum", fault_of(driver, seed)
    print(f"{len(seeds)} einsum patterns")
