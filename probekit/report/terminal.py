"""Tables and paragraphs as they are printed."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import pairwise

from rich.text import Text

from probekit.report.blocks import Block, Cell, Paragraph, Table, as_cell

_STYLES = {"title": "bold underline", "note": "yellow", "legend": "dim"}
_GAP = "  "


def to_text(blocks: Iterable[Block]) -> Text:
    """Lay out the blocks for a terminal. Its ``plain`` is the same at any width."""
    return Text("\n\n").join(_table(b) if isinstance(b, Table) else _paragraph(b) for b in blocks)


def _paragraph(paragraph: Paragraph) -> Text:
    write = printable if paragraph.role in ("title", "facts") else _wrap
    text = Text("\n".join(map(write, paragraph.with_lead)), style=_STYLES.get(paragraph.role, ""))
    text.stylize("bold", 0, len(paragraph.lead))
    return text


def _table(table: Table) -> Text:
    header, *rows = table.cells
    body = zip(*map(_column, zip(*rows, strict=True)), strict=True)
    titles = {start: printable(_marked(as_cell(title))) for start, title in table.groups.items()}
    lines = list(body)
    if table.rule_before is not None:
        lines.insert(table.rule_before, tuple(Text() for _ in header))
    parts = [columns(list(map(_marked, header)), lines, titles=titles)]
    if table.title:
        parts.insert(0, _paragraph(Paragraph([table.title], "title")))
    if table.notes:
        parts.append(_paragraph(Paragraph(table.notes, "note")))
    return Text("\n\n").join(parts)


def _column(cells: Sequence[Cell]) -> list[Text]:
    """Pad the cells, so that the points, the intervals and the marks all line up."""
    intervals = max(len(cell.interval or "") for cell in cells)
    marks = max(len(cell.marks) for cell in cells)
    texts = []
    for cell in cells:
        text = ("  " if cell.indent else "") + printable(cell.text)
        if cell.interval is not None:
            text += f"{'' if text.endswith(')') else ' '} {cell.interval:>{intervals}}"
        if marks:
            text += f" {cell.marks:<{marks}}"
        texts.append(Text(text, style="dim" if cell.faint else ""))
    return texts


def _marked(cell: Cell) -> str:
    return f"{cell.text} ({cell.marks})" if cell.marks else cell.text


def _wrap(text: str) -> str:
    return textwrap.fill(printable(text), 100, break_on_hyphens=False)


def columns(
    header: Sequence[str],
    rows: Sequence[Sequence[str | Text]],
    *,
    titles: dict[int, str] | None = None,
) -> Text:
    """Lay out a table. ``titles`` stand above the header, each from the column with its index.

    rich's own tables have no titles that span columns, and wrap or crop to the terminal's width.
    """
    table = [[_printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(cell.cell_len for cell in column) for column in zip(*table, strict=True)]
    _widen_for(titles or {}, widths)
    lines = []
    for row in table:
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            cell.align("right" if index else "left", width)
        lines.append(Text(_GAP).join(row))
        lines[-1].rstrip()
    lines[0].stylize("bold")
    lines.insert(1, Text(_GAP.join("-" * width for width in widths), style="dim"))
    if titles:
        above = ""
        for index, title in titles.items():
            above = f"{above} ".ljust(sum(widths[:index]) + len(_GAP) * index) + title
        lines.insert(0, Text(above, style="bold"))
    return Text("\n").join(lines)


def _widen_for(titles: dict[int, str], widths: list[int]) -> None:
    """A title that ran on would push the next one off its own columns."""
    for start, stop in pairwise(titles):
        room = sum(widths[start:stop]) + len(_GAP) * (stop - start - 1)
        widths[start] += max(0, len(titles[start]) - room)


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _printable(cell: str | Text) -> Text:
    return cell.copy() if isinstance(cell, Text) else Text(printable(cell))
