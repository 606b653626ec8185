"""Tables and paragraphs, apart from the form that they are shown in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from probekit.results.constants import FEW_ERRORS


@dataclass(frozen=True)
class Cell:
    text: str = ""
    interval: str | None = None  # empty for a figure that should have one and has none
    marks: str = ""  # the letters of its caveats
    faint: bool = False
    indent: bool = False
    style: str = ""  # for a page


@dataclass(frozen=True)
class Table:
    header: Sequence[Cell | str]
    rows: Sequence[Sequence[Cell | str]]
    groups: Mapping[int, Cell | str] = field(default_factory=dict)  # by their first columns
    title: str = ""
    notes: Sequence[str] = ()
    name: str = ""  # of its files
    records: Sequence[Mapping[str, Any]] = ()  # the figures in full, for a spreadsheet
    prose: bool = False  # whether its cells are text, which reads from the left

    @property
    def cells(self) -> list[list[Cell]]:
        """The header, and then the rows."""
        return [list(map(as_cell, row)) for row in (self.header, *self.rows)]

    @property
    def spans(self) -> list[tuple[Cell, int]]:
        """The titles above the header, each with the number of columns that it covers."""
        starts = sorted({0, *self.groups}) if self.groups else []
        stops = [*starts[1:], len(self.header)]
        return [
            (as_cell(self.groups.get(start, "")), stop - start)
            for start, stop in zip(starts, stops, strict=False)
        ]


@dataclass(frozen=True)
class Paragraph:
    lines: Sequence[str]
    role: str = "plain"  # or "title", "facts", "note" or "legend"


Block = Table | Paragraph


def as_cell(cell: Cell | str) -> Cell:
    return cell if isinstance(cell, Cell) else Cell(cell)


def reduction_cell(comparison: Mapping[str, Any] | None) -> Cell:
    """A reduction from few errors is in parentheses, and one from none is n/a."""
    if (c := comparison) is None:
        return Cell(interval="")
    weak = c["baseline_errors"] < FEW_ERRORS
    value = "n/a" if c["rer"] is None else f"({c['rer']:.1f})" if weak else f"{c['rer']:.1f}"
    interval = "" if c["low"] is None else f"[{round(c['low'])}, {round(c['high'])}]"
    return Cell(value, interval, faint=weak)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
