"""How a task's argument names a column, and what the column's values are taken for."""

import logging
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.splits import as_number
from probekit.results.tagged_spans import is_span_tag
from probekit.runtime.errors import InputError, check_choice
from probekit.states.file import States

_log = logging.getLogger(__name__)
_NUMERIC = ":numeric"
_MANY_NUMBERS = 20  # more classes than this, all of them numbers, are likely to be a scale
_CONLLU_FIELDS = {"upos": "pos", "xpos": "tag", "deprel": "dep"}  # as they are stored
_NO_LABELS = ("form", "head", "input_head")


def split_numeric(argument: str) -> tuple[str, bool]:
    """Split ``COLUMN:numeric`` or ``COLUMN`` into the column, and whether it is to be regressed."""
    return argument.removesuffix(_NUMERIC), argument.endswith(_NUMERIC)


def word_column(states: States, name: str) -> str:
    """Return the stored name of a column of labels, which may be called as in CoNLL-U."""
    stored = {column: column for column in states.columns if column not in _NO_LABELS}
    aliases = {field: column for field, column in _CONLLU_FIELDS.items() if column in stored}
    choices = aliases | stored
    if not choices:
        raise InputError(
            f"{states.path} has no labels for its words. Extract from a corpus that has the "
            f"column {name!r}."
        )
    return choices[choose_column(states, name, choices)]


def choose_column(states: States, name: str, choices: Iterable[str]) -> str:
    """Find a column by its name, or else in lower case, as readers store a heading."""
    choices = list(choices)
    if name not in choices and name.lower() in choices:
        return name.lower()
    check_choice("column", name, choices, place=str(states.path))
    return name


def span_tags(states: States, column: str) -> NDArray[Any]:
    """Return a column of tags such as ``B-PER``, in which a word may have none."""
    tags = states.column(column)
    others = {tag for tag in set(tags) if tag and not is_span_tag(tag)}
    if others:
        row = next(row for row, tag in enumerate(tags) if tag in others)
        raise InputError(
            f"{place_of_word(states, row)}: the column {column!r} has {tags[row]!r}, which marks "
            "no span. Write the tags in BIO, IOB1 or BIOES, as in O, B-PER and I-PER, and not as "
            f"numbers. To probe each word's label as it is, use the task column:{column}."
        )
    return tags


def sentence_numbers(states: States) -> NDArray[np.intp]:
    """Return the sentence that each word is in."""
    lengths = np.diff(states.offsets)
    return np.repeat(np.arange(len(lengths)), lengths)


def place_of_word(states: States, row: int) -> str:
    """Name a word's file, sentence and position, for a message."""
    sentence = sentence_numbers(states)[row]
    position = row - states.offsets[sentence] + 1
    return f"{states.path}: sentence {states.sentence_ids()[sentence]}, word {position}"


def warn_if_scale(states: States, task: str, labels: Sequence[str]) -> None:
    """Point out labels that are about to be taken for classes, but look like measurements."""
    distinct = set(labels)
    if len(distinct) > _MANY_NUMBERS and not any(math.isnan(as_number(x)) for x in distinct):
        _log.warning(
            f"{states.path}: the labels of {task} are {len(distinct):,} different numbers, and "
            f"each is taken for a class. To fit them as numbers, write {task}{_NUMERIC}."
        )
