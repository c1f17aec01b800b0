"""Operations that combine many elements: reductions, windows, scattered sums and products."""

import math
from dataclasses import dataclass, replace
from random import Random

from arithmetic import added, applied, combined, is_float, mix
from leaves import indices, replaced, require
from moves import beside, moved, permuted, some_axes
from nodes import Node, Shape

# What a sum may lose by its order, as a share of the sizes of its terms.
ROUNDING = 1e-6

# Multiplications in a product. More would time only the matrix kernel.
MOST_TERMS = 1 << 30


def folded(x: Node, name: str, method: str, shape: Shape, count: int, *others: Node) -> Node:
    """`x.method`, where each result is the `name` of `count` elements."""
    node = moved(x, method, shape, *others)
    if name in ("max", "min"):
        return node
    require(is_float(x))
    error = x.error + ROUNDING * x.bound
    if name == "var":
        return replace(node, bound=x.bound**2, error=4 * x.bound * error)
    if name == "prod":
        require(x.bound <= 1 and count <= 16)
        return replace(node, error=count * error)
    scale = count if name == "sum" else 1
    return replace(node, bound=scale * x.bound, error=scale * error)


def reduced(x: Node, name: str, axes: list[int], *, keep: bool) -> Node:
    method = f"{name}_axis::<{axes[0]}>()" if len(axes) == 1 else f"{name}_axes(axes!{axes})"
    shape = tuple(1 if k in axes else n for k, n in enumerate(x.shape) if keep or k not in axes)
    count = math.prod(x.shape[axis] for axis in axes)
    require(count > 1)
    return folded(x, name, method + ".keep_axes()" * keep, shape, count)


def draw_reducer(rng: Random) -> str:
    return rng.choice(["sum", "sum", "mean", "mean", "max", "max", "min", "var", "prod"])


def reduce(rng: Random, x: Node) -> Node:
    return reduced(x, draw_reducer(rng), some_axes(rng, x), keep=rng.random() < 0.4)


def argmax(rng: Random, x: Node) -> Node:
    require(x.error == 0)
    axis = rng.randrange(x.rank)
    shape, bound = replaced(x.shape, axis), x.shape[axis]
    positions = Node(f"{{0}}.argmax_axis::<{axis}>()", (x,), shape, "usize", bound)
    return Node("{0}.cast::<f32>()", (positions,), shape, "f32", bound)


def with_own_reduction(rng: Random, x: Node) -> Node:
    return mix(rng, x, reduced(x, draw_reducer(rng), some_axes(rng, x), keep=True))


def softmax(rng: Random, x: Node) -> Node:
    axes = [rng.choice([x.rank - 1, rng.randrange(x.rank)])]
    if rng.random() < 0.5:
        name, bound = rng.choice([("softmax", 1.0), ("log_softmax", 2 * x.bound + 20)])
        node = applied(x, f"{{0}}.{name}::<{axes[0]}>()", bound, 2)
        return replace(node, error=node.error + ROUNDING * bound)
    raised = applied(added(x, "-", reduced(x, "max", axes, keep=True)), "{0}.exp()", 1)
    total = reduced(raised, "sum", axes, keep=True)
    return combined(raised, "{0} / {1}", total, 1, 2 * raised.error + ROUNDING)


def layer_norm(rng: Random, x: Node) -> Node:
    axes = [rng.choice([x.rank - 1, rng.randrange(x.rank)])]
    centred = added(x, "-", reduced(x, "mean", axes, keep=True))
    variance = reduced(applied(centred, "{0}.powi(2)", centred.bound**2), "mean", axes, keep=True)
    # So large an epsilon keeps a constant row from magnifying its error more than tenfold.
    deviation = applied(applied(variance, "{0} + 0.01", variance.bound), "{0}.sqrt()", x.bound)
    return combined(centred, "{0} / {1}", deviation, x.shape[axes[0]] ** 0.5, 20 * centred.error)


def cumsum(rng: Random, x: Node) -> Node:
    axis = rng.randrange(x.rank)
    return folded(x, "sum", f"cumsum::<{axis}>()", x.shape, x.shape[axis])


def sort(rng: Random, x: Node) -> Node:
    axis = rng.randrange(x.rank)
    n, shape, by_position = x.shape[axis], x.shape, rng.random() < 0.4
    method = f"{'argsort' if by_position else 'sort'}::<{axis}>()"
    if rng.random() < 0.5:
        k = min(n, rng.choice([1, 5, 50, math.ceil(n / 4)]))
        method, shape = f"top_k::<{axis}>({k}).{int(by_position)}", replaced(shape, axis, k)
    if not by_position:
        return moved(x, method, shape)
    require(x.error == 0)
    positions = Node(f"{{0}}.{method}", (x,), shape, "usize", n)
    return Node("{0}.cast::<f32>()", (positions,), shape, "f32", n)


def scatter_add(rng: Random, x: Node) -> Node:
    axis = rng.randrange(x.rank)
    n = x.shape[axis]
    bins = rng.choice([min(n, 256), math.ceil(n / 4), n, 2 * n])
    method, shape = f"scatter_add::<{axis}>({{1}}, {bins})", replaced(x.shape, axis, bins)
    # The indices are uniform, so no bin gets many more than its share.
    return folded(x, "sum", method, shape, 2 * n // bins + 16, indices(rng, n, bins))


@dataclass(frozen=True)
class Window:
    axes: list[int]
    size: int
    stride: int

    @staticmethod
    def draw(rng: Random, axes: list[int]) -> "Window":
        size = rng.choice([2, 3, 3, 5, 7] + [16, 50] * (len(axes) == 1))
        return Window(axes, size, rng.choice([1, 1, 2, size]))

    def __str__(self) -> str:
        stride = f".stride({[self.stride] * len(self.axes)})" * (self.stride > 1)
        return f"axes!{self.axes}, Window::new({[self.size] * len(self.axes)}){stride}"

    def positions(self, shape: Shape) -> Shape:
        require(all(shape[axis] >= self.size for axis in self.axes))
        return tuple(
            (n - self.size) // self.stride + 1 if k in self.axes else n for k, n in enumerate(shape)
        )


def pool(rng: Random, x: Node) -> Node:
    name, window = rng.choice(["max", "max", "sum", "mean"]), Window.draw(rng, some_axes(rng, x))
    count = window.size ** len(window.axes)
    return folded(x, name, f"{name}_pool({window})", window.positions(x.shape), count)


def windows(rng: Random, x: Node) -> Node:
    window = Window.draw(rng, some_axes(rng, x))
    shape = (*window.positions(x.shape), *[window.size] * len(window.axes))
    return moved(x, f"windows({window})", shape)


def overlap_add(rng: Random, x: Node) -> Node:
    """Takes the last axis, or the last two, for those within windows."""
    size = x.shape[-1]
    inner = 2 if x.rank == 4 and x.shape[-2] == size else 1
    require(x.rank > inner and size**inner <= 1024)
    axes = sorted(rng.sample(range(x.rank - inner), inner))
    window = Window(axes, size, rng.choice([1, math.ceil(size / 2), size]))
    shape = tuple(
        (n - 1) * window.stride + size if k in axes else n for k, n in enumerate(x.shape[:-inner])
    )
    method = f"overlap_add({window}, {[shape[axis] for axis in axes]})"
    return folded(x, "sum", method, shape, size**inner)


def dot(rng: Random, x: Node) -> Node:
    require(is_float(x) and x.rank > 1)
    *batch, rows, columns = x.shape
    other = rng.choice([4, 64, 256, rows, columns])
    match rng.randrange(5):
        case 0:
            left, right = x, permuted(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])
        case 1:
            left, right = beside(rng, (*batch, other, rows), x.element), x
        case 2 if x.rank == 2:
            left, right = x, beside(rng, (columns,), x.element)
        case _:
            left, right = x, beside(rng, (*batch, columns, other), x.element)
    shape, terms = left.shape[:-1] + right.shape[-1:] * (right.rank > 1), left.shape[-1]
    require(math.prod(shape) * terms <= MOST_TERMS)
    bound = left.bound * right.bound
    error = left.error * right.bound + right.error * left.bound + ROUNDING * bound
    return Node("{0}.dot({1})", (left, right), shape, x.element, terms * bound, terms * error)
