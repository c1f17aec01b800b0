"""The targets, and whether the results meet them."""

from collections.abc import Iterator
from statistics import geometric_mean

from results import BEST_PEER, NOISE, OUT_OF_CACHE_BYTES, Results, speeds

# The target, the measured figure and the verdict.
Verdict = tuple[str, str, str]
NOT_MEASURED = "not measured"


def mean(target: str, ratios: dict[str, float], floor: float) -> Verdict:
    if not ratios:
        return target, "", NOT_MEASURED
    value = geometric_mean(ratios.values())
    return target, f"{value:.2f} (n = {len(ratios)})", "met" if value >= floor else "**missed**"


def every(target: str, ratios: dict[str, float], floor: float) -> Verdict:
    if not ratios:
        return target, "", NOT_MEASURED
    worst = min(ratios, key=ratios.__getitem__)
    figure = f"worst {ratios[worst]:.2f} ({worst})"
    if short := sum(ratio < floor for ratio in ratios.values()):
        return target, f"{figure}; {short} of {len(ratios)} fall short", "**missed**"
    return target, figure, "met"


def avx2_over_avx512(results: Results, table: str) -> dict[str, float]:
    """Each side is relative to memcpy in its own run, which cancels drift between the runs."""
    if (results.avx2.facts.get("isa"), results.permute.facts.get("isa")) != ("avx2", "avx512"):
        return {}
    narrow, wide = (speeds(run.table(table), "memcpy") for run in (results.avx2, results.permute))
    return {name: narrow[name] / wide[name] for name in narrow if name in wide}


def one_thread(results: Results) -> Iterator[tuple[str, Verdict]]:
    hptt = results.permute.table("hptt57")
    yield "hptt57", mean("mean ≥ 0.75 of memcpy", speeds(hptt, "memcpy"), 0.75)
    yield "hptt57", every("no case under 0.45 of memcpy", speeds(hptt, "memcpy"), 0.45)
    for table, floor in (("hptt57", 1.6), ("everyday", 3), ("assorted", 2)):
        ratios = speeds(results.permute.table(table), BEST_PEER)
        yield table, mean(f"mean ≥ {floor}× the best peer", ratios, floor)
        if table != "assorted":
            yield table, every("no case behind a peer", ratios, NOISE)
    for table in ("hptt57", "everyday"):
        ratios = avx2_over_avx512(results, table)
        yield f"{table}, AVX2 forced", mean("mean ≥ 0.8 of AVX-512", ratios, 0.8)


def two_threads(results: Results) -> Iterator[tuple[str, Verdict]]:
    for table in ("hptt57", "everyday"):
        work, cases = f"{table}, two threads", results.two_threads.table(table)
        large = speeds([case for case in cases if case.size >= OUT_OF_CACHE_BYTES], "memcpy")
        yield work, mean("out of cache, mean ≥ 0.75 of a two-thread memcpy", large, 0.75)
        yield work, every("no case behind a peer on two", speeds(cases, BEST_PEER), NOISE)
        yield work, every("never slower than one thread", speeds(cases, "axisfuse-serial"), NOISE)


def expressions(results: Results) -> Iterator[tuple[str, Verdict]]:
    ratios = speeds(results.accumulate.cases, "hptt")
    yield "`dst += 2.0 * permute(a)`", mean("mean ≥ 1.2× HPTT's alpha/beta form", ratios, 1.2)
    ratios = speeds(results.image.cases, BEST_PEER)
    yield "1080p image and back", every("no slower than a loop written by hand", ratios, NOISE)
    for table, work in (("add", "`permute(a) + b`"), ("add-multiply", "`permute(a + b) * c`")):
        cases = results.fused.table(table)
        yield work, mean("mean ≥ 0.7 of no permutation", speeds(cases, "unpermuted"), 0.7)
        yield work, mean("mean ≥ 3× ndarray's `Zip`", speeds(cases, "ndarray"), 3)
    ratios = speeds(results.permute.table("static"), "ndarray")
    yield "3×4×5 swap, static rank", every("no slower than ndarray's `assign`", ratios, NOISE)


def windows(results: Results) -> Iterator[tuple[str, Verdict]]:
    for table, work in (("columns", "patches to columns"), ("pool-2x2", "2×2 pooling")):
        for library, title in (("eigen", "Eigen"), ("torch", "PyTorch")):
            cases = results.windows.table(table)
            own, sliced = speeds(cases, library), speeds(cases, f"{library}-slices")
            ratios = {name: min(it, sliced.get(name, it)) for name, it in (sliced | own).items()}
            yield work, every(f"every case ahead of {title}", ratios, 1)


def rows(results: Results) -> list[list[str]]:
    groups = (one_thread, two_threads, expressions, windows)
    return [[work, *verdict] for group in groups for work, verdict in group(results)]
