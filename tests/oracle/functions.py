"""Functions of elements, sources and products, on operands with any order of axes.

tests/oracle/subject/functions.rs is the other side.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from driver import Array, Driver, Outcome, Refused, Step, difference

Draw = Callable[[Generator, str], Sequence[Array]]

EXTENTS = [0, 1, 1, 2, 3, 3, 4, 5, 7, 8, 15, 16, 17, 33, 64, 65, 130]
AWKWARD = [0.0, -0.0, 0.5, -2.5, 1.0, 1e-42, 88.7, -100.0, np.inf, -np.inf, np.nan]


def shape_of(rng: Generator, rank: int, limit: int = 20_000) -> list[int]:
    while np.prod(shape := rng.choice(EXTENTS, rank)) > limit:
        pass
    return [int(extent) for extent in shape]


def variant_of(rng: Generator, shape: list[int]) -> list[int]:
    """A shape that broadcasts with `shape`, or now and then one that may not."""
    return [int(rng.choice([extent, 1, extent + 1], p=[0.75, 0.23, 0.02])) for extent in shape]


def values(rng: Generator, shape: list[int], dtype: str) -> Array:
    if dtype.startswith("float"):
        ordinary = rng.normal(size=shape) * rng.choice([0.1, 2, 30])
        return np.where(rng.random(shape) < 0.2, rng.choice(AWKWARD, shape), ordinary).astype(dtype)
    return np.asarray(
        rng.integers(0, 2, shape) if dtype == "bool" else rng.integers(-99, 99, shape), dtype
    )


def alike(count: int) -> Draw:
    def draw(rng: Generator, dtype: str) -> list[Array]:
        shape = shape_of(rng, int(rng.integers(5)))
        return [values(rng, variant_of(rng, shape), dtype) for _ in range(count)]

    return draw


def with_integer(rng: Generator, dtype: str) -> list[Array]:
    return [*alike(1)(rng, dtype), np.asarray(rng.integers(-18, 19), dtype)]


def bounds(rng: Generator, dtype: str) -> list[Array]:
    unit = 1 if dtype == "int64" else 0.125
    return [np.asarray(rng.integers(-n, n) * unit, dtype) for n in (500, 500, 6)]


def labels(rng: Generator, dtype: str) -> list[Array]:
    classes = int(rng.integers(1, 70))
    reach = classes + (rng.random() < 0.2)
    indices = rng.integers(-reach, reach, shape_of(rng, int(rng.integers(4)), 500))
    return [np.asarray(indices, dtype), np.asarray(classes, dtype)]


def factors(rng: Generator, dtype: str) -> list[Array]:
    """Whole numbers, whose products are exact in any order."""
    batch, (m, k, n) = shape_of(rng, int(rng.integers(3)), 12), shape_of(rng, 3, 300_000)
    left, right = (
        [*variant_of(rng, batch), m, k],
        [*variant_of(rng, batch), *variant_of(rng, [k]), n],
    )
    left, right = left[rng.integers(len(left)) :], right[rng.integers(len(right) - 1) :]
    if len(right) == 2:
        right = right[: 1 + rng.integers(2)]
    return [rng.integers(-9, 10, shape).astype(dtype) for shape in (left, right)]


def precisely(function: Callable[..., Array]) -> Callable[..., Array]:
    """Evaluates in the widest type there is, and rounds once."""
    return lambda *xs: np.asarray(function(*(x.astype(np.longdouble) for x in xs)), xs[0].dtype)


def complex_parts(a: Array, b: Array) -> Array:
    z, w = np.empty(np.broadcast(a, b).shape, np.complex64), np.empty(b.shape, np.complex64)
    z.real, z.imag, w.real, w.imag = a, b, b, 1
    product = np.conj(z) * w
    return np.asarray(product.real - product.imag + (z * np.conj(z)).real)


def small_integers(rng: Generator, dtype: str) -> list[Array]:
    return [x.astype(dtype) for x in alike(2)(rng, "int64")]


def powi(x: Array, n: Array) -> Array:
    """As in Rust, the reciprocal comes last, after any overflow."""
    power = precisely(np.power)(x, abs(n))
    return np.asarray(1 / power if n < 0 else power, x.dtype)


def index_digits(like: Array) -> Array:
    return np.asarray(like + sum(i * 1000**k for k, i in enumerate(np.indices(like.shape)[::-1])))


@dataclass(frozen=True)
class Call:
    name: str
    dtypes: str
    draw: Draw
    reference: Callable[..., object]
    # The difference allowed, as a multiple of the element type's relative precision.
    ulps: float = 0


FLOATS = "float32 float64"
SAME_NAME = "minimum maximum equal not_equal less less_equal greater greater_equal"
CALLS = [
    *(Call(name, "float32", alike(2), getattr(np, name)) for name in SAME_NAME.split()),
    Call("exp", FLOATS, alike(1), precisely(np.exp), 2),
    Call("ln", FLOATS, alike(1), precisely(np.log), 2),
    Call("tanh", FLOATS, alike(1), precisely(np.tanh), 2),
    Call("sigmoid", FLOATS, alike(1), precisely(lambda x: 1 / (1 + np.exp(-x))), 3),
    Call("abs", "float32 int64", alike(1), np.abs),
    Call("sqrt", "float32", alike(1), np.sqrt),
    Call("round", "float32", alike(1), precisely(lambda x: np.trunc(x + np.copysign(0.5, x)))),
    Call("round_ties_even", FLOATS, alike(1), np.round),
    Call("powi", "float32", with_integer, powi, 18),
    Call("zip", "float32", alike(2), np.copysign),
    Call("zip3", "float32", alike(3), lambda a, b, c: a * b - c),
    Call("clamp", "float32", alike(3), lambda x, low, high: np.minimum(np.maximum(x, low), high)),
    Call("select", "float32", alike(3), lambda x, a, b: np.where(x > 0, a, b)),
    Call("mul_add", "float32", alike(3), precisely(lambda x, a, b: x * a + b), 1),
    Call("logic", "bool int64", alike(3), lambda a, b, c: (a & b) ^ (~c | b)),
    Call("complex", "float32", small_integers, complex_parts),
    Call("constant", "int64", with_integer, np.full_like),
    Call("from_index", "int64", alike(1), index_digits),
    Call(
        "arange", "int64 float64", bounds, lambda *numbers: np.arange(*(x.item() for x in numbers))
    ),
    Call("one_hot", "int64", labels, lambda at, classes: np.eye(classes, dtype=np.float32)[at]),
    Call("dot", f"{FLOATS} int64", factors, np.matmul),
]


def send(
    driver: Driver, rng: Generator, name: str, operands: Sequence[Array], variant: int
) -> Outcome:
    """Sends each operand with its axes in a random order."""
    stored, numbers = [], []
    for operand in operands:
        order = rng.permutation(operand.ndim)
        stored.append(operand.transpose(np.argsort(order)))
        numbers += [operand.ndim, *stored[-1].shape, *order]
    source = np.concatenate([array.ravel() for array in stored])
    return driver.run(source, [Step("call", numbers, name)], variant)


def fault_of(driver: Driver, call: Call, seed: int) -> str | None:
    rng = np.random.default_rng(seed)
    dtype = str(rng.choice(call.dtypes.split()))
    operands = call.draw(rng, dtype)
    actual = send(driver, rng, call.name, operands, seed)

    expected: Array | Refused
    try:
        expected = np.asarray(call.reference(*operands))
    except (ValueError, IndexError, ZeroDivisionError) as error:
        expected = Refused(str(error))
    rtol = atol = 0.0
    if call.ulps:
        limits = np.finfo(dtype)
        rtol, atol = call.ulps * float(limits.eps), call.ulps * float(limits.smallest_subnormal)
    fault = difference(actual, expected, rtol, atol)
    return fault and f"{dtype} {[operand.shape for operand in operands]}: {fault}"


def check(driver: Driver, seeds: range) -> Iterator[tuple[str, str | None]]:
    for seed in seeds:
        call = CALLS[seed % len(CALLS)]
        yield f"seed {seed}, {call.name}", fault_of(driver, call, seed)
    print(f"{len(seeds)} calls of {len(CALLS)} functions, sources and products")
