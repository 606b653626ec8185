"""Every encoder's scores on the same minimal pairs, and the paired tests between them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from probekit.results.behaviour import Behaviour, ScoresRecord
from probekit.results.behaviour_comparison import PairedDifference, compare_behaviour
from probekit.results.entries import Entry
from probekit.results.statistics import holm


@dataclass(frozen=True)
class PairTest:
    """How many more pairs ``entry`` gets right than ``against``, each by its first method."""

    entry: Entry
    against: Entry
    difference: PairedDifference  # corrected for all the tests of its board


@dataclass(eq=False)
class PairBoard:
    """The encoders that were scored on one set of pairs."""

    name: str
    scores: dict[Entry, Behaviour] = field(default_factory=dict)

    @property
    def first(self) -> ScoresRecord:
        """For what all the encoders share."""
        return next(iter(self.scores.values())).record

    @cached_property
    def tests(self) -> list[PairTest]:
        """Each encoder against its twin, and then against each other one.

        A probe has learnt from such pairs, so it is not tested against a language model. Of a
        model's checkpoints, only the last is tested.
        """
        entries = [entry for entry in self.scores if not self._has_later_checkpoint(entry)]
        alike = [
            (a, b)
            for a, b in combinations(entries, 2)
            if self.scores[a].record.probe == self.scores[b].record.probe
        ]
        pairs = [(a, b) for a, b in alike if a.label == b.label]
        pairs += [(a, b) for a, b in alike if not (a.untrained or b.untrained)]
        if not pairs:
            return []
        differences = [self._difference(a, b) for a, b in pairs]
        corrected = holm(np.array([each.p for each in differences])).tolist()
        return [
            PairTest(a, b, replace(difference, p_corrected=p))
            for (a, b), difference, p in zip(pairs, differences, corrected, strict=True)
        ]

    def _difference(self, a: Entry, b: Entry) -> PairedDifference:
        comparison = compare_behaviour(
            self.scores[a], self.scores[b], method_a=None, method_b=None, seed=self.first.seed
        )
        return comparison.differences[0]

    def _has_later_checkpoint(self, entry: Entry) -> bool:
        own = entry.checkpoint
        others = (other.checkpoint for other in self.scores if other.checkpoint)
        return own is not None and any(c.series == own.series and c.step > own.step for c in others)


def make_pair_boards(entries: Sequence[Entry]) -> list[PairBoard]:
    """Sort the scores by their pairs. An encoder's second run on the same ones opens a board."""
    boards: list[PairBoard] = []
    for entry in entries:
        for name, behaviour in entry.scores:
            same = [b for b in boards if b.first.pairs.hash == behaviour.record.pairs.hash]
            same.sort(key=lambda board: board.name != name)
            board = next((board for board in same if entry not in board.scores), None)
            if board is None:
                board = PairBoard(_unused_name(name, boards))
                boards.append(board)
            board.scores[entry] = behaviour
    return boards


def _unused_name(name: str, boards: Sequence[PairBoard]) -> str:
    taken = {board.name for board in boards}
    numbered = (f"{name} (set {number})" for number in range(2, len(boards) + 2))
    return next(each for each in (name, *numbered) if each not in taken)
