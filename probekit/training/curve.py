"""The learning curve."""

from matplotlib.figure import Figure

from probekit.training.checkpoint import History
from probekit.training.measure import Measure

_LINE, _KEPT = "#0072b2", "#d55e00"


def learning_curve(history: History, measure: Measure, title: str) -> Figure:
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    epochs = [point["epoch"] for point in history.curve]
    dev = (100, f"{measure.name} (%)") if measure.percent else (1, measure.name)
    panels = ("loss", 1, "training loss"), (measure.key, *dev)
    for axes, (key, scale, label) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.plot(epochs, [scale * point[key] for point in history.curve], "o-", color=_LINE, ms=3)
        axes.set(xlabel="epoch", ylabel=label, xlim=(0, None))
        axes.grid(color="#ececec")
        axes.spines[["right", "top"]].set_visible(False)
    if kept := history.kept:
        label = f"kept: {measure.show(kept)}"
        axes.plot(kept["epoch"], scale * kept[key], "D", color=_KEPT, label=label)
        axes.legend(loc="lower right" if measure.sign > 0 else "upper right")
    figure.suptitle(title, parse_math=False)
    return figure
