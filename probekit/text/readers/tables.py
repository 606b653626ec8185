"""Tables and records of sentences, with any labels for the sentences or for their words."""

import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from probekit.runtime.errors import InputError
from probekit.runtime.limits import check_words
from probekit.runtime.textfiles import NumberedLine, warn_once
from probekit.text.column_names import (
    FIELD_HEADINGS,
    STORED_FOR_SENTENCES,
    STORED_FOR_WORDS,
    safe_name,
)
from probekit.text.readers import snli
from probekit.text.readers.cells import NOT_TEXT, as_label, is_missing
from probekit.text.readers.delimited import (
    Header,
    count_cells,
    find_header,
    looks_like_a_name,
    top_lines,
)
from probekit.text.readers.frames import is_parquet
from probekit.text.readers.plain import RawText
from probekit.text.readers.records import (
    Fields,
    Records,
    TableRules,
    file_records,
    frame_records,
    is_json,
)
from probekit.text.readers.table_columns import (
    TEXT_NAMES,
    TOKENS_NAMES,
    LabelColumns,
    SentenceSource,
    word_values,
)
from probekit.text.sentence import Sentence
from probekit.text.writing import Writing

_SENTENCE_FIELDS = {"label": ("label",), "split": ("split",), "id": ("id", "sent_id")}
_SPLITS = {
    **dict.fromkeys(["train", "training", "tr"], "train"),
    **dict.fromkeys(["dev", "development", "validation", "valid", "val", "va"], "dev"),
    **dict.fromkeys(["test", "testing", "te"], "test"),
}


def table_kind(path: Path) -> Literal["snli", "table"] | None:
    """Tell from its content whether a file is a table of pairs, one of sentences, or neither."""
    top = [] if is_parquet(path) else top_lines(path)
    if is_parquet(path) or is_json(top):
        _, first = file_records(path, _rules(None)).first()
        return "snli" if snli.sentence_keys(first) else "table"
    header = find_header(top, snli.names_a_pair)
    if header and (header.line == top[0][0] or header.separator == "\t" or _rows_fit(header, top)):
        return "snli"
    return "table" if _starts_a_table(top) else None


def read_table(
    path: Path, text_column: str | None = None, columns: Sequence[str] = ()
) -> Iterator[Sentence | RawText]:
    """Yield a sentence for each row of CSV, TSV, JSON lines or Parquet.

    By default the sentences are in the column with a usual name. ``columns`` names the columns of
    a file that has no header, with ``_`` for one to skip.
    """
    yield from _sentences(file_records(path, _rules(text_column), columns), text_column)


def read_frame(given: object, text_column: str | None = None) -> Iterator[Sentence | RawText]:
    """Yield a sentence for each row of a data frame or dataset, or for each dictionary."""
    yield from _sentences(frame_records(given, _rules(text_column)), text_column)


def _rules(text_column: str | None) -> TableRules:
    names = {*TEXT_NAMES, *TOKENS_NAMES} if text_column is None else {safe_name(text_column)}

    def is_header(cells: Sequence[str]) -> bool:
        return any(safe_name(c) in names and (text_column or looks_like_a_name(c)) for c in cells)

    return TableRules(is_header=is_header, needed=frozenset({*names, "label", "split"}))


def _starts_a_table(top: Sequence[NumberedLine]) -> bool:
    """Running text may have "text" between commas too, so the rows must bear the header out."""
    header = find_header(top, _rules(None).is_header)
    if header is None or not all(map(looks_like_a_name, header.names)):
        return False
    if len(header.names) == 1:
        return header.line == top[0][0] and header.names[0].strip() in ("text", "sentence")
    above = [text for number, text in top if number < header.line]
    if any(
        len(text.strip(header.separator).split(header.separator)) >= header.width > 1
        for text in above
    ):
        return False
    return _rows_fit(header, top)


def _rows_fit(header: Header, top: Sequence[NumberedLine]) -> bool:
    below = [count_cells(line, header.separator) for line in top if line[0] > header.line]
    return below.count(len(header.names)) >= len(below) / 2


def _sentences(records: Records, text_column: str | None) -> Iterator[Sentence | RawText]:
    source = SentenceSource.find(records, text_column)
    labels = LabelColumns.survey(records, source)
    word_names = _stored_names(labels.of_words, FIELD_HEADINGS, STORED_FOR_WORDS)
    sentence_names = _stored_names([*labels.of_sentences], _SENTENCE_FIELDS, STORED_FOR_SENTENCES)
    wordless = []
    for number, row in records.read():
        place = f"{records.place}:{number}"
        words = source.words(place, row)
        check_words(len(words), place)
        if not words:
            wordless.append(place)
            continue
        values = {
            sentence_names[name]: _checked(place, name, style.label(row.get(name)))
            for name, style in labels.of_sentences.items()
        }
        known = _sentence_fields(place, values, f"{records.name}:{number}")
        if source.tokens is None and not word_names:
            yield RawText(source.written(place, row), **known)
            continue
        text = row.get(source.text or "")
        writing = Writing.in_text(words, text) if isinstance(text, str) else None
        annotations = _word_fields(place, row, word_names, len(words))
        yield Sentence(tuple(words), **annotations, **known, _writing=writing)
    if wordless:
        warn_once(f"{wordless[0]} has no words. Such rows are left out: {len(wordless):,} in all.")


def _stored_names(
    columns: Sequence[str], fields: Mapping[str, Sequence[str]], reserved: Sequence[str]
) -> dict[str, str]:
    """Name each column as the field that it fills, or else as itself, if that is not reserved."""
    stored = {}
    for field, names in fields.items():
        if name := next((name for name in names if name in columns), None):
            stored[name] = field
    for name in columns:
        if name not in stored:
            stored[name] = safe_name(name, [*reserved, *columns]) if name in reserved else name
    return stored


def _sentence_fields(place: str, values: dict[str, str | None], row_id: str) -> dict[str, Any]:
    split = values.get("split")
    if split is not None and split.lower() not in _SPLITS:
        raise InputError(
            f"{place}: the split is {reprlib.repr(split)}. Write train, dev or test. "
            "If the column means something else, give it another name."
        )
    return {
        "id": values.get("id") or row_id,
        "label": values.get("label"),
        "split": split and _SPLITS[split.lower()],
        "sentence_columns": {n: v for n, v in values.items() if v and n not in _SENTENCE_FIELDS},
    }


def _word_fields(place: str, row: Fields, names: Mapping[str, str], words: int) -> dict[str, Any]:
    fields: dict[str, Any] = {"word_columns": {}}
    for name, stored in names.items():
        if is_missing(row.get(name)):
            continue
        items = word_values(row[name], words)
        if len(items) != words:
            raise InputError(
                f"{place}: the sentence has {words} words, but {name} has {len(items)} values. "
                'Give one for each word, as in ["DT", null, "VBD"], where null is a missing one.'
            )
        values = tuple(_checked(place, name, as_label(item)) for item in items)
        if stored not in FIELD_HEADINGS:
            fields["word_columns"][stored] = values
        elif stored == "head":
            fields["head"] = _heads(place, name, values)
        else:
            fields[stored] = tuple(None if value == "_" else value for value in values)
    return fields


def _heads(place: str, name: str, values: Sequence[str | None]) -> tuple[int | None, ...]:
    heads: list[int | None] = []
    for word, value in enumerate(values, start=1):
        if value == "None":
            raise InputError(
                f"{place}: {name} gives word {word} the head 'None'. Hugging Face's treebanks mark "
                "so the multiword tokens and empty nodes, which are no words, and which the other "
                "heads do not count. Use the treebank's CoNLL-U file or, for a missing head, null."
            )
        if value in (None, "_"):
            heads.append(None)
        elif re.fullmatch("[0-9]{1,9}", value) and word != int(value) <= len(values):
            heads.append(int(value))
        else:
            raise InputError(
                f"{place}: {name} gives word {word} the head {reprlib.repr(value)}. Count the "
                "words from 1, with 0 for the root, or give the column another name."
            )
    return tuple(heads)


def _checked(place: str, name: str, label: str | None) -> str | None:
    if label and NOT_TEXT.search(label):
        raise InputError(f"{place}: {name} is {reprlib.repr(label)}, not text. Mend or remove it.")
    return label
