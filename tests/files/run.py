"""Round-trips files written by NumPy and safetensors through the crate, and compares every bit.

    pip install -r tests/files/requirements.txt
    python tests/files/run.py

It builds and starts tests/files/driver.rs.
"""

import argparse
import itertools
import json
import math
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Cases = Iterator[tuple[str, Callable[[], None]]]

MANIFEST = Path(__file__).parents[2] / "Cargo.toml"
FEATURES = "npz,safetensors,mmap,half,num-complex"
CARGO = ["cargo", "run", "--quiet", "--manifest-path", str(MANIFEST), "--example", "files_driver"]

# By the crate's names for them.
TYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype("?"),
    **{f"{k}{8 * n}": np.dtype(f"{k}{n}") for k in "ui" for n in (1, 2, 4, 8)},
    **{f"f{8 * n}": np.dtype(f"f{n}") for n in (2, 4, 8)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "Complex<f32>": np.dtype("c8"),
    "Complex<f64>": np.dtype("c16"),
}
EIGHT_BIT_FLOATS = {"f8_e4m3": ml_dtypes.float8_e4m3fn, "f8_e5m2": ml_dtypes.float8_e5m2}
SHAPES = [(), (0,), (5,), (3, 0, 2), (2, 3, 4), (131, 67), (2, *[1] * 30, 3)]
METADATA = {"format": "pt", 'naïve "key"': "two\nlines", "": ""}
RANDOM = np.random.default_rng(0)


class Refused(Exception):
    """The crate gave an error."""


class Driver:
    """The pipe to the crate, and the folder that both sides use."""

    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        self.process = process
        self.folder = folder

    def convert(self, mode: str, source: Path, extension: str) -> tuple[Path, dict[str, Any]]:
        """The new file, and for each array its type's name and whether it was borrowed."""
        output = self.folder / f"out.{extension}"
        output.unlink(missing_ok=True)
        assert self.process.stdin and self.process.stdout
        print(mode, source, output, sep="\t", file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline() or sys.exit("the driver stopped"))
        if isinstance(reply, str):
            assert not output.exists(), "a refusal left a file"
            raise Refused(reply)
        return output, reply


def sample(dtype: np.dtype[Any], shape: tuple[int, ...], order: str = "C") -> Array:
    """Random bits, among which are NaNs with payloads, infinities and subnormals."""
    limit = 2 if dtype.kind == "b" else 256
    bits = RANDOM.integers(limit, size=math.prod(shape) * dtype.itemsize, dtype=np.uint8)
    array: Array = bits.view(dtype).reshape(shape[::-1] if order == "F" else shape)
    return array.T if order == "F" else array


def native(array: Array) -> Array:
    if array.dtype.kind == "V" and array.dtype.itemsize == 2:
        return array.view(TYPES["bf16"])  # NumPy loads bf16 as untyped bytes.
    return array if array.dtype.isnative else array.byteswap().view(array.dtype.newbyteorder())


def compare(actual: Arrays, expected: Arrays, mode: str) -> None:
    assert sorted(actual) == sorted(expected), f"the names are {sorted(actual)}"
    for name, array in expected.items():
        want, got = native(array.T if mode == "transpose" else array), native(actual[name])
        assert (got.dtype, got.shape) == (want.dtype, want.shape), (
            f"{name}: {got.dtype} {got.shape}"
        )
        assert got.tobytes() == want.tobytes(), f"{name}: the elements differ"


def load(path: Path) -> Arrays:
    if path.suffix == ".safetensors":
        return dict(safetensors.numpy.load_file(path))
    with np.load(path) as archive:
        return dict(archive)


def check_npy(driver: Driver, name: str, array: Array, version: int, mode: str) -> None:
    source = driver.folder / "in.npy"
    with source.open("wb") as file:
        np.lib.format.write_array(file, array, version=(version, 0))
    output, report = driver.convert(mode, source, "npy")
    assert report == {"": [name, mode == "map" and array.dtype.isnative]}, report
    compare({"": np.load(output)}, {"": array}, mode)


def variations(name: str) -> Iterator[tuple[str, Array]]:
    """An array of each byte order, shape and order of storage."""
    dtype = TYPES[name]
    swapped = [dtype.newbyteorder()] if dtype.itemsize > 1 and name != "bf16" else []
    for ordered, shape, order in itertools.product([dtype, *swapped], SHAPES, "CF"):
        yield f"{name} {ordered.str} {shape} {order}", sample(ordered, shape, order)


def npy_cases(driver: Driver) -> Cases:
    for name in TYPES:
        for label, array in variations(name):
            for version, mode in itertools.product((1, 2, 3), ("read", "map", "transpose")):
                check = partial(check_npy, driver, name, array, version, mode)
                yield f"npy {version}.0 {label} {mode}", check


def check_archive(
    driver: Driver, save: Callable[[Path, Arrays], None], arrays: Arrays, mode: str, extension: str
) -> None:
    source = driver.folder / "in"
    save(source, arrays)
    output, report = driver.convert(mode, source, extension)
    for name, (type_name, _) in report.items():
        assert TYPES[type_name] == native(arrays[name]).dtype, f"{name} was read as {type_name}"
    compare(load(output), arrays, mode)
    if save is save_safetensors and extension == "safetensors":
        with safetensors.safe_open(output, "numpy") as file:
            assert file.metadata() == METADATA, file.metadata()
    if mode != "copy":
        _, report = driver.convert("map", output.rename(source), "npz")
        borrowed = {borrowed for _, borrowed in report.values()}
        assert borrowed <= {extension != "compressed.npz"}, f"mapping ours: {report}"


def save_npz(path: Path, arrays: Arrays) -> None:
    with path.open("wb") as file:
        np.savez(file, allow_pickle=True, **arrays)


def save_compressed(path: Path, arrays: Arrays) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, allow_pickle=True, **arrays)


def save_safetensors(path: Path, arrays: Arrays) -> None:
    safetensors.numpy.save_file(arrays, path, METADATA)


def save_unaligned(path: Path, arrays: Arrays) -> None:
    """With the header one byte longer, as in files from before it was padded."""
    data = safetensors.numpy.save(arrays)
    end = 8 + int.from_bytes(data[:8], "little")
    path.write_bytes((end - 7).to_bytes(8, "little") + data[8:end] + b" " + data[end:])


def archive_cases(driver: Driver) -> Cases:
    everything = {name: dict(variations(name)) for name in TYPES}
    plain = {
        f"layer.{name}/é{shape}": sample(dtype, shape)
        for (name, dtype), shape in itertools.product(TYPES.items(), SHAPES)
        if name != "Complex<f64>"
    }
    numpy_savers = [save_npz, save_compressed]
    savers = [*numpy_savers, save_safetensors, save_unaligned]
    extensions = ["npz", "compressed.npz", "safetensors"]
    groups = [(name, arrays, numpy_savers, extensions[:2]) for name, arrays in everything.items()]
    groups += [("mixed", plain, savers, extensions), ("no arrays", {}, savers, extensions)]
    for label, arrays, group_savers, group_extensions in groups:
        modes = ("read", "map", "transpose", "copy")
        for save, mode, extension in itertools.product(group_savers, modes, group_extensions):
            check = partial(check_archive, driver, save, arrays, mode, extension)
            yield f"{save.__name__} {label} {mode} to {extension}", check


def check_untyped(driver: Driver, name: str, dtype: np.dtype[Any]) -> None:
    source = driver.folder / "in.safetensors"
    save_safetensors(source, {"small": sample(dtype, (3, 5)), "wide": sample(TYPES["f64"], (2,))})
    output, report = driver.convert("read", source, "safetensors")
    assert report["small"][0] == name, report
    parse: Callable[[bytes], Any] = safetensors.deserialize
    before, after = (dict(parse(path.read_bytes())) for path in (source, output))
    assert before == after, after


def check_refusal(driver: Driver, array: Array, words: str, archived: bool) -> None:
    source = driver.folder / ("in.npz" if archived else "in.npy")
    if archived:
        save_compressed(source, {"odd": array})
    else:
        np.save(source, array)
    try:
        driver.convert("read", source, "npz")
    except Refused as refusal:
        assert str(refusal).startswith(f"{source}: ") and words in str(refusal), refusal
    else:
        raise AssertionError("it was accepted")


def odd_cases(driver: Driver) -> Cases:
    for name, dtype in EIGHT_BIT_FLOATS.items():
        yield f"copying {name}", partial(check_untyped, driver, name, np.dtype(dtype))
    refused: list[tuple[str, Array]] = [
        ("object dtypes", np.array([1, "a", None])),
        ("structured dtypes", np.zeros(2, [("x", "f4"), ("y", "i2", (2, 3))])),
        ("structured dtypes", np.zeros(2, [("é", [("nested", "f4")])])),
        ("structured dtypes", np.zeros(2, [("温度", "f4")])),
        ("string dtypes", np.array(["ab"])),
        ("string dtypes", np.array([b"ab"])),
        ("datetime dtypes", np.zeros(2, "M8[ns]")),
        ("timedelta dtypes", np.zeros(2, "m8[s]")),
        ("void dtypes", np.zeros(2, "V2")),
        ("rank 33", np.zeros([1] * 33)),
        ("a bool is 0 or 1", np.array([0, 2], "u1").view("?")),
    ]
    if np.dtype(np.longdouble).itemsize == 16:
        refused.append(("long double dtypes", np.zeros(2, np.longdouble)))
    for (words, array), archived in itertools.product(refused, (False, True)):
        yield f"refusing {array.dtype}", partial(check_refusal, driver, array, words, archived)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--driver", help="a built files_driver, to use in place of cargo")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Stored array in format")

    command = [options.driver] if options.driver else [*CARGO, "--features", FEATURES]
    pipe = subprocess.PIPE
    passed = failed = 0
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as process,
    ):
        driver = Driver(process, Path(folder))
        cases = itertools.chain(npy_cases(driver), archive_cases(driver), odd_cases(driver))
        for name, check in cases:
            try:
                check()
                passed += 1
            except (AssertionError, Refused) as fault:
                failed += 1
                print(f"FAILED {name}: {fault}")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
