"""The start of a file, taken as a word on each line: how its fields are parted, and its rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from probekit.runtime.textfiles import NumberedLine
from probekit.text.column_names import FIELD_HEADINGS, safe_name
from probekit.text.readers.delimited import QUOTED, TITLE_LINES, unquote
from probekit.text.readers.plain import split_tokens

Cells = list[str]  # the fields of one line

DOCUMENT_START = "-DOCSTART-"
DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")  # the first line of CoNLL-U Plus

# Other spellings of the names that the reader acts on.
SYNONYMS = {
    **dict.fromkeys(["word", "words", "token", "tokens", "text"], "form"),
    **dict.fromkeys(["sentence", "sentence_id", "sentence_number"], "sent_id"),
    **{heading: field for field, headings in FIELD_HEADINGS.items() for heading in headings},
}
_USUAL_HEADINGS = re.compile(
    r"id|sent_id|lemma|feats|head|dep|chunk|entity|(pos|ner|tag|label)(s|_?[a-z]*(tag|label)s?)?"
)
_EVERY_FIELD = re.compile("")


@dataclass(frozen=True)
class Dialect:
    """How a line is split. A spreadsheet quotes the fields that ``quotes`` finds a match in."""

    separator: str
    quotes: re.Pattern[str] | None = None

    def split(self, line: str) -> Cells:
        if self.separator == " ":
            return split_tokens(line)
        if self.separator == "\t":
            cells = line.split("\t")
        else:
            mark = re.escape(self.separator)
            cell = rf'{mark} *("(?:[^"]|"")*"(?={mark}|$)|[^{mark}]*)'
            cells = re.findall(cell, self.separator + line)
        cells = [cell.strip(" ") for cell in cells]
        if '"' not in line:
            return cells
        return [unquote(cell) if self._is_quoted(cell) else cell for cell in cells]

    def _is_quoted(self, cell: str) -> bool:
        return bool(self.quotes and QUOTED.fullmatch(cell) and self.quotes.search(cell[1:-1]))


@dataclass(frozen=True)
class Preview:
    """``blocks`` are the runs of rows between blank lines, without any that may be comments."""

    dialect: Dialect
    blocks: list[list[Cells]]
    is_quoted: bool  # whether some field stands in a spreadsheet's quotation marks
    headings: Cells  # of a header or of CoNLL-U Plus; empty if there is neither
    header_line: int = 0  # its number, if there is a header
    has_title: bool = False  # above the header

    @cached_property
    def rows(self) -> list[Cells]:
        return [row for block in self.blocks for row in block]

    @cached_property
    def block_widths(self) -> list[int]:
        """The usual number of fields in each block. A lone line may be a title, and gives way."""
        blocks = [block for block in self.blocks if len(block) > 1] or self.blocks
        return [Counter(map(len, reversed(block))).most_common(1)[0][0] for block in blocks]

    def column(self, index: int) -> list[str]:
        """Return a column's values, in the rows that reach it."""
        return [row[index] for row in self.rows if index < len(row)]


def preview_rows(lines: Sequence[NumberedLine]) -> Preview:
    """Split a file's first lines into rows, and find its header."""
    dialect = _find_dialect([line for _, line in lines])
    split = [(number, dialect.split(line)) for number, line in lines]
    as_text = replace(dialect, quotes=None)
    is_quoted = any(as_text.split(line) != dialect.split(line) for _, line in lines if '"' in line)
    for place, (number, cells) in enumerate(split[: TITLE_LINES + 1]):
        if declared := DECLARATION.fullmatch(" ".join(cells)):
            return Preview(dialect, _blocks(split), is_quoted, declared[1].split())
        if _is_header(cells):
            blocks = _blocks(split[place + 1 :])
            return Preview(dialect, blocks, is_quoted, trimmed(cells), number, has_title=place > 0)
    return Preview(dialect, _blocks(split), is_quoted, [])


def standard_name(heading: str) -> str:
    name = safe_name(heading)
    return SYNONYMS.get(name, name)


def trimmed(cells: Cells) -> Cells:
    """Drop the empty fields at the end of a row."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return cells[:width]


def share(tests: Iterable[object]) -> float:
    """Return the share of the values that are true, or 0 if there are none."""
    counts = Counter(map(bool, tests))
    return counts[True] / max(counts.total(), 1)


def _find_dialect(lines: list[str]) -> Dialect:
    rows = [line for line in lines if not line.startswith(("#", '"#'))] or lines
    if share("\t" in row for row in rows) > 0.5:
        return Dialect("\t", _quotes_among_tabs(rows))
    for separator in ";,|":
        dialect = Dialect(separator, _EVERY_FIELD)
        if share(separator in row and _ends_in_a_label(dialect.split(row)) for row in rows) > 0.5:
            return dialect
    return Dialect(" ")


def _ends_in_a_label(cells: Cells) -> bool:
    filled = list(filter(None, cells))
    return len(filled) > 1 and " " not in filled[-1]


def _quotes_among_tabs(rows: list[str]) -> re.Pattern[str] | None:
    """A quotation mark is text, unless each one stands as a spreadsheet would have written it."""
    marked = [cell for row in rows for cell in row.split("\t") if '"' in cell]
    if not all(map(QUOTED.fullmatch, marked)):
        return None
    quotes_all_text = len(rows) > 1 and all('"' in row for row in rows if row.strip())
    return _EVERY_FIELD if quotes_all_text else re.compile('[",;]')


def _is_header(cells: Cells) -> bool:
    """A header names the words' column and another usual one. A row of a corpus has a tag."""
    names = [standard_name(cell) for cell in cells if cell]
    is_row = any(cell == "O" or cell.isdigit() or cell.startswith("#") for cell in cells)
    return names.count("form") == 1 and any(map(_USUAL_HEADINGS.fullmatch, names)) and not is_row


def _blocks(split: Sequence[tuple[int, Cells]]) -> list[list[Cells]]:
    rows = [(number, cells) for number, cells in split if trimmed(cells)]
    words = [cells for _, cells in rows if not cells[0].startswith("#")]
    widest = max((len(trimmed(cells)) for cells in words), default=0)
    blocks: list[list[Cells]] = []
    previous = -1
    for number, cells in rows:
        if number > previous + 1:
            blocks.append([])
        previous = number
        if not cells[0].startswith(("#", DOCUMENT_START)):
            blocks[-1].append(cells[:widest])
    return [block for block in blocks if block]
