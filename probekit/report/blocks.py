"""Tables and paragraphs, apart from the form they are shown in, and how numbers are written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_letters

from probekit.results.entries import Entry
from probekit.results.sheets import SheetRow
from probekit.results.statistics import FEW_ERRORS, Average, Reduction

PLUS_MINUS = "\N{PLUS-MINUS SIGN}"
SEEDS = f"With several seeds: their mean {PLUS_MINUS} standard deviation."
FEW = f"In parentheses: the baseline made under {FEW_ERRORS} errors; n/a: none."


@dataclass(frozen=True)
class Cell:
    text: str = ""
    interval: str | None = None  # empty for a figure that should have one and has none
    marks: str = ""  # the letters of its footnotes
    faint: bool = False
    indent: bool = False
    style: str = ""  # for a page


TableRow = list[Cell | str]


@dataclass(frozen=True)
class Table:
    header: Sequence[Cell | str]
    rows: Sequence[Sequence[Cell | str]]
    groups: Mapping[int, Cell | str] = field(default_factory=dict)  # by their first columns
    title: str = ""
    notes: Sequence[str] = ()
    name: str = ""  # of its files
    sheet: Sequence[SheetRow] = ()  # the figures in full, for a spreadsheet
    prose: bool = False  # whether its cells are text, which reads from the left
    rule_before: int | None = None  # the row that starts a second block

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
    role: str = "plain"  # or "title", "facts", "note", "legend" or "finding"
    lead: str = ""  # the words that open it, in bold

    @property
    def with_lead(self) -> Sequence[str]:
        return [f"{self.lead} {self.lines[0]}", *self.lines[1:]] if self.lead else self.lines


Block = Table | Paragraph


class Footnotes:
    """The caveats of one table, each with a letter that stands beside the numbers it qualifies."""

    def __init__(self) -> None:
        self._letters: dict[str, str] = {}

    def mark(self, caveats: Iterable[str]) -> str:
        """Return the letters of these caveats. A new one gets the next, and at last all share Z."""
        letters = set()
        for text in caveats:
            unused = ascii_letters[min(len(self._letters), len(ascii_letters) - 1)]
            letters.add(self._letters.setdefault(text, unused))
        return "".join(sorted(letters))

    @property
    def notes(self) -> list[str]:
        return [f"({letter}) {text}" for text, letter in self._letters.items()]


def as_cell(cell: Cell | str) -> Cell:
    return cell if isinstance(cell, Cell) else Cell(cell)


def entry_labels(entries: Sequence[Entry]) -> list[Cell]:
    """Name each row's encoder. A twin that follows its encoder is set in below it."""
    labels = []
    above = None
    for entry in entries:
        follows = entry.untrained and entry.label == above
        labels.append(Cell("untrained", indent=True) if follows else Cell(entry.name))
        above = entry.label
    return labels


def reduction_cell(reduction: Reduction | None) -> Cell:
    """Write a reduction with its interval: in parentheses if from few errors, n/a if from none."""
    if reduction is None:
        return Cell(interval="")
    if reduction.rer is None:
        text = "n/a"
    else:
        text = f"({reduction.rer:z.1f})" if reduction.weak else f"{reduction.rer:z.1f}"
    interval = ""
    if reduction.low is not None and reduction.high is not None:
        interval = f"[{round(reduction.low)}, {round(reduction.high)}]"
    return Cell(text, interval, faint=reduction.weak)


def percent(share: Average | None) -> str:
    """Write a share in %, with its standard deviation if it has one."""
    if share is None:
        return ""
    mean = f"{100 * share.mean:z.1f}"
    return mean if share.sd is None else f"{mean} {PLUS_MINUS} {100 * share.sd:.1f}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def mean_of(average: Average | None) -> float | None:
    """Return what a spreadsheet has for the mean of something that may not have been measured."""
    return average.mean if average else None


def sd_of(average: Average | None) -> float | None:
    return average.sd if average else None
