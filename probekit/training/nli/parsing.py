"""How far a network's own trees agree with those that it was not given."""

from collections import Counter
from collections.abc import Sequence

from probekit.text.trees.given import DEPENDENCY, InputTree
from probekit.text.trees.transitions import attachments


class ParsingScore:
    """Each share is None until a tree has been added that has such parts."""

    def __init__(self) -> None:
        self._transitions = Counter[bool]()
        self._heads = Counter[bool]()

    def add(self, moves: bytes, reference: InputTree, uses: int) -> None:
        """Count a sentence as often as the pairs use it."""
        _count(self._transitions, moves, reference.moves, uses)
        if reference.kind == DEPENDENCY and reference.parse:
            _count(self._heads, attachments(moves), reference.parse, uses)

    @property
    def transition_accuracy(self) -> float | None:
        """The share of places at which the two sequences of transitions are equal."""
        return _share(self._transitions)

    @property
    def attachment_score(self) -> float | None:
        """The share of words, punctuation included, that have the right head."""
        return _share(self._heads)


def _count(counts: Counter[bool], ours: Sequence[int], theirs: Sequence[int], uses: int) -> None:
    right = sum(a == b for a, b in zip(ours, theirs, strict=True))
    counts[True] += right * uses
    counts[False] += (len(ours) - right) * uses


def _share(counts: Counter[bool]) -> float | None:
    return counts[True] / counts.total() if counts else None
