"""The input formats, and which of them a file is taken to be in."""

import logging
import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from pathlib import Path

from probekit.runtime.archives import plain_name
from probekit.runtime.errors import InputError, argument
from probekit.runtime.textfiles import read_lines
from probekit.text.readers.conllu import read_conllu
from probekit.text.readers.penn import read_penn
from probekit.text.readers.plain import (
    RawText,
    ends_sentence,
    read_prose,
    read_sentence_lines,
    read_token_lines,
)
from probekit.text.readers.senteval import is_senteval_row, read_senteval
from probekit.text.readers.snli import is_header, read_snli
from probekit.text.readers.tables import TITLE_LINES
from probekit.text.sentence import Sentence
from probekit.text.settings import InputSettings

_log = logging.getLogger(__name__)

READERS: dict[str, Callable[[Path], Iterator[Sentence | RawText]]] = {
    "conllu": read_conllu,
    "penn": read_penn,
    "lines": read_sentence_lines,
    "tokens": read_token_lines,
    "prose": read_prose,
    "snli": read_snli,
    "senteval": read_senteval,
}
_SUFFIXES = {
    **dict.fromkeys([".conllu", ".conll"], "conllu"),
    **dict.fromkeys([".mrg", ".ptb"], "penn"),
    **dict.fromkeys([".jsonl", ".tsv", ".csv"], "snli"),
}
_TABLES = {
    "conllu": "CoNLL-U",
    "penn": "bracketed trees",
    "snli": "a table of SNLI pairs",
    "senteval": "a SentEval file",
}
_PLAIN = {
    "table": "a table (keep only its sentences, or convert it to CoNLL-U)",
    "tokens": "tokenised text (use --format tokens)",
    "prose": "running prose (use --format prose)",
}
_PENN_START = re.compile(r"\s*\(\s*\([A-Z]+\b|\s*\([A-Z]+\s+\([A-Z]|\(ROOT\s*$")
_CONLLU_LINE = re.compile(r"# sent_id =.*|[0-9][-.0-9]*(\t[^\t]*){9}")
_SPACED_END = re.compile(r" [.!?]\s*$")
_INNER_END = re.compile(r"[a-z]{3}[.!?] +[A-Z]")


def read_file(path: Path, format: str, settings: InputSettings) -> Iterator[Sentence | RawText]:
    """Read a file in the given format, with those of the settings that it takes."""
    return read_snli(path, trees=settings.trees) if format == "snli" else READERS[format](path)


def choose_format(path: Path, given: str | None) -> tuple[str, str | None]:
    """Return the format, as given or by the file's name, and any doubt that its start raises."""
    format = given or _SUFFIXES.get(Path(plain_name(path)).suffix)
    if format in _TABLES:
        return format, None
    lines = _first_lines(path)
    if not given and any("\t" in line and is_header(line) for line in lines[: TITLE_LINES + 1]):
        return "snli", None  # which is released as .txt
    table = _table_format(lines)
    if table == "senteval" and not given:
        return "senteval", None  # likewise
    if table:
        raise InputError(
            f"{path} looks like {_TABLES[table]}, not plain text. "
            f"Use {argument('format', table)}. To mix it "
            "with plain text, first turn that into a .conllu file with `probekit annotate`."
        )
    if given or not (likeness := _likeness(lines)):
        return given or "lines", None
    doubt = f"{path.name} was read as one raw sentence a line, but looks like {_PLAIN[likeness]}."
    _log.warning(f"{doubt} If the reading is right, say so with {argument('format', 'lines')}.")
    return "lines", doubt


def doubt_running_text(path: Path, format: str) -> str | None:
    """Refuse a file that is not plain text, and return any doubt that its start raises."""
    lines = _first_lines(path)
    if table := _table_format(lines):
        raise InputError(f"{path} looks like {_TABLES[table]}, not running text. Leave it out.")
    likeness = _likeness(lines)
    if likeness and likeness != format:
        return f"{path} is read in the format {format}, but looks like {_PLAIN[likeness]}."
    return None


def _first_lines(path: Path) -> list[str]:
    return list(islice((line for _, line in read_lines(path) if line.strip()), 300))


def _table_format(lines: list[str]) -> str | None:
    if any(map(_CONLLU_LINE.fullmatch, lines)):
        return "conllu"
    if lines and is_senteval_row(lines[0]):
        return "senteval"
    if lines and _PENN_START.match(lines[0]):
        return "penn"
    return "snli" if any(map(is_header, lines[: TITLE_LINES + 1])) else None


def _likeness(lines: list[str]) -> str | None:
    def most(test: Callable[[str], object]) -> bool:
        return sum(bool(test(line)) for line in lines) > len(lines) / 2

    if most(lambda line: "\t" in line.strip() or line.startswith('{"')):
        return "table"
    if most(_SPACED_END.search):
        return "tokens"
    run_on = sum(not ends_sentence(a) and b.lstrip()[0].islower() for a, b in pairwise(lines))
    wrapped = run_on > len(lines) / 4 and any(map(ends_sentence, lines))
    return "prose" if wrapped or most(_INNER_END.search) else None
