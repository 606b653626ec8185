"""What is shown of the analyses, for one run and in a report. ``ANALYSIS_TABLES`` lists it all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from probekit.report.blocks import PLUS_MINUS, Cell, Table, TableRow
from probekit.report.figures import learning_curves
from probekit.report.metric_tables import CONTROL_SCORES, TREE_SCORES
from probekit.report.picture import Picture
from probekit.results.analysis_records import ErasureRecord, IntactScore, RemovalScore
from probekit.results.boards import Board
from probekit.results.caveats import TWIN
from probekit.results.sheets import erasure_rows, ranking_rows
from probekit.results.statistics import Average
from probekit.results.view import TaskView, display_name

_LISTED = 5  # dimensions


@dataclass(frozen=True)
class Topic:
    """A section of the report's page."""

    title: str
    introduction: str
    folded: bool = False  # its tables are long, so they stand last and open on a click


@dataclass(frozen=True)
class AnalysisTable:
    """How an analysis is shown.

    Attributes
    ----------
    name : str
        The start of its exported files' names.
    of_run : callable
        Gives one task's table, or None if the analysis was not run on it.
    of_board : callable, optional
        Sets all encoders side by side. Without it, a report has each encoder's ``of_run``.
    """

    name: str
    topic: Topic
    of_run: Callable[[TaskView], Table | None]
    of_board: Callable[[Board], Table | Picture | None] | None = None

    def in_report(self, board: Board) -> Iterator[Table | Picture]:
        name = f"{self.name} {board.corpus} {board.task}"
        if self.of_board is not None:
            if shown := self.of_board(board):
                yield replace(shown, title=board.title, name=name)
            return
        for line in board.lines:
            if table := self.of_run(line.view):
                seed = ", first seed" if len(line.runs) > 1 else ""
                yield replace(
                    table,
                    title=f"{board.title}: {line.entry.name}{seed}",
                    name=f"{name} {line.entry.name}",
                    notes=[*table.notes, TWIN] if line.entry.untrained else table.notes,
                )


def tables_of_run(view: TaskView) -> list[Table]:
    """Return the table of each analysis that was run on this task."""
    tables = (analysis.of_run(view) for analysis in ANALYSIS_TABLES)
    return [table for table in tables if table]


def _curve_table(view: TaskView) -> Table | None:
    curves = {name: p.learning_curve for name, p in view.probes.items() if p.learning_curve}
    if not curves:
        return None
    sizes = [f"{point.examples:,}" for point in next(iter(curves.values()))]
    rows = [
        [display_name(name), *(f"{100 * point.accuracy:.1f}" for point in curve)]
        for name, curve in curves.items()
    ]
    groups = {1: "accuracy (%) of a softmax probe, by training examples"}
    return Table(["features", *sizes], rows, groups)


def _ranking_table(view: TaskView) -> Table | None:
    if not view.ranking:
        return None
    probe = view.probes[view.ranking[0].features]
    shown_tags = set(view.tags(view.min_support))
    rows = []
    for ranking in view.ranking:
        first = " ".join(map(str, ranking.dimensions[:_LISTED]))
        if ranking.tag is None:
            scores = [f"{top.accuracy:.2f}" for top in ranking.top]
            rows.append(["all tags", first, *scores, f"{probe.score('accuracy'):.2f}"])
        elif ranking.tag in shown_tags:
            scores = [f"{top.f1:.2f}" for top in ranking.top]
            rows.append([ranking.tag, first, *scores, ""])  # the whole probe is no binary one
    sizes = [str(top.k) for top in view.ranking[0].top]
    return Table(
        ["tag", "first dimensions", *sizes, f"all {probe.dim}"],
        rows,
        {2: "from the top k"},
        notes=[
            f"The dimensions of {display_name(probe.features)}, counted from 0. For all tags, "
            "the accuracy; for one, its F1 against the rest."
        ],
        sheet=list(ranking_rows(view.ranking)),
    )


def _erasure_table(view: TaskView) -> Table | None:
    erasure = view.erasure
    if erasure is None:
        return None
    header = [f"removed from {display_name(erasure.features)}", "probe", "variance kept"]
    if erasure.nli:
        header += ["NLI", "change"]
    count = erasure.directions
    rows = [
        _erasure_row(erasure, "nothing", [erasure.intact]),
        _erasure_row(
            erasure,
            f"the {count} directions of {view.name}",
            [erasure.erased],
            _change_interval(erasure.erased),
        ),
        _erasure_row(erasure, f"{count} random directions", erasure.random),
    ]
    if erasure.matched:
        rows.append(_erasure_row(erasure, "nothing, but moved as far", erasure.matched))
    return Table(header, rows, notes=[_erasure_note(erasure)], sheet=list(erasure_rows([erasure])))


def _erasure_row(
    erasure: ErasureRecord,
    label: str,
    draws: Sequence[IntactScore | RemovalScore],
    interval: str | None = None,
) -> TableRow:
    kept = [draw.variance_kept if isinstance(draw, RemovalScore) else 1 for draw in draws]
    row: TableRow = [label, _percent(draw.accuracy for draw in draws), _percent(kept)]
    if erasure.nli:
        before = erasure.intact.nli_accuracy or 0
        after = [draw.nli_accuracy or 0 for draw in draws]
        change = _percent(accuracy - before for accuracy in after)
        row += [_percent(after), Cell(change, interval)]
    return row


def _change_interval(score: RemovalScore) -> str | None:
    if score.nli_change_low is None or score.nli_change_high is None:
        return None
    return f"[{100 * score.nli_change_low:.1f}, {100 * score.nli_change_high:.1f}]"


def _erasure_note(erasure: ErasureRecord) -> str:
    note = (
        f"In %. The majority class gets {100 * erasure.majority:.1f}. Random edits: the "
        f"mean and standard deviation of {len(erasure.random)} draws."
    )
    if residue := erasure.residue:
        note += (
            f" A probe fitted on half of the erased test words gets {100 * residue.accuracy:.1f}"
            f" on the rest, where the majority class gets {100 * residue.majority:.1f}."
        )
    if nli := erasure.nli:
        note += f" NLI is on {nli.pairs:,} pairs from {nli.file}, with the classifier unchanged."
    if (beyond := erasure.beyond_matched) and beyond.low is not None and beyond.high is not None:
        note += (
            " Beyond moving the states as far, the erasure changes it by "
            f"{100 * beyond.effect:z.1f} [{100 * beyond.low:z.1f}, {100 * beyond.high:z.1f}]."
        )
    return note


def _percent(shares: Iterable[float]) -> str:
    average = Average.of(100 * share for share in shares)
    if average is None:
        return ""
    spread = "" if average.sd is None else f" {PLUS_MINUS} {average.sd:.1f}"
    return f"{average.mean:z.1f}{spread}"


_TREES = Topic("Trees", "How much of each sentence's tree is found.")
_CONTROLS = Topic(
    "Controls",
    "Did the probe learn the task itself, and is its gain just the word's identity? "
    "With several seeds, these are their means.",
)
_DIMENSIONS = Topic(
    "Dimensions",
    "The dimensions with the largest standardised weights, and a new probe on those alone.",
    folded=True,
)
_ERASURE = Topic("Erasure", "What is left when the tags' linear trace is removed from the states.")

ANALYSIS_TABLES = [
    AnalysisTable("trees", _TREES, TREE_SCORES.of_run, TREE_SCORES.of_board),
    AnalysisTable("controls", _CONTROLS, CONTROL_SCORES.of_run, CONTROL_SCORES.of_board),
    AnalysisTable("curves", _CONTROLS, _curve_table, learning_curves),
    AnalysisTable("ranking", _DIMENSIONS, _ranking_table),
    AnalysisTable("erasure", _ERASURE, _erasure_table),
]
