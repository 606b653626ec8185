"""Tables with a row for each probe, and a column for each of some metrics that any probe has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from probekit.report.blocks import Cell, Footnotes, Table, TableRow
from probekit.results.boards import Board
from probekit.results.layers import in_run_order
from probekit.results.records import ProbeRecord
from probekit.results.statistics import mean_metrics
from probekit.results.view import TaskView, display_name

_Probes = tuple[Cell, Sequence[ProbeRecord]]  # a row's label, and its probe for each seed


@dataclass(frozen=True)
class MetricColumn:
    """How one key of a probe's ``metrics`` is shown. By default it is a share, in %."""

    title: str
    group: str = ""  # which stands above it and its neighbours
    factor: float = 100
    digits: int = 1
    legend: str = ""
    interval: tuple[str, str] | None = None  # the keys of its ends


@dataclass(frozen=True)
class MetricTable:
    """A table that is shown if a probe has any of its metrics, other than the accuracy."""

    columns: Mapping[str, MetricColumn]
    with_shared_baseline: bool = False  # as the first row of a report's table

    def of_run(self, view: TaskView) -> Table | None:
        if view.summary.numeric:  # which has no control, and whose Spearman is not a tree's
            return None
        names = in_run_order(view.probes)
        rows = [(Cell(display_name(name)), [view.probes[name]]) for name in names]
        return self._table(Cell("features"), rows)

    def of_board(self, board: Board) -> Table | None:
        if board.view.summary.numeric:
            return None
        footnotes = Footnotes()
        corner = Cell("features", marks=footnotes.mark(board.caveats))
        rows: list[_Probes] = []
        if self.with_shared_baseline:
            shared = board.view.shared_baseline
            rows.append((Cell(shared), [board.view.probes[shared]]))
        for line in board.lines:
            marks = footnotes.mark(board.caveats_on(line))
            for features in dict.fromkeys(["word", *in_run_order(line.view.candidates)]):
                label = Cell(f"{line.entry.name}: {display_name(features)}", marks=marks)
                rows.append((label, line.probes(features)))
        table = self._table(corner, rows)
        return replace(table, notes=[*table.notes, *footnotes.notes]) if table else None

    def _table(self, corner: Cell, probes: Sequence[_Probes]) -> Table | None:
        own_keys = self.columns.keys() - {"accuracy"}
        averaged = [(label, mean_metrics(seeds)) for label, seeds in probes]
        measured = [(label, means) for label, means in averaged if own_keys & means.keys()]
        if not measured:
            return None
        keys = {key for _, means in measured for key in means}
        shown = {key: column for key, column in self.columns.items() if key in keys}
        groups: dict[int, str] = {}
        for number, column in enumerate(shown.values(), start=1):
            if column.group and column.group not in groups.values():
                groups[number] = column.group
        rows: list[TableRow] = [
            [label, *(_cell(means, key, column) for key, column in shown.items())]
            for label, means in measured
        ]
        return Table(
            [corner, *(column.title for column in shown.values())],
            rows,
            groups,
            notes=[column.legend for column in shown.values() if column.legend],
            sheet=[{corner.text: label.text, **means} for label, means in measured],
        )


def _cell(means: Mapping[str, float], key: str, column: MetricColumn) -> Cell:
    def written(name: str) -> str:
        return f"{means[name] * column.factor:,.{column.digits}f}"

    if key not in means:
        return Cell()
    if column.interval and column.interval[0] in means:
        low, high = map(written, column.interval)
        return Cell(written(key), f"[{low}, {high}]")
    return Cell(written(key))


TREE_SCORES = MetricTable(
    {
        "uas": MetricColumn(
            "UAS", legend="UAS and LAS: the % of words with the right head, and label."
        ),
        "las": MetricColumn("LAS"),
        "uuas": MetricColumn("UUAS", legend="UUAS: the % of arcs found, without punctuation."),
        "root_accuracy": MetricColumn("root accuracy", legend="Root accuracy is in %."),
        "spearman": MetricColumn(
            "Spearman", factor=1, digits=3, legend="Spearman is averaged over the lengths 5 to 50."
        ),
    },
    with_shared_baseline=True,
)
CONTROL_SCORES = MetricTable(
    {
        "accuracy": MetricColumn("accuracy"),
        "control_accuracy": MetricColumn("accuracy", "control task"),
        "selectivity": MetricColumn(
            "selectivity",
            "control task",
            legend="Selectivity: the accuracy, less that on random labels that go with the word's "
            "type.",
        ),
        "description_length": MetricColumn("kbits", "online code", factor=1e-3),
        "compression": MetricColumn(
            "compression",
            "online code",
            factor=1,
            digits=2,
            legend="Compression: a uniform code's length over the online code's.",
        ),
        "conditional_bits": MetricColumn(
            "beyond word",
            "bits",
            factor=1,
            digits=3,
            legend="Beyond word: the test bits for each label that are saved by adding the "
            "features to word, with a 95% interval.",
            interval=("conditional_low", "conditional_high"),
        ),
        "mlp_accuracy": MetricColumn("accuracy", "MLP"),
        "mlp_selectivity": MetricColumn("selectivity", "MLP"),
    }
)
