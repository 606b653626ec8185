"""How input is read, tagged and sampled."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from probekit.runtime.errors import InputError, argument, check_choice
from probekit.text.spacy_models import DEFAULT_MODEL

RUNNING_TEXT = ("prose", "lines", "tokens")
FORMATS = ("conllu", "columns", "penn", "tagged", "table", *RUNNING_TEXT, "snli", "senteval")


@dataclass(frozen=True, kw_only=True)
class InputSettings:
    """The arguments of every function that reads a corpus.

    ``format`` is None where each file's name and content decide. ``columns`` names the columns of
    a file that has no header, as a list or joined by commas. ``text_column`` is the column of a
    table that has the sentences. ``words`` is the size of a random sample. With ``trees``, the
    sentences of an SNLI file come with their trees and those trees' words. Without
    ``fill_columns``, spaCy only splits raw text, and adds no tags.
    """

    format: str | None = None
    columns: str | Sequence[str] | None = None
    text_column: str | None = None
    spacy: str = DEFAULT_MODEL
    words: int | None = None
    trees: bool = False
    fill_columns: bool = True

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", str(self.format), FORMATS)
        self._check_kinds()
        if self.column_names and self.chosen_format not in ("columns", "table"):
            raise self._unused("columns", "columns or table")
        if self.text_column is not None and self.chosen_format != "table":
            raise self._unused("text_column", "table")

    @property
    def column_names(self) -> tuple[str, ...]:
        """The names in ``columns``, one by one."""
        given = [self.columns] if isinstance(self.columns, str) else self.columns or []
        return tuple(name.strip() for names in given for name in names.split(","))

    @property
    def chosen_format(self) -> str | None:
        """The format that was given, or that another argument implies."""
        if self.format is not None:
            return self.format
        names_text = "text" in self.column_names and "form" not in self.column_names
        if self.text_column is not None or names_text:
            return "table"
        return "columns" if self.column_names else None

    def _check_kinds(self) -> None:
        names = () if self.columns is None else self.columns
        if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
            raise InputError(
                f"{argument('columns')} must be names, not {self.columns!r}. "
                f"Give them as in {argument('columns', ['form', 'tag'])}."
            )
        if not isinstance(self.text_column, str | None):
            raise InputError(
                f"{argument('text_column')} must be a column's name, not {self.text_column!r}."
            )
        if not isinstance(self.spacy, str | os.PathLike):
            raise InputError(
                f"{argument('spacy')} must be a model's name or folder, not {self.spacy!r}. "
                f"Give it as in {argument('spacy', DEFAULT_MODEL)}."
            )
        is_count = isinstance(self.words, Integral) and not isinstance(self.words, bool)
        if self.words is not None and (not is_count or self.words < 1):
            raise InputError(
                f"{argument('words')} must be a whole number of at least 1, not {self.words!r}."
            )

    def _unused(self, name: str, formats: str) -> InputError:
        return InputError(
            f"{argument(name)} is for the format {formats}, not {self.format}. "
            f"Leave out either it or {argument('format')}."
        )
