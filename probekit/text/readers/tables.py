"""Records from JSON lines, or from a table with a header."""

import csv
import json
import logging
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from probekit.runtime.errors import InputError
from probekit.runtime.textfiles import read_lines

Fields = dict[str, Any]
_Lines = Iterator[tuple[int, str]]

TITLE_LINES = 10

_log = logging.getLogger(__name__)
_QUOTED = re.compile(r'"[^"]*(""[^"]*)+"')
_QUOTED_COMMA = re.compile(r'(^|\t)"[^"\t,]*,[^"\t]*"(\t|$)')
_SEPARATED = {"\t": "tab", ",": "comma", ";": "semicolon"}


def read_records(
    path: Path, needed: frozenset[str], is_header: Callable[[str], bool]
) -> Iterator[tuple[int, Fields]]:
    """Yield each record with its line number. A few lines of title may stand above a header.

    A row may stop short of the header, as SNLI's do, but not of a column in ``needed``.
    """
    lines = read_lines(path)
    top = []
    filled = 0
    while filled <= TITLE_LINES and (line := next(lines, None)):
        if filled := filled + bool(line[1].strip()):
            top.append(line)
        if is_header(line[1]) and not _is_json(top[0][1]):
            if len(top) > 1:
                _warn_of_title(path, line[0])
            top = [line]
            break
    first = top[0][1] if top else ""
    lines = chain(top, lines)
    if _is_json(first):
        yield from ((n, _json_record(f"{path}:{n}", line)) for n, line in lines if line.strip())
    elif first:
        yield from _table_records(path, lines, first, needed)


def as_key(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def _is_json(line: str) -> bool:
    return line.lstrip().startswith("{")


@cache  # a file is read more than once
def _warn_of_title(path: Path, number: int) -> None:
    _log.warning(f"{path}:{number} is the header, so what stands above it is taken for a title.")


@cache
def _warn_of_quotes(path: Path) -> None:
    _log.warning(
        f"{path}: a field with a comma stands in quotation marks, which are read as text, as in "
        "SNLI. If a spreadsheet added them, save the table as CSV."
    )


def _json_record(place: str, line: str) -> Fields:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not valid JSON ({error}). Mend or remove the line.") from error
    if not isinstance(record, dict):
        raise InputError(f"{place}: expected a JSON object. Give one pair on each line.")
    return {as_key(key): value for key, value in record.items()}


def _table_records(
    path: Path, lines: _Lines, first: str, needed: frozenset[str]
) -> Iterator[tuple[int, Fields]]:
    separator = "\t" if "\t" in first else max(",;", key=first.count)
    # In SNLI's tab-separated files a quotation mark is text, and need not be closed.
    quoted = separator != "\t" or first.startswith('"')
    rows = _quoted(path, lines, separator) if quoted else ((n, _fields(path, s)) for n, s in lines)
    start, names = next(rows)
    header = list(map(as_key, names))
    if twice := [name for name in sorted(needed) if header.count(name) > 1]:
        raise InputError(f"{path}:{start}: two columns are named {twice[0]}. Rename or remove one.")
    shortest = max((i + 1 for i, name in enumerate(header) if name in needed), default=0)
    if not shortest:
        yield start, dict.fromkeys(header)  # so that the caller can say what it lacks
    for number, fields in rows:
        if not "".join(fields).strip():
            continue
        if not shortest <= len(fields) <= len(header):
            raise InputError(
                f"{path}:{number}: the row has {len(fields)} {_SEPARATED[separator]}-separated "
                f"fields, but the header has {len(header)}. Mend or remove the line."
            )
        yield number, dict(zip(header, fields, strict=False))


def _fields(path: Path, line: str) -> list[str]:
    """Split at tabs. A spreadsheet quotes a field that holds a quotation mark, and doubles it."""
    if _QUOTED_COMMA.search(line):
        _warn_of_quotes(path)
    return [
        field[1:-1].replace('""', '"') if _QUOTED.fullmatch(field) else field
        for field in line.split("\t")
    ]


def _quoted(path: Path, lines: _Lines, separator: str) -> Iterator[tuple[int, list[str]]]:
    start, first = next(lines)
    text = (f"{line}\n" for line in chain([first], (line for _, line in lines)))
    reader = csv.reader(text, delimiter=separator, strict=True, skipinitialspace=True)
    number = start
    try:
        for fields in reader:
            yield number, fields
            number = start + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}:{number}: the row's quotation marks do not pair up ({error}). "
            "Quote the whole field, and double each mark inside it."
        ) from error
