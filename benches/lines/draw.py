"""Lines drawn from the whole vocabulary."""

from collections.abc import Callable
from contextlib import suppress
from random import Random

import arithmetic
import folds
import moves
from leaves import LARGEST, MAX_RANK, SMALLEST, MisfitError, draw_shape, require, source, tensor
from nodes import Line, Node

# Each operation and its weight. Some, such as a softmax, are several nodes.
VOCABULARY: dict[Callable[[Random, Node], Node], float] = {
    moves.permute: 5,
    moves.flip: 1,
    moves.part: 2,
    moves.reshape: 4,
    moves.broadcast: 2,
    moves.pad: 3,
    moves.crop: 1,
    moves.concat: 2,
    moves.roll: 1,
    moves.stack: 2,
    moves.upsample: 2,
    moves.take: 3,
    moves.pick: 1,
    moves.put: 1,
    arithmetic.cheap: 2,
    arithmetic.costly: 3,
    arithmetic.whole: 0.5,
    arithmetic.through_complex: 0.5,
    arithmetic.cast: 2,
    arithmetic.binary: 3,
    arithmetic.with_smaller: 2,
    arithmetic.with_larger: 2,
    arithmetic.with_itself: 4,
    arithmetic.stencil: 1,
    folds.reduce: 4,
    folds.argmax: 0.5,
    folds.with_own_reduction: 2,
    folds.softmax: 1,
    folds.layer_norm: 1,
    folds.cumsum: 1,
    folds.sort: 1,
    folds.scatter_add: 1.5,
    folds.pool: 4,
    folds.windows: 3,
    folds.overlap_add: 2,
    folds.dot: 3,
}

# Far enough below the largest f32 that nothing overflows.
HUGE = 1e20

# Draws of one operation's parameters before it is given up, so that picky ones are not rare.
TRIES = 6

DEEPEST = 5


def fits(node: Node) -> bool:
    shaped = 1 <= node.rank <= MAX_RANK and min(node.shape) > 0 and node.size <= LARGEST
    return shaped and node.bound < HUGE


def first(rng: Random) -> Node:
    size = SMALLEST * (LARGEST / SMALLEST) ** rng.random()
    # A small start, which the line must then broadcast, gather or multiply up to size.
    if rng.random() < 0.2:
        size /= rng.choice([8, 256])
    shape = draw_shape(rng, size, rng.choice([1, 2, 2, 2, 3, 3, 4, 4]))
    if rng.random() < 0.08:
        return source(rng, shape)
    return tensor(rng, shape, rng.choices(["f32", "f64", "u8", "i32"], [16, 1, 2, 1])[0])


def grown(rng: Random, x: Node) -> Node:
    require(fits(x) and x.size >= 16)
    while True:
        [operation] = rng.choices(list(VOCABULARY), list(VOCABULARY.values()))
        for _ in range(TRIES):
            with suppress(MisfitError):
                node = operation(rng, x)
                if all(map(fits, node.graph())):
                    return node


def draw(seed: int, number: int, deepest: int = DEEPEST) -> Line:
    """A line at least two operations deep. It does not depend on which others are drawn."""
    rng = Random(f"{seed} {number}")
    depth = rng.randint(2, deepest)
    while True:
        with suppress(MisfitError):
            node = first(rng)
            for _ in range(depth):
                node = grown(rng, node)
            require(max(each.size for each in node.graph()) >= SMALLEST)
            return Line(node)
