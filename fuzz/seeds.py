"""Writes a few valid inputs of each kind into fuzz/corpus, for the fuzzer to start from."""

import json
import struct
import zipfile
from pathlib import Path

CORPUS = Path(__file__).parent / "corpus"

# Each is an operation, a shape and the text, as src/bin/pattern.rs reads them.
PATTERNS = [
    (0, [2, 4, 6], "b (h p) (w q) -> b (h w) (p q);p\x02;q\x03"),
    (0, [2, 1, 3, 2], "a 1 ... -> (...) () a"),
    (1, [3, 3], "ij,jk,kk->ki"),
    (1, [2, 1, 2], "... row k, k ... column"),
    (2, [3, 2], "h w -> (h 2) w c;c\x03"),
    (3, [4, 6], "… (w 2) -> w"),
    (0, [1] * 32, "a b ... c -> c ... (b a) 1"),
]


def npy(
    descr: str, fortran: bool, shape: tuple[int, ...], size: int, version: int = 1
) -> bytes:
    header = (
        repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode()
        + b"\n"
    )
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header + b"\x01" * size


def path(kind: str, number: int) -> Path:
    (CORPUS / kind).mkdir(parents=True, exist_ok=True)
    return CORPUS / kind / f"seed-{number}"


def main() -> None:
    for number, (operation, shape, text) in enumerate(PATTERNS):
        head = bytes([len(shape) << 2 | operation, *shape])
        path("pattern", number).write_bytes(head + text.encode())

    arrays = [
        npy("<u2", False, (2, 3), 12),
        npy(">i4", True, (2, 1, 2), 16, version=2),
        npy("|b1", False, (3,), 3, version=3),
        npy("<u8", True, (0, 4), 0),
        npy("<M8[ns]", False, (), 8),
    ]
    for number, array in enumerate(arrays):
        path("npy", number).write_bytes(array)

    for number in range(4):
        method = zipfile.ZIP_DEFLATED if number & 1 else zipfile.ZIP_STORED
        with zipfile.ZipFile(path("npz", number), "w", method) as archive:
            for name, array in zip("ab", arrays[number:], strict=False):
                with archive.open(f"{name}.npy", "w", force_zip64=number > 1) as member:
                    member.write(array)

    tensors = {
        "__metadata__": {"format": "pt"},
        "a": {"dtype": "U16", "shape": [2, 2], "data_offsets": [0, 8]},
        "b": {"dtype": "BOOL", "shape": [], "data_offsets": [8, 9]},
        "c": {"dtype": "F4", "shape": [0, 3], "data_offsets": [9, 9]},
    }
    header = json.dumps(tensors).encode()
    path("safetensors", 0).write_bytes(
        struct.pack("<Q", len(header)) + header + b"\x01" * 9
    )


if __name__ == "__main__":
    main()
