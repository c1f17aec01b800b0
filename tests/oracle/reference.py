"""What NumPy and einops make of each step."""

import einops
import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from driver import Array, Refused, Step


def split(x: Array, axis: int, extents: list[int]) -> Array:
    return x.reshape(*x.shape[:axis], *extents, *x.shape[axis + 1 :])


def merge(x: Array, first: int, last: int) -> Array:
    if first > last:
        raise ValueError("the axes are in the wrong order")
    merged = int(np.prod(x.shape[first : last + 1]))
    return x.reshape(*x.shape[:first], merged, *x.shape[last + 1 :])


def reduce(name: str, x: Array, keep: int, axes: list[int]) -> Array:
    # NumPy lets rank 0 have an axis 0 here, for its own history's sake.
    checked = normalize_axis_tuple(axes, x.ndim)
    axis = checked[0] if name.startswith("arg") else checked
    return np.asarray(getattr(np, name)(x, axis=axis, keepdims=bool(keep)))


def evaluate(step: Step, x: Array) -> Array:
    def position(axis: int) -> int:
        return normalize_axis_index(axis, x.ndim)

    match step.name, list(step.numbers):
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
        case "slice", [axis, start, stop, stride]:
            return x[(slice(None),) * position(axis) + (slice(start, stop, stride),)]
        case "broadcast", shape:
            return np.broadcast_to(x, shape)
        case "diagonal", [first, second]:
            return np.diagonal(x, 0, first, second)
        case "split", [axis, *extents]:
            return split(x, position(axis), extents)
        case "merge", [first, last]:
            return merge(x, position(first), position(last))
        case "rearrange", []:
            return einops.rearrange(x, step.pattern, **step.extents)
        case "repeat", []:
            return einops.repeat(x, step.pattern, **step.extents)
        case name, [] if name.startswith("reduce_"):
            how = name.removeprefix("reduce_")
            return np.asarray(einops.reduce(x, step.pattern, how, **step.extents))
        case name, [keep, *axes]:
            return reduce(name, x, keep, axes)
    raise NotImplementedError(step)


def apply(step: Step, x: Array) -> Array | Refused:
    try:
        # NumPy gives a scalar in place of some arrays of rank 0.
        return np.asarray(evaluate(step, x))
    except (ValueError, IndexError, ZeroDivisionError, einops.EinopsError) as error:
        return Refused(" ".join(str(error).split()))
