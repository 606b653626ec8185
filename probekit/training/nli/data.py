"""A set of labelled pairs, with each distinct sentence held once."""

import hashlib
import json
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.runtime.archives import choose_split
from probekit.runtime.errors import InputError, argument
from probekit.runtime.paths import PathLike, input_path
from probekit.runtime.progress import progress_bar
from probekit.text.corpus import draw
from probekit.text.parser import Parser
from probekit.text.readers.cells import as_label
from probekit.text.readers.frames import is_records
from probekit.text.readers.nli_labels import (
    CONTRADICTION,
    ENTAILMENT,
    LABELS,
    NON_ENTAILMENT,
    SCITAIL_ENTAILMENT,
    TWO_WAY_LABELS,
)
from probekit.text.readers.plain import RawText
from probekit.text.readers.snli import Pair, pair_records, read_pairs
from probekit.text.sentence import Sentence

_log = logging.getLogger(__name__)

GivenPairs = PathLike | Iterable[Any]  # a file, a data frame, a dataset or dictionaries


def find_pairs(given: GivenPairs, split: str) -> Path | Iterable[Any]:
    """Find a file or a ``data:`` name, and in an archive the split's member. A table stays."""
    if isinstance(given, Iterator):
        given = list(given)
    if is_records(given) and not isinstance(given, str | os.PathLike):
        return given
    return choose_split(input_path(given), split)  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class Pairs:
    place: str  # for messages
    name: str
    texts: list[RawText | Sentence]
    sides: NDArray[np.int64]  # (pairs, 2): the premise's and the hypothesis's place in ``texts``
    labels: NDArray[np.int64]  # places in ``classes``
    two_way: bool
    unlabelled: int  # left out, as the annotators did not agree
    drawn_from: int | None  # how many labelled pairs there are, if these are a sample
    column_names: Sequence[str]
    columns: Mapping[str, list[str]]  # those that were kept, with each pair's value or ""

    @classmethod
    def read(
        cls,
        source: Path | Iterable[Any],
        *,
        trees: bool,
        coding: Sequence[str],
        columns: Sequence[str] = (),
        words: int | None = None,
        keep: Sequence[str] = (),
    ) -> "Pairs":
        """Read a file or a table. With ``trees``, take its own words and trees.

        ``coding`` names its labels, and ``columns`` its columns if it has no header. ``words`` is
        the size of a random sample. Those of the columns in ``keep`` that it has are kept.
        """
        records = pair_records(source, columns)
        spellings = Counter[tuple[str, int | None]]()
        found = _labelled(read_pairs(records, trees=trees, coding=coding), records.name, spellings)
        chosen = found if words is None else draw(found, words, _count_words)
        places: dict[object, int] = {}
        texts: list[RawText | Sentence] = []
        sides = []
        labels = []
        kept: dict[str, list[str]] = {name: [] for name in keep}
        for pair in chosen:
            labels.append(pair.label)
            for name, values in kept.items():
                values.append(as_label(pair.fields.get(name)) or "")
            for text in pair.premise, pair.hypothesis:
                content = _content(text)
                if content not in places:
                    places[content] = len(texts)
                    texts.append(text)
                sides.append(places[content])
        if not labels:
            raise InputError(
                f"{records.place} holds no labelled pairs. If it is a test set whose labels are "
                "withheld, use the development set."
            )
        two_way = _is_two_way(records.place, spellings)
        unlabelled = sum(count for (_, label), count in spellings.items() if label is None)
        labelled = spellings.total() - unlabelled
        if words is not None and len(labels) == labelled:
            _log.warning(f"{records.place}: {argument('words', words)} takes in all of its pairs.")
        return cls(
            place=records.place,
            name=records.name,
            texts=texts,
            sides=np.reshape(sides, (-1, 2)),
            labels=_as_two_way(np.array(labels)) if two_way else np.array(labels),
            two_way=two_way,
            unlabelled=unlabelled,
            drawn_from=labelled if len(labels) < labelled else None,
            column_names=list(records.first()[1]),
            columns={name: values for name, values in kept.items() if any(values)},
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def classes(self) -> Sequence[str]:
        return TWO_WAY_LABELS if self.two_way else LABELS

    def as_classes(self, guesses: NDArray[np.int64]) -> NDArray[np.int64]:
        """Put a three-way model's guesses in this set's terms, as McCoy et al. (2019) do."""
        return _as_two_way(guesses) if self.two_way else guesses

    def sentences(self, parser: Parser) -> list[Sentence]:
        raw = [text for text in self.texts if isinstance(text, RawText)]
        tokenised = iter(parser.tokenise(raw))
        return [text if isinstance(text, Sentence) else next(tokenised) for text in self.texts]

    def hash(self) -> str:
        digest = hashlib.sha256(json.dumps(list(map(_content, self.texts))).encode())
        digest.update(self.sides.astype("<i8").tobytes() + self.labels.astype("<i8").tobytes())
        return digest.hexdigest()

    def count_shared_with(self, other: "Pairs") -> int:
        theirs = set(other._spellings())
        return sum(pair in theirs for pair in self._spellings())

    def _spellings(self) -> list[tuple[str, str]]:
        texts = ["".join(text.text.lower().split()) for text in self.texts]
        return [(texts[premise], texts[hypothesis]) for premise, hypothesis in self.sides.tolist()]


def _labelled(
    pairs: Iterable[Pair], name: str, spellings: Counter[tuple[str, int | None]]
) -> Iterator[Pair]:
    """Yield the pairs that have a label. Count all, by label and spelling, in ``spellings``."""
    with progress_bar(f"Reading {name}", unit="pairs") as bar:
        for pair in pairs:
            bar.update()
            spellings[pair.spelling, pair.label] += 1
            if pair.label is not None:
                yield pair


def _is_two_way(place: str, spellings: Iterable[tuple[str, int | None]]) -> bool:
    """Tell by the labels that occur, and warn of a set that has only two of the three."""
    labels = {spelling: label for spelling, label in spellings if label is not None}
    classes = set(labels.values())
    if NON_ENTAILMENT in classes or (SCITAIL_ENTAILMENT in labels and CONTRADICTION not in classes):
        return True
    if len(classes) == 2:
        (absent,) = (name for label, name in enumerate(LABELS) if label not in classes)
        coding = [f"{s}={TWO_WAY_LABELS[label != ENTAILMENT]}" for s, label in labels.items()]
        remedy = (
            "If it is two-way, as RTE and SciTail are, `evaluate` needs "
            f"{argument('labels', sorted(coding))}."
            if ENTAILMENT in classes
            else "Check how its labels are coded."
        )
        _log.warning(f"{place} has no {absent}, but is taken for a three-way set. {remedy}")
    return False


def _as_two_way(labels: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.asarray(labels != ENTAILMENT, dtype=np.int64)


def _count_words(pair: Pair) -> int:
    return len(pair.premise.text.split()) + len(pair.hypothesis.text.split())


def _content(text: RawText | Sentence) -> object:
    return text.text if isinstance(text, RawText) else (text.words, text.head, text.brackets)
