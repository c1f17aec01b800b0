"""Times TBLIS, PyTorch and NumPy on one thread, for main.rs beside it.

Each line of stdin is an element type, a pattern and extents, with tabs between. The answer is a
line of the three best times in milliseconds, then the real and imaginary parts of a weighted sum
of the result. The peers must agree on every element.
"""

import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

for variable in ("OMP", "MKL", "OPENBLAS", "TBLIS", "BLIS"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"

import numpy as np
import pytblis
import torch
from numpy.typing import NDArray

Array = NDArray[Any]
Work = Callable[[], object]

TYPES = {"f32": np.float32, "f64": np.float64, "c64": np.complex64, "c128": np.complex128}
ROUNDS = 2
SECONDS = 0.03
# A peer that takes this many times as long as another gets only one turn.
HOPELESS = 2.5


def whole_numbers(count: int, seed: int) -> Array:
    """From -3 to 4, as in main.rs. Sums of their products are exact in any order."""
    hashed = (np.arange(count, dtype=np.uint32) + np.uint32(seed)) * np.uint32(2654435761)
    return np.asarray((hashed ^ hashed >> 15) * np.uint32(2246822519) >> 29, np.int8) - 3


def operand(element: str, shape: list[int], seed: int) -> Array:
    values = whole_numbers(math.prod(shape), seed).astype(TYPES[element])
    if element.startswith("c"):
        values += 1j * whole_numbers(values.size, seed + 77)
    return values.reshape(shape)


def best_time(work: Work) -> float:
    times: list[float] = []
    while len(times) < ROUNDS or sum(times) < SECONDS:
        start = time.thread_time()
        work()
        times.append(time.thread_time() - start)
    return min(times) * 1e3


def prepare(element: str, pattern: str, sizes: str) -> tuple[list[Work], list[float], complex]:
    """The contenders, a list for their best times, and the weighted sum."""
    extents = {name: int(n) for name, n in (size.split("=") for size in sizes.split(","))}
    letters = pattern.replace(" ", "")
    shapes = [[extents[axis] for axis in term] for term in letters.replace("->", ",").split(",")]
    a, b = operand(element, shapes[0], 1), operand(element, shapes[1], 1000)
    first, second, third = (np.zeros(shapes[2], a.dtype) for _ in range(3))
    x, y, z = map(torch.from_numpy, (a, b, second))

    def pytorch() -> None:
        """Its result has any strides that suit it, and the others write a row-major one."""
        torch.einsum(letters, x, y).contiguous()

    works: list[Work] = [
        lambda: pytblis.contract(letters, a, b, out=first),
        pytorch,
        lambda: np.einsum(letters, a, b, out=third, optimize=True),
    ]
    times = [best_time(work) for work in works]
    z.copy_(torch.einsum(letters, x, y))
    assert np.array_equal(second, third), "PyTorch and NumPy disagree"
    assert not shapes[2] or np.array_equal(first, third), "TBLIS and NumPy disagree"
    total = np.sum(third.ravel().astype(np.complex128) * whole_numbers(third.size, 5))
    return works, times, complex(total)


def main() -> None:
    torch.set_num_threads(1)
    case = None
    for line in sys.stdin:
        if line != case:
            case, (works, times, total) = line, prepare(*line.rstrip("\n").split("\t"))
        else:
            for k, work in enumerate(works):
                if times[k] < HOPELESS * min(times):
                    times[k] = min(times[k], best_time(work))
        print(*times, total.real, total.imag, flush=True)


if __name__ == "__main__":
    main()
