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
        name, width, shape, perm, offsets, calls, checked = request.decode().split()
        length = math.prod(numbers(shape)) * int(width)
        src_offset, dst_offset = numbers(offsets)
        src_bytes, dst_bytes = source[src_offset:][:length], destination[dst_offset:][:length]
        src = src_bytes.view(TYPES[int(width)]).reshape(numbers(shape)).transpose(numbers(perm))
        copy = copier(libraries[name], dst_bytes.view(src.dtype).reshape(src.shape), src)
        if checked == "1":
            dst_bytes.fill(0xFF)
        batch = range(int(calls))
        start = time.perf_counter_ns()
        for _ in batch:
            copy()
        replies.write(b"%d\n" % (time.perf_counter_ns() - start))
        if checked == "1":
            replies.write(dst_bytes.data)
        replies.flush()


if __name__ == "__main__":
    main()
