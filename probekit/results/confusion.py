"""The learning curve and the confusion matrix."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from probekit.corpus.snli import LABELS
from probekit.training.checkpoint import History

_LINE, _KEPT = "#0072b2", "#d55e00"


def learning_curve(history: History, title: str) -> Figure:
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    epochs = [point["epoch"] for point in history.curve]
    panels = ("loss", 1, "training loss"), ("dev_accuracy", 100, "dev accuracy (%)")
    for axes, (key, scale, label) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.plot(epochs, [scale * point[key] for point in history.curve], "o-", color=_LINE, ms=3)
        axes.set(xlabel="epoch", ylabel=label, xlim=(0, None))
        axes.grid(color="#ececec")
        axes.spines[["right", "top"]].set_visible(False)
    if kept := history.kept:
        label = f"kept: {kept['dev_accuracy']:.2%}"
        axes.plot(kept["epoch"], 100 * kept["dev_accuracy"], "D", color=_KEPT, label=label)
        axes.legend(loc="lower right")
    figure.suptitle(title, parse_math=False)
    return figure


def confusion_figure(confusion: NDArray[np.int64], title: str) -> Figure:
    figure = Figure(figsize=(5.4, 4.6), layout="constrained")
    axes = figure.subplots()
    shares = confusion / np.maximum(1, confusion.sum(1, keepdims=True))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        text, colour = (
            f"{confusion[row, column]:,}\n{share:.1%}",
            "white" if share > 0.6 else "black",
        )
        axes.text(column, row, text, ha="center", va="center", color=colour)
    axes.set_xticks(range(len(LABELS)), LABELS)
    axes.set_yticks(range(len(LABELS)), LABELS)
    axes.set(xlabel="predicted (pairs, and share of the row)", ylabel="gold")
    figure.suptitle(title, parse_math=False, fontsize=11, wrap=False)
    return figure
