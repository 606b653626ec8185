"""A task's training and test examples, split by sentence with equal sentences kept together."""

import sys
from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from probekit.analysis.task import Task
from probekit.runtime.errors import InputError
from probekit.states.file import States

_HELD_OUT_SHARE, _STOPPING_SHARE = 0.2, 0.1
_MISSING = ("nan", "<NA>", "NaT")  # as NumPy's and pandas' missing values print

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
        for row, form in enumerate(forms):
            forms[row] = sys.intern(form)  # equal words then share one string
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
        examples = task.examples(side.states)
        offsets = side.states.offsets
        place = f"{side.states.path}: task {task.name!r}"
        rows = examples.rows
        limit = len(offsets) - 1 if examples.unit == "sentence" else offsets[-1]
        if ((rows < 0) | (rows >= limit)).any():
            raise InputError(f"{place} gave rows outside 0 to {limit - 1}. Mend the task.")
        sentences = rows
        if examples.unit != "sentence":
            sentences = np.searchsorted(offsets, rows, side="right") - 1
        if examples.unit == "pair":
            _check_pairs(rows, sentences, side.states, place)
            sentences = sentences[:, 0]
        keep = side.chosen[sentences]
        labels = _as_text(examples.labels, place)[keep]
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


def _check_pairs(rows: Indices, sentences: Indices, states: States, place: str) -> None:
    """A pair across two sentences could have a word in training and a word in the test."""
    apart = np.flatnonzero(sentences[:, 0] != sentences[:, 1])
    if len(apart):
        first, second = rows[apart[0]]
        ids = states.sentence_ids()[sentences[apart[0]]]
        raise InputError(
            f"{place} gave pairs whose words lie in two sentences ({len(apart):,} in all), such as "
            f"rows {first} and {second}, in sentences {ids[0]} and {ids[1]}. Splits are by "
            "sentence, so pair only the words of one; `States.offsets` has their bounds."
        )


def _as_text(labels: Sequence[Any], place: str) -> NDArray[np.str_]:
    for example, label in enumerate(labels):
        if not _is_label(label):
            raise InputError(
                f"{place} gave example {example} the label {label!r}. A label is text that is not "
                "empty, or a number. Leave out the examples that have none."
            )
    return np.array(labels, dtype=str)


def _is_label(value: Any) -> bool:
    if isinstance(value, str):
        return bool(value.rstrip("\0"))  # which NumPy drops
    if isinstance(value, bytes):
        return value.isascii() and _is_label(value.decode())
    if getattr(value, "ndim", None) != 0 and isinstance(value, Sized):
        return False
    return value is not None and str(value) not in _MISSING


def for_stopping(groups: Indices, seed: int) -> NDArray[np.bool_]:
    """Mark the tenth of the training examples that says when gradient descent should stop."""
    return set_aside(groups, _STOPPING_SHARE, seed)


def set_aside(groups: Indices, share: float, seed: int) -> NDArray[np.bool_]:
    """Mark whole groups, drawn at random, that come nearest to a share of all."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(sizes))
    count = 1 + np.abs(np.cumsum(sizes[order]) - share * sizes.sum()).argmin()
    return np.isin(groups, order[:count])
