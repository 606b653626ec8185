"""What the page shows, from top to bottom."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from probekit.report import check_tables as checks
from probekit.report import figures as pictures
from probekit.report import overview_tables as tables
from probekit.report.blocks import Block, Paragraph
from probekit.report.layer_tables import layer_tables
from probekit.report.provenance_table import provenance
from probekit.results.boards import Board, Line
from probekit.results.entries import Entry, Gathered
from probekit.results.error_analysis import Excerpt, evenly_spaced, excerpt
from probekit.results.paired import LayerScore, best_layer_differences
from probekit.results.statistics import SIGN_FLIPS
from probekit.results.view import display_name

_EXCERPTS = 5


@dataclass(frozen=True)
class Excerpts:
    title: str
    excerpts: list[Excerpt]


@dataclass(frozen=True)
class Fold:
    title: str
    items: Sequence["Item"]
    open: bool = False


Item = Block | pictures.Picture | Excerpts | Fold


LayerScores = Mapping[Board, Sequence[LayerScore]]


def summary(gathered: Gathered, boards: Sequence[Board], layers: LayerScores) -> list[Block]:
    """Return the comparison that is printed."""
    by_layer = [table for board in boards for table in layer_tables(board, layers[board])]
    return [*_side_by_side(gathered, boards), *by_layer]


def _side_by_side(gathered: Gathered, boards: Sequence[Board]) -> list[Block]:
    entries = gathered.entries
    blocks: list[Block] = list(tables.overviews(entries, boards))
    if failures := [f for study in gathered.studies for f in study["failures"]]:
        lines = [f"FAILED to {failure['step']}: {failure['error']}" for failure in failures]
        blocks.insert(0, Paragraph(["What needs these steps is missing below.", *lines], "note"))
    if any(entry.nli and not entry.runs for entry in entries):
        blocks.append(tables.nli_table(entries))
    return blocks


def sections(gathered: Gathered, boards: Sequence[Board], layers: LayerScores) -> list[Fold]:
    entries = gathered.entries
    found = [
        Fold("Side by side", [*_side_by_side(gathered, boards), *map(pictures.overview, boards)]),
        _section(
            "Tag by tag",
            "On which tags does each encoder remove the baseline's errors?",
            (item for board in boards for item in _by_tag(board)),
        ),
        _section(
            "Syntax and inference",
            "Does knowing the tags go with being good at inference? Bars are 95% intervals: over "
            "the test sentences for the reduction, and binomial for the accuracy.",
            [*map(pictures.against_nli, boards), *_nli_table(entries)],
        ),
        _section(
            "Layers",
            "The other sections show each encoder at the layer that is best in cross-validation, "
            "which need not be the highest here. Encoders that are alike at their best layers may "
            "differ at another.",
            (item for board in boards for item in _by_layer(board, layers[board])),
        ),
        _section(
            "Word baselines",
            "The same probe on each encoder's own word vectors: alone, with their neighbours', "
            "and with that of a head that it was given. States that do not beat these show no "
            "more than a window does.",
            map(tables.own_baselines, boards),
        ),
        _section(
            "Are the differences real?",
            "Each encoder is at its best layer. The intervals are 95% bootstrap intervals, and p "
            "is from a two-sided sign-flip test over test sentences, corrected within each table "
            "by Holm's method. It takes the mean of the seeds, and does not cover other seeds. The "
            f"least p that it can give is the table's rows over its {SIGN_FLIPS:,} flips.",
            (checks.differences(board, best_layer_differences(board)) for board in boards),
        ),
        _section(
            "Trees", "How much of each sentence's tree is found.", map(checks.tree_scores, boards)
        ),
        _section(
            "Controls",
            "Did the probe learn the task itself, and is its gain just the word's identity? "
            "With several seeds, these are their means.",
            (f(board) for board in boards for f in (checks.controls, pictures.learning_curves)),
        ),
        _section(
            "Erasure",
            "What is left when the tags' linear trace is removed from the states.",
            (table for board in boards for table in checks.erasures(board)),
        ),
        _section(
            "Dimensions",
            "The dimensions with the largest standardised weights, and a new probe on those alone.",
            (Fold(t.title, [t]) for board in boards for t in checks.rankings(board)),
        ),
        _section(
            "Confusions and examples",
            "Each encoder's first seed. The examples are evenly spaced, and not chosen.",
            (item for b in boards if not b.first.view.on_trees for item in _errors(b)),
        ),
        Fold("Provenance", list(provenance(gathered, boards))),
    ]
    return [section for section in found if section.items]


def flatten(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        yield from flatten(item.items) if isinstance(item, Fold) else [item]


def _section(title: str, introduction: str, items: Iterable[Item | None]) -> Fold:
    shown = [item for item in items if item is not None]
    return Fold(title, [Paragraph([introduction]), *shown] if shown else [])


def _by_tag(board: Board) -> Iterator[Item]:
    yield tables.heat_table(board)
    if not board.first.view.on_trees:  # where that table is Broere's already
        yield Fold("Broere's reduction, of misses only", [tables.heat_table(board, broere=True)])


def _by_layer(board: Board, scores: Sequence[LayerScore]) -> Iterator[Item | None]:
    yield from layer_tables(board, scores)
    yield pictures.layers(board)


def _nli_table(entries: Sequence[Entry]) -> Iterator[Item]:
    scored = [entry for entry in entries if entry.nli]
    if scored and all(entry.runs for entry in scored):  # or else it is in the summary
        yield tables.nli_table(entries)


def _errors(board: Board) -> Iterator[Item]:
    yield Paragraph([board.title], "title")
    trained = [line for line in board.lines if not line.entry.untrained]
    for number, line in enumerate(trained or board.lines):
        yield Fold(line.entry.name, list(_errors_of(board, line)), open=number == 0)


def _errors_of(board: Board, line: Line) -> Iterator[Item]:
    results = line.runs[0].load()
    yield pictures.confusion(board, line, results)
    analysis = results._analysis(board.task, None)
    own, baseline = analysis.features, analysis.choose_baseline(None)
    contrasts = analysis.contrasts(baseline, None, results._sentences)
    for right, wrong in (own, baseline), (baseline, own):
        found = [contrast for contrast in contrasts if contrast["right"] == right]
        title = (
            f"Right from {display_name(right)}, wrong from {display_name(wrong)}: {len(found):,}"
        )
        yield Excerpts(title, list(map(excerpt, evenly_spaced(found, _EXCERPTS))))
