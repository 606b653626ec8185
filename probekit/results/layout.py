"""Aligned columns of text. Nothing is wrapped or cut to fit, as no digit may go missing."""

from collections.abc import Sequence
from itertools import pairwise

from rich.text import Text

_GAP = "  "

Cell = str | Text


def columns(
    header: Sequence[str], rows: Sequence[Sequence[Cell]], *, titles: dict[int, str] | None = None
) -> Text:
    """Lay out a table. ``titles`` stand above the header, each from the column with its index."""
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


def _printable(cell: Cell) -> Text:
    return cell.copy() if isinstance(cell, Text) else Text(printable(cell))
