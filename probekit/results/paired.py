"""The tests between a board's encoders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from probekit.results.boards import Board, Line, Place
from probekit.results.layers import in_layer_order
from probekit.results.statistics import Interval


@dataclass(frozen=True)
class Difference:
    """How much better ``line`` is than ``against`` by the tested metric, in hundredths."""

    line: Line
    against: Line
    points: float
    interval: Interval
    p: float
    p_corrected: float  # for all the differences that were tested with it


@dataclass(frozen=True)
class LayerScore:
    """One encoder at one layer. The layer's reference encoder has no ``difference``."""

    layer: str
    line: Line
    interval: Interval  # of the headline score
    difference: Difference | None

    @property
    def best(self) -> bool:
        """Whether validation chose this layer, for any seed."""
        return any(run.view.features == self.layer for run in self.line.runs)


class PairedTests:
    """A board's two families of tests. Each is run once, when it is first needed."""

    def __init__(self, board: Board) -> None:
        self.board = board

    @cached_property
    def at_best_layers(self) -> list[Difference]:
        """Each encoder against its twin, and then against each other one."""
        with_twins: list[tuple[Place, Place]] = []
        with_others: list[tuple[Place, Place]] = []
        for a, b in combinations(self.board.lines, 2):
            if a.entry.label == b.entry.label:
                with_twins.append(((a, None), (b, None)))
            elif not (a.entry.untrained or b.entry.untrained):
                with_others.append(((a, None), (b, None)))
        return self._test(with_twins + with_others)

    @cached_property
    def by_layer(self) -> list[LayerScore]:
        """Each encoder at each of its layers, against one other at that layer.

        So the tests grow as the encoders do, and not as their pairs.
        """
        lines_at: dict[str, list[Line]] = {}
        for line in self.board.lines:
            for layer in layers_of(line):
                lines_at.setdefault(layer, []).append(line)
        places = [(line, layer) for layer in in_layer_order(lines_at) for line in lines_at[layer]]
        references = {layer: _references(lines) for layer, lines in lines_at.items()}
        pairs = {
            (line, layer): (references[layer][line], layer)
            for line, layer in places
            if references[layer][line] is not line
        }
        differences = dict(zip(pairs, self._test(list(pairs.items())), strict=True))
        return [
            LayerScore(
                layer, line, self.board.interval(line, layer), differences.get((line, layer))
            )
            for line, layer in places
        ]

    def _test(self, pairs: Sequence[tuple[Place, Place]]) -> list[Difference]:
        """Test the pairs, and correct them together."""
        if not pairs:
            return []
        differences = []
        gains = self.board.bootstrap.gains(pairs)
        for ((line, _), (against, _)), gain in zip(pairs, gains, strict=True):
            ends = gain.interval
            interval: Interval = ends if ends[0] is None else (100 * ends[0], 100 * ends[1])
            points = 100 * gain.size
            differences.append(
                Difference(line, against, points, interval, gain.p, gain.p_corrected)
            )
        return differences


def layers_of(line: Line) -> list[str]:
    """Return the feature sets that were probed for every seed, without the word baselines."""
    first, *others = (run.view.candidates for run in line.runs)
    return [name for name in first if all(name in candidates for candidates in others)]


def _references(lines: Sequence[Line]) -> dict[Line, Line]:
    """Give each line what it is tested against: a twin's own encoder, or the first trained one."""
    trained = [line for line in lines if not line.entry.untrained] or lines
    first = trained[0]
    by_label = {line.entry.label: line for line in reversed(trained)}
    return {
        line: by_label.get(line.entry.label, first) if line.entry.untrained else first
        for line in lines
    }
