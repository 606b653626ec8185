"""The public ``Task``: a name, and the labelled examples that it finds in a states file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from probekit.runtime.errors import InputError, check_choice
from probekit.states.file import States

_ROW_SHAPES = {"word": (), "pair": (2,), "sentence": ()}


@dataclass(frozen=True, kw_only=True)
class Examples:
    """The labelled examples that a task finds in a states file.

    ``rows`` holds word rows (n,), pairs of word rows from one sentence (n, 2), or sentence
    numbers (n,), as ``unit`` says. ``column`` names the annotation that the labels come from, so
    that results can say where it came from and how many words lack it. A label is text that is not
    empty; a number is read as its text.
    """

    unit: Literal["word", "pair", "sentence"]
    rows: NDArray[np.intp]
    labels: Sequence[str]
    column: str | None = None

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, _ROW_SHAPES)
        object.__setattr__(self, "rows", np.asarray(self.rows, dtype=np.intp))
        expected = (len(self.labels), *_ROW_SHAPES[self.unit])
        if self.rows.shape != expected:
            raise InputError(
                f"{len(self.labels)} labelled examples of the unit {self.unit!r} need rows of "
                f"shape {expected}, not {self.rows.shape}."
            )

    @classmethod
    def from_column(cls, states: States, column: str) -> "Examples":
        """Make an example of every word that has a value in a column of text."""
        return word_examples(states.column(column).tolist(), column)


@dataclass(frozen=True, kw_only=True)
class Questions(Examples):
    """Sentences, each of which is asked about some words, such as whether it has them."""

    asked: NDArray[np.intp]  # those words' rows (n, k); their ``word`` vectors join the features


def word_examples(values: Sequence[str], column: str | None) -> Examples:
    """Make an example of every word whose value is not empty."""
    rows = np.flatnonzero([value != "" for value in values])
    return Examples(unit="word", rows=rows, labels=list(filter(None, values)), column=column)


def word_types(states: States) -> NDArray[np.intp]:
    """Number the words, so that those share a number which differ at most in case."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(w.lower(), len(numbers)) for w in states.column("form")])


class Task(Protocol):
    """Anything with a ``name`` and ``examples``. A probe learns to give those their labels."""

    @property
    def name(self) -> str: ...

    def examples(self, states: States) -> Examples: ...
