"""What each column of a table is: the text, the words, or a label of each word or sentence."""

import re
import reprlib
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from probekit.runtime.errors import InputError, argument, unknown_name
from probekit.runtime.textfiles import warn_once
from probekit.text.column_names import safe_name
from probekit.text.readers.cells import (
    NOT_TEXT,
    NumberStyle,
    as_label,
    as_list,
    is_missing,
    is_number,
)
from probekit.text.readers.delimited import looks_like_a_name
from probekit.text.readers.plain import split_tokens
from probekit.text.readers.records import Fields, Records

TEXT_NAMES = ("text", "sentence", "sentences", "sent", "utterance", "review", "tweet", "content")
TOKENS_NAMES = ("tokens", "words", "forms")

_SAMPLE_ROWS = 100
_FEW_CLASSES = 50
_TOTALS = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)
_WORD_LABELS = re.compile(r"(.*_)?(tags|labels|lemmas|heads|deprels?|[ux]?pos|ner|bio|iob)")


@dataclass(frozen=True)
class SentenceSource:
    """The columns that hold the sentences: as written, as words, or both."""

    text: str | None
    tokens: str | None
    listed: bool = False  # whether the tokens are lists, and not text with spaces between them

    @classmethod
    def find(cls, records: Records, text_column: str | None) -> "SentenceSource":
        number, first = records.first()
        place = f"{records.place}:{number}"
        if text_column is not None and safe_name(text_column) not in first:
            raise unknown_name("column", text_column, first, place=place)
        if text_column is None and not first.keys() & {*TEXT_NAMES, *TOKENS_NAMES}:
            raise _no_text_column(place, records)
        sample = [row for _, row in islice(records.read(), _SAMPLE_ROWS)]
        if not sample:
            raise InputError(f"{records.place} has no rows. Check the step that made it.")
        usual = [name for name in first if _may_hold_sentences(name, sample)]
        tokens = [n for n in usual if n in TOKENS_NAMES or _is_listed(n, sample)]
        texts = [name for name in usual if name not in tokens]
        if text_column is not None:
            return cls._named(safe_name(text_column), texts, tokens, sample)
        if not usual or records.header_is_a_row:
            raise _no_text_column(place, records)
        if len(rivals := tokens or texts) > 1:
            raise InputError(
                f"{place}: either {' or '.join(rivals)} could hold the sentences. "
                f"Name one, as in {argument('text_column', rivals[0])}."
            )
        if rivals[0] in TEXT_NAMES and _lists_sentences(rivals[0], sample):
            raise InputError(
                f"{place}: {rivals[0]} is a list of sentences. Give each a row of its own, as "
                "pandas' to_json(orient='records', lines=True) does. If they are words, name the "
                "column tokens."
            )
        return cls._named(rivals[0], texts, tokens, sample)

    @classmethod
    def _named(
        cls, name: str, texts: Sequence[str], tokens: Sequence[str], sample: Sequence[Fields]
    ) -> "SentenceSource":
        """Join the column with another that has the same sentences in the other form."""
        if name in TOKENS_NAMES or _is_listed(name, sample):
            text = next((text for text in texts if _spell_alike(text, name, sample)), None)
            return cls(text, name, _is_listed(name, sample))
        words = next((words for words in tokens if _spell_alike(name, words, sample)), None)
        return cls(name, words, words is not None and _is_listed(words, sample))

    def written(self, place: str, row: Fields) -> str:
        """Return a row's text."""
        text = row.get(self.text or "")
        if isinstance(text, int | float) and not is_missing(text):
            return str(text)  # such as a year, which was taken for a number
        if not isinstance(text, str) or is_missing(text) or NOT_TEXT.search(text):
            raise InputError(
                f"{place}: {self.text} is {reprlib.repr(text)}, not a sentence. "
                "Mend or remove the row."
            )
        return text.strip()

    def words(self, place: str, row: Fields) -> list[str]:
        """Return a row's tokens or, in a table that has none, its text split at spaces."""
        if self.tokens is None:
            return split_tokens(self.written(place, row))
        cell = row.get(self.tokens)
        items: list[Any] | None = None
        if self.listed:
            items = as_list(cell)
        elif isinstance(cell, str) and not is_missing(cell):
            items = split_tokens(cell)
        if items is None or not all(map(_is_word, items)):
            raise InputError(
                f"{place}: {self.tokens} is {reprlib.repr(cell)}, not a list of words. "
                'Write it as in ["Dogs", "bark"], with no word empty or missing.'
            )
        return list(map(str, items))


def word_values(cell: object, words: int) -> list[Any]:
    """Split a cell that is a list, or has its values between commas or spaces."""
    if (items := as_list(cell)) is not None:
        return items
    if not isinstance(cell, str) or cell.lstrip().startswith(("['", '["')):
        return []
    text = cell.strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    items = [item.strip() for item in text.split(",")]
    if len(items) == words and all(len(item.split()) == 1 for item in items):
        return items
    return split_tokens(text)


@dataclass
class _Tally:
    """What the cells of one column were found to be."""

    style: NumberStyle = field(default_factory=NumberStyle)
    filled: int = 0
    lists: int = 0
    fitting: int = 0  # have a value for each word
    long: int = 0  # stand beside more than one word
    long_and_fitting: int = 0
    spellings: dict[str, str] = field(default_factory=dict)  # the first of each label
    lookalikes: tuple[str, str] | None = None  # which differ only in case or a full stop

    def add(self, cell: object, words: int) -> None:
        if is_missing(cell):
            return
        fits = len(word_values(cell, words)) == words
        self.style.add(cell)
        self.filled += 1
        self.lists += as_list(cell) is not None
        self.fitting += fits
        self.long += words > 1
        self.long_and_fitting += fits and words > 1
        if len(self.spellings) > _FEW_CLASSES:
            self.lookalikes = None
        elif label := as_label(cell):
            folded = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if (first := self.spellings.setdefault(folded, label)) != label:
                self.lookalikes = first, label

    @property
    def has_lists(self) -> bool:
        return self.lists > self.filled / 2

    def labels_words(self, name: str, *, tokenised: bool) -> bool:
        """Beside raw text, only a telling name shows that spaces part labels, and not words."""
        if not self.long:
            return self.has_lists and self.fitting == self.filled
        if self.has_lists or _WORD_LABELS.fullmatch(name):
            return self.long_and_fitting >= self.long / 2 and not self.style.is_numeric
        return tokenised and self.fitting == self.filled and not self.style.is_numeric


@dataclass(frozen=True)
class LabelColumns:
    """The columns beside the sentences, as all the rows show them to be."""

    of_words: Sequence[str]
    of_sentences: dict[str, NumberStyle]

    @classmethod
    def survey(cls, records: Records, source: SentenceSource) -> "LabelColumns":
        tallies: dict[str, _Tally] = defaultdict(_Tally)
        place = records.place
        words: list[str] = []
        for number, row in records.read():
            place = f"{records.place}:{number}"
            words = source.words(place, row)
            for name, cell in row.items():
                if name not in (source.text, source.tokens):
                    tallies[name].add(cell, len(words))
        if records.header and _TOTALS.fullmatch(" ".join(words)):
            raise InputError(
                f"{place}: the last row, {' '.join(words)!r}, looks like a spreadsheet's totals. "
                "Remove it or, if it is a sentence, move it up."
            )
        tokenised = source.tokens is not None
        of_words = [n for n, tally in tallies.items() if tally.labels_words(n, tokenised=tokenised)]
        others = {name: tally for name, tally in tallies.items() if name not in of_words}
        styles = [tally.style for tally in others.values()]
        semicolons = records.header is not None and records.header.separator == ";"
        _settle_decimal_mark(styles, semicolons=semicolons)
        commas_likely = semicolons or any(s.is_numeric and not s.point for s in styles)
        for name, tally in others.items():
            if doubt := _doubt(tally, commas_likely=commas_likely):
                warn_once(f"{records.place}: the column {name} {doubt}")
        return cls(of_words, {name: tally.style for name, tally in others.items()})


def _settle_decimal_mark(styles: Sequence[NumberStyle], *, semicolons: bool) -> None:
    """A column that leaves its decimal mark in doubt has that of the others, if they agree.

    So must the separator, which is a semicolon where the comma is the decimal mark.
    """
    point = any(style.is_numeric and not style.comma for style in styles)
    comma = any(style.is_numeric and not style.point for style in styles)
    for style in styles:
        if style.ambiguous_value and point != comma and comma == semicolons:
            style.point = point
            style.comma = comma


def _doubt(tally: _Tally, *, commas_likely: bool) -> str | None:
    style = tally.style
    if tally.has_lists:
        return (
            "has lists, but not of one value for each word, so each is kept whole as a "
            "sentence's label. For labels of words, give those words in a column named tokens."
        )
    if (number := style.ambiguous_value) and ("," in number or commas_likely):
        return (
            f"has numbers such as {number}, which may be fractions or thousands, and they are "
            "kept as written. Write a fraction with a point, and thousands with no mark."
        )
    if tally.lookalikes:
        return (
            f"has both {tally.lookalikes[0]!r} and {tally.lookalikes[1]!r}, which are read as two "
            "labels. If they are one, spell them alike."
        )
    if style.missing_mark and not style.is_numeric:
        return (
            f"has the value {style.missing_mark}, which is read as a label. "
            "If it marks a missing one, leave those cells empty."
        )
    return None


def _is_word(item: object) -> bool:
    is_text = isinstance(item, str) and bool(item.strip(" \t\r\n")) and not NOT_TEXT.search(item)
    return is_text or isinstance(item, int)


def _may_hold_sentences(name: str, sample: Sequence[Fields]) -> bool:
    """Under a usual name, a table may also count the words, or have a single one in each row."""
    cells = [row.get(name) for row in sample if not is_missing(row.get(name))]
    if name not in (*TEXT_NAMES, *TOKENS_NAMES) or (cells and all(map(is_number, cells))):
        return False
    if name in TEXT_NAMES or _is_listed(name, sample) or len(cells) < 2:
        return True
    return any(len(split_tokens(str(cell))) > 1 for cell in cells)


def _lists_sentences(name: str, sample: Sequence[Fields]) -> bool:
    items = [str(item) for row in sample for item in as_list(row.get(name)) or ()]
    return _is_listed(name, sample) and sum(" " in item.strip() for item in items) > len(items) / 2


def _is_listed(name: str, sample: Sequence[Fields]) -> bool:
    """Among tokens, a bracket opens a list even if it cannot be read, which is then an error."""
    cells = [row.get(name) for row in sample if not is_missing(row.get(name))]
    lists = sum(
        as_list(cell) is not None
        or (name in TOKENS_NAMES and bool(re.match(r"\s*\[\S", str(cell))))
        for cell in cells
    )
    return lists > 0 and lists >= len(cells) / 2


def _spell_alike(text: str, tokens: str, sample: Sequence[Fields]) -> bool:
    def letters(cell: object) -> str:
        return re.sub(r"\s", "", "".join(map(str, as_list(cell) or [cell])))

    return sum(letters(r.get(text)) == letters(r.get(tokens)) for r in sample) >= len(sample) / 2


def _no_text_column(place: str, records: Records) -> InputError:
    header = records.header
    if header and header.line and not all(map(looks_like_a_name, header.names)):
        return _no_header(place, header.names)
    names = list(records.first()[1])
    rows = [row for _, row in islice(records.read(), _SAMPLE_ROWS)]
    lengths = {name: sum(len(split_tokens(str(row.get(name)))) for row in rows) for name in names}
    cause = f"{place}: no column with a usual name, such as text or tokens, holds the sentences."
    if not names:
        return InputError(f"{cause} Add one.")
    longest = max(names, key=lengths.__getitem__)
    remedy = f"Name the one that does, as in {argument('text_column', longest)}."
    if len(rows) > 1 and lengths[longest] <= len(rows):
        remedy += (
            " But if each row is one word, put a blank line after each sentence, and use "
            f"{argument('format', 'columns')}."
        )
    return InputError(f"{cause} The columns are {', '.join(names[:20])}. {remedy}")


def _no_header(place: str, cells: Collection[str]) -> InputError:
    longest = max(cells, key=len)
    names = [f"column{n}" for n in range(1, len(cells) + 1)]
    names[list(cells).index(longest)] = "text"
    return InputError(
        f"{place}: the table has no header, as its first row holds {reprlib.repr(longest)}. "
        f"Add one, or name the columns, as in {argument('format', 'table')} "
        f"{argument('columns', names)}."
    )
