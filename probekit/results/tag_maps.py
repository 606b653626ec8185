"""An encoder's error reduction at each layer and on each tag, over each of its baselines."""

from dataclasses import dataclass

from probekit.results.boards import Board, Line
from probekit.results.claims import TWIN
from probekit.results.layers import in_layer_order
from probekit.results.paired import layers_of
from probekit.results.statistics import CountBootstrap, Counts, Reduction


@dataclass(frozen=True)
class TagMaps:
    """``by_baseline`` has, for each of the ``layers``, a reduction for None and for each tag."""

    layers: list[str]
    by_baseline: dict[str, list[dict[str | None, Reduction]]]


def tag_maps(board: Board, line: Line) -> TagMaps:
    """Count misses and false alarms together. The twin is taken at the same layer."""
    layers = in_layer_order(layers_of(line))
    baselines = [*line.view.summary.baselines, line.view.shared_baseline]
    counts = {name: _counts(line, name) for name in (*layers, *baselines)}
    against = {baseline: [baseline] * len(layers) for baseline in baselines}
    twin = board.twin(line)
    if twin and set(layers) <= set(layers_of(twin)):
        against[TWIN] = [f"{TWIN}: {layer}" for layer in layers]
        counts |= {f"{TWIN}: {layer}": _counts(twin, layer) for layer in layers}
    bootstrap = CountBootstrap(board.first.mistakes.tags, counts, board.seed)
    by_baseline = {
        baseline: [
            {reduction.tag: reduction for reduction in bootstrap.compare(layer, name)}
            for layer, name in zip(layers, names, strict=True)
        ]
        for baseline, names in against.items()
    }
    return TagMaps(layers, by_baseline)


def _counts(line: Line, features: str) -> list[Counts]:
    runs = (run for run in line.runs if features in run.view.probes)
    return [run.mistakes.counts(features).errors for run in runs]
