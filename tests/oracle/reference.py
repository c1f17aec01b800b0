"""What NumPy and einops make of each step."""

import math

import einops
import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

import structure
from driver import Array, Refused, Step


def replace_axes(x: Array, first: int, count: int, extents: list[int]) -> Array:
    if math.prod(x.shape[first : first + count]) != math.prod(extents):
        raise ValueError("the extents do not multiply to the axis's own")
    return x.reshape(*x.shape[:first], *extents, *x.shape[first + count :])


def take_slice(x: Array, axis: int, text: str, stride: int) -> Array:
    start, stop = (int(bound) if bound else None for bound in text.split(":"))
    if max(abs(start or 0), abs(stop or 0)) > x.shape[axis]:
        raise IndexError("NumPy clamps this bound, but the crate promises to refuse it")
    return x[(slice(None),) * axis + (slice(start, stop, stride),)]


def reduce(name: str, x: Array, keep: int, axes: list[int]) -> Array:
    # NumPy lets rank 0 have an axis 0 here, for its own history's sake.
    checked = normalize_axis_tuple(axes, x.ndim)
    axis = checked[0] if name.startswith("arg") else checked
    return np.asarray(getattr(np, name)(x, axis=axis, keepdims=bool(keep)))


def evaluate(step: Step, x: Array) -> Array:
    def position(axis: int) -> int:
        return normalize_axis_index(axis, x.ndim)

    match step.name, list(step.numbers):
        case name, _ if name in structure.NAMES:
            return structure.evaluate(step, x)
        case "permute", order:
            return np.transpose(x, order)
        case "transpose", []:
            return x.T
        case "swapaxis", [first, second]:
            return np.swapaxes(x, first, second)
        case "moveaxis", [source, destination]:
            return np.moveaxis(x, source, destination)
        case "reshape", shape:
            return x.reshape(shape)
        case "insert_axis", [axis]:
            return np.expand_dims(x, axis)
        case "squeeze", [axis]:
            return np.squeeze(x, position(axis))
        case "index_axis", [axis, index]:
            return np.asarray(np.moveaxis(x, axis, 0)[index])
        case "flip", [axis]:
            return np.flip(x, axis)
        case "slice", [axis, stride]:
            return take_slice(x, position(axis), step.text, stride)
        case "broadcast", shape:
            return np.broadcast_to(x, shape)
        case "diagonal", [first, second]:
            return np.diagonal(x, 0, first, second)
        case "split", [axis, *extents]:
            return replace_axes(x, position(axis), 1, extents)
        case "merge", [axis]:
            first = normalize_axis_index(axis, max(x.ndim - 1, 0))
            return replace_axes(x, first, 2, [x.shape[first] * x.shape[first + 1]])
        case "rearrange", []:
            return einops.rearrange(x, step.text, **step.extents)
        case "repeat", []:
            return einops.repeat(x, step.text, **step.extents)
        case name, [] if name.startswith("reduce_"):
            how = name.removeprefix("reduce_")
            return np.asarray(einops.reduce(x, step.text, how, **step.extents))
        case name, [keep, *axes]:
            return reduce(name, x, keep, axes)
    raise NotImplementedError(step)


def apply(step: Step, x: Array) -> Array | Refused:
    try:
        # NumPy gives a scalar in place of some arrays of rank 0.
        return np.asarray(evaluate(step, x))
    except (ValueError, IndexError, ZeroDivisionError, einops.EinopsError) as error:
        return Refused(" ".join(str(error).split()))
