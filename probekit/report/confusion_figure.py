"""The figure of a confusion matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from probekit.report.layout import Inches, add_panels, fit, new_figure, set_title
from probekit.report.terminal import printable

_FEW = 5  # labels, whose cells have room for counts


def confusion_figure(
    counts: NDArray[np.int64], labels: Sequence[str], title: str, unit: str
) -> Figure:
    """Draw counts (gold, predicted) of ``unit``s on a figure of their own."""
    figure = new_figure()
    (axes,) = add_panels(figure, 1, confusion_panel_size(len(labels)))
    draw_confusion(axes, counts, labels, unit)
    set_title(axes, title)
    fit(figure)
    return figure


def confusion_panel_size(labels: int) -> Inches:
    """Return the size of the matrix alone."""
    side = max(3.4, 0.24 * labels)
    return side + 0.3, side


def confusion_size(labels: int) -> Inches:
    """Return the size of a figure that has room for the matrix and for usual labels."""
    width, height = confusion_panel_size(labels)
    return width + 2, height + 1.5


def draw_confusion(axes: Axes, counts: NDArray[np.int64], labels: Sequence[str], unit: str) -> None:
    """Each row, which is a gold label, is coloured by its own shares."""
    labels = list(map(printable, labels))
    few = len(labels) <= _FEW
    totals = counts.sum(1)
    shares = counts / np.maximum(1, totals[:, None])
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    for (row, column), share in np.ndenumerate(shares):
        if few or share > 0.005:
            text = f"{counts[row, column]:,}\n{share:.1%}" if few else f"{100 * share:.0f}"
            colour = "white" if share > 0.6 else "black"
            size = 10 if few else 7
            axes.text(
                column,
                row,
                text,
                ha="center",
                va="center",
                color=colour,
                size=size,
                in_layout=False,
            )
    rows = labels if few else [f"{name} ({n:,})" for name, n in zip(labels, totals, strict=True)]
    axes.set_xticks(range(len(labels)), labels, rotation=0 if few else 90, parse_math=False)
    axes.set_yticks(range(len(labels)), rows, parse_math=False)
    axes.set_xlabel(
        f"predicted ({unit}s, and share of the row)" if few else "predicted (% of the row)"
    )
    axes.set_ylabel("gold" if few else f"gold ({unit}s)")
