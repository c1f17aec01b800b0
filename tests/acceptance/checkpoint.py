"""Converts a real checkpoint's convolution weights from OIHW to HWIO, and compares with NumPy.

Usage: checkpoint.py COMMAND WORK_FOLDER. It downloads the model from Hugging Face.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open

MODEL = "timm/resnet18.a1_in1k"
CONVOLUTIONS = 20
WAYS = [
    ["permute", "--axes", "2,3,1,0", "--rank", "4"],
    ["rearrange", "o i h w -> h w i o", "--name", "*conv*", "--name", "*.downsample.0.*"],
]


def load(path: Path) -> tuple[dict[str, NDArray[np.generic]], dict[str, str] | None]:
    with safe_open(path, framework="numpy") as file:
        names = file.keys()
        return {name: file.get_tensor(name) for name in names}, file.metadata()


def differences(source: Path, converted: Path) -> list[str]:
    (before, metadata), (after, kept) = load(source), load(converted)
    faults = [] if kept == metadata else [f"the metadata is {kept}, not {metadata}"]
    if before.keys() != after.keys():
        return [*faults, f"only one file has {sorted(before.keys() ^ after.keys())}"]
    if sum(tensor.ndim == 4 for tensor in before.values()) != CONVOLUTIONS:
        faults.append(f"the model does not have {CONVOLUTIONS} convolutions")
    for name, tensor in before.items():
        expected, actual = tensor.transpose(2, 3, 1, 0) if tensor.ndim == 4 else tensor, after[name]
        same_type = (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if not same_type or actual.tobytes() != expected.tobytes():
            faults.append(f"{name} differs from NumPy's")
    return faults


def main(command: str, work: str) -> None:
    source = Path(hf_hub_download(MODEL, "model.safetensors"))
    Path(work).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=work) as folder:
        for verb, *options in WAYS:
            converted = Path(folder, f"{verb}.safetensors")
            subprocess.run([command, verb, source, converted, *options], check=True)
            if faults := differences(source, converted):
                sys.exit("\n".join(f"{verb}: {fault}" for fault in faults))
            print(f"{verb}: {CONVOLUTIONS} weights of {MODEL} equal NumPy's, the rest unchanged")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
