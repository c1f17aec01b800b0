"""Times NumPy on the cases of reductions.rs, and prints the best time of each."""

import timeit
from collections.abc import Iterator
from functools import partial
from itertools import permutations

import numpy as np

COUNT = 1 << 24
ROUNDS = 9


def cases() -> Iterator[tuple[list[int], list[int], int]]:
    """A shape, an order for its axes, and the axis of the result to sum over."""
    for order in permutations(range(3)):
        for axis in range(3):
            yield [256] * 3, list(order), axis
    for extent in (2, 16):
        for axis in (1, 2):
            yield [1, COUNT // extent, extent], [0, 1, 2], axis


def main() -> None:
    bits = np.arange(COUNT, dtype=np.int64) * 2_654_435_761 >> 13 & 1
    data = bits.astype(np.float32)
    print(f"| case | NumPy {np.__version__}, ms |\n| --- | --- |")
    for shape, order, axis in cases():
        array = data.reshape(shape).transpose(order)
        # NumPy chooses the layout of its own destination, which is then reused.
        out = np.sum(array, axis=axis)
        assert out.sum(dtype=np.float64) == bits.sum()
        run = partial(np.sum, array, axis=axis, out=out)
        best = min(timeit.repeat(run, number=1, repeat=ROUNDS))
        print(f"| {shape} by {order} over {axis} | {best * 1e3:.2f} |")


if __name__ == "__main__":
    main()
