"""The score on the dev data, by which a checkpoint is chosen, and its learning curve."""

from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probekit.training.checkpoint import History, Point

_LINE_COLOUR = "#0072b2"
_KEPT_COLOUR = "#d55e00"


@dataclass(frozen=True, kw_only=True)
class DevMetric:
    key: str  # in the points of the curve
    name: str
    more_is_better: bool
    percent: bool

    def show(self, point: Point) -> str:
        style = ".2%" if self.percent else ".2f"
        return f"{self.name} {point[self.key]:{style}}"

    def improves(self, point: Point, on: Point) -> bool:
        if self.more_is_better:
            return point[self.key] > on[self.key]
        return point[self.key] < on[self.key]


ACCURACY = DevMetric(key="dev_accuracy", name="dev accuracy", more_is_better=True, percent=True)
PERPLEXITY = DevMetric(
    key="dev_perplexity", name="dev perplexity", more_is_better=False, percent=False
)


def learning_curve(history: History, metric: DevMetric, title: str) -> Figure:
    """Draw the training loss beside the dev score, and mark the point whose weights are kept."""
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    loss_axes, dev_axes = figure.subplots(1, 2)
    scale = 100 if metric.percent else 1
    label = f"{metric.name} (%)" if metric.percent else metric.name
    _draw(loss_axes, history.curve, "loss", scale=1, label="training loss")
    _draw(dev_axes, history.curve, metric.key, scale=scale, label=label)
    if kept := history.kept:
        legend = f"kept: {metric.show(kept)}"
        height = scale * kept[metric.key]
        dev_axes.plot(kept["epoch"], height, "D", color=_KEPT_COLOUR, label=legend)
        dev_axes.legend(loc="lower right" if metric.more_is_better else "upper right")
    figure.suptitle(title, parse_math=False)
    return figure


def _draw(axes: Axes, curve: list[Point], key: str, *, scale: float, label: str) -> None:
    epochs = [point["epoch"] for point in curve]
    axes.plot(epochs, [scale * point[key] for point in curve], "o-", color=_LINE_COLOUR, ms=3)
    axes.set(xlabel="epoch", ylabel=label, xlim=(0, None))
    axes.grid(color="#ececec")
    axes.spines[["right", "top"]].set_visible(False)
