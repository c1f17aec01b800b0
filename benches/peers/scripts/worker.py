"""Times NumPy and PyTorch for the Rust driver, which talks to it over stdin and stdout.

Arguments: the buffers' size in bytes, the number of threads, then the libraries wanted.
It prints a version, or "missing", for each library and reads the source buffer. Then it answers
each request line with the nanoseconds taken and, if the call is checked, the destination's bytes.
"""

import contextlib
import ctypes
import fcntl
import importlib
import math
import sys
import time
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A copy depends on the element's size only, so these are the types best served at each size.
TYPES = {1: "uint8", 2: "int16", 4: "float32", 8: "float64", 16: "complex128"}

Bytes = NDArray[np.uint8]
# The call to time, and the bytes that it writes.
Job = tuple[Callable[[], object], Bytes]


def allocate(size: int) -> NDArray[np.uint8]:
    """Memory from malloc, as a Vec has. NumPy would ask for huge pages, and PyTorch would align."""
    malloc = ctypes.CDLL(None).malloc
    malloc.argtypes = [ctypes.c_size_t]
    malloc.restype = ctypes.POINTER(ctypes.c_uint8)
    buffer: NDArray[np.uint8] = np.ctypeslib.as_array(malloc(size), (size,))
    buffer.fill(0xFF)
    return buffer


def load(name: str, threads: int) -> ModuleType | None:
    try:
        library = importlib.import_module(name)
    except ImportError:
        return None
    if name == "torch":
        library.set_num_threads(threads)
    return library


def copier(library: ModuleType, dst: NDArray[Any], src: NDArray[Any]) -> Callable[[], object]:
    if library is np:
        return partial(dst.__setitem__, ..., src)
    return partial(library.from_numpy(dst).copy_, library.from_numpy(src))


def numbers(field: str) -> list[int]:
    return [int(word) for word in field.split(",")]


def permute(library: ModuleType, fields: list[str], source: Bytes, destination: Bytes) -> Job:
    width, shape, perm, offsets = fields
    length = math.prod(numbers(shape)) * int(width)
    src_offset, dst_offset = numbers(offsets)
    src_bytes, dst_bytes = source[src_offset:][:length], destination[dst_offset:][:length]
    src = src_bytes.view(TYPES[int(width)]).reshape(numbers(shape)).transpose(numbers(perm))
    return copier(library, dst_bytes.view(src.dtype).reshape(src.shape), src), dst_bytes


def windows(torch: ModuleType, fields: list[str], source: Bytes, destination: Bytes) -> Job:
    """A `Task` of src/suites/windows.rs. The `out` forms spare PyTorch its allocations."""
    way, work = fields[:2]
    images, side, depth, size, stride = numbers(fields[2])

    def tensor(buffer: Bytes, shape: tuple[int, ...]) -> Any:
        return torch.from_numpy(buffer.view(np.float32)[: math.prod(shape)]).view(shape)

    src = tensor(source, (images, side, side, depth))
    patches = src.unfold(1, size, stride).unfold(2, size, stride)
    if work == "columns":
        patches = patches.permute((0, 3, 4, 5, 1, 2) if depth == 1 else (0, 1, 2, 4, 5, 3))
    dst = tensor(destination, patches.shape if work == "columns" else patches.shape[:4])
    written = destination[: 4 * dst.numel()]
    if way == "slices" and work == "columns":
        return partial(dst.copy_, patches), written
    if way == "slices":
        first, *rest = (patches[..., i, j] for i in range(size) for j in range(size))

        def pool() -> None:
            total = first
            for part in rest:
                total = (torch.maximum if work == "max" else torch.add)(total, part, out=dst)
            if work == "mean":
                dst.div_(size * size)

        return pool, written

    def planes(images: Any) -> Any:
        return images.squeeze(3)[None] if depth == 1 else images.permute(0, 3, 1, 2)

    nn, window, steps = torch._C._nn, [size, size], [stride, stride]
    if work == "columns":
        columns = dst.view(1, images * size * size, -1)
        return partial(nn.im2col, planes(src), window, [1, 1], [0, 0], steps, out=columns), written
    if work == "mean":
        return partial(nn.avg_pool2d, planes(src), window, steps, out=planes(dst)), written
    out = (planes(dst), planes(torch.zeros(dst.shape, dtype=torch.int64)))
    return partial(nn.max_pool2d_with_indices, planes(src), window, steps, out=out), written


def main() -> None:
    size, threads = int(sys.argv[1]), int(sys.argv[2])
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    # Whole destinations come back through this pipe. Only Linux can widen it.
    with contextlib.suppress(AttributeError, OSError):
        fcntl.fcntl(replies, fcntl.F_SETPIPE_SZ, 1 << 20)
    libraries = {}
    for name in sys.argv[3:]:
        if library := load(name, threads):
            libraries[name] = library
        print(library.__version__ if library else "missing", flush=True)
    source, destination = allocate(size), allocate(size)
    for start in range(0, size, 1 << 20):
        chunk = source[start : start + (1 << 20)]
        chunk[:] = np.frombuffer(requests.read(chunk.size), np.uint8)

    for request in requests:
        name, calls, checked, kind, *fields = request.decode().split()
        job = {"permute": permute, "windows": windows}[kind]
        work, dst_bytes = job(libraries[name], fields, source, destination)
        if checked == "1":
            dst_bytes.fill(0xFF)
        batch = range(int(calls))
        start = time.perf_counter_ns()
        for _ in batch:
            work()
        replies.write(b"%d\n" % (time.perf_counter_ns() - start))
        if checked == "1":
            replies.write(dst_bytes.data)
        replies.flush()


if __name__ == "__main__":
    main()
