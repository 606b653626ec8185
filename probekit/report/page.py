"""The tables and figures of a report, below its findings and its charts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from probekit.report import figures
from probekit.report.analysis_tables import ANALYSIS_TABLES
from probekit.report.blocks import Block, Paragraph, Table
from probekit.report.checkpoints import along_training, checkpoint_tables, tags_along_training
from probekit.report.error_text import Excerpt, evenly_spaced, excerpt
from probekit.report.first_view import FirstView
from probekit.report.layer_figure import across_corpora, by_layer
from probekit.report.nli_tables import correlation_table, further_test_tables, nli_table
from probekit.report.overview_tables import overviews, own_baselines
from probekit.report.pair_board_tables import pair_table, pair_test_table, subset_tables
from probekit.report.paired_tables import best_layer_table, layer_tables
from probekit.report.picture import Picture
from probekit.report.provenance_table import provenance
from probekit.report.sweep_tables import sweep_blocks, sweep_tables, sweep_title
from probekit.report.tag_tables import heat_table
from probekit.report.transfer_figure import transfer_map
from probekit.report.transfer_tables import transfer_tables
from probekit.report.use_figure import readable_against_used
from probekit.results.boards import Board, Line
from probekit.results.entries import Entry
from probekit.results.error_analysis import ErrorAnalysis
from probekit.results.gathering import Gathered
from probekit.results.pair_boards import PairBoard
from probekit.results.paired import PairedTests
from probekit.results.statistics import MANY_TESTS, SIGN_FLIPS
from probekit.results.transfer import TransferGrid
from probekit.results.view import display_name

_EXCERPTS = 5


@dataclass(frozen=True)
class Excerpts:
    title: str
    excerpts: list[Excerpt]


@dataclass(frozen=True)
class Section:
    """A part of the page, which opens on a click unless it is ``open`` already."""

    title: str
    items: Sequence["PageItem"]
    open: bool = False


PageItem = Block | Picture | Excerpts | Section


def summary(
    gathered: Gathered,
    tests: Sequence[PairedTests],
    grids: Sequence[TransferGrid],
    pair_boards: Sequence[PairBoard],
) -> list[Block]:
    """Return the tables that are printed, given the tests of each of its boards."""
    boards = [own.board for own in tests]
    blocks = _side_by_side(gathered, boards, pair_boards)
    blocks += filter(None, [correlation_table(boards)])
    blocks += [table for own in tests for table in layer_tables(own)]
    blocks += [table for board in boards for table in checkpoint_tables(board)]
    blocks += [table for grid in _shown(grids, boards) for table in transfer_tables(grid)]
    blocks += [table for pairs in pair_boards for table in _pair_tables(pairs)]
    blocks += sweep_tables(gathered.entries)
    return blocks


def sections(
    first_view: FirstView,
    gathered: Gathered,
    tests: Sequence[PairedTests],
    grids: Sequence[TransferGrid],
    pair_boards: Sequence[PairBoard],
) -> list[Section]:
    """Return the sections of the page that have anything to show."""
    boards = [own.board for own in tests]
    others = [Section(title, blocks) for title, blocks in first_view.others()]
    found = [
        Section("Side by side", _side_by_side(gathered, boards, pair_boards), open=not boards),
        Section("Findings on the other encoders and corpora", others),
        _section(
            "Behaviour",
            "Does a model prefer the grammatical sentence of each minimal pair? If so, the syntax "
            "is visible in its behaviour. That does not show which of its states it uses.",
            (item for pairs in pair_boards for item in _behaviour(pairs)),
        ),
        _section(
            "Readable and used",
            "A probe shows what can be read from a layer, and not what the model does with it. "
            "So a feature is edited at one layer while the model runs on. Each edit is linear, and "
            "what it leaves unchanged may be held in another form, or be built again later.",
            _interventions(gathered.entries, boards),
        ),
        _section(
            "Transfer",
            "The same fitted probes, scored on other test sets. What the word baseline gets there "
            "needs no context.",
            (item for grid in _shown(grids, boards) for item in _transfer(grid)),
        ),
        _section(
            "Along training",
            "Each checkpoint has probes of its own. The other sections show only the model's end.",
            (item for board in boards for item in _along_training(board)),
        ),
        _section(
            "Tag by tag",
            "On which tags does each encoder remove the baseline's errors?",
            (item for b in boards if not b.view.summary.numeric for item in _by_tag(b)),
        ),
        _section(
            "Syntax and inference",
            "Does knowing the tags go with being good at inference? Bars are 95% intervals: over "
            "the test sentences for the reduction, and binomial for the accuracy.",
            [
                *map(figures.against_nli, boards),
                correlation_table(boards),
                *_nli_table(gathered.entries),
            ],
        ),
        _section(
            "Layers",
            "The other sections show each encoder at the layer that is best in cross-validation, "
            "which need not be the highest here. Encoders that are alike at their best layers may "
            "differ at another.",
            _layers(tests),
        ),
        _section(
            "Word baselines",
            "The same probe on each encoder's own word vectors: alone, with their neighbours', "
            "and with that of a head that it was given. States that do not beat these show no "
            "more than a window does.",
            map(own_baselines, boards),
        ),
        _differences(tests),
        *_analyses(boards),
        _section(
            "Examples",
            "Each encoder's first seed. The examples are evenly spaced, and not chosen.",
            (item for board in boards if board.view.guesses_tags for item in _errors(board)),
        ),
        Section("Data, models and settings", list(provenance(gathered, boards))),
    ]
    return [section for section in found if section.items]


def figures_for_print(boards: Sequence[Board]) -> Iterator[Picture | None]:
    """Yield the figures that are only exported, as the page has charts in their place."""
    for board in boards:
        yield figures.overview(board)
        yield by_layer([board])
        yield figures.heat_map(board)
        for line in _trained(board) if board.view.guesses_tags else []:
            confusion = ErrorAnalysis(line.runs[0].load(), board.task).confusion()
            yield figures.confusion(board, line, confusion)


def flatten(items: Iterable[PageItem]) -> Iterator[PageItem]:
    """Yield the items, with each section's own in its place."""
    for item in items:
        yield from flatten(item.items) if isinstance(item, Section) else [item]


def _section(title: str, introduction: str, items: Iterable[PageItem | None]) -> Section:
    shown = [item for item in items if item is not None]
    return Section(title, [Paragraph([introduction]), *shown] if shown else [])


def _side_by_side(
    gathered: Gathered, boards: Sequence[Board], pair_boards: Sequence[PairBoard]
) -> list[Block]:
    blocks: list[Block] = list(overviews(gathered.entries, boards, pair_boards))
    if any(entry.nli and not entry.runs for entry in gathered.entries):
        blocks.append(nli_table(gathered.entries))
    blocks += further_test_tables(gathered.entries)
    return blocks


def _pair_tables(board: PairBoard) -> Iterator[Table]:
    yield pair_table(board)
    yield from subset_tables(board, "phenomenon")
    if tests := pair_test_table(board):
        yield tests


def _behaviour(board: PairBoard) -> Iterator[PageItem]:
    yield from _pair_tables(board)
    if tables := list(subset_tables(board, "paradigm")):
        yield Section("By paradigm", tables)


def _interventions(entries: Sequence[Entry], boards: Sequence[Board]) -> Iterator[PageItem | None]:
    yield readable_against_used(entries, boards)
    yield from sweep_tables(entries)
    for entry in entries:
        for sweep in entry.sweeps:
            yield Section(sweep_title(entry, sweep), list(sweep_blocks(entry, sweep)))


def _shown(grids: Sequence[TransferGrid], boards: Sequence[Board]) -> Iterator[TransferGrid]:
    """Leave out the checkpoints that the boards do."""
    earlier = {line.entry for b in boards for line in b.all_lines if line not in b.lines}
    earlier -= {line.entry for board in boards for line in board.lines}
    for grid in grids:
        if kept := [transfer for transfer in grid.transfers if transfer.entry not in earlier]:
            yield replace(grid, transfers=kept)


def _transfer(grid: TransferGrid) -> Iterator[PageItem]:
    if grid.is_matrix:
        yield transfer_map(grid)
    yield from transfer_tables(grid)


def _layers(tests: Sequence[PairedTests]) -> Iterator[PageItem | None]:
    yield from across_corpora([own.board for own in tests])
    for own in tests:
        yield from layer_tables(own)


def _along_training(board: Board) -> Iterator[PageItem | None]:
    yield along_training(board)
    yield from checkpoint_tables(board)
    yield tags_along_training(board)


def _by_tag(board: Board) -> Iterator[PageItem]:
    yield heat_table(board)
    if board.view.guesses_tags:  # or else that table is Broere's already
        yield Section("Broere's reduction, of misses only", [heat_table(board, broere=True)])


def _nli_table(entries: Sequence[Entry]) -> Iterator[PageItem]:
    scored = [entry for entry in entries if entry.nli]
    if scored and all(entry.runs for entry in scored):  # or else it is in the summary
        yield nli_table(entries)


def _differences(tests: Sequence[PairedTests]) -> Section:
    introduction = (
        "Each encoder is at its best layer. The intervals are 95% bootstrap intervals, and p "
        "is from a two-sided sign-flip test over test sentences, corrected within each table "
        "by Holm's method. It takes the mean of the seeds, and does not cover other seeds."
    )
    if all(len(own.at_best_layers) <= MANY_TESTS for own in tests):
        introduction += (
            f" The least p that it can give is the table's rows over its {SIGN_FLIPS:,} flips."
        )
    return _section("Are the differences real?", introduction, map(best_layer_table, tests))


def _analyses(boards: Sequence[Board]) -> Iterator[Section]:
    topics = dict.fromkeys(analysis.topic for analysis in ANALYSIS_TABLES)
    for topic in sorted(topics, key=lambda topic: topic.folded):
        own = [analysis for analysis in ANALYSIS_TABLES if analysis.topic == topic]
        shown = [item for board in boards for analysis in own for item in analysis.in_report(board)]
        items = (Section(item.title, [item]) if topic.folded else item for item in shown)
        yield _section(topic.title, topic.introduction, items)


def _errors(board: Board) -> Iterator[PageItem]:
    yield Paragraph([board.title], "title")
    for number, line in enumerate(_trained(board)):
        yield Section(line.entry.name, list(_errors_of(board, line)), open=number == 0)


def _trained(board: Board) -> list[Line]:
    return [line for line in board.lines if not line.entry.untrained] or board.lines


def _errors_of(board: Board, line: Line) -> Iterator[PageItem]:
    analysis = ErrorAnalysis(line.runs[0].load(), board.task)
    baseline = analysis.choose_baseline(None)
    contrasts = analysis.contrasts(baseline)
    for right, wrong in (analysis.features, baseline), (baseline, analysis.features):
        found = [contrast for contrast in contrasts if contrast.right == right]
        title = f"Right from {display_name(right)}, wrong from {display_name(wrong)}"
        excerpts = list(map(excerpt, evenly_spaced(found, _EXCERPTS)))
        yield Excerpts(f"{title}: {len(found):,}", excerpts)
