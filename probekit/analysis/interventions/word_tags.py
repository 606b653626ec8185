"""Choosing and grouping a text's words by their tags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from probekit.runtime.errors import InputError, argument
from probekit.text.sentence import Sentence

_COLUMNS = ("form", "lemma", "pos", "tag", "dep")
_FEATURE = "feats:"
_LISTED = 12  # tags, in a message


def word_tags(sentences: Sequence[Sentence], column: str) -> list[str]:
    """Return each word's value in a column, or in ``feats:KEY``. A missing one is empty."""
    return [tag or "" for sentence in sentences for tag in _tags(sentence, column)]


def check_column(sentences: Sequence[Sentence], column: str, option: str, place: str) -> None:
    """Refuse a column in which no word has a value."""
    if not any(word_tags(sentences, column)):
        raise InputError(
            f"{place}: no word has a value of {column}, which {argument(option)} names. Choose "
            f"from {', '.join(_COLUMNS)}, {_FEATURE}KEY and the file's own columns."
        )


def _tags(sentence: Sentence, column: str) -> Sequence[str | None]:
    if column == "form":
        return sentence.words
    missing = [None] * len(sentence)
    if column == "dep":  # without subtypes, as the task of that name has it
        return [dep and dep.partition(":")[0] for dep in sentence.dep or missing]
    if column in _COLUMNS:
        return getattr(sentence, column) or missing
    if column.startswith(_FEATURE):
        key = column.removeprefix(_FEATURE)
        return [_feature(cell or "", key) for cell in sentence.feats or missing]
    return sentence.word_columns.get(column, missing)


def _feature(cell: str, key: str) -> str | None:
    features = (feature.partition("=") for feature in cell.split("|"))
    return next((value for name, _, value in features if name == key), None)


@dataclass(frozen=True)
class WordChoice:
    """The words that have one of these tags. It is written as in ``pos=NOUN,PROPN``."""

    column: str
    tags: tuple[str, ...]

    @classmethod
    def parse(cls, text: object) -> Self:
        column, _, listed = str(text).partition("=")
        tags = tuple(tag.strip() for tag in listed.split(","))
        if not (isinstance(text, str) and column.strip() and all(tags)):
            raise InputError(
                f"{argument('where', text)} does not name a column and its tags. "
                f"Write it as in {argument('where', 'pos=NOUN,PROPN')}."
            )
        return cls(column.strip(), tags)

    def __str__(self) -> str:
        return f"{self.column}={','.join(self.tags)}"

    def marks(self, sentences: Sequence[Sentence]) -> NDArray[np.bool_]:
        """Tell for each word whether it is chosen."""
        return np.array([tag in self.tags for tag in word_tags(sentences, self.column)])

    def check(self, sentences: Sequence[Sentence], place: str) -> None:
        """Refuse a tag that no word has, as it is more likely misspelt than meant."""
        check_column(sentences, self.column, "where", place)
        found = sorted(set(word_tags(sentences, self.column)) - {""})
        for tag in self.tags:
            if tag not in found:
                more = ", ..." if len(found) > _LISTED else ""
                raise InputError(
                    f"{place}: no word has {self.column}={tag}. Take it out of "
                    f"{argument('where')}, or choose from: {', '.join(found[:_LISTED])}{more}."
                )
