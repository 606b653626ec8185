"""A figure of a report, which is drawn only when it is asked for."""

import base64
import io
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probekit.report.layout import (
    QUICK_PNG,
    Inches,
    add_legend,
    add_panels,
    fit,
    new_figure,
    set_title,
)
from probekit.report.terminal import printable
from probekit.runtime.errors import InputError

_OPTIONS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": QUICK_PNG},
}
_TITLE_CHARACTERS = 11  # to an inch


class Panel(NamedTuple):
    title: str
    draw: Callable[[Axes], None]


class Embedded(NamedTuple):
    uri: str
    width: float  # in inches


@dataclass(frozen=True)
class Picture:
    """One or more panels of equal size. A single panel bears the picture's title."""

    name: str  # of its files
    title: str
    size: Inches  # of a panel, without its labels
    panels: Sequence[Panel]
    caption: str = ""
    gap: Inches = (0.75, 0.95)  # between panels
    columns: int | None = None  # by default, all panels stand in one row

    def plot(self, axes: Axes | None) -> Axes:
        """Draw on the caller's axes, or else on a figure of pyplot's, and return the first axes."""
        if axes is None:
            from matplotlib import pyplot  # so that a notebook shows the figure

            return self._draw(pyplot.figure(layout="none"), caption="").axes[0]
        check_axes(axes)
        if len(self.panels) > 1:
            raise InputError(
                f"This figure has {len(self.panels)} panels, so it cannot be drawn on one `ax`. "
                "Leave that out, or ask for one panel."
            )
        self._draw_single(axes)
        return axes

    def save(self, targets: Mapping[str, Path]) -> None:
        """Draw the picture once, with its caption, and write it in each of these formats."""
        figure = self._draw(new_figure(), self.caption)
        for kind, path in targets.items():
            _write(figure, path, kind)

    def embedded(self) -> Embedded:
        """Draw the picture for the page, where its caption stands as text."""
        figure = self._draw(new_figure(), caption="")
        svg = io.BytesIO()
        _write(figure, svg, "svg")
        uri = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
        return Embedded(uri, figure.get_figwidth())

    def _draw(self, figure: Figure, caption: str) -> Figure:
        all_axes = add_panels(figure, len(self.panels), self.size, self.gap, self.columns)
        if len(all_axes) == 1:
            self._draw_single(all_axes[0])
            fit(figure, caption=caption)
            return figure
        for axes, panel in zip(all_axes, self.panels, strict=True):
            panel.draw(axes)
            room = int(_TITLE_CHARACTERS * (self.size[0] + self.gap[0] / 2))
            set_title(axes, textwrap.fill(printable(panel.title), room))
        fit(figure, title=self.title, legend=add_legend(figure, all_axes), caption=caption)
        return figure

    def _draw_single(self, axes: Axes) -> None:
        self.panels[0].draw(axes)
        set_title(axes, printable(self.title))
        add_legend(axes, [axes])


def one_panel(
    name: str, title: str, size: Inches, draw: Callable[[Axes], None], caption: str = ""
) -> Picture:
    return Picture(name, title, size, [Panel(title, draw)], caption)


def check_axes(axes: object) -> None:
    if not isinstance(axes, Axes):
        raise InputError(
            f"`ax` must be one matplotlib Axes, but a {type(axes).__name__} was given. "
            "Make one with `figure, ax = pyplot.subplots()`, or leave it out."
        )


def _write(figure: Figure, target: Path | io.BytesIO, kind: str) -> None:
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "probekit", "pdf.fonttype": 42}):
        figure.savefig(target, format=kind, dpi=200, **_OPTIONS[kind])
