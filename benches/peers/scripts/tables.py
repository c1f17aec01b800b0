"""Turns results into Markdown."""

from statistics import geometric_mean

import targets
from results import BEST_PEER, NOISE, OUT_OF_CACHE_BYTES, PERMUTE_TABLES, Case, Results, speeds

METHOD = f"""\
- Means are geometric. "Best peer" is the fastest one on each case. "Behind" and "slower" allow
  {1 - NOISE:.0%} for noise. "Out of cache" means a destination of {OUT_OF_CACHE_BYTES >> 20} MiB or more.
- Contenders take turns on the same plain `Vec` buffers, and each one's best round counts. A peer
  far slower than the best on a long case gets one or two rounds. NumPy and PyTorch take their
  turns from a child process, on buffers from `malloc`.
- Views and plans are built before the clock starts, where a library's interface allows it.
  axisfuse's times include its planning.
- HPTT and Eigen are compiled for this CPU, and the Rust crates for the default target. HPTT has its
  AVX kernels on x86-64 and uses its `ESTIMATE` plans, without auto-tuning. It has no 1- or 2-byte
  elements.
- Peers move `c64` (`Complex<f32>`) as `f64`, for which several have kernels. ndarray, Eigen, HPTT and
  `transpose` get shapes with neighbouring axes already merged.
- For windows, Eigen and PyTorch each run their own operation, and the same work written as shifted
  slices. PyTorch's max pooling always writes indices too. Pooling reads four times what it writes.
- The hptt57 cases are those of Springer, Su and Bientinesi (arXiv 1704.04374), in row-major order."""


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def duration(seconds: float) -> str:
    for unit, scale in (("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.1f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def figure(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.2f}" if value >= 0.1 else f"{value:.3f}"


def layout(case: Case) -> str:
    extents = case.shape.split(",")
    if len(extents) > 6 and len(set(extents)) == 1:
        return f"{case.element} {extents[0]}^{len(extents)}, shuffled"
    if not case.perm:
        return f"→ {case.element} {'×'.join(extents)}"
    return f"{case.element} {'×'.join(extents)} → {case.perm}"


def case_row(case: Case, contenders: list[str]) -> list[str]:
    seconds, lead = case.seconds.get("axisfuse"), case.speed(BEST_PEER)
    behind = lead is not None and lead < NOISE
    return [
        case.name,
        layout(case),
        duration(seconds) if seconds else "–",
        *("**wrong**" if n in case.wrong else figure(case.speed("memcpy", n)) for n in contenders),
        f"**{figure(lead)}, behind {case.best_peer}**" if behind else figure(lead),
    ]


def case_table(title: str, cases: list[Case]) -> str:
    if not cases:
        return f"### {title}\n\nNot measured."
    names = {name for case in cases for name in (*case.seconds, *case.wrong)} - {"memcpy"}
    contenders = sorted(names, key=lambda name: (not name.startswith("axisfuse"), name))

    def mean(rival: str, of: str) -> str:
        ratios = speeds(cases, rival, of)
        partial = f" (n = {len(ratios)})" if 0 < len(ratios) < len(cases) else ""
        return figure(geometric_mean(ratios.values()) if ratios else None) + partial

    rows = [case_row(case, contenders) for case in cases]
    means = [mean("memcpy", name) for name in contenders]
    rows.append(["mean", "", "", *means, mean(BEST_PEER, "axisfuse")])
    header = ["case", "shape → axes", "axisfuse's time", *contenders, "× best peer"]
    return f"### {title}\n\n{markdown(header, rows)}"


def conditions(results: Results) -> str:
    def fact(key: str) -> str:
        runs = [run for run in results.runs if run is not results.avx2 or key != "isa"]
        return " and ".join(sorted({run.facts[key] for run in runs if key in run.facts}))

    keys = {key for run in results.runs for key in run.facts if key.startswith("version ")}
    versions = (f"{key.split()[1]} {fact(key)}" for key in sorted(keys, key=str.lower))
    cases = [case for run in results.runs for case in run.cases]
    checks = "Every answer was checked against an independent reference."
    if not all(case.checked for case in cases):
        checks = "**Some answers were not checked.**"
    if wrong := sorted({f"{name} on {case.name}" for case in cases for name in case.wrong}):
        checks += f" **Wrong answers, left out of the figures: {', '.join(wrong)}.**"
    return (
        f"Measured by `benches/peers/run` on {fact('cpu')}, with axisfuse's `{fact('isa')}` "
        f"kernels.\nVersions: {', '.join(versions)}.\n{checks}"
    )


def section(results: Results, plot: str) -> str:
    one, two = results.permute, results.two_threads
    parts = [
        "## Against its peers",
        conditions(results),
        f"![Each contender's speed as a fraction of memcpy, case by case]({plot})",
        "### Targets",
        "On one thread unless said. Figures are axisfuse's speed over the other's.",
        markdown(["work", "target", "measured", "result"], targets.rows(results)),
        "### Method",
        METHOD,
        (
            "Below, a contender's column holds its speed as a fraction of a memcpy of the\n"
            "destination's size on as many threads, so higher is better. A dash marks a case that\n"
            "it does not run. The last column is axisfuse's speed over the best peer's."
        ),
        *(case_table(f"{name}, one thread", one.table(name)) for name in PERMUTE_TABLES),
        case_table("3×4×5 swap, static rank", one.table("static")),
        *(case_table(f"{name}, two threads", two.table(name)) for name in PERMUTE_TABLES),
        case_table("`dst += 2.0 * permute(a)`", results.accumulate.cases),
        case_table("`permute(a) + b`", results.fused.table("add")),
        case_table("`permute(a + b) * c`", results.fused.table("add-multiply")),
        case_table("1080p image to normalised planes, and back", results.image.cases),
        case_table("Patches to columns", results.windows.table("columns")),
        case_table("2×2 pooling", results.windows.table("pool-2x2")),
        case_table("3×3 pooling", results.windows.table("pool-3x3")),
    ]
    return "\n\n".join(parts)
