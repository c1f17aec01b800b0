"""Elementwise operations. Each keeps its values finite, and carries their error forward."""

import math
from dataclasses import replace
from random import Random

from leaves import LARGEST, SMALLEST, replaced, require, tensor
from moves import beside, cropped, flip, moved, padded, permuted, roll, some_axes
from nodes import Node


def is_float(x: Node) -> bool:
    return x.element.startswith("f")


def applied(x: Node, text: str, bound: float, slope: float = 1) -> Node:
    require(is_float(x))
    infix = not text.endswith(")")
    return Node(text, (x,), x.shape, x.element, bound, x.error * slope, infix=infix)


def combined(x: Node, text: str, y: Node, bound: float, error: float) -> Node:
    require(is_float(x))
    shape = tuple(map(max, x.shape, y.shape))
    return Node(text, (x, y), shape, x.element, bound, error, infix=not text.endswith(")"))


def added(x: Node, sign: str, y: Node) -> Node:
    return combined(x, f"{{0}} {sign} {{1}}", y, x.bound + y.bound, x.error + y.error)


def mix(rng: Random, x: Node, y: Node) -> Node:
    x, y = rng.sample([x, y], 2)
    larger, error = max(x.bound, y.bound), x.error * y.bound + y.error * x.bound
    match rng.randrange(8):
        case 0 | 1:
            return combined(x, "{0} * {1}", y, x.bound * y.bound, error)
        case 2:
            return combined(x, "{0}.maximum({1})", y, larger, max(x.error, y.error))
        case 3:
            divisor = applied(applied(y, "{0}.abs()", y.bound), "{0} + 1.0", y.bound + 1)
            return combined(x, "{0} / {1}", divisor, x.bound, x.error + error)
        case 4:
            require(is_float(x) and x.error == 0 and x.shape == y.shape)
            mask = Node("{0}.greater(0.25)", (x,), x.shape, "bool", 1)
            return Node("{0}.select({1}, 0.0)", (mask, y), x.shape, x.element, y.bound, y.error)
        case _:
            return added(x, rng.choice("+-"), y)


def cheap(rng: Random, x: Node) -> Node:
    text, bound, slope = rng.choice(
        [
            ("{0} * 0.7", x.bound, 1),
            ("{0} + 0.3", x.bound + 1, 1),
            ("{0}.abs()", x.bound, 1),
            ("{0}.maximum(0.0)", x.bound, 1),
            ("{0}.clamp(-0.5, 0.5)", 1, 1),
            ("{0}.powi(2)", x.bound**2, 2 * x.bound),
            ("{0}.map(|x| x * 0.5 - 0.25)", x.bound + 1, 1),
        ]
    )
    return applied(x, text, bound, slope)


def costly(rng: Random, x: Node) -> Node:
    names = ["exp", "exp", "tanh", "sigmoid", "sqrt", "ln", "sin", "cos", "erf", "gelu", "powf"]
    match rng.choice(names):
        case "exp":
            require(x.bound <= 4)
            return applied(x, "{0}.exp()", math.exp(x.bound), math.exp(x.bound))
        case "sqrt" | "ln" as name:
            positive = applied(applied(x, "{0}.abs()", x.bound), "{0} + 1.0", x.bound + 1)
            return applied(positive, f"{{0}}.{name}()", math.sqrt(positive.bound))
        case "powf":
            positive = applied(applied(x, "{0}.abs()", x.bound), "{0} + 1.0", x.bound + 1)
            return applied(positive, "{0}.powf(0.7)", positive.bound)
        case "erf" | "gelu" as name:
            return applied(x, f"{{0}}.{name}()", 1 if name == "erf" else x.bound, 1.2)
        case name:
            return applied(x, f"{{0}}.{name}()", 1)


def whole(rng: Random, x: Node) -> Node:
    # The least error could tip the result.
    require(x.error == 0)
    scaled = applied(x, "{0} * 10.0", x.bound * 10)
    return applied(scaled, rng.choice(["{0}.floor()", "{0}.ceil()"]), scaled.bound + 1)


def through_complex(rng: Random, x: Node) -> Node:
    """Makes complex numbers of `x` and another operand, and comes back to real ones."""
    require(is_float(x) and x.bound <= 4)
    y = beside(rng, x.shape, x.element)
    z = combined(x, "{0}.with_im({1})", y, x.bound + y.bound, x.error + y.error)
    match rng.randrange(3):
        case 0:
            z = applied(z, "{0}.exp()", math.exp(x.bound), math.exp(x.bound))
        case 1:
            z = applied(z, rng.choice(["{0}.scale(0.7)", "{0}.unscale(1.5)"]), z.bound)
    return applied(z, rng.choice(["{0}.norm()", "{0}.im()"]), z.bound)


def cast(rng: Random, x: Node) -> Node:
    element = rng.choice(["f64", "u8", "i32"]) if x.element == "f32" else "f32"
    if not element.startswith("f"):
        # The least error could tip a conversion to an integer.
        require(x.error == 0)
        x = applied(x, "{0} * 100.0", x.bound * 100)
    return replace(moved(x, f"cast::<{element}>()", x.shape), element=element)


def binary(rng: Random, x: Node) -> Node:
    return mix(rng, x, beside(rng, x.shape, x.element))


def with_smaller(rng: Random, x: Node) -> Node:
    """Against an operand that is broadcast, and may be costly."""
    axes = some_axes(rng, x)
    require(len(axes) < x.rank)
    y = tensor(rng, tuple(n if k in axes else 1 for k, n in enumerate(x.shape)), x.element)
    return mix(rng, x, costly(rng, y) if rng.random() < 0.5 else y)


def with_larger(rng: Random, x: Node) -> Node:
    """Against an operand that broadcasts `x`."""
    require(2 * x.size <= LARGEST)
    if 1 not in x.shape:
        axis = rng.randint(0, x.rank)
        x = moved(x, f"insert_axis::<{axis}>()", (*x.shape[:axis], 1, *x.shape[axis:]))
    extent = max(2, rng.randint(SMALLEST, LARGEST) // x.size)
    return mix(rng, x, beside(rng, replaced(x.shape, x.shape.index(1), extent), x.element))


def with_itself(rng: Random, x: Node) -> Node:
    orders = (rng.sample(range(x.rank), x.rank) for _ in range(8))
    alike = [order for order in orders if tuple(x.shape[k] for k in order) == x.shape]
    if (turns := [order for order in alike if order != sorted(order)]) and rng.random() < 0.6:
        return mix(rng, x, permuted(x, turns[0]))
    return mix(rng, x, rng.choice([flip, roll, cheap, costly])(rng, x))


def stencil(rng: Random, x: Node) -> Node:
    axes = some_axes(rng, x)
    widths = [(1, 1) if axis in axes else (0, 0) for axis in range(x.rank)]
    frame, total = padded(rng, x, widths), x
    for axis in axes:
        for shift in [(0, 2), (2, 0)]:
            total = added(total, "+", cropped(frame, [*widths[:axis], shift, *widths[axis + 1 :]]))
    return total
