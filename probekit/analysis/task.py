"""The public ``Task``: a name, and the labelled examples that it finds in a states file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.settings import SPAN_POOLINGS
from probekit.runtime.errors import InputError, check_choice
from probekit.states.file import States

ExampleUnit = Literal["word", "pair", "span", "span pair", "sentence"]
SPAN_UNITS = ("span", "span pair")
_ROW_SHAPES = {"word": (), "pair": (2,), "span": (2,), "span pair": (2, 2), "sentence": ()}


@dataclass(frozen=True, kw_only=True)
class Examples:
    """The labelled examples that a task finds in a states file. Each lies within one sentence.

    Attributes
    ----------
    unit : str
        What an example is: "word", "pair", "span", "span pair" or "sentence".
    rows : integer array
        Word rows (n,), pairs of them (n, 2), spans (n, 2), pairs of spans (n, 2, 2), or sentence
        numbers (n,). A span is its first word's row and the row after its last, as in a slice.
    labels : sequence
        Text that is not empty. A number is read as its text, and so as a class, unless ``numeric``.
    column : str or None
        The annotation that the labels come from, so that results can say where it came from.
    numeric : bool
        Whether the labels are quantities, to be fitted by ridge regression.
    sameness : bool
        Whether a pair's label depends on how alike its two members are. A linear probe cannot see
        that in two vectors side by side, so it is then also given their absolute difference.
    span_pooling : str
        How a span's words become one vector, unless the user chooses: "mean", "max" or "endpoints".
    unreadable : sequence of int
        The sentences that are left out as their annotation cannot be read. Results count them.
    """

    unit: ExampleUnit
    rows: NDArray[np.intp]
    labels: Sequence[str]
    column: str | None = None
    numeric: bool = False
    sameness: bool = False
    span_pooling: str = "mean"
    unreadable: Sequence[int] = ()

    def __post_init__(self) -> None:
        check_choice("unit", self.unit, _ROW_SHAPES)
        check_choice("span pooling", self.span_pooling, SPAN_POOLINGS)
        expected = (len(self.labels), *_ROW_SHAPES[self.unit])
        need = (
            f"{len(self.labels)} labelled examples of the unit {self.unit!r} need rows of "
            f"shape {expected}"
        )
        try:
            rows = np.asarray(self.rows, dtype=np.intp)
        except (TypeError, ValueError) as error:
            raise InputError(f"{need}, all of them whole numbers.") from error
        if rows.shape != expected and (rows.size or expected[0]):
            raise InputError(f"{need}, not {rows.shape}.")
        object.__setattr__(self, "rows", rows.reshape(expected))
        if self.sameness and self.unit not in ("pair", "span pair"):
            raise InputError(
                f"Examples of the unit {self.unit!r} have no two members to compare. "
                "Leave out sameness."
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
    def name(self) -> str:
        """What the results call the task."""

    def examples(self, states: States) -> Examples:
        """Choose the words, spans or sentences of a states file to ask about, with their labels."""
