"""What a probe finds of a feature, beside where it is used, layer by layer."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from matplotlib.axes import Axes

from probekit.report.colours import SERIES
from probekit.report.figure_parts import draw_level, finish_plot
from probekit.report.intervention_tables import describe_edit, describe_score, score_factor
from probekit.report.layout import legend_label
from probekit.report.picture import Panel, Picture
from probekit.report.terminal import printable
from probekit.results.interventions import (
    FeatureRecord,
    InterventionRecord,
    InterventionsRecord,
    MeasureRecord,
)
from probekit.results.layers import in_layer_order

PANEL_SIZE = (3.6, 2.4)  # inches
CAPTION = (
    "The probes have no untrained twin, so they alone do not show that a feature is readable. "
    "Bars are paired 95% intervals of the edit's difference from its control, which moves the "
    "states as far in random directions. Filled marks: the feature is used there."
)
_GREY = "#8a8a8a"
_UPRIGHT = 3  # the most characters in a layer's name, for it to stand upright
_LABEL_WIDTH = 34  # characters


@dataclass(frozen=True)
class LayerAxis:
    """Numbered layers stand at their numbers. If any has another name, all are evenly spaced."""

    layers: Sequence[str]

    @classmethod
    def of(cls, layers: Iterable[str]) -> Self:
        return cls(in_layer_order(dict.fromkeys(layers)))

    @property
    def is_numbered(self) -> bool:
        return all(layer.isdecimal() for layer in self.layers)

    def places(self, layers: Sequence[str]) -> list[int]:
        return [int(layer) if self.is_numbered else self.layers.index(layer) for layer in layers]

    def finish(self, axes: Axes, xlabel: str, ylabel: str) -> None:
        places = self.places(self.layers)
        if self.is_numbered and len(places) > 8:
            axes.locator_params(axis="x", integer=True)
        else:
            crowded = len(places) > 3 and max(map(len, self.layers)) > _UPRIGHT
            labels = [printable(layer) for layer in self.layers]
            axes.set_xticks(places, labels, rotation=90 if crowded else 0, parse_math=False)
        axes.set(xlabel=xlabel, xlim=(places[0] - 0.5, places[-1] + 0.5))
        axes.set_ylabel(ylabel, parse_math=False)
        finish_plot(axes)


def readable_and_used(record: InterventionsRecord) -> Picture:
    """Draw a row for each task: a probe's accuracy, and behaviour under the edit."""
    panels = []
    for feature in record.tasks:
        axis = LayerAxis.of(each.layer for each in record.of_task(feature.task))
        probes = partial(draw_own_probes, record, feature, axis)
        behaviour = partial(draw_used, record, feature, axis)
        panels.append(Panel(f"A probe for {feature.task}", probes))
        panels.append(Panel(f"Used? After {describe_edit(record, feature)}", behaviour))
    name = record.encoder.name
    return Picture(f"used {name}", name, PANEL_SIZE, panels, CAPTION, gap=(1.05, 0.95), columns=2)


def draw_own_probes(
    record: InterventionsRecord, feature: FeatureRecord, axis: LayerAxis, axes: Axes
) -> None:
    """Draw the accuracy of the sweep's own probes on the intact layers."""
    places, own = _placed(record, feature, axis)
    scores = [100 * each.recovery[0].intact for each in own]
    axes.plot(places, scores, "o-", color=SERIES[0], markersize=4.5, label=legend_label("probe"))
    draw_level(axes, feature.word, "word", color=_GREY, linestyle=(0, (6, 2)))
    draw_level(axes, feature.majority, "commonest tag", color=SERIES[3], linestyle=":")
    axis.finish(axes, "probed layer", "accuracy (%)")


def draw_used(
    record: InterventionsRecord, feature: FeatureRecord, axis: LayerAxis, axes: Axes
) -> None:
    """Draw behaviour under one feature's edit, and under its two controls."""
    places, own = _placed(record, feature, axis)
    measure = record.measure
    factor = score_factor(measure)
    intact = factor * own[0].intact
    axes.axhline(intact, color="#333333", linewidth=1.1, label=legend_label("intact"), zorder=1.5)
    controls = [factor * each.control for each in own]
    axes.plot(places, controls, "s-", color=_GREY, markersize=4, label=legend_label("control"))
    others = [factor * each.other.score for each in own]
    other = legend_label("edit of another feature")
    axes.plot(places, others, "^--", color=SERIES[2], markersize=4.5, label=other)
    edited = [factor * each.edited for each in own]
    axes.plot(places, edited, color=SERIES[1], label=legend_label("edited"))
    for place, score, each in zip(places, edited, own, strict=True):
        fill = SERIES[1] if each.used else "white"
        axes.plot(place, score, "o", color=SERIES[1], markerfacecolor=fill, zorder=3)
        if interval := _interval(each, measure):
            low, high = interval
            axes.vlines(place, factor * low, factor * high, color=SERIES[1], linewidth=1)
    items = textwrap.fill(printable(f"{measure.items:,} from {measure.name}"), _LABEL_WIDTH)
    axis.finish(axes, "edited layer", f"{describe_score(measure)}\n{items}")


def drawn_scores(record: InterventionsRecord, task: str) -> list[float]:
    """Return every score that ``draw_used`` draws."""
    scores = []
    for each in record.of_task(task):
        scores += [each.intact, each.edited, each.control, each.other.score]
        scores += _interval(each, record.measure)
    return [score_factor(record.measure) * score for score in scores]


def _placed(
    record: InterventionsRecord, feature: FeatureRecord, axis: LayerAxis
) -> tuple[list[int], list[InterventionRecord]]:
    own = sorted(record.of_task(feature.task), key=lambda each: axis.layers.index(each.layer))
    return axis.places([each.layer for each in own]), own


def _interval(intervention: InterventionRecord, measure: MeasureRecord) -> tuple[float, ...]:
    """Place the effect's interval around the edited score. One from too few items is empty."""
    if intervention.low is None or intervention.high is None:
        return ()
    most = math.inf if measure.kind == "text" else 1
    low = intervention.control + intervention.low
    high = intervention.control + intervention.high
    return max(low, 0), min(high, most)
