#!/usr/bin/env python3
"""Plots what the sweep program printed: the chosen kernel's speed over the dense one's, beside the best possible.

    plot_sweep.py sweep.csv sweep.svg

Needs matplotlib.
"""

from __future__ import annotations

import csv
import sys
from pathlib import Path

import matplotlib.pyplot as plt

TOKENS = ("1", "8", "17", "128", "512")
KERNELS = ("dense_us", "sparse_us", "blocks_us", "windows_us")


def plot(table: Path, picture: Path) -> None:
    with table.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["run"] == "1"]
    sizes = list(dict.fromkeys((row["inputs"], row["outputs"]) for row in rows))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "sweep", "font.size": 9})
    figure, panels = plt.subplots(1, len(sizes), figsize=(2.8 * len(sizes), 3.2), sharey=True, squeeze=False)
    for axes, size in zip(panels[0], sizes, strict=True):
        for tokens in TOKENS:
            points = [row for row in rows if (row["inputs"], row["outputs"]) == size and row["tokens"] == tokens]
            zeros = [100 * float(row["zeros"]) for row in points]
            best = [float(row["dense_us"]) / min(float(row[kernel]) for kernel in KERNELS) for row in points]
            chosen = [gain / float(row["loss"]) for gain, row in zip(best, points, strict=True)]
            (line,) = axes.plot(zeros, chosen, linewidth=1, label=tokens)
            axes.plot(zeros, best, ".", color=line.get_color(), markersize=4)
        axes.set(title=" to ".join(size), xlabel="zeros (%)", yscale="log")
        axes.set_yticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
        axes.minorticks_off()
    panels[0][0].set_ylabel("times the dense kernel's speed\n(lines: chosen, dots: best)")
    panels[0][0].legend(title="tokens", frameon=False)
    figure.savefig(picture, bbox_inches="tight", metadata={"Date": None})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    plot(Path(sys.argv[1]), Path(sys.argv[2]))
