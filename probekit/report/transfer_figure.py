"""The heat map of training against test corpora, beside that of the word baseline."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from probekit.report.picture import Panel, Picture
from probekit.report.score_columns import TITLES
from probekit.report.terminal import printable
from probekit.report.transfer_tables import (
    CHOSEN_IN_TRAINING,
    matrix_name,
    matrix_title,
    shared_caveats,
)
from probekit.results.transfer import TransferGrid

_CELL = 0.46  # inches
_UPRIGHT = 6  # the characters of a name that fit under a cell


def transfer_map(grid: TransferGrid) -> Picture:
    """Both panels have the same colours, from 0 to 100."""
    size = max(1.9, _CELL * len(grid.tests)), max(1.5, 0.8 * _CELL * len(grid.rows))
    panels = [
        Panel("states", partial(_draw, grid, None)),
        Panel("word baseline", partial(_draw, grid, "word")),
    ]
    notes = [f"Test {TITLES[grid.transfers[0].view.summary.metric]} in %. {CHOSEN_IN_TRAINING}"]
    if any(transfer.within_corpus for transfer in grid.transfers):
        notes.append("A frame marks the training corpus's own test set.")
    fits = [p for t in grid.transfers for p in (*t.probes(), *t.probes("word"))]
    if not all(probe.converged for probe in fits):
        notes.append("A fit behind this figure did NOT converge.")
    caption = " ".join([*notes, *shared_caveats(grid.transfers)])
    return Picture(matrix_name(grid), matrix_title(grid), size, panels, caption, gap=(0.3, 0))


def _draw(grid: TransferGrid, features: str | None, axes: Axes) -> None:
    scores = np.full((len(grid.rows), len(grid.tests)), np.nan)
    for row, by_test in enumerate(grid.rows):
        for test, transfer in by_test.items():
            column = grid.tests.index(test)
            if score := transfer.score(features):
                scores[row, column] = 100 * score.mean
                _write_score(axes, column, row, 100 * score.mean)
            if transfer.within_corpus:
                corner = column - 0.47, row - 0.47
                axes.add_patch(
                    Rectangle(corner, 0.94, 0.94, fill=False, edgecolor="#e69f00", lw=1.5)
                )
    axes.imshow(scores, "Blues", vmin=0, vmax=100, aspect="auto", interpolation="none")

    tests = list(map(printable, grid.tests))
    if max(map(len, tests)) <= _UPRIGHT:
        axes.set_xticks(range(len(tests)), tests, parse_math=False)
    else:
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(tests)), tests, minor=False, parse_math=False, **slant)
    axes.set_xlabel("tested on")
    if features is not None:  # the first panel has the names
        axes.set_yticks([])
        return
    firsts = [next(iter(by_test.values())) for by_test in grid.rows]
    names = [printable(f"{first.train} ({first.features})") for first in firsts]
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_ylabel("trained on")


def _write_score(axes: Axes, column: int, row: int, score: float) -> None:
    text = f"{score:z.1f}".replace("-", "\N{MINUS SIGN}")
    colour = "white" if score > 60 else "black"
    axes.text(column, row, text, ha="center", va="center", size=8, color=colour, in_layout=False)
