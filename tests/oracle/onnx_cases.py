"""ONNX's node cases, read from the installed wheel, as chains of the crate's operations."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from onnx import helper, numpy_helper

from driver import Array, Driver, Refused, Step, difference

PREFIXES = ("transpose", "depthtospace", "spacetodepth", "reduce_", "argmin", "argmax")

# The tolerance of ONNX's own backend tests.
RTOL, ATOL = 1e-3, 1e-7

# The function of each element before the reduction, the reduction, and the function after it.
REDUCTIONS = {
    "ReduceSum": ("", "sum", ""),
    "ReduceMean": ("", "mean", ""),
    "ReduceProd": ("", "prod", ""),
    "ReduceMin": ("", "min", ""),
    "ReduceMax": ("", "max", ""),
    "ReduceL1": ("abs", "sum", ""),
    "ReduceL2": ("square", "sum", "sqrt"),
    "ReduceSumSquare": ("square", "sum", ""),
    "ReduceLogSum": ("", "sum", "log"),
    "ReduceLogSumExp": ("exp", "sum", "log"),
}

BLOCKS = {
    ("DepthToSpace", b"DCR"): "b (p q c) h w -> b c (h p) (w q)",
    ("DepthToSpace", b"CRD"): "b (c p q) h w -> b c (h p) (w q)",
    ("SpaceToDepth", b"DCR"): "b c (h p) (w q) -> b (p q c) h w",
}


def reduction(operator: str, options: dict[str, Any], inputs: list[Array]) -> list[Step]:
    before, name, after = REDUCTIONS[operator]
    if inputs[0].dtype == bool:
        name = {"min": "all", "max": "any"}[name]
    axes = inputs[1].tolist() if len(inputs) > 1 else options.get("axes", [])
    if not axes and not options.get("noop_with_empty_axes"):
        axes = range(inputs[0].ndim)
    steps = [Step(before), Step(name, [options.get("keepdims", 1), *axes]), Step(after)]
    return [step for step in steps if step.name]


def search(operator: str, options: dict[str, Any], source: Array) -> list[Step]:
    axis = options.get("axis", 0)
    first = Step(operator.lower(), [options.get("keepdims", 1), axis])
    if not options.get("select_last_index"):
        return [first]
    return [Step("flip", [axis]), first, Step("subtract_from", [source.shape[axis] - 1])]


def translate(node: onnx.NodeProto, inputs: list[Array]) -> list[Step]:
    options = {option.name: helper.get_attribute_value(option) for option in node.attribute}
    match node.op_type:
        case "Transpose":
            return [Step("permute", options["perm"]) if "perm" in options else Step("transpose")]
        case "DepthToSpace" | "SpaceToDepth":
            pattern = BLOCKS[node.op_type, options.get("mode", b"DCR")]
            return [Step("rearrange", (), pattern, dict.fromkeys("pq", options["blocksize"]))]
        case "ArgMin" | "ArgMax":
            return search(node.op_type, options, inputs[0])
    return reduction(node.op_type, options, inputs)


def tensors(folder: Path, kind: str) -> list[Array]:
    files = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"))
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def check(driver: Driver, skipped: dict[str, list[str]]) -> Iterator[tuple[str, str | None]]:
    """Yields each case's name and fault. Those left out go into `skipped`, by reason."""
    root = Path(onnx.__file__).parent / "backend/test/data/node"
    for prefix in PREFIXES:
        folders = sorted(root.glob(f"test_{prefix}*"))
        if not folders:
            yield f"test_{prefix}*", f"no such cases in {root}"
        for folder in folders:
            node, *others = onnx.load(folder / "model.onnx").graph.node
            if others:
                reason = "another case's data, with its operator expanded into a graph"
                skipped.setdefault(reason, []).append(folder.name)
                continue
            inputs, (expected,) = tensors(folder, "input"), tensors(folder, "output")
            actual = driver.run(inputs[0], translate(node, inputs))
            if node.op_type in ("ReduceMin", "ReduceMax") and inputs[0].size < expected.size:
                reason = "ONNX gives infinity for no elements; we refuse, as NumPy does"
                if isinstance(actual, Refused):
                    skipped.setdefault(reason, []).append(folder.name)
                    continue
            exact = node.op_type not in REDUCTIONS
            tolerance = (0, 0) if exact else (RTOL, ATOL)
            yield folder.name, difference(actual, expected, *tolerance)
