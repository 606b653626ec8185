"""Tables and paragraphs as they are printed."""

import textwrap
from collections.abc import Iterable, Sequence

from rich.text import Text

from probekit.results.layout import columns, printable
from probekit.results.tabular import Block, Cell, Paragraph, Table, as_cell

_STYLES = {"title": "bold underline", "note": "yellow", "legend": "dim"}


def to_text(blocks: Iterable[Block]) -> Text:
    return Text("\n\n").join(_table(b) if isinstance(b, Table) else _paragraph(b) for b in blocks)


def _paragraph(paragraph: Paragraph) -> Text:
    lines = map(printable if paragraph.role in ("title", "facts") else _wrap, paragraph.lines)
    return Text("\n".join(lines), style=_STYLES.get(paragraph.role, ""))


def _table(table: Table) -> Text:
    header, *rows = table.cells
    body = zip(*map(_column, zip(*rows, strict=True)), strict=True)
    titles = {start: printable(_marked(as_cell(title))) for start, title in table.groups.items()}
    parts = [columns(list(map(_marked, header)), list(body), titles=titles)]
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
        text = "  " * cell.indent + printable(cell.text)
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
