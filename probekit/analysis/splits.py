"""A task's training and test examples, split by sentence with equal sentences kept together."""

import sys
from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from probekit.analysis.task import Examples, Task
from probekit.results.records import ExamplesRecord, SplitRecord
from probekit.runtime.errors import InputError
from probekit.runtime.journal import digest
from probekit.states.file import States, read_provenance, sentence_column

_HELD_OUT_SHARE = 0.2
_STOPPING_SHARE = 0.1
_MISSING = ("nan", "<NA>", "NaT")  # as NumPy's and pandas' missing values print

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Split:
    """The sentences of one file that serve for training, or for testing."""

    states: States
    forms: NDArray[Any]  # for every word in the file
    texts: list[tuple[str, ...]]  # for every sentence in the file
    groups: Indices  # likewise; equal sentences share a number
    chosen: NDArray[np.bool_]  # likewise

    @classmethod
    def whole(cls, states: States) -> "Split":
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

    def hold_out(self, seed: int) -> tuple["Split", "Split"]:
        """Split off a fifth of the sentences. Which ones depends on the text and the seed alone."""
        held = set_aside(self.groups, _HELD_OUT_SHARE, seed)
        return replace(self, chosen=~held), replace(self, chosen=held)

    def own_split(self) -> tuple["Split", "Split"] | None:
        """Return the sentences that the input marks for training and for testing, if it does."""
        marks = sentence_column(self.states, "split")
        if marks is None:
            return None
        train = replace(self, chosen=marks == "train")
        test = replace(self, chosen=marks == "test")
        return (train, test) if train.words and test.words else None

    def count_shared_with(self, other: "Split") -> int:
        seen = {other.texts[index] for index in np.flatnonzero(other.chosen)}
        return sum(self.texts[index] in seen for index in np.flatnonzero(self.chosen))

    def record(self) -> SplitRecord:
        provenance = read_provenance(self.states)
        return SplitRecord(
            file=self.states.path.name,
            corpus=provenance.corpus,
            sentences=int(self.chosen.sum()),
            words=self.words,
            trees=provenance.trees,
            unknown_word_rate=provenance.unknown_word_rate,
        )


@dataclass(frozen=True)
class Sample:
    """A task's examples in one split."""

    split: Split
    unit: Literal["word", "pair", "sentence"]  # what the rows number
    column: str | None
    rows: Indices
    labels: NDArray[np.str_]
    sentences: Indices  # the sentence that each example is in
    asked: Indices | None  # as in ``Questions``

    @classmethod
    def of(cls, task: Task, split: Split) -> "Sample":
        return cls.select(task.name, task.examples(split.states), split)

    @classmethod
    def select(
        cls, task_name: str, examples: Examples, split: Split, *, asked: Indices | None = None
    ) -> "Sample":
        """Check a whole file's examples, and keep those of the split's sentences."""
        place = f"{split.states.path}: task {task_name!r}"
        sentences = _sentences_of(examples, split.states, place)
        keep = split.chosen[sentences]
        return cls(
            split=split,
            unit=examples.unit,
            column=examples.column,
            rows=examples.rows[keep],
            labels=_as_text(examples.labels, place)[keep],
            sentences=sentences[keep],
            asked=None if asked is None else asked[keep],
        )

    @cached_property
    def classes(self) -> NDArray[np.str_]:
        """The distinct labels, sorted."""
        return np.unique(self.labels)

    @cached_property
    def class_numbers(self) -> Indices:
        """Each example's label, as its place among the ``classes``."""
        return np.searchsorted(self.classes, self.labels)

    @property
    def groups(self) -> Indices:
        return self.split.groups[self.sentences]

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
            return [" ".join(self.split.texts[row]) for row in self.rows]
        return [" ".join(words) for words in self.split.forms[self.words]]

    def folds(self, count: int, seed: int) -> list[tuple[Indices, Indices]]:
        splitter = GroupKFold(count, shuffle=True, random_state=seed)
        return list(splitter.split(self.labels, groups=self.groups))

    def record(self) -> ExamplesRecord:
        unlabelled = self.split.words - len(np.unique(self.rows)) if self.unit == "word" else 0
        sources = read_provenance(self.split.states).labels
        return ExamplesRecord(
            examples=len(self.labels),
            labels_hash=digest(self.labels.tolist()),
            unlabelled_words=unlabelled,
            label_sources=sources.get(self.column or "", []),
        )


def _sentences_of(examples: Examples, states: States, place: str) -> Indices:
    """Return the sentence that each example is in. Rows that are in none are refused."""
    rows = examples.rows
    limit = len(states.offsets) - 1 if examples.unit == "sentence" else states.offsets[-1]
    if ((rows < 0) | (rows >= limit)).any():
        raise InputError(f"{place} gave rows outside 0 to {limit - 1}. Mend the task.")
    if examples.unit == "sentence":
        return rows
    sentences = np.searchsorted(states.offsets, rows, side="right") - 1
    if examples.unit == "pair":
        _check_pairs(rows, sentences, states, place)
        return sentences[:, 0]
    return sentences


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
