"""The figures of a report. Each is drawn only when it is asked for, on any axes."""

import base64
import io
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from probekit.api.results import Results
from probekit.report.colours import DIVERGING, LIMIT, series, shade
from probekit.report.confusion_figure import confusion_size, draw_confusion
from probekit.report.overview_tables import (
    FEW,
    explain_measure,
    heat_text,
    nli_accuracies,
    nli_name,
    shown_tags,
    tag_measure,
    tag_reduction,
)
from probekit.report.tag_figure import draw_reductions
from probekit.report.terminal import printable
from probekit.results.boards import Board, Line
from probekit.results.runs import TWIN
from probekit.results.view import describe_skew, display_name

_FOR_A_CORRELATION = 5  # encoders
_MOST_CONFUSED = 30  # tags
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    title: str
    size: tuple[float, float]
    draw: Callable[[Axes], None]
    caption: str = ""

    def on(self, axes: Axes) -> Axes:
        self.draw(axes)
        axes.set_title(printable(self.title), parse_math=False, fontsize=11)
        return axes

    def save(self, target: Path | io.BytesIO, kind: str) -> None:
        self.on((figure := Figure(figsize=self.size, layout="constrained")).subplots())
        if self.caption and kind != "svg":  # which is for the page, where it stands as text
            figure.supxlabel(
                textwrap.fill(printable(self.caption), 85), fontsize=8, parse_math=False
            )
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "probekit", "pdf.fonttype": 42}):
            figure.savefig(
                target, format=kind, dpi=200, metadata=_UNDATED.get(kind), bbox_inches="tight"
            )

    def uri(self) -> str:
        self.save(svg := io.BytesIO(), "svg")
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def overview(board: Board) -> Picture:
    names = [_flagged(line, line.features) for line in board.lines]

    def draw(axes: Axes) -> None:
        draw_reductions(axes, names, [line.reduction for line in board.lines])
        axes.set_xlabel(_reduction_label(board), parse_math=False)

    size = 3.4 + 0.075 * max(map(len, names)), 1.2 + 0.26 * len(board.lines)
    name = f"overview {board.corpus} {board.task}"
    return Picture(name, board.title, size, draw, _caption(board.lines))


def heat_map(board: Board) -> Picture:
    tags = [None, *shown_tags(board)]

    def draw(axes: Axes) -> None:
        values = np.full((len(tags), len(board.lines)), np.nan)
        for row, column in np.ndindex(values.shape):
            reduction = tag_reduction(board.lines[column], tags[row])
            text, weak = heat_text(reduction)
            values[row, column] = np.nan if weak else reduction["rer"]
            colour = "#666666" if weak else shade(reduction["rer"])[1]
            text = text.replace("-", "\N{MINUS SIGN}")
            axes.text(column, row, text, ha="center", va="center", size=8, color=colour)
        image = axes.imshow(values, DIVERGING, vmin=-LIMIT, vmax=LIMIT, aspect="auto")
        bar = axes.figure.colorbar(image, ax=axes, extend="min", aspect=30)
        label = f"{tag_measure(board)} (%)\nover {printable(board.baseline)}"
        bar.set_label(label, parse_math=False)
        names = [printable(_flagged(line, line.features)) for line in board.lines]
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", parse_math=False)
        axes.set_yticks(
            range(len(tags)), [printable(t or "all tags") for t in tags], parse_math=False
        )

    size = 3 + 0.5 * len(board.lines), max(4.5, 2.4 + 0.24 * len(tags))
    caption = _caption(board.lines, explain_measure(board), FEW)
    return Picture(f"tags {board.corpus} {board.task}", board.title, size, draw, caption)


def against_nli(board: Board) -> Picture | None:
    lines = [x for x in board.lines if nli_accuracies(x.entry) and x.reduction["rer"] is not None]

    def draw(axes: Axes) -> None:
        for number, line in enumerate(lines):
            (x, y), c, mode = _point(line), line.reduction, line.entry.nli[0]["mode"]
            style: dict[str, Any] = series(number)
            if c["low"] is not None:
                axes.vlines(x, c["low"], c["high"], color=style["color"], linewidth=1.2)
            if pairs := line.entry.nli[0].get("test_pairs"):
                margin = 1.96 * (x * (100 - x) / pairs) ** 0.5
                axes.hlines(y, x - margin, x + margin, color=style["color"], linewidth=1.2)
            hollow: dict[str, Any] = {} if mode == "end-to-end" else {"markerfacecolor": "white"}
            name = _flagged(line, line.features, *([mode] if hollow else []))
            axes.plot(x, y, linestyle="", markersize=7, label=name, **style, **hollow)
        axes.axhline(0, color="#333333", linewidth=0.8, zorder=1)
        axes.set_xlabel(f"{nli_name([line.entry for line in lines])} test accuracy (%)")
        axes.set_ylabel(_reduction_label(board).replace(" over", "\nover"), parse_math=False)
        axes.margins(x=0.1)
        _finish(axes)

    name = f"nli {board.corpus} {board.task}"
    caption = _caption(lines, _correlations(lines))
    return Picture(name, board.title, (5.4, _height(lines)), draw, caption) if lines else None


def layers(board: Board) -> Picture | None:
    curves = {id(line): _numbered_layers(line) for line in board.lines}
    lines = [line for line in board.lines if len(curves[id(line)]) > 1]

    def draw(axes: Axes) -> None:
        encoders = list(dict.fromkeys(line.entry.label for line in lines))
        for line in lines:
            numbers, style = curves[id(line)], series(encoders.index(line.entry.label))
            means = [100 * fmean(line.accuracies(str(number))) for number in numbers]
            twin: dict[str, Any] = {"linestyle": "--", "markerfacecolor": "white"}
            own = {**style, **(twin if line.entry.untrained else {})}
            axes.plot(numbers, means, markersize=5, label=_flagged(line), **own)
        level = 100 * board.baseline_probe["accuracy"]
        axes.axhline(level, color="#333333", linestyle=":", linewidth=1, label=board.baseline)
        axes.set(xlabel="layer", ylabel="test accuracy (%)")
        axes.locator_params(axis="x", integer=True)
        _finish(axes)

    name = f"layers {board.corpus} {board.task}"
    caption = _caption(lines, *describe_skew(board.first.view))
    return Picture(name, board.title, (5.4, _height(lines)), draw, caption) if lines else None


def learning_curves(board: Board) -> Picture | None:
    lines = [x for x in board.lines if "learning_curve" in x.runs[0].view.probes["word"]]

    def draw(axes: Axes) -> None:
        for number, line in enumerate(lines):
            view = line.runs[0].view
            for features, dashes in {"word": ":", view.features: "-"}.items():
                curve, name = view.probes[features]["learning_curve"], display_name(features)
                xs, ys = zip(*((p["examples"], 100 * p["accuracy"]) for p in curve), strict=True)
                style: dict[str, Any] = {**series(number), "linestyle": dashes, "markersize": 4}
                axes.plot(xs, ys, label=f"{_flagged(line)}: {name}", **style)
        axes.set(xscale="log", xlabel="training examples", ylabel="test accuracy (%)")
        _finish(axes)

    name, size = f"curves {board.corpus} {board.task}", (5.4, _height(lines * 2))
    caption = _caption(lines, "A softmax probe, first seed.")
    return Picture(name, board.title, size, draw, caption) if lines else None


def confusion(board: Board, line: Line, results: Results) -> Picture:
    tags, counts = results._analysis(board.task, None).confusion()
    if len(tags) > (most := _MOST_CONFUSED):
        merge = np.eye(most + 1, dtype=np.int64)[np.minimum(np.arange(len(tags)), most)]
        tags, counts = [*tags[:most], f"{len(tags) - most} others"], merge.T @ counts @ merge
    view = line.runs[0].view
    return Picture(
        f"confusion {board.corpus} {board.task} {line.entry.name}",
        f"{board.title}: {line.entry.name}, {display_name(view.features)}",
        confusion_size(len(tags)),
        lambda axes: draw_confusion(axes, counts, tags, view.summary["unit"]),
    )


def _correlations(lines: Sequence[Line]) -> str:
    """Frozen and end-to-end accuracies measure different things, as do those on other files."""
    kinds: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for line in lines:
        score = line.entry.nli[0]
        kinds.setdefault((score["mode"], score["test_file"]), []).append(_point(line))
    texts = []
    for (mode, _), points in kinds.items():
        verdict = f"too few encoders for a correlation, which needs {_FOR_A_CORRELATION}"
        if len(points) >= _FOR_A_CORRELATION:
            xs, ys = zip(*points, strict=True)
            verdict = "no spread, and so no correlation"
            if len(set(xs)) > 1 and len(set(ys)) > 1:
                verdict = f"Spearman's rank correlation is {spearmanr(xs, ys).statistic:.2f}"
                verdict += ", but so few encoders leave it very uncertain" * (len(points) < 15)
        texts.append(f"{mode.capitalize()} ({len(points)}): {verdict}.")
    return " ".join(texts)


def _point(line: Line) -> tuple[float, float]:
    return 100 * fmean(nli_accuracies(line.entry)), line.reduction["rer"]


def _numbered_layers(line: Line) -> list[int]:
    return sorted(int(name) for name in line.runs[0].view.probes if name.isdecimal())


def _flagged(line: Line, *flags: str) -> str:
    """A figure may be shown without its table, so its labels carry the gravest caveats."""
    found = list(flags)
    if (run := line.runs[0]).data["test"]["trees"]:
        circular = any(note["kind"] == "circular" for note in run.notes)
        found.append("circular" if circular else "given a parse")
    if not all(run.view.probes[run.view.features]["converged"] for run in line.runs):
        found.append("not converged")
    return line.entry.name + (f" ({', '.join(found)})" if found else "")


def _caption(lines: Sequence[Line], *sentences: str) -> str:
    """Add what a reader must know of the twins, and of a test corpus that is unlike training's."""
    notes = (note for line in lines for run in line.runs for note in run.notes)
    transfer = dict.fromkeys(note["text"] for note in notes if note["kind"] == "transfer")
    twin = [TWIN] if any(line.entry.untrained for line in lines) else []
    return " ".join([*sentences, *twin, *transfer])


def _reduction_label(board: Board) -> str:
    return printable(f"error reduction (%) over {board.baseline}")


def _height(lines: Sequence[Line]) -> float:
    return 3.8 + 0.1 * len(lines)


def _finish(axes: Axes) -> None:
    axes.grid(color="#ececec")
    axes.set_axisbelow(True)
    axes.spines[["right", "top"]].set_visible(False)
    handles = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    names = [printable(f" {line.get_label()}") for line in handles]  # a leading _ would hide it
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17), "ncols": 2}
    for text in axes.legend(handles, names, frameon=False, fontsize=9, **place).get_texts():
        text.set_parse_math(False)
