"""Times NumPy and PyTorch, on one thread, on the cases along an axis of elementwise.rs."""

import importlib
import timeit
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

# By name, since the checks of this file run without it.
torch = importlib.import_module("torch")

CASES = [((2048, 1024), 1), ((2048, 1024), 0), ((16384, 128), 1), ((32, 65536), 1)]
TOP = 10

Work = Callable[[], object]


def contenders(x: NDArray[np.float32], axis: int) -> dict[str, tuple[Work, Work]]:
    t, out = torch.from_numpy(x), np.zeros_like(x)
    into = torch.from_numpy(out)

    def softmax() -> None:
        np.exp(np.subtract(x, x.max(axis, keepdims=True), out=out), out=out)
        np.divide(out, out.sum(axis, keepdims=True), out=out)

    return {
        "softmax": (softmax, lambda: torch.softmax(t, axis, out=into)),
        "cumsum": (lambda: np.cumsum(x, axis, out=out), lambda: torch.cumsum(t, axis, out=into)),
        "sort, stable": (lambda: np.sort(x, axis, "stable"), lambda: t.sort(dim=axis, stable=True)),
        "sort, unstable": (lambda: np.sort(x, axis), lambda: t.sort(axis)),
        "argsort, unstable": (lambda: np.argsort(x, axis), lambda: t.argsort(axis)),
        "top_k": (lambda: np.argpartition(x, -TOP, axis), lambda: t.topk(TOP, axis)),
    }


def main() -> None:
    torch.set_num_threads(1)
    print(f"| ns for each element | NumPy {np.__version__} | PyTorch {torch.__version__} |")
    print("| --- | --- | --- |")
    for shape, axis in CASES:
        x = np.random.default_rng(0).random(shape, np.float32)
        for name, both in contenders(x, axis).items():
            ns = [min(timeit.repeat(work, number=1, repeat=5)) / x.size * 1e9 for work in both]
            print(f"| {name}, {list(shape)} along {axis} | {ns[0]:.2f} | {ns[1]:.2f} |")


if __name__ == "__main__":
    main()
