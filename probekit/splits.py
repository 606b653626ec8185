"""A task's training and test examples, split by sentence with equal sentences kept together."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from probekit.errors import InputError
from probekit.store.states import States
from probekit.task import Task

_HELD_OUT_SHARE, _STOPPING_SHARE = 0.2, 0.1

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Side:
    """The sentences of one file that serve for training, or for testing."""

    states: States
    forms: NDArray[Any]  # for every word in the file
    texts: list[tuple[str, ...]]  # for every sentence in the file
    groups: Indices  # likewise; equal sentences share a number
    chosen: NDArray[np.bool_]  # likewise

    @classmethod
    def whole(cls, states: States) -> "Side":
        forms = states.column("form")
        texts = [tuple(forms[start:stop]) for start, stop in pairwise(states.offsets)]
        numbers: dict[tuple[str, ...], int] = {}
        groups = np.array([numbers.setdefault(text, len(numbers)) for text in texts])
        return cls(states, forms, texts, groups, np.ones(len(texts), dtype=bool))

    @property
    def words(self) -> int:
        return int(np.diff(self.states.offsets)[self.chosen].sum())

    def hold_out(self, seed: int) -> tuple["Side", "Side"]:
        """Split off a fifth of the sentences. Which ones depends on the text and the seed alone."""
        held = set_aside(self.groups, _HELD_OUT_SHARE, seed)
        return replace(self, chosen=~held), replace(self, chosen=held)

    def own_split(self) -> tuple["Side", "Side"] | None:
        """Return the sentences that the input marks for training and for testing, if it does."""
        if (splits := self.states._sentence_column("split")) is None:
            return None
        train, test = (replace(self, chosen=splits == name) for name in ("train", "test"))
        return (train, test) if train.words and test.words else None

    def count_shared_with(self, other: "Side") -> int:
        seen = {other.texts[index] for index in np.flatnonzero(other.chosen)}
        return sum(self.texts[index] in seen for index in np.flatnonzero(self.chosen))


@dataclass(frozen=True)
class Sample:
    """A task's examples on one side."""

    side: Side
    unit: str
    column: str | None
    rows: Indices
    labels: NDArray[np.str_]
    sentences: Indices  # the sentence that each example is in
    asked: Indices | None

    @classmethod
    def of(cls, task: Task, side: Side) -> "Sample":
        examples, offsets = task.examples(side.states), side.states.offsets
        rows = examples.rows
        limit = len(offsets) - 1 if examples.unit == "sentence" else offsets[-1]
        if ((rows < 0) | (rows >= limit)).any():
            raise InputError(
                f"{side.states.path}: task {task.name!r} gave rows outside 0 to {limit - 1}. "
                "Mend the task."
            )
        first = rows[:, 0] if examples.unit == "pair" else rows
        sentences = first
        if examples.unit != "sentence":
            sentences = np.searchsorted(offsets, first, side="right") - 1
        keep = side.chosen[sentences]
        labels = np.array(examples.labels, dtype=str)[keep]
        asked = None if examples._asked is None else examples._asked[keep]
        return cls(side, examples.unit, examples.column, rows[keep], labels, sentences[keep], asked)

    @property
    def groups(self) -> Indices:
        return self.side.groups[self.sentences]

    @property
    def words(self) -> Indices:
        """The rows (examples, k) of the words that each example is about. A sentence has none."""
        if self.asked is not None:
            return self.asked
        return self.rows.reshape(len(self.rows), -1)[:, : 0 if self.unit == "sentence" else None]

    @cached_property
    def texts(self) -> list[str]:
        """Each example's words or, if it is about none, its sentence."""
        if not self.words.shape[1]:
            return [" ".join(self.side.texts[row]) for row in self.rows]
        return [" ".join(words) for words in self.side.forms[self.words]]

    def folds(self, count: int, seed: int) -> list[tuple[Indices, Indices]]:
        splitter = GroupKFold(count, shuffle=True, random_state=seed)
        return list(splitter.split(self.labels, groups=self.groups))


def for_stopping(groups: Indices, seed: int) -> NDArray[np.bool_]:
    """Mark the tenth of the training examples that says when gradient descent should stop."""
    return set_aside(groups, _STOPPING_SHARE, seed)


def set_aside(groups: Indices, share: float, seed: int) -> NDArray[np.bool_]:
    """Mark whole groups, drawn at random, that come nearest to a share of all."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(sizes))
    count = 1 + np.abs(np.cumsum(sizes[order]) - share * sizes.sum()).argmin()
    return np.isin(groups, order[:count])
