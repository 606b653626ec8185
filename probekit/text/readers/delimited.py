"""Tables in text, as spreadsheets and scripts save them: the header, the separator, the quoting."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, pairwise
from pathlib import Path

from probekit.runtime.archives import plain_name
from probekit.runtime.errors import InputError, argument
from probekit.runtime.limits import LINE_CHARACTERS
from probekit.runtime.textfiles import NumberedLine, first_lines, read_lines, warn_once

TITLE_LINES = 10
QUOTED = re.compile(r'"[^"]*(""[^"]*)*"')  # a whole field, as a spreadsheet quotes it

IsHeader = Callable[[Sequence[str]], bool]

_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}  # rarest in text first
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
    return first_lines(path, TITLE_LINES + 5)


def find_header(top: Sequence[NumberedLine], is_header: IsHeader) -> Header | None:
    """Return the widest line that ``is_header`` knows, since a title may be a column's name too."""
    readings = (
        _split_header(line, mark) for line in top[: TITLE_LINES + 1] for mark in _SEPARATORS
    )
    known = (header for header in readings if is_header(header.names))
    return max(known, key=lambda header: (header.width, len(header.names)), default=None)


def looks_like_a_name(cell: str) -> bool:
    """Tell a column's name from a sentence."""
    return len(cell.split()) <= 3 and not cell.rstrip().endswith((".", "!", "?", "。"))


def is_labelled_row(header: Header, top: Sequence[NumberedLine], is_header: IsHeader) -> bool:
    """Tell whether a header is a row with a label, such as "review", that is also a column's name.

    That column then has single words in every row, and another has the sentences.
    """
    if header.line == top[0][0] and all(map(looks_like_a_name, header.names)):
        return False
    rows = [_split_header(line, header.separator).names for line in top if line[0] != header.line]
    if not rows or any(len(row) != len(header.names) for row in rows):
        return False
    columns = list(zip(*rows, strict=True))
    named = [cells for name, cells in zip(header.names, columns, strict=True) if is_header([name])]
    has_labels = bool(named) and all(map(_are_single_words, named))
    return has_labels and not all(map(_are_single_words, columns))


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
    found = find_header(top[:1], is_header)
    if found and not is_labelled_row(found, top, is_header):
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
            warn_of_repeated_header(path, number)
        elif "".join(cells).strip():
            yield number, cells


def warn_of_title(path: Path, header_line: int) -> None:
    warn_once(f"{path}:{header_line} is the header, so what stands above it is taken for a title.")


def warn_of_repeated_header(path: Path, number: int) -> None:
    warn_once(f"{path}:{number} repeats the header, and is left out.")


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


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"')


def _are_single_words(cells: Sequence[str]) -> bool:
    """Only ASCII counts, since a sentence in another script may have no spaces."""
    return all(cell.isascii() and len(cell.split()) <= 1 for cell in cells)


def _split_header(line: NumberedLine, separator: str) -> Header:
    number, text = line
    if separator == "\t":
        names = [unquote(name) if QUOTED.fullmatch(name) else name for name in text.split("\t")]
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
                if QUOTED.fullmatch(cell):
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
        unquote(cell) if '""' in cell[1:-1] and QUOTED.fullmatch(cell) else cell
        for cell in line.split("\t")
    ]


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
