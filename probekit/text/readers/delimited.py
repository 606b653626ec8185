"""Tables in text, as spreadsheets and scripts save them: the header, the separator, the quoting."""

import csv
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile, islice, pairwise
from pathlib import Path

from probekit.runtime.archives import plain_name
from probekit.runtime.errors import InputError, argument
from probekit.runtime.limits import LINE_CHARACTERS
from probekit.runtime.textfiles import read_lines

TITLE_LINES = 10

NumberedLine = tuple[int, str]
IsHeader = Callable[[Sequence[str]], bool]

_log = logging.getLogger(__name__)
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}  # rarest in text first
_QUOTED = re.compile(r'"[^"]*(""[^"]*)*"')
_QUOTED_COMMA = re.compile(r'(^|\t)"[^"\t,]*,[^"\t]*"(\t|$)')
_REASONS_TO_QUOTE = frozenset('",;\n')


@dataclass(frozen=True)
class Header:
    """A table's column names. ``line`` is 0 where they were given, and the file has none."""

    line: int
    names: tuple[str, ...]
    separator: str

    @property
    def width(self) -> int:
        """The number of columns that have a name."""
        return sum(bool(name.strip()) for name in self.names)


def top_lines(path: Path) -> list[NumberedLine]:
    """Return the lines that may be a title or the header, and a few rows."""
    return list(islice((line for line in read_lines(path) if line[1].strip()), TITLE_LINES + 5))


def find_header(top: Sequence[NumberedLine], is_header: IsHeader) -> Header | None:
    """Return the widest line that ``is_header`` knows, since a title may be a column's name too."""
    readings = (
        _split_header(line, mark) for line in top[: TITLE_LINES + 1] for mark in _SEPARATORS
    )
    known = (header for header in readings if is_header(header.names))
    return max(known, key=lambda header: (header.width, len(header.names)), default=None)


def guess_header(top: Sequence[NumberedLine]) -> Header:
    """Return the first line that is split as the next one is, to show in a message."""
    for line, below in pairwise([*top, top[-1]]):
        for separator in _SEPARATORS:
            header = _split_header(line, separator)
            if header.width > 1 and len(header.names) == count_cells(below, separator):
                return header
    return _split_header(top[0], "\t")


def given_header(
    path: Path, top: Sequence[NumberedLine], names: Sequence[str], is_header: IsHeader
) -> Header:
    """Return the header of a file that has none, with the separator that fits its first rows."""
    if find_header(top[:1], is_header):
        raise InputError(
            f"{path}:{top[0][0]} is a header, but {argument('columns')} is for a table that has "
            "none. Leave that out."
        )

    def fitting_rows(separator: str) -> int:
        return sum(count_cells(line, separator) == len(names) for line in top)

    separator = max(_SEPARATORS, key=fitting_rows)
    return Header(
        0, tuple(names), separator if fitting_rows(separator) else guess_header(top).separator
    )


def count_cells(line: NumberedLine, separator: str) -> int:
    return len(_split_header(line, separator).names)


def read_cells(path: Path, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Yield each row below the header with its line number. Empty rows are no rows."""
    lines = _lines_below(path, header)
    if _is_quoted(path, header):
        rows = _quoted_rows(path, lines, header.separator)
    else:
        rows = ((number, _split_at_tabs(path, line)) for number, line in lines)
    for number, cells in rows:
        if header.line and tuple(cells) == header.names:
            warn_once(f"{path}:{number} repeats the header, and is left out.")
        elif "".join(cells).strip():
            yield number, cells


def wrong_width(place: str, cells: int, header: Header) -> InputError:
    """Build the error for a row that has more or fewer cells than the header has names."""
    separator = _SEPARATORS[header.separator]
    expected = "the header has" if header.line else f"{argument('columns')} names"
    remedy = f"End each empty field with a {separator}, and keep a row on one line"
    if cells > len(header.names):
        remedy = f"Save it as CSV, with quotation marks around a field that holds a {separator}"
    return InputError(
        f"{place}: the row has {cells} {separator}-separated fields, but {expected} "
        f"{len(header.names)}. {remedy}, or remove the line."
    )


@cache  # a file is read more than once
def warn_once(message: str) -> None:
    _log.warning(message)


def _split_header(line: NumberedLine, separator: str) -> Header:
    number, text = line
    if separator == "\t":
        names = [_unquote(name) if _QUOTED.fullmatch(name) else name for name in text.split("\t")]
    else:
        start = text[: csv.field_size_limit()]
        names = next(csv.reader([start], delimiter=separator, skipinitialspace=True))
    return Header(number, tuple(names), separator)


def _lines_below(path: Path, header: Header) -> Iterator[NumberedLine]:
    return dropwhile(lambda line: line[0] <= header.line, read_lines(path))


def _is_quoted(path: Path, header: Header) -> bool:
    """In a tab-separated file, as in SNLI's, a quotation mark may be text, and stay unclosed."""
    if header.separator != "\t":
        return True
    if len(header.names) == 1 and plain_name(path).endswith(".csv"):
        return True
    if any(text.startswith('"') for number, text in top_lines(path) if number == header.line):
        return True
    return _quoted_by_a_program(text for _, text in _lines_below(path, header))


def _quoted_by_a_program(lines: Iterator[str]) -> bool:
    """Tell whether all the quotation marks follow a rule, as a spreadsheet's and pandas' do.

    The rule is to quote in every row, or just those cells that hold certain characters.
    """
    reasons = set[frozenset[str]]()  # for each quoted cell, what in it might call for quoting
    tolerated = set[str]()  # what some cell holds without being quoted
    rows = 0
    quoting_rows = 0
    row = ""
    for line in lines:
        row += line
        if row.count('"') % 2:  # a cell goes on in the next line
            row += "\n"
            if len(row) > LINE_CHARACTERS or "\t" in row.rpartition('"')[2]:
                return False
            continue
        if '"' not in row:
            tolerated.update(mark for mark in ",;" if mark in row)
        else:
            quoting_rows += 1
            for cell in row.split("\t"):
                if _QUOTED.fullmatch(cell):
                    reasons.add(_REASONS_TO_QUOTE.intersection(cell[1:-1]))
                elif '"' in cell:
                    return False
                else:
                    tolerated.update(_REASONS_TO_QUOTE.intersection(cell))
        rows += bool(row.strip())
        row = ""
    if row or not reasons:
        return False
    return quoting_rows == rows > 1 or all(reason - tolerated for reason in reasons)


def _split_at_tabs(path: Path, line: str) -> list[str]:
    """Take quotation marks for text, except around a field whose own marks are doubled."""
    if '"' not in line:
        return line.split("\t")
    if _QUOTED_COMMA.search(line):
        warn_once(
            f"{path}: a field with a comma stands in quotation marks, which are read as text, as "
            "in SNLI. If a spreadsheet added them, save the table as CSV."
        )
    return [
        _unquote(cell) if '""' in cell[1:-1] and _QUOTED.fullmatch(cell) else cell
        for cell in line.split("\t")
    ]


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"')


def _quoted_rows(
    path: Path, lines: Iterator[NumberedLine], separator: str
) -> Iterator[tuple[int, list[str]]]:
    numbers: list[int] = []  # of the lines of the row that is being read

    def texts() -> Iterator[str]:
        for number, line in lines:
            numbers.append(number)
            yield f"{line}\n"

    try:
        for cells in csv.reader(texts(), delimiter=separator, strict=True, skipinitialspace=True):
            yield numbers[0], cells
            numbers.clear()
    except csv.Error as error:
        raise InputError(
            f"{path}:{numbers[0]}: the row's quotation marks do not pair up, or a field is too "
            f"long ({error}). Quote the whole field, and double each mark inside it."
        ) from error
