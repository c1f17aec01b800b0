"""Draws each contender's speed on each one-thread case."""

from pathlib import Path
from statistics import geometric_mean

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from results import BEST_PEER, NOISE, PERMUTE_TABLES, Case, Run, speeds

# Markers differ as well as colours, for readers who cannot tell the colours apart.
STYLES = {
    "axisfuse": ("o", "#000000"),
    "hptt": ("s", "#0072b2"),
    "strided-perm": ("D", "#009e73"),
    "ndarray": ("^", "#e69f00"),
    "transpose": ("v", "#56b4e9"),
    "libyuv": ("<", "#882255"),
    "eigen": ("P", "#cc79a7"),
    "numpy": ("X", "#999999"),
    "torch": ("*", "#d55e00"),
}
LOSS = "#fbdada"


def panel(axes: Axes, table: str, cases: list[Case]) -> None:
    ours, lead = speeds(cases, "memcpy"), speeds(cases, BEST_PEER)
    if not ours:
        axes.set_title(f"{table}: not measured", loc="left")
        axes.set_axis_off()
        return
    title = f"{table}: mean {geometric_mean(ours.values()):.2f} of memcpy"
    if lead:
        title += f", {geometric_mean(lead.values()):.2f}× the best peer"
    axes.set_title(title, loc="left")

    position = {case.name: index for index, case in enumerate(cases)}
    for name, (marker, colour) in STYLES.items():
        if ratios := speeds(cases, "memcpy", name):
            size, layer = (6, 3) if name == "axisfuse" else (4.5, 2)
            xs, ys = [position[case] for case in ratios], list(ratios.values())
            axes.plot(xs, ys, marker, color=colour, markersize=size, zorder=layer, label=name)
    for case, ratio in lead.items():
        if ratio < NOISE:
            left, right = position[case] - 0.5, position[case] + 0.5
            axes.axvspan(left, right, color=LOSS, linewidth=0, label="axisfuse behind")
    axes.axhline(1, color="#555555", linewidth=0.8)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.tick_params(axis="y", which="minor", labelleft=False)
    axes.set_ylabel("speed / memcpy")
    axes.set_xlim(-0.7, len(cases) - 0.3)
    labels = [name.removeprefix("hptt-") for name in position]
    slanted = max(map(len, labels)) > 2
    rotation, anchor = (35, "right") if slanted else (0, "center")
    axes.set_xticks(range(len(cases)), labels, rotation=rotation, ha=anchor, fontsize=8)
    axes.grid(color="#e8e8e8")
    axes.set_axisbelow(True)


def draw(run: Run, path: Path) -> None:
    figure = Figure(figsize=(11, 11), layout="constrained")
    legend = {}
    for index, table in enumerate(PERMUTE_TABLES, start=1):
        axes = figure.add_subplot(len(PERMUTE_TABLES), 1, index)
        panel(axes, table, run.table(table))
        handles, labels = axes.get_legend_handles_labels()
        legend.update(dict(zip(labels, handles, strict=True)))
    if legend:
        title = f"One thread on {run.facts['cpu']}, {run.facts['isa']}; higher is faster"
        figure.legend(
            legend.values(),
            legend,
            title=title,
            ncols=9,
            loc="outside upper center",
            columnspacing=1,
            handletextpad=0.3,
            frameon=False,
        )
    # A fixed salt and no date make the same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "axisfuse", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
