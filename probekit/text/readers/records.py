"""A table's rows as dictionaries, whether it is CSV, TSV, JSON, Parquet or a Python object."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from probekit.runtime.errors import InputError
from probekit.runtime.textfiles import NumberedLine, read_lines
from probekit.text.column_names import SKIP, safe_name
from probekit.text.readers.delimited import (
    Header,
    IsHeader,
    find_header,
    given_header,
    guess_header,
    is_labelled_row,
    read_cells,
    top_lines,
    warn_of_title,
    wrong_width,
)
from probekit.text.readers.frames import frame_rows, is_parquet, parquet_rows

Fields = dict[str, Any]  # a row's values, by the safe names of their columns
NumberedRows = Iterator[tuple[int, Fields]]

_JSON_LINE = re.compile(r'\s*\{\s*("|\}|$)')
_JSON_ARRAY = re.compile(r'\s*\[\s*\{\s*"')


@dataclass(frozen=True, kw_only=True)
class TableRules:
    """What a reader expects of a table.

    No ``needed`` column may occur twice. With ``short_rows``, a row may stop after the last of
    them. ``mend`` takes the column names and a row's cells, and returns the cells that fit them.
    """

    is_header: IsHeader
    needed: frozenset[str]
    short_rows: bool = False
    mend: Callable[[Sequence[str], list[str]], list[str]] | None = None


@dataclass(frozen=True, kw_only=True)
class Records:
    """Rows that can be read again, each numbered by its line or, without lines, from 1."""

    place: str  # for messages
    name: str  # for the rows' ids
    read: Callable[[], NumberedRows]
    header: Header | None = None  # only a table in text has one
    header_is_a_row: bool = False  # though it has a name that the reader knows

    def first(self) -> tuple[int, Fields]:
        """Return the header, with no values, or else the first row."""
        if self.header:
            return self.header.line or 1, dict.fromkeys(column_keys(self.header.names))
        if row := next(self.read(), None):
            return row
        raise InputError(f"{self.place} has no rows. Check the step that made it.")


def file_records(path: Path, rules: TableRules, columns: Sequence[str] = ()) -> Records:
    """Open a table of any kind. ``columns`` names the columns of one in text that has no header."""
    place = str(path)
    if is_parquet(path):
        return _typed(place, path.name, lambda: enumerate(parquet_rows(path), start=1), rules)
    top = top_lines(path)
    if not top:
        raise InputError(f"{path} holds no sentences. Check the step that made it.")
    if is_json(top):
        objects = _json_array if top[0][1].lstrip().startswith("[") else _json_lines
        return _typed(place, path.name, lambda: objects(path), rules)
    found = find_header(top, rules.is_header)
    is_a_row = found is not None and is_labelled_row(found, top, rules.is_header)
    if columns:
        header = given_header(path, top, columns, rules.is_header)
    elif found and not is_a_row:
        header = found
        if header.line > top[0][0]:
            warn_of_title(path, header.line)
    else:
        header = guess_header(top)  # so that the reader can say what it lacks
    return Records(
        place=place,
        name=path.name,
        read=lambda: _delimited(path, header, rules),
        header=header,
        header_is_a_row=is_a_row and header == found,
    )


def frame_records(given: object, rules: TableRules) -> Records:
    """Take a data frame, a Hugging Face dataset or any dictionaries."""
    rows = frame_rows(given)
    return _typed("table", "table", lambda: enumerate(rows, start=1), rules)


def is_json(top: Sequence[NumberedLine]) -> bool:
    """Tell whether a file starts as an array of objects, or as JSON lines below any stray line."""
    start = "".join(text for _, text in top[:3])
    return any(_JSON_LINE.match(text) for _, text in top[:2]) or bool(_JSON_ARRAY.match(start))


@lru_cache(maxsize=64)  # JSON repeats the names in every row
def column_keys(names: tuple[object, ...]) -> tuple[str, ...]:
    """Spell names in lower case, with ``_`` for spaces and signs, and number those that repeat."""
    keys: dict[str, None] = {}
    for name in names:
        keys[safe_name(str(name), keys)] = None
    return tuple(keys)


@lru_cache(maxsize=64)
def _repeated(names: tuple[object, ...], needed: frozenset[str]) -> str | None:
    spelt = [safe_name(str(name)) for name in names]
    return next((name for name in sorted(needed) if spelt.count(name) > 1), None)


def _checked_keys(place: str, names: tuple[object, ...], rules: TableRules) -> tuple[str, ...]:
    if twice := _repeated(names, rules.needed):
        raise InputError(f"{place}: two columns are named {twice}. Rename or remove one.")
    return column_keys(names)


def _typed(
    place: str,
    name: str,
    objects: Callable[[], Iterable[tuple[int, Mapping[Any, Any]]]],
    rules: TableRules,
) -> Records:
    def read() -> NumberedRows:
        for number, row in objects():
            keys = _checked_keys(f"{place}:{number}", tuple(row), rules)
            yield number, dict(zip(keys, row.values(), strict=True))

    return Records(place=place, name=name, read=read)


def _delimited(path: Path, header: Header, rules: TableRules) -> NumberedRows:
    keys = _checked_keys(f"{path}:{header.line or 1}", header.names, rules)
    named = [n for n, name in enumerate(header.names) if name.strip()]
    required = [n for n in named if keys[n] in rules.needed] if rules.short_rows else named
    shortest = max(required, default=0) + 1
    skipped = [key for key, name in zip(keys, header.names, strict=True) if name == SKIP]
    named_keys = keys[: max(named, default=0) + 1]
    for number, cells in read_cells(path, header):
        if rules.mend:
            cells = rules.mend(named_keys, cells)
        if not shortest <= len(cells) <= len(keys):
            raise wrong_width(f"{path}:{number}", len(cells), header)
        fields = dict(zip(keys, cells, strict=False))
        for key in skipped:
            fields.pop(key, None)
        yield number, fields


def _json_lines(path: Path) -> Iterator[tuple[int, Mapping[str, Any]]]:
    for number, line in read_lines(path):
        if line.strip():
            place = f"{path}:{number}"
            yield number, _json_object(place, _parse_json(place, line))


def _json_array(path: Path) -> Iterator[tuple[int, Mapping[str, Any]]]:
    items = _parse_json(str(path), "\n".join(line for _, line in read_lines(path)))
    for number, item in enumerate(items, start=1):
        yield number, _json_object(f"{path}:{number}", item)


def _parse_json(place: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{place}: not valid JSON ({error}). Mend it, with each row's object on one line."
        ) from error


def _json_object(place: str, item: object) -> Mapping[str, Any]:
    if not isinstance(item, dict):
        raise InputError(f"{place}: expected a JSON object. Give one object for each row.")
    return item
