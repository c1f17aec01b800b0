"""Writes and builds the crate that times some lines."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from nodes import Line

HERE = Path(__file__).resolve().parent

MANIFEST = """\
[package]
name = "lines"
edition = "2024"

[dependencies]
axisfuse = {{ path = '{library}', features = ["matrixmultiply", "num-complex", "rand"] }}
rand = {{ version = "0.9", default-features = false, features = ["small_rng"] }}

# The same lines are built again and again while the library is tuned.
[profile.release]
incremental = true

[workspace]
"""

MAIN = """\
#![allow(unused)]
#[path = "{here}/harness.rs"]
mod harness;
#[path = "{here.parent}/workloads/race.rs"]
mod race;

use axisfuse::prelude::*;
use harness::*;

fn main() {{
    run(&[{table}]);
}}
"""

CREATING = """
fn line_{number}() {{
    {setup}
    let fused = || {{ {fused} }};
    let steps = || {{ {steps} }};
    compare_new(&fused, &steps, {shape}, {error:e});
}}
"""

ASSIGNING = """
fn line_{number}() {{
    {setup}
    {buffers}
    let fused = |out: &mut Tensor<{element}, {rank}>| {{ {fused} }};
    let mut steps = |out: &mut Tensor<{element}, {rank}>| {{ {steps} }};
    compare_assigned(&fused, &mut steps, {shape}, {error:e});
}}
"""


def text(lines: dict[int, Line], assigns: bool) -> str:
    table = ", ".join(f"({number}, line_{number})" for number in lines)
    return MAIN.format(here=HERE, table=table) + "".join(
        (ASSIGNING if assigns else CREATING).format(
            number=number,
            setup=line.setup(),
            buffers=line.buffers(),
            fused=line.fused(assigns),
            steps=line.steps(assigns),
            element=line.root.element,
            rank=line.root.rank,
            shape=list(line.root.shape),
            error=line.root.error,
        )
        for number, line in lines.items()
    )


def write_if_changed(path: Path, content: str) -> None:
    """Cargo goes by the time of the last write."""
    if not path.exists() or path.read_text() != content:
        path.write_text(content)


def build(lines: dict[int, Line], library: Path, assigns: bool) -> Path:
    """Each library has a crate of its own, so that comparing two rebuilds neither."""
    crate = HERE.parents[1] / "target/lines" / hashlib.sha256(bytes(library)).hexdigest()[:8]
    (crate / "src").mkdir(parents=True, exist_ok=True)
    write_if_changed(crate / "Cargo.toml", MANIFEST.format(library=library))
    write_if_changed(crate / "src/main.rs", text(lines, assigns))
    if not (crate / "Cargo.lock").exists():
        shutil.copy(library / "Cargo.lock", crate)
    command = ["cargo", "build", "--release", "--quiet", "--target-dir", "target"]
    if subprocess.run(command, cwd=crate, check=False).returncode != 0:
        raise SystemExit(f"{crate} did not build")
    return crate / "target/release/lines"
