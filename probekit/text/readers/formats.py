"""The input formats, and which of them a file is taken to be in."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

from probekit.runtime.archives import plain_name
from probekit.runtime.errors import InputError, argument
from probekit.runtime.textfiles import first_lines
from probekit.text.readers.columns import naming_advice, read_columns
from probekit.text.readers.conllu import read_conllu
from probekit.text.readers.layouts import find_layout
from probekit.text.readers.likeness import (
    PERHAPS_TABLE,
    Likeness,
    kind_of_text,
    other_than_text,
    word_format,
)
from probekit.text.readers.penn import read_penn
from probekit.text.readers.plain import RawText, read_prose, read_sentence_lines, read_token_lines
from probekit.text.readers.preview import preview_rows
from probekit.text.readers.senteval import read_senteval
from probekit.text.readers.snli import read_snli
from probekit.text.readers.tables import read_table
from probekit.text.readers.tagged import read_tagged
from probekit.text.sentence import Sentence
from probekit.text.settings import RUNNING_TEXT, InputSettings

_log = logging.getLogger(__name__)

READERS: dict[str, Callable[[Path], Iterator[Sentence | RawText]]] = {
    "conllu": read_conllu,
    "columns": read_columns,
    "penn": read_penn,
    "tagged": read_tagged,
    "table": read_table,
    "lines": read_sentence_lines,
    "tokens": read_token_lines,
    "prose": read_prose,
    "snli": read_snli,
    "senteval": read_senteval,
}
_SUFFIXES = {
    **dict.fromkeys([".conllu", ".conll", ".conllx", ".conllup"], "conllu"),
    **dict.fromkeys([".iob", ".iob2", ".bio"], "columns"),
    **dict.fromkeys([".mrg", ".ptb"], "penn"),
    **dict.fromkeys([".csv", ".tsv", ".json", ".jsonl", ".parquet"], "table"),
}
_KINDS_OF_TEXT = {
    "tokens": "tokenised text (use --format tokens)",
    "prose": "running prose (use --format prose)",
}


def read_file(path: Path, format: str, settings: InputSettings) -> Iterator[Sentence | RawText]:
    """Read a file in the given format, with those of the settings that it takes."""
    if format == "columns":
        return read_columns(path, settings.column_names)
    if format == "table":
        return read_table(path, settings.text_column, settings.column_names)
    if format == "snli":
        return read_snli(path, trees=settings.trees)
    return READERS[format](path)


def choose_format(path: Path, given: str | None) -> tuple[str, str | None]:
    """Return the format, as given or by the file's name and content, and any doubt about it."""
    if given in RUNNING_TEXT:
        if doubt := _check_is_text(path, given, _how_to_read):
            _log.warning(doubt)
        return given, None
    format = given or _format_by_name(path)
    if format == "conllu":
        return word_format(preview_rows(first_lines(path))), None
    if format is not None and (given or format != "table"):
        return format, None

    likeness = other_than_text(path)
    if likeness and likeness.format and (likeness.is_certain or format == "table"):
        return likeness.format, None
    if format == "table":
        return format, None
    if likeness:
        raise InputError(
            f"{path} looks like {likeness.description}, not running text. "
            f"{_how_to_read(path, likeness)} If it does have a sentence on each line, say so with "
            f"{argument('format', 'lines')}."
        )
    return "lines", _doubt_of_lines(path)


def doubt_running_text(path: Path, format: str) -> str | None:
    """Refuse a file that is not running text, and return any doubt that its start raises."""
    if doubt := _check_is_text(path, format, lambda *_: "Leave it out, or keep only its text."):
        return doubt
    kind = kind_of_text(path)
    if kind and kind != format:
        return f"{path} is read in the format {format}, but looks like {_KINDS_OF_TEXT[kind]}."
    return None


def _format_by_name(path: Path) -> str | None:
    return _SUFFIXES.get(Path(plain_name(path)).suffix)


def _check_is_text(path: Path, format: str, remedy: Callable[[Path, Likeness], str]) -> str | None:
    """Refuse what is certainly not running text. Return a doubt about what may not be."""
    likeness = other_than_text(path)
    if likeness is None and _format_by_name(path) == "table":
        likeness = PERHAPS_TABLE
    if likeness is None:
        return None
    if likeness.is_certain:
        raise InputError(
            f"{path} looks like {likeness.description}, not running text. {remedy(path, likeness)}"
        )
    return (
        f"{path} is read in the format {format}, but looks like {likeness.description}. "
        f"{remedy(path, likeness)}"
    )


def _how_to_read(path: Path, likeness: Likeness) -> str:
    if likeness.format is None:
        return "No format reads that. Keep only its sentences, or make a table of it."
    if likeness.format == "columns":
        preview = preview_rows(first_lines(path))
        if not find_layout(preview).known:
            return naming_advice(preview)
    use_format = f"Use {argument('format', likeness.format)}."
    if likeness.format == "table":
        try:
            next(read_table(path), None)
        except InputError as error:  # which says what else the table needs
            return f"{use_format} {error}"
    return use_format


def _doubt_of_lines(path: Path) -> str | None:
    kind = kind_of_text(path)
    if kind is None:
        return None
    doubt = (
        f"{path.name} was read as one raw sentence a line, but looks like {_KINDS_OF_TEXT[kind]}."
    )
    _log.warning(f"{doubt} If the reading is right, say so with {argument('format', 'lines')}.")
    return doubt
