"""Figures whose panels have a given size, and whose margins are measured once.

matplotlib's layout engines measure every label several times whenever a figure is saved, which
takes much longer than drawing it.
"""

import math
import textwrap
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import Bbox

from probekit.report.terminal import printable

Inches = tuple[float, float]  # a width and a height

QUICK_PNG = {"compress_level": 3}  # two thirds of the default's time, for a twentieth more bytes

_PAD = 0.1  # inches
_LEGEND_WIDTH = 70  # the characters that fit side by side under one panel


def new_figure() -> Figure:
    """Return a figure that pyplot does not know, and that keeps its measurements of text."""
    figure = Figure(layout="none")  # type: ignore[arg-type]  # which overrides any matplotlibrc
    FigureCanvasAgg(figure)
    return figure


def add_panels(
    figure: Figure, count: int, size: Inches, gap: Inches = (0, 0), columns: int | None = None
) -> list[Axes]:
    """Fill the figure with panels of this size, by default in one row. ``fit`` adds the margins."""
    columns = columns or count
    rows = math.ceil(count / columns)
    width, height = size
    figure.set_size_inches(columns * (width + gap[0]) - gap[0], rows * (height + gap[1]) - gap[1])
    figure.subplots_adjust(0, 0, 1, 1, wspace=gap[0] / width, hspace=gap[1] / height)
    grid = figure.add_gridspec(rows, columns)
    return [figure.add_subplot(grid[number]) for number in range(count)]


def set_title(axes: Axes, title: str) -> None:
    """Set a title whose text stays text. A given height spares matplotlib the search for one."""
    axes.set_title(_printable_lines(title), fontsize=11, parse_math=False, y=1)


def legend_label(text: str) -> str:
    """Word a line's label. Without the space, a leading underscore would hide it."""
    return printable(f" {text}")


def add_legend(owner: Axes | Figure, panels: Sequence[Axes]) -> Legend | None:
    """List the panels' labelled lines, each label once, below one panel or a whole figure."""
    lines: dict[str, Artist] = {}
    for axes in panels:
        handles, labels = axes.get_legend_handles_labels()
        lines |= dict(zip(labels, handles, strict=True))
    if not lines:
        return None
    most = 2 if isinstance(owner, Axes) else 3
    legend = owner.legend(
        list(lines.values()),
        list(lines),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4.2 if isinstance(owner, Axes) else 0,  # which clears the axis and its label
        ncols=most if max(map(len, lines)) < _LEGEND_WIDTH / 2 else most - 1,
        frameon=False,
        fontsize=9,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return legend


def fit(
    figure: Figure, *, title: str = "", legend: Legend | None = None, caption: str = ""
) -> None:
    """Enlarge a figure that its panels fill, so that their labels and these parts have room."""
    to_inches = figure.dpi_scale_trans.inverted()
    boxes = (axes.get_tightbbox() for axes in figure.axes)
    content = Bbox.union([box for box in boxes if box]).transformed(to_inches)

    above = figure.suptitle(_printable_lines(title), parse_math=False) if title else None
    below = None
    if caption:
        wrapped = textwrap.fill(printable(caption), max(70, int(16 * content.width)))
        below = figure.supxlabel(wrapped, fontsize=8, color="#555555", parse_math=False)
    title_box, legend_box, caption_box = (
        part.get_window_extent().transformed(to_inches).padded(_PAD / 2) if part else Bbox.unit()
        for part in (above, legend, below)
    )
    title_height = title_box.height if above else 0
    legend_height = legend_box.height if legend else 0
    caption_height = caption_box.height if below else 0

    width = 2 * _PAD + max(box.width for box in (content, title_box, legend_box, caption_box))
    beneath = _PAD + caption_height + legend_height
    height = beneath + content.height + title_height + _PAD
    left = (width - content.width) / 2 - content.x0
    bottom = beneath - content.y0
    panels_width, panels_height = figure.get_size_inches()
    figure.set_size_inches(width, height)
    figure.subplots_adjust(
        left=left / width,
        right=(left + panels_width) / width,
        bottom=bottom / height,
        top=(bottom + panels_height) / height,
    )
    if above:
        above.set_y(1 - _PAD / height)
    if legend:
        legend.set_bbox_to_anchor((0.5, (beneath - _PAD / 2) / height))
    if below:
        below.set_y(_PAD / height)


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
