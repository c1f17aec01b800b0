"""Operations that only move elements."""

import math
from random import Random

from leaves import MAX_RANK, draw_shape, indices, replaced, require, source, tensor
from nodes import Node, Shape


def moved(x: Node, method: str, shape: Shape, *others: Node) -> Node:
    """`x.method`, whose elements are among those of `x` and of `others`."""
    values = [node for node in (x, *others) if node.element == x.element]
    bound, error = max(node.bound for node in values), max(node.error for node in values)
    return Node(f"{{0}}.{method}", (x, *others), shape, x.element, bound, error)


def permuted(x: Node, order: list[int]) -> Node:
    require(order != sorted(order))
    return moved(x, f"permute(perm!{order})", tuple(x.shape[axis] for axis in order))


def sliced(x: Node, axis: int, start: int, end: int) -> Node:
    require(start < end)
    return moved(x, f"slice::<{axis}>({start}..{end})", replaced(x.shape, axis, end - start))


def joined(x: Node, axis: int, y: Node) -> Node:
    shape = replaced(x.shape, axis, x.shape[axis] + y.shape[axis])
    return moved(x, f"concat::<{axis}>({{1}})", shape, y)


def padded(rng: Random, x: Node, widths: list[tuple[int, int]]) -> Node:
    zero = "0.0" if x.element.startswith("f") else "0"
    border = rng.choice([f"Constant({zero})", "Edge", "Reflect", "Wrap"])
    shape = tuple(n + sum(pair) for n, pair in zip(x.shape, widths, strict=True))
    return moved(x, f"pad({widths}, Border::{border})", shape)


def cropped(x: Node, widths: list[tuple[int, int]]) -> Node:
    shape = tuple(n - sum(pair) for n, pair in zip(x.shape, widths, strict=True))
    return moved(x, f"crop({widths})", shape)


def some_axes(rng: Random, x: Node) -> list[int]:
    """One axis, or two."""
    return sorted(rng.sample(range(x.rank), rng.randint(1, min(2, x.rank))))


def beside(rng: Random, shape: Shape, element: str) -> Node:
    """A new operand: a tensor, one that lies in another order, or a source."""
    match rng.randrange(6):
        case 0 | 1 if len(shape) > 1:
            order = rng.sample(range(len(shape)), len(shape))
            stored = tuple(shape[order.index(axis)] for axis in range(len(shape)))
            return permuted(tensor(rng, stored, element), order)
        case 2 if element == "f32":
            return source(rng, shape)
        case _:
            return tensor(rng, shape, element)


def permute(rng: Random, x: Node) -> Node:
    return permuted(x, rng.sample(range(x.rank), x.rank))


def flip(rng: Random, x: Node) -> Node:
    return moved(x, f"flip::<{rng.randrange(x.rank)}>()", x.shape)


def part(rng: Random, x: Node) -> Node:
    axis = rng.randrange(x.rank)
    n = x.shape[axis]
    match rng.randrange(6):
        case 0:
            step = rng.choice([2, 3])
            shape = replaced(x.shape, axis, math.ceil(n / step))
            return moved(x, f"slice::<{axis}>(Slice::new(0.., {step}))", shape)
        case 1:
            return moved(x, f"index_axis::<{axis}>({n // 2})", replaced(x.shape, axis))
        case 2:
            require(x.rank > 2 and x.shape[-2] == x.shape[-1])
            return moved(x, "diagonal::<-2, -1>()", x.shape[:-1])
        case 3:
            require(axis > 0)
            items = ", ".join(["1..-1", *[".."] * (axis - 1), str(n // 2)])
            return moved(x, f"at(({items}))", (x.shape[0] - 2, *replaced(x.shape, axis)[1:]))
        case _:
            return sliced(x, axis, rng.choice([0, 1, n // 4]), n - rng.choice([1, 3, n // 2]))


def reshape(rng: Random, x: Node) -> Node:
    """Half the time after a permutation, so that strides seldom express it."""
    if x.rank > 1 and rng.random() < 0.5:
        x = permute(rng, x)
    left, extents = x.size, []
    for rough in draw_shape(rng, max(x.size, 8), rng.randint(1, MAX_RANK))[1:]:
        divisors = [n for n in range(1, 2 * rough) if left % n == 0]
        extents.append(rng.choice(divisors[-3:]))
        left //= extents[-1]
    shape = (left, *extents)
    require(shape != x.shape and 1 not in shape)
    return moved(x, f"reshape({list(shape)})", shape)


def broadcast(rng: Random, x: Node) -> Node:
    if x.rank < MAX_RANK and rng.random() < 0.3:
        larger = tensor(rng, (rng.choice([2, 8, 64]), *x.shape), x.element)
        return moved(larger, "maximum({1}.expand())", larger.shape, x)
    if 1 not in x.shape:
        axis = rng.randint(0, x.rank)
        x = moved(x, f"insert_axis::<{axis}>()", (*x.shape[:axis], 1, *x.shape[axis:]))
    shape = replaced(x.shape, x.shape.index(1), rng.choice([2, 3, 8, 64, 1000]))
    return moved(x, f"broadcast({list(shape)})", shape)


def draw_widths(rng: Random, x: Node) -> list[tuple[int, int]]:
    axes, width = some_axes(rng, x), rng.choice([(1, 1), (1, 1), (2, 2), (0, 3), (8, 8)])
    return [width if axis in axes else (0, 0) for axis in range(x.rank)]


def pad(rng: Random, x: Node) -> Node:
    return padded(rng, x, draw_widths(rng, x))


def crop(rng: Random, x: Node) -> Node:
    return cropped(x, draw_widths(rng, x))


def concat(rng: Random, x: Node) -> Node:
    axis = rng.randrange(x.rank)
    extent = rng.choice([1, x.shape[axis], math.ceil(x.shape[axis] / 3)])
    return joined(x, axis, beside(rng, replaced(x.shape, axis, extent), x.element))


def roll(rng: Random, x: Node) -> Node:
    axis = rng.randrange(x.rank)
    n = x.shape[axis]
    cut = rng.choice([1, n // 2, n - 1])
    if rng.random() < 0.7:
        return moved(x, f"roll::<{axis}>({-cut})", x.shape)
    return joined(sliced(x, axis, cut, n), axis, sliced(x, axis, 0, cut))


def stack(rng: Random, x: Node) -> Node:
    axis = rng.randint(0, x.rank)
    shape = (*x.shape[:axis], 2, *x.shape[axis:])
    both = moved(x, f"stack::<{axis}>({{1}})", shape, beside(rng, x.shape, x.element))
    if axis == 0 or rng.random() < 0.5:
        return both
    interleaved = replaced(x.shape, axis - 1, 2 * x.shape[axis - 1])
    return moved(both, f"merge_axes::<{axis - 1}>()", interleaved)


def upsample(rng: Random, x: Node) -> Node:
    axes, factor = some_axes(rng, x), rng.choice([2, 2, 3, 4])
    factors = [factor if axis in axes else 1 for axis in range(x.rank)]
    shape = tuple(n * k for n, k in zip(x.shape, factors, strict=True))
    return moved(x, f"upsample({factors})", shape)


def take(rng: Random, x: Node) -> Node:
    axis = rng.randrange(x.rank)
    count = math.ceil(x.shape[axis] * rng.choice([1 / 16, 1 / 2, 1, 1, 4]))
    if count > 8 and rng.random() < 0.3:
        extents = [8, count // 8]
        at = indices(rng, math.prod(extents), x.shape[axis])
        text = f"lookup::<{axis}>(View::from_slice({extents}, {{1}}).unwrap())"
        return moved(x, text, replaced(x.shape, axis, *extents), at)
    at = indices(rng, count, x.shape[axis])
    return moved(x, f"take::<{axis}>({{1}})", replaced(x.shape, axis, count), at)


def pick(rng: Random, x: Node) -> Node:
    return moved(x, "pick({1})", x.shape[:-1], indices(rng, x.size // x.shape[-1], x.shape[-1]))


def put(rng: Random, x: Node) -> Node:
    require(x.rank > 1)
    at = indices(rng, x.size // x.shape[-1], x.shape[-1])
    return moved(x, "put({1}, {2})", x.shape, at, tensor(rng, x.shape[:-1], x.element))
