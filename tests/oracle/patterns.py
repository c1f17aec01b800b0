"""Random patterns in einops' notation, right and nearly right."""

import math
import re
from collections.abc import Sequence
from random import Random

from driver import Step

NAMES = [f"{stem}{k}" for k in ("", "1", "_2", "_in") for stem in "bchwpqxyz"]


def factors(rng: Random, extent: int) -> list[int]:
    """Up to three numbers whose product is `extent`."""
    parts: list[int] = []
    while len(parts) < 2 and rng.random() < 0.5:
        parts.append(rng.choice([k for k in range(1, 65) if extent % k == 0 and k <= extent + 2]))
        extent //= parts[-1]
    parts.append(extent)
    rng.shuffle(parts)
    return parts


def spell(rng: Random, groups: Sequence[Sequence[str]]) -> str:
    def space() -> str:
        return rng.choice(["", "", "", " ", "  "])

    def group(axes: Sequence[str]) -> str:
        if len(axes) == 1 and (axes[0] == "..." or rng.random() < 0.9):
            return axes[0]
        if not axes and rng.random() < 0.5:
            return "1"
        return f"({space()}{' '.join(axes)}{' 1' * (rng.random() < 0.1)}{space()})"

    return space() + "".join(group(axes) + " " + space() for axes in groups)


def draw(rng: Random, operation: str, shape: Sequence[int]) -> Step:
    """A good step of `operation`: rearrange, repeat, or reduce_ and a reduction's name."""
    reduces = operation.startswith("reduce")
    names = iter(rng.sample(NAMES, len(NAMES)))
    extents: dict[str, int] = {}
    left: list[list[str]] = []
    kept: list[str] = []

    def split(extent: int) -> list[str]:
        parts = [] if extent == 1 and rng.random() < 0.5 else factors(rng, extent)
        inferred = parts.index(0) if 0 in parts else rng.randrange(len(parts) + 1) - 1
        axes = []
        for position, part in enumerate(parts):
            gone = reduces and rng.random() < 0.35
            if gone and part > 0 and rng.random() < 0.4:
                axes.append(str(part))
                continue
            axes.append(next(names))
            if position != inferred:
                extents[axes[-1]] = part
            if not gone:
                kept.append(axes[-1])
        return axes

    start = stop = len(shape)
    dots = rng.random() < 0.35
    if dots:
        start, stop = sorted(rng.choices(range(len(shape) + 1), k=2))
    left += [split(extent) for extent in shape[:start]] + [["..."]] * dots
    left += [split(extent) for extent in shape[stop:]]
    if dots and not (reduces and rng.random() < 0.3):
        kept.append("...")
    for _ in range(rng.randint(1, 2) if operation == "repeat" else 0):
        count = rng.choice([1, 2, 2, 3, 5, 17] if math.prod(shape) < 10_000 else [1, 2])
        kept.append(str(count) if rng.random() < 0.5 else next(names))
        if not kept[-1].isdigit():
            extents[kept[-1]] = count

    rng.shuffle(kept)
    right: list[list[str]] = []
    while kept or rng.random() < 0.1:
        size = rng.choice([0, 1, 1, 1, 1, 2, 2, 3])
        right.append(kept[:size])
        del kept[:size]
    after = spell(rng, right)
    if rng.random() < 0.2 and ["..."] in right:
        after = after.replace("...", "(...)")
    return Step(operation, (), f"{spell(rng, left)}->{after}", extents)


def spoil(rng: Random, step: Step) -> Step:
    """`step` with one slip in its pattern or its extents. It may happen to stay right."""
    pattern, extents = step.text, dict(step.extents)
    tokens = re.findall(r"\w+|\.\.\.|->|.", pattern)
    at = rng.randrange(len(tokens))
    match rng.randrange(6):
        case 0:
            del tokens[at]
        case 1:
            tokens.insert(at, f" {rng.choice(tokens)} ")
        case 2:
            tokens.insert(at, rng.choice(["(", ")", "...", ".", "_", " 0 ", "2", " k ", ",", "-"]))
        case 3 if extents:
            extents[rng.choice(list(extents))] += 1
        case 4 if extents:
            del extents[rng.choice(list(extents))]
        case _:
            extents[rng.choice(NAMES)] = 2
    return Step(step.name, (), "".join(tokens), extents)
