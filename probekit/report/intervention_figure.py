"""Where a feature is readable, beside where it is used, layer by layer."""

from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes

from probekit.report.colours import SERIES
from probekit.report.figure_parts import draw_level, finish_plot
from probekit.report.intervention_tables import describe_edit, describe_score, score_factor
from probekit.report.layout import legend_label
from probekit.report.picture import Panel, Picture
from probekit.report.terminal import printable
from probekit.results.interventions import FeatureRecord, InterventionsRecord

PANEL_SIZE = (3.6, 2.4)  # inches
CAPTION = (
    "Bars are paired 95% intervals of the edit's difference from its control, which moves the "
    "states as far in random directions. Filled marks: the feature is used there."
)
_GREY = "#8a8a8a"
_UPRIGHT = 3  # the most characters in a layer's name, for it to stand upright


def readable_and_used(record: InterventionsRecord) -> Picture:
    """Draw a row for each task: a probe's accuracy, and behaviour under the edit."""
    panels = []
    for feature in record.tasks:
        readable = partial(draw_readable, record, feature)
        panels += [Panel(f"Readable? A probe for {feature.task}", readable), used(record, feature)]
    name = record.encoder.name
    return Picture(f"used {name}", name, PANEL_SIZE, panels, CAPTION, columns=2)


def used(record: InterventionsRecord, feature: FeatureRecord) -> Panel:
    """Return the panel of behaviour under one feature's edit."""
    return Panel(
        f"Used? After {describe_edit(record, feature)}", partial(_draw_used, record, feature)
    )


def draw_readable(record: InterventionsRecord, feature: FeatureRecord, axes: Axes) -> None:
    """Draw the accuracy of the sweep's own probes on the intact layers."""
    own = record.of_task(feature.task)
    scores = [100 * each.recovery[0].intact for each in own]
    axes.plot(scores, color=SERIES[0], marker="o", markersize=4.5, label=legend_label("layer"))
    draw_level(axes, feature.word, "word", color=_GREY, linestyle=(0, (6, 2)))
    draw_level(axes, feature.majority, "commonest tag", color="#333333", linestyle=":")
    _finish(axes, [each.layer for each in own], "probed layer", "accuracy (%)")


def _draw_used(record: InterventionsRecord, feature: FeatureRecord, axes: Axes) -> None:
    own = record.of_task(feature.task)
    factor = score_factor(record.measure)
    intact = factor * own[0].intact
    axes.axhline(intact, color="#333333", linewidth=1.1, label=legend_label("intact"), zorder=1.5)
    controls = [factor * each.control for each in own]
    axes.plot(controls, color=_GREY, marker="s", markersize=4, label=legend_label("control"))
    others = [factor * each.other.score for each in own]
    other = legend_label(f"edit of {feature.other_task}")
    axes.plot(others, color=SERIES[2], marker="^", markersize=4.5, linestyle="--", label=other)
    edited = [factor * each.edited for each in own]
    axes.plot(edited, color=SERIES[1], label=legend_label("edited"))
    for place, each in enumerate(own):
        fill = SERIES[1] if each.used else "white"
        axes.plot(place, edited[place], "o", color=SERIES[1], markerfacecolor=fill, zorder=3)
        if each.low is not None and each.high is not None:
            low = factor * (each.control + each.low)
            high = factor * (each.control + each.high)
            axes.vlines(place, low, high, color=SERIES[1], linewidth=1)
    _finish(axes, [each.layer for each in own], "edited layer", describe_score(record.measure))


def _finish(axes: Axes, layers: Sequence[str], xlabel: str, ylabel: str) -> None:
    crowded = len(layers) > 3 and max(map(len, layers)) > _UPRIGHT
    labels = [printable(layer) for layer in layers]
    axes.set_xticks(range(len(layers)), labels, rotation=90 if crowded else 0, parse_math=False)
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.5, len(layers) - 0.5))
    finish_plot(axes)
