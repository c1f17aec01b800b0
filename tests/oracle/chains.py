"""Seeded random chains of operations, with the answers that they should give."""

import math
from dataclasses import dataclass, replace
from random import Random

import numpy as np

import patterns
import reference
import structure
from driver import Array, Refused, Step

MOVES = [
    *("permute", "transpose", "swapaxis", "moveaxis", "reshape", "insert_axis", "squeeze"),
    *("index_axis", "flip", "slice", "broadcast", "diagonal", "split", "merge"),
    *("rearrange", "repeat"),
]
ORDERED = ["min", "max", "argmin", "argmax", "reduce_min", "reduce_max"]
ARITHMETIC = ["sum", "prod", "reduce_sum", "reduce_prod", "scatter_add"]
REDUCTIONS = {
    "float32": [*ORDERED, *ARITHMETIC, "mean", "var", "reduce_mean"],
    "int64": [*ORDERED, *ARITHMETIC, "mean"],
    "float64": ["sum"],
    "bool": ["any", "all", "reduce_any", "reduce_all"],
}
OPERATIONS = sorted({*MOVES, *structure.COPIES}.union(*REDUCTIONS.values()))

# Extents on either side of the kernels' block sizes.
EDGES = [7, 8, 9, 15, 16, 17, 31, 32, 33, 48, 63, 64, 65, 128, 129, 257]
MOST_ELEMENTS, HIGHEST_RANK = 600_000, 8


@dataclass
class Chain:
    source: Array
    steps: list[Step]
    expected: Array | Refused
    # Floats start as whole numbers, so answers are exact until a step has to round.
    tolerance: float = 0


def draw_source(rng: Random) -> Array:
    limit = rng.choice([30, 300, 3_000, 30_000, 300_000])
    shape = [
        rng.choice([rng.randint(1, 4), rng.randint(1, 20), rng.choice(EDGES), rng.randint(1, 700)])
        for _ in range(rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6]))
    ]
    while math.prod(shape) > limit:
        longest = shape.index(max(shape))
        shape[longest] = (shape[longest] + 1) // 2
    if shape and rng.random() < 0.04:
        shape[rng.randrange(len(shape))] = 0

    random = np.random.default_rng(rng.getrandbits(64))
    dtype = rng.choice(["float32", "float32", "float32", "int64", "int64", "bool"])
    if dtype == "bool":
        return np.asarray(random.random(shape) < rng.choice([0.02, 0.5, 0.5, 0.98]))
    if rng.random() < 0.2:
        # Many ties, and products that neither vanish nor overflow.
        values = np.array(random.choice([-1, 1, 1, 1, 1, 1, 2], shape), dtype)
    else:
        values = np.array(random.integers(-999, 1000, shape), dtype)
    if dtype == "float32" and rng.random() < 0.1:
        values[random.random(shape) < 0.02] = np.nan
    return values


def draw_numbers(rng: Random, name: str, shape: tuple[int, ...]) -> list[int] | None:
    """Good arguments for the operation `name`, if `shape` allows any."""
    rank = len(shape)
    axes = [axis - rank * (rng.random() < 0.3) for axis in rng.sample(range(rank), rank)]
    ones = [axis for axis in axes if shape[axis] == 1]
    match name, axes:
        case "permute", _:
            return axes
        case "transpose", _:
            return []
        case "reshape", _:
            parts = [part for extent in shape for part in patterns.factors(rng, extent)]
            if rng.random() < 0.5:
                rng.shuffle(parts)
            cuts = sorted(rng.choices(range(len(parts) + 1), k=rng.randint(0, 4)))
            return [math.prod(parts[a:b]) for a, b in zip([0, *cuts], [*cuts, len(parts)])]
        case "insert_axis", _:
            return [rng.randint(-rank - 1, rank)]
        case "broadcast", _ if ones:
            return [rng.choice([1, 2, 3, 17, 40]) if extent == 1 else extent for extent in shape]
        case "squeeze", _ if ones:
            return ones[:1]
        case "swapaxis" | "moveaxis", [axis, *_]:
            return [axis, rng.choice(axes)]
        case "flip", [axis, *_]:
            return [axis]
        case "index_axis", [axis, *_] if shape[axis]:
            return [axis, rng.randrange(-shape[axis], shape[axis])]
        case "slice", [axis, *_]:
            return [axis, rng.choice([1, 1, 1, 2, 3, 16, -1, -1, -2, -5])]
        case "diagonal", [first, second, *_]:
            return [first, second]
        case "split", [axis, *_]:
            outer, *inner = patterns.factors(rng, shape[axis])
            return [axis, outer, math.prod(inner)]
        case "merge", [_, _, *_]:
            return [rng.randrange(1 - rank, rank - 1)]
        case "argmin" | "argmax", [axis, *_]:
            return [rng.randrange(2), axis]
        case _ if name not in MOVES and not name.startswith("arg"):
            return [rng.randrange(2), *axes[: rng.choice([0, 1, 1, 1, 1, 2, 2, 3, rank])]]
    return None


def draw_range(rng: Random, extent: int, stride: int) -> str:
    """Mostly a range that keeps much of the axis, so that later steps have work."""
    ends = [rng.randint(0, extent // 3), rng.randint(extent - extent // 3, extent)]
    if rng.random() < 0.2:
        ends = [rng.randint(-extent - 1, extent + 1) for _ in ends]
    return ":".join(str(end) * (rng.random() < 0.7) for end in ends[:: 1 if stride > 0 else -1])


def draw_step(rng: Random, name: str, shape: tuple[int, ...], spoilt: bool) -> Step | None:
    if name in ("rearrange", "repeat") or name.startswith("reduce_"):
        step = patterns.draw(rng, name, shape)
        return patterns.spoil(rng, step) if spoilt else step
    if name in structure.NAMES:
        numbers = structure.draw_numbers(rng, name, shape, spoilt)
        return None if numbers is None else Step(name, numbers)
    numbers = draw_numbers(rng, name, shape)
    if numbers is None:
        return None
    text = draw_range(rng, shape[numbers[0]], numbers[1]) if name == "slice" else ""
    # A reduction's first number is not an axis, but whether it keeps its axes.
    places = range(name not in MOVES, len(numbers))
    if spoilt and places:
        at = rng.choice(places)
        wrong = [0, len(shape), numbers[at] + 1, numbers[rng.choice(places)]]
        is_extent = name in ("reshape", "broadcast") or (name == "split" and at > 0)
        numbers[at] = rng.choice(
            [abs(n) for n in wrong] if is_extent else [*wrong, -len(shape) - 1]
        )
    return Step(name, numbers, text)


def extend(chain: Chain, step: Step) -> Chain | None:
    """`chain` and then `step`, unless that is too large or has no one right answer."""
    x, kind = chain.expected, step.name.removeprefix("reduce_")
    assert not isinstance(x, Refused)
    if chain.tolerance and step.name not in MOVES and kind not in ("min", "max"):
        return None
    floats = x.dtype.kind == "f"
    y = reference.apply(step, x.astype(np.float64) if floats else x)
    longer = replace(chain, steps=[*chain.steps, step], expected=y)
    if isinstance(y, Refused):
        return longer
    if y.size > MOST_ELEMENTS or y.ndim > HIGHEST_RANK:
        return None
    if y.dtype.kind == "f" and kind in ("sum", "prod", "mean", "var", "scatter_add"):
        # The same step on magnitudes bounds every partial result, in any order.
        sizes = np.abs(np.nan_to_num(x)).astype(np.float64)
        bounds = reference.evaluate(step, np.asarray(np.maximum(sizes, kind == "prod")))
        bound = float(np.nan_to_num(bounds).max(initial=0))
        if bound > 1e30:
            return None
        if kind == "var":
            longer.tolerance = 1e-5 * float(np.nan_to_num(y).max(initial=0)) + 1e-4
        elif kind == "mean" or bound >= 2**24:
            longer.tolerance = 1e-5 * bound
    if floats and y.dtype.kind == "f":
        longer.expected = y.astype(x.dtype)
    return longer


def draw(rng: Random) -> Chain:
    source = draw_source(rng)
    chain, length = Chain(source, [], source), rng.randint(1, 6)
    spoilt = rng.random() < 0.25
    while len(chain.steps) < length and not isinstance(chain.expected, Refused):
        x = chain.expected
        families = [REDUCTIONS[str(x.dtype)], structure.COPIES, MOVES]
        name = rng.choice(rng.choices(families, weights=[2, 2, 6])[0])
        step = draw_step(rng, name, x.shape, spoilt and len(chain.steps) == length - 1)
        chain = (step and extend(chain, step)) or chain
    return chain
