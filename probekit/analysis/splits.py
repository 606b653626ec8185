"""A task's training and test examples, split by sentence with equal sentences kept together."""

import math
import sys
from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.task import SPAN_UNITS, Examples, ExampleUnit, Task
from probekit.probes.matrix import Rows
from probekit.results.records import ExamplesRecord, SplitRecord
from probekit.runtime.errors import InputError
from probekit.runtime.journal import digest
from probekit.states.file import States, read_provenance

_HELD_OUT_SHARE = 0.2
_STOPPING_SHARE = 0.1
_MISSING = ("nan", "<NA>", "NaT")  # as NumPy's and pandas' missing values print
_LARGEST_NUMBER = 1e100  # of a numeric label, so that sums of squares stay finite


@dataclass(frozen=True)
class Split:
    """The sentences of one file that serve for training, or for testing."""

    states: States
    forms: NDArray[Any]  # for every word in the file
    texts: list[tuple[str, ...]]  # for every sentence in the file
    groups: NDArray[np.intp]  # likewise; equal sentences share a number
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
        if "split" not in self.states.sentence_columns:
            return None
        marks = self.states.sentence_column("split")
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
    unit: ExampleUnit  # what the rows number
    column: str | None
    rows: Rows
    labels: NDArray[np.str_]
    sentences: NDArray[np.intp]  # the sentence that each example is in
    asked: Rows | None  # as in ``Questions``
    numeric: bool  # as in ``Examples``
    sameness: bool  # likewise
    span_pooling: str  # likewise
    unreadable_sentences: int

    @classmethod
    def of(cls, task: Task, split: Split) -> "Sample":
        return cls.select(task.name, task.examples(split.states), split)

    @classmethod
    def select(
        cls, task_name: str, examples: Examples, split: Split, *, asked: Rows | None = None
    ) -> "Sample":
        """Check a whole file's examples, and keep those of the split's sentences."""
        place = f"{split.states.path}: task {task_name!r}"
        sentences = _sentences_of(examples, split.states, place)
        labels = _as_text(examples.labels, place)
        if examples.numeric:
            _check_numbers(labels, sentences, split.states, place)
        keep = split.chosen[sentences]
        return cls(
            split=split,
            unit=examples.unit,
            column=examples.column,
            rows=examples.rows[keep],
            labels=labels[keep],
            sentences=sentences[keep],
            asked=None if asked is None else asked[keep],
            numeric=examples.numeric,
            sameness=examples.sameness,
            span_pooling=examples.span_pooling,
            unreadable_sentences=int(split.chosen[list(examples.unreadable)].sum()),
        )

    @cached_property
    def classes(self) -> NDArray[np.str_]:
        """The distinct labels, sorted."""
        return np.unique(self.labels)

    @cached_property
    def class_numbers(self) -> NDArray[np.intp]:
        """Each example's label, as its place among the ``classes``."""
        return np.searchsorted(self.classes, self.labels)

    @property
    def groups(self) -> NDArray[np.intp]:
        return self.split.groups[self.sentences]

    @property
    def spans(self) -> Rows:
        """The spans (examples, k, 2) of words that each example is about. A sentence has none."""
        count = len(self.rows)
        if self.unit in SPAN_UNITS:
            return self.rows.reshape(count, -1, 2)
        if self.asked is not None:
            words = self.asked
        elif self.unit == "sentence":
            words = np.empty((count, 0), dtype=np.intp)
        else:
            words = self.rows.reshape(count, -1)
        return np.stack([words, words + 1], axis=2)

    @cached_property
    def texts(self) -> list[str]:
        """Each example's words or, if it is about none, its sentence."""
        forms = self.split.forms
        spans = self.spans
        if not spans.shape[1]:
            return [" ".join(self.split.texts[row]) for row in self.rows]
        if self.unit not in SPAN_UNITS:
            return [" ".join(words) for words in forms[spans[:, :, 0]]]
        return [" | ".join(" ".join(forms[start:stop]) for start, stop in own) for own in spans]

    def folds(self, count: int, seed: int) -> list[tuple[Rows, Rows]]:
        """Return the folds of scikit-learn's shuffled ``GroupKFold``, which is slow to import."""
        groups = self.groups
        shuffled = np.random.RandomState(seed).permutation(np.unique(groups))
        held_out = (np.isin(groups, part) for part in np.array_split(shuffled, count))
        return [(np.flatnonzero(~held), np.flatnonzero(held)) for held in held_out]

    def record(self) -> ExamplesRecord:
        labelled = len(np.unique(self.rows))
        sentences = int(self.split.chosen.sum())
        labels_sentences = self.unit == "sentence" and self.asked is None
        sources = read_provenance(self.split.states).labels
        return ExamplesRecord(
            examples=len(self.labels),
            labels_hash=digest(self.labels.tolist()),
            unlabelled_words=self.split.words - labelled if self.unit == "word" else 0,
            unlabelled_sentences=sentences - labelled if labels_sentences else 0,
            unreadable_sentences=self.unreadable_sentences,
            label_sources=sources.get(self.column or "", []),
        )


def _sentences_of(examples: Examples, states: States, place: str) -> NDArray[np.intp]:
    """Return the sentence that each example is in. Rows that are in none are refused."""
    rows = examples.rows
    if examples.unit in SPAN_UNITS:
        rows = _first_and_last_words(rows, place)
    limit = len(states.offsets) - 1 if examples.unit == "sentence" else states.offsets[-1]
    if ((rows < 0) | (rows >= limit)).any():
        raise InputError(f"{place} gave rows outside 0 to {limit - 1}. Mend the task.")
    if examples.unit == "sentence":
        return rows
    sentences = np.searchsorted(states.offsets, rows, side="right") - 1
    if examples.unit == "word":
        return sentences
    _check_one_sentence(examples.unit, rows, sentences, states, place)
    return sentences[:, 0]


def _first_and_last_words(spans: Rows, place: str) -> Rows:
    """Return the rows (examples, 2 or 4) of the words at the spans' ends."""
    empty = spans[spans[..., 1] <= spans[..., 0]]
    if len(empty):
        start, stop = empty[0]
        raise InputError(
            f"{place} gave spans with no word ({len(empty):,} in all), such as ({start}, {stop}). "
            f"A span stops after its last word, so word {start} alone is ({start}, {start + 1})."
        )
    return (spans - np.array([0, 1], dtype=np.intp)).reshape(len(spans), math.prod(spans.shape[1:]))


def _check_one_sentence(
    unit: str, rows: Rows, sentences: NDArray[np.intp], states: States, place: str
) -> None:
    """An example across two sentences could have a word in training and a word in the test."""
    elsewhere = sentences != sentences[:, :1]
    apart = np.flatnonzero(elsewhere.any(1))
    if len(apart):
        words = apart[0], [0, elsewhere[apart[0]].argmax()]
        first, second = rows[words]
        ids = states.sentence_ids()[sentences[words]]
        raise InputError(
            f"{place} gave {unit}s whose words lie in two sentences ({len(apart):,} in all), such "
            f"as rows {first} and {second}, in sentences {ids[0]} and {ids[1]}. Splits are by "
            "sentence, so keep each example within one; `States.offsets` has their bounds."
        )


def as_number(label: str) -> float:
    """Return the quantity that a label spells, or NaN if it spells none that can be fitted."""
    try:
        number = float(label)
    except ValueError:
        return math.nan
    return number if abs(number) < _LARGEST_NUMBER and "_" not in label else math.nan


def _check_numbers(
    labels: NDArray[np.str_], sentences: NDArray[np.intp], states: States, place: str
) -> None:
    for label, sentence in zip(labels.tolist(), sentences, strict=True):
        if math.isnan(as_number(label)):
            raise InputError(
                f"{place} is numeric, but sentence {states.sentence_ids()[sentence]} has the label "
                f"{label!r}. Write numbers as in -2.5, and leave a missing one empty."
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


def for_stopping(groups: NDArray[np.intp], seed: int) -> NDArray[np.bool_]:
    """Mark the tenth of the training examples that says when gradient descent should stop."""
    return set_aside(groups, _STOPPING_SHARE, seed)


def set_aside(groups: NDArray[np.intp], share: float, seed: int) -> NDArray[np.bool_]:
    """Mark whole groups, drawn at random, that come nearest to a share of all."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(sizes))
    count = 1 + np.abs(np.cumsum(sizes[order]) - share * sizes.sum()).argmin()
    return np.isin(groups, order[:count])
