"""What may be said of an encoder. Each claim is a paired test that the results pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probekit.results.boards import Board, Line, Place
from probekit.results.effects import SIGNIFICANCE
from probekit.results.entries import Entry
from probekit.results.paired import layers_of
from probekit.results.scores import Gain
from probekit.results.statistics import CountBootstrap, Reduction, holm, sign_flip_test

TWIN = "the untrained twin"  # among the rivals, of which all others are feature sets
# The kinds of caveat that limit what a score may be taken for.
LIMITING = ("parse", "circular", "taught", "transfer", "other encoder", "identity", "twin")
_LEADING_TASK = "dep"


def is_gain(gain: Gain) -> bool:
    """Tell whether both the corrected test and the interval show the first score to be higher."""
    low, _ = gain.interval
    return gain.p_corrected < SIGNIFICANCE and low is not None and low > 0


def is_loss(gain: Gain) -> bool:
    _, high = gain.interval
    return gain.p_corrected < SIGNIFICANCE and high is not None and high < 0


@dataclass(frozen=True)
class Reading:
    """One encoder on one task, at the layer that is best in validation."""

    board: Board
    line: Line
    over_rivals: dict[str, Gain]  # the baselines and the twin
    over_layers: dict[str, Gain]  # each of its layers, in their order

    @property
    def unbeaten(self) -> list[str]:
        """The rivals that it is not shown to beat."""
        return [name for name, gain in self.over_rivals.items() if not is_gain(gain)]

    @property
    def beats_word(self) -> bool:
        return "word" in self.over_rivals and is_gain(self.over_rivals["word"])

    @property
    def peak(self) -> list[str]:
        """The best layer, and those that are not shown to be worse."""
        best = {run.view.features for run in self.line.runs}
        return [name for name, g in self.over_layers.items() if name in best or not is_gain(g)]

    @cached_property
    def tag_gains(self) -> list[Reduction]:
        """The tags on which it is shown to make fewer errors than `word`, the surest gain first."""
        view = self.line.view
        if view.summary.numeric or "word" not in self.over_rivals:
            return []
        runs = self.line.runs
        own = [run.mistakes.counts(run.view.features).errors for run in runs]
        word = [run.mistakes.counts("word").errors for run in runs]
        bootstrap = CountBootstrap(
            runs[0].mistakes.tags, {"own": own, "word": word}, self.board.seed
        )
        _, *by_tag = bootstrap.compare("own", "word")
        differences = np.mean(word, axis=0) - np.mean(own, axis=0)
        corrected = holm(sign_flip_test(differences[:, 1:], self.board.seed))
        shown = self.board.shown_tags
        gains = [
            reduction
            for reduction, p in zip(by_tag, corrected, strict=True)
            if p < SIGNIFICANCE and reduction.tag in shown and not reduction.weak
            if reduction.low is not None and reduction.low > 0
        ]
        return sorted(gains, key=lambda reduction: -(reduction.low or 0))


@dataclass(frozen=True)
class Profile:
    """One encoder's readings on one corpus."""

    entry: Entry
    corpus: str
    readings: list[Reading]

    @property
    def leading(self) -> Reading:
        """The reading to go into: dependency labels, unless only another task beats `word`."""
        return min(self.readings, key=lambda r: (not r.beats_word, r.board.task != _LEADING_TASK))


def leading_board(boards: Sequence[Board]) -> Board | None:
    """Choose the task on which to compare the encoders, among those of the first corpus."""
    tested = [board for board in boards if not board.view.by_auroc]
    own = [board for board in tested if board.corpus == tested[0].corpus]
    return min(own, key=lambda board: board.task != _LEADING_TASK, default=None)


def make_profiles(boards: Sequence[Board]) -> list[Profile]:
    """Test each encoder's states. A task that is judged by AUROC has no paired test.

    The tests against rivals are corrected together for an encoder's tasks on a corpus, and those
    between layers for each task.
    """
    found: dict[tuple[str, Entry], list[Reading]] = {}
    for board in boards:
        for reading in [] if board.view.by_auroc else _readings(board):
            found.setdefault((board.corpus, reading.line.entry), []).append(reading)
    profiles = []
    for (corpus, entry), readings in found.items():
        gains = iter(_corrected([gain for own in readings for gain in own.over_rivals.values()]))
        readings = [
            replace(own, over_rivals={name: next(gains) for name in own.over_rivals})
            for own in readings
        ]
        profiles.append(Profile(entry, corpus, readings))
    return profiles


def _readings(board: Board) -> list[Reading]:
    """All of a board's tests share one pass of sign flips."""
    lines = [x for x in board.subjects if x.view.features not in x.view.summary.baselines]
    rivals = {line: _rivals(board, line) for line in lines}
    layers = {
        line: [name for name in layers_of(line) if name not in line.view.summary.baselines]
        for line in lines
    }
    pairs: list[tuple[Place, Place]] = []
    for line in lines:
        others = [*rivals[line].values(), *((line, name) for name in layers[line])]
        pairs += [((line, None), other) for other in others]
    gains = iter(board.bootstrap.gains(pairs))
    readings = []
    for line in lines:
        over_rivals = {name: next(gains) for name in rivals[line]}
        over_layers = _corrected([next(gains) for _ in layers[line]])
        by_layer = dict(zip(layers[line], over_layers, strict=True))
        readings.append(Reading(board, line, over_rivals, by_layer))
    return readings


def _rivals(board: Board, line: Line) -> dict[str, Place]:
    names = line.view.shared_baseline, *line.view.summary.baselines
    rivals: dict[str, Place] = {name: (line, name) for name in names}
    if twin := board.twin(line):
        rivals[TWIN] = twin, None
    return rivals


def _corrected(gains: Sequence[Gain]) -> list[Gain]:
    corrected = holm(np.array([gain.p for gain in gains])).tolist()
    return [replace(gain, p_corrected=p) for gain, p in zip(gains, corrected, strict=True)]
