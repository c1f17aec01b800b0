"""Measures what 50 distinct five-node assignments add to a user's build.

Run it from anywhere: it writes a scratch crate that depends on this checkout.
"""

import itertools
import subprocess
import tempfile
import time
from pathlib import Path

MOVES = ["swapaxis::<2, 0>()", "permute(perm![1, 2, 0])", "transpose()", "swapaxis::<0, 1>()"]


def program(assignments: int) -> str:
    """Each assignment has five operations over three tensors, and a type of its own."""
    choices = itertools.product("+-*/", "+-*/", MOVES)
    lines = [
        f"    d.assign((&a {first} &b).{move} * 2.0 {second} c.swapaxis::<1, 2>());\n"
        "    black_box(&mut d);\n"
        for first, second, move in itertools.islice(choices, assignments)
    ]
    return (
        "#![allow(unused)]\nuse axisfuse::prelude::*;\nuse std::hint::black_box;\n"
        "fn main() {\n"
        "    let [a, b, c, mut d] = [(); 4].map(|()| Tensor::full(black_box([4; 3]), 1.0f32));\n"
        + "".join(lines)
        + "}\n"
    )


def seconds(crate: Path, command: list[str], assignments: int) -> float:
    (crate / "src/main.rs").write_text(program(assignments))
    start = time.perf_counter()
    subprocess.run(["cargo", *command, "--quiet"], cwd=crate, check=True)
    return time.perf_counter() - start


def main() -> None:
    root = Path(__file__).resolve().parent.parent
    with tempfile.TemporaryDirectory() as folder:
        crate = Path(folder)
        (crate / "src").mkdir()
        (crate / "Cargo.toml").write_text(
            '[package]\nname = "user"\nedition = "2024"\n'
            f"[dependencies]\naxisfuse = {{ path = '{root}' }}\n"
            "[profile.dev]\nincremental = false\n"
        )
        for command in (["check"], ["build", "--release"]):
            seconds(crate, command, 0)  # Builds the dependencies.
            added = seconds(crate, command, 50) - seconds(crate, command, 0)
            print(f"cargo {' '.join(command)}: {added:.1f} s more for 50 assignments")


if __name__ == "__main__":
    main()
