"""The one type that carries words and what is known of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import NamedTuple

from probekit.runtime.errors import InputError
from probekit.runtime.limits import check_words
from probekit.text.column_names import STORED_FOR_SENTENCES, STORED_FOR_WORDS, check_column_name
from probekit.text.writing import Writing

COLUMNS = ("lemma", "pos", "tag", "feats", "head", "dep", "misc")

Constituent = tuple[int, int, str]  # a slice (start, stop) of the words, and its label


class Remainder(NamedTuple):
    """The parts of a CoNLL-U sentence that nothing probes. They are kept to be written again."""

    comments: Sequence[str] = ()
    deps: Sequence[str | None] = ()
    rows: Sequence[Sequence[str]] = ()  # of multiword tokens and empty nodes


@dataclass(frozen=True)
class Sentence:
    """Words and their annotations.

    Each annotation has one value per word, with None where a word lacks it, or is None as a whole.
    As in CoNLL-U, ``head`` counts words from 1, and 0 marks the root. ``tagger`` names the model
    that supplied the annotations listed in ``tagged``; the others came with the input.
    ``brackets`` holds the shape of a given tree: each slice (start, stop) of two or more words that
    is a phrase. ``constituents`` holds its labelled phrases of any length, as (start, stop, label).
    ``label`` is the whole sentence's, and ``split`` is "train", "dev" or "test". A word whose
    ``misc`` has ``SpaceAfter=No`` is written with no space after it.

    ``word_columns`` and ``sentence_columns`` hold any other annotations as text, by name, as in
    ``word_columns={"ner": ["B-PER", "O"]}`` and ``sentence_columns={"genre": "news"}``.
    """

    words: tuple[str, ...]
    _: KW_ONLY
    lemma: tuple[str | None, ...] | None = None
    pos: tuple[str | None, ...] | None = None
    tag: tuple[str | None, ...] | None = None
    feats: tuple[str | None, ...] | None = None
    head: tuple[int | None, ...] | None = None
    dep: tuple[str | None, ...] | None = None
    misc: tuple[str | None, ...] | None = None
    brackets: tuple[tuple[int, int], ...] | None = None
    constituents: tuple[Constituent, ...] | None = None
    word_columns: Mapping[str, tuple[str | None, ...]] = field(default_factory=dict, hash=False)
    sentence_columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    label: str | None = None
    split: str | None = None
    id: str = ""
    tagger: str | None = None
    tagged: tuple[str, ...] = ()
    _writing: Writing | None = None  # None for words that are joined by single spaces
    _remainder: Remainder = field(default=Remainder(), repr=False, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.words, str) or not len(self.words) or not all(self.words):
            raise InputError(f"A sentence needs a sequence of non-empty words, not {self.words!r}.")
        check_words(len(self.words), self.id or f"{self.words[0]} ...")
        for name in ("words", *COLUMNS):
            values = getattr(self, name)
            if values is not None:
                self._check_length(name, values)
            known = values is not None and any(value is not None for value in values)
            object.__setattr__(self, name, tuple(values) if known else None)
        if self.brackets is not None:
            object.__setattr__(self, "brackets", tuple(map(tuple, self.brackets)))
            self._check_nesting(self.brackets)
        if self.constituents is not None:
            self._settle_constituents(self.constituents)
        self._settle_word_columns()
        self._settle_sentence_columns()
        self._settle_writing()

    def __len__(self) -> int:
        return len(self.words)

    @property
    def text(self) -> str:
        """The words, joined by spaces."""
        return " ".join(self.words)

    @property
    def written(self) -> str:
        """The sentence as the input has it, with its own spacing and multiword tokens."""
        return self._writing.text if self._writing else self.text

    @property
    def character_spans(self) -> tuple[tuple[int, int], ...]:
        """Each word's characters, as a slice (start, stop) of ``written``."""
        return (self._writing or Writing.spaced(self.words)).spans

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the annotations that it has, other than its ``word_columns``."""
        return tuple(name for name in COLUMNS if getattr(self, name) is not None)

    def _check_length(self, name: str, values: Sequence[object]) -> None:
        if len(values) != len(self.words):
            raise InputError(
                f"The sentence {self.text!r} has {len(self.words)} words but {len(values)} "
                f"values of {name}. Give one for each word, and None where it is unknown."
            )

    def _settle_constituents(self, given: Sequence[Constituent]) -> None:
        if not all(len(each) == 3 and isinstance(each[2], str) and each[2] for each in given):
            raise InputError(
                f"The sentence {self.text!r} has the constituents {given!r:.80}. "
                "Give each as (start, stop, label), as in (0, 2, 'NP')."
            )
        self._check_nesting([(start, stop) for start, stop, _ in given])
        object.__setattr__(self, "constituents", tuple(map(tuple, given)))

    def _settle_word_columns(self) -> None:
        """Make the values text. A column in which no word has one is as good as absent."""
        _check_mapping("word_columns", self.word_columns)
        columns = {}
        for name, values in self.word_columns.items():
            check_column_name(name, STORED_FOR_WORDS)
            self._check_length(name, values)
            texts = tuple(map(_as_text, values))
            if any(texts):
                columns[name] = texts
        object.__setattr__(self, "word_columns", columns)

    def _settle_sentence_columns(self) -> None:
        _check_mapping("sentence_columns", self.sentence_columns)
        columns = {}
        for name, value in self.sentence_columns.items():
            check_column_name(name, STORED_FOR_SENTENCES)
            if text := _as_text(value):
                columns[name] = text
        object.__setattr__(self, "sentence_columns", columns)

    def _settle_writing(self) -> None:
        """Keep only what fits these words. A copy with other words was never written anywhere."""
        # After ``dataclasses.asdict`` and JSON, both come back as plain lists.
        writing = self._writing and Writing.from_lists(self._writing)
        remainder = Remainder(*self._remainder)
        if writing and writing.words != self.words:
            writing = None
            remainder = Remainder()
        if len(remainder.deps) not in (0, len(self.words)):
            remainder = Remainder()
        if writing is None and self.misc:
            writing = Writing.from_misc(self.words, self.misc)
        object.__setattr__(self, "_writing", None if writing and writing.is_spaced else writing)
        object.__setattr__(self, "_remainder", remainder)

    def _check_nesting(self, spans: Sequence[tuple[int, int]]) -> None:
        open_until = [len(self)]
        for start, stop in sorted(spans, key=lambda span: (span[0], -span[1])):
            while len(open_until) > 1 and open_until[-1] <= start:
                open_until.pop()
            if not 0 <= start < stop <= open_until[-1]:
                raise InputError(
                    f"The sentence {self.text!r} has the bracket {(start, stop)}, which is empty, "
                    "crosses another or leaves the sentence. Give nested slices of its words."
                )
            open_until.append(stop)


def _check_mapping(name: str, given: object) -> None:
    if not isinstance(given, Mapping):
        raise InputError(f"A sentence's {name} must be a dictionary by name, not {given!r:.80}.")


def _as_text(value: object) -> str | None:
    """None, NaN and the empty string all mean that there is no value."""
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return None
    return str(value) or None
