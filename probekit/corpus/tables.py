"""Records from JSON lines, or from a table with a header."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from probekit.errors import InputError
from probekit.textfiles import read_lines

Record = dict[str, Any]
_Lines = Iterator[tuple[int, str]]

_QUOTED = re.compile(r'"[^"]*(""[^"]*)+"')
_SEPARATED = {"\t": "tab", ",": "comma", ";": "semicolon"}


def read_records(path: Path, needed: frozenset[str]) -> Iterator[tuple[int, Record]]:
    """Yield each record with its line number. Keys are lowercased.

    A row may stop short of the header, as SNLI's do, but not of a column in ``needed``.
    """
    lines = read_lines(path)
    number, first = next(((n, line) for n, line in lines if line.strip()), (0, ""))
    lines = chain([(number, first)], lines)
    if first.lstrip().startswith("{"):
        yield from ((n, _json_record(f"{path}:{n}", line)) for n, line in lines if line.strip())
    elif first:
        yield from _table_records(path, lines, first, needed)


def _json_record(place: str, line: str) -> Record:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not valid JSON ({error}). Mend or remove the line.") from error
    if not isinstance(record, dict):
        raise InputError(f"{place}: expected a JSON object. Give one pair on each line.")
    return {key.lower(): value for key, value in record.items()}


def _table_records(
    path: Path, lines: _Lines, first: str, needed: frozenset[str]
) -> Iterator[tuple[int, Record]]:
    separator = "\t" if "\t" in first else max(",;", key=first.count)
    # In SNLI's tab-separated files a quotation mark is text, and need not be closed.
    quoted = separator != "\t" or first.startswith('"')
    rows = _quoted(path, lines, separator) if quoted else ((n, _fields(s)) for n, s in lines)
    start, names = next(rows)
    header = [name.strip().lower() for name in names]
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


def _fields(line: str) -> list[str]:
    """Split at tabs. A spreadsheet quotes a field that holds a quotation mark, and doubles it."""
    return [
        field[1:-1].replace('""', '"') if _QUOTED.fullmatch(field) else field
        for field in line.split("\t")
    ]


def _quoted(path: Path, lines: _Lines, separator: str) -> Iterator[tuple[int, list[str]]]:
    start, first = next(lines)
    text = (f"{line}\n" for line in chain([first], (line for _, line in lines)))
    reader, number = csv.reader(text, delimiter=separator, strict=True), start
    try:
        for fields in reader:
            yield number, fields
            number = start + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}:{number}: the row's quotation marks do not pair up ({error}). "
            "Quote the whole field, and double each mark inside it."
        ) from error
