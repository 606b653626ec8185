"""Error reductions tag by tag: of a report's encoders, and of one contender over another."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from probekit.report.blocks import (
    FEW,
    Block,
    Cell,
    Footnotes,
    Paragraph,
    Table,
    TableRow,
    mean_of,
    p_value,
    reduction_cell,
)
from probekit.report.colours import shade
from probekit.report.score_columns import TITLES, UNTESTED_AUROC, shown_metrics, written_interval
from probekit.report.wording import DETECTION, NO_FALSE_ALARMS, SWAPS
from probekit.results.boards import Board, Line
from probekit.results.comparison import Contender, TagTest, TaskComparison
from probekit.results.mistakes import TagReductions
from probekit.results.records import LOOKUP
from probekit.results.scores import tested_metric
from probekit.results.sheets import SheetRow
from probekit.results.statistics import FEW_ERRORS, Reduction

_COMPARISON_LEGEND = (
    f"RER: the % of B's errors that A does not make, with its 95% bootstrap interval. {DETECTION} "
    f"Broere's RER counts its misses only. In parentheses: B made under {FEW_ERRORS} errors. "
    "p is from a two-sided sign-flip test over test sentences; a tag's is corrected for all tags, "
    "by Holm's method. Neither the interval nor p covers other training seeds."
)
_GAIN_LEGEND = (
    "A minus B has its 95% bootstrap interval, and p from a two-sided sign-flip test, both over "
    "test sentences. Neither covers other training seeds."
)


def heat_table(board: Board, *, broere: bool = False) -> Table:
    """Set the encoders' reductions side by side, tag by tag: of detection errors, or Broere's."""
    footnotes = Footnotes()
    header: TableRow = [Cell("tag", marks=footnotes.mark(board.caveats)), "count"]
    groups = {}
    for line in board.lines:
        groups[len(header)] = line.entry.name
        header.append(Cell(line.features, marks=footnotes.mark(board.caveats_on(line))))
    supports = board.supports
    tags = board.shown_tags
    rows: list[TableRow] = [
        [
            "all tags" if tag is None else tag,
            f"{sum(supports.values()) if tag is None else supports[tag]:,}",
            *(heat_cell(tag_reduction(line, tag, broere=broere)) for line in board.lines),
        ]
        for tag in (None, *tags)
    ]
    hidden = len(supports) - len(tags)
    legend = (
        f"In %, over {board.baseline}: blue is better than it, and orange worse. "
        f"The colours stop at -100. {FEW} "
        f"Tags hidden for having under {board.view.min_support} examples: {hidden}."
    )
    return Table(
        header,
        rows,
        groups,
        title=f"{board.title}: {tag_measure(board, broere=broere)}",
        notes=[explain_measure(board, broere=broere), legend, *footnotes.notes],
        name=f"{'broere' if broere else 'tags'} {board.corpus} {board.task}",
        sheet=list(tag_rows(board)),
    )


def tag_rows(board: Board, lines: Iterable[Line] | None = None) -> Iterator[SheetRow]:
    """Yield the figures on each tag, unrounded: of these lines, or else of the board's."""
    for line in board.lines if lines is None else lines:
        caveats = " ".join([*board.caveats, *board.caveats_on(line)])
        for tag, support in board.supports.items():
            yield {
                "corpus": board.corpus,
                "task": board.task,
                "encoder": line.entry.label,
                "untrained": line.entry.untrained,
                "features": line.features,
                "baseline": board.baseline,
                **asdict(line.by_tag[tag].misses),
                "support": support,
                "caveats": caveats,
                **_detection_columns(line.by_tag[tag]),
            }


def tag_reduction(line: Line, tag: str | None, *, broere: bool = False) -> Reduction:
    """Return the reduction of a tag's detection errors if it has any, unless asked for Broere's."""
    reductions = line.by_tag[tag]
    return reductions.misses if broere or reductions.detection is None else reductions.detection


def tag_measure(board: Board, *, broere: bool = False) -> str:
    """Name what ``tag_reduction`` gives."""
    if broere or not board.view.guesses_tags:
        return "Broere's reduction of misses"
    return "reduction of detection errors"


def explain_measure(board: Board, *, broere: bool = False) -> str:
    if not board.view.guesses_tags:
        return NO_FALSE_ALARMS
    if not broere:
        return DETECTION
    text = "A tag's misses are its examples that got another tag. False alarms do not count."
    if board.baseline == LOOKUP:
        text += " The baseline guesses the commonest tag for new input, so it seldom misses it."
    return text


def heat_cell(reduction: Reduction) -> Cell:
    """Round a reduction, and colour it unless it is too uncertain."""
    if reduction.rer is None:
        return Cell("n/a", faint=True)
    if reduction.weak:
        return Cell(f"({round(reduction.rer)})", faint=True)
    background, ink = shade(reduction.rer)
    return Cell(str(round(reduction.rer)), style=f"background: {background}; color: {ink}")


def comparison_blocks(comparisons: Sequence[TaskComparison], *, name_corpus: bool) -> list[Block]:
    """Return all that ``compare`` shows."""
    blocks: list[Block] = []
    for comparison in comparisons:
        run = comparison.a.first
        title = f"{run.view.name} on {run.corpus}" if name_corpus else run.view.name
        facts = [_describe("A", comparison.a), _describe("B", comparison.b)]
        if tested_metric(run.view.summary) != "accuracy":  # whose test is the table's first row
            facts.append(_describe_gain(comparison))
        blocks.append(Paragraph([title], "title"))
        blocks.append(Paragraph(facts, "facts"))
        if not run.view.summary.numeric:
            blocks.append(_comparison_table(comparison))
        elif comparison.caveats:
            blocks.append(Paragraph(comparison.caveats, "note"))
    metrics = {tested_metric(comparison.a.first.view.summary) for comparison in comparisons}
    legend = [] if metrics == {"accuracy"} else [_GAIN_LEGEND]
    if "span_f1" in metrics:
        legend.append(SWAPS)
    if metrics != {"r2"}:
        legend.append(_COMPARISON_LEGEND)
    return [*blocks, Paragraph(legend, "legend")]


def comparison_rows(comparison: TaskComparison) -> Iterator[SheetRow]:
    """Yield the figures of all tags together and then of each, unrounded."""
    for test in (comparison.overall, *comparison.by_tag):
        yield {
            "task": comparison.a.first.view.name,
            "features_a": " or ".join(comparison.a.features),
            "features_b": " or ".join(comparison.b.features),
            **asdict(test.reductions.misses),
            "support": test.support,
            "p": test.misses.p,
            "p_corrected": test.misses.p_corrected,
            **_detection_columns(test.reductions),
            "detection_p": test.detection.p if test.detection else None,
            "detection_p_corrected": test.detection.p_corrected if test.detection else None,
            "encoder_a": comparison.a.encoder,
            "encoder_b": comparison.b.encoder,
            "caveats": " ".join(comparison.caveats),
            **(_gain_columns(comparison) if test is comparison.overall else {}),
        }


def _gain_columns(comparison: TaskComparison) -> SheetRow:
    metric = tested_metric(comparison.a.first.view.summary)
    gain = comparison.gain
    return {
        "metric": metric,
        "score_a": mean_of(comparison.a.score(metric)),
        "score_b": mean_of(comparison.b.score(metric)),
        "difference": gain.size,
        "difference_low": gain.interval[0],
        "difference_high": gain.interval[1],
        "difference_p": gain.p,
    }


def _detection_columns(reductions: TagReductions) -> SheetRow:
    detection = reductions.detection
    return {
        "false_alarms": reductions.false_alarms,
        "baseline_false_alarms": reductions.baseline_false_alarms,
        "detection_rer": detection.rer if detection else None,
        "detection_low": detection.low if detection else None,
        "detection_high": detection.high if detection else None,
    }


def _describe(letter: str, contender: Contender) -> str:
    scores = {TITLES[name]: contender.score(name) for name in shown_metrics(contender.first.view)}
    listed = ", ".join(f"{title} {score.mean:.4f}" for title, score in scores.items() if score)
    text = f"{letter}  {contender.encoder}, {contender.shown_features}: {listed}"
    if len(contender.seeds) > 1:
        text += f" (the mean of {len(contender.seeds)} seeds)"
    return text


def _describe_gain(comparison: TaskComparison) -> str:
    gain = comparison.gain
    title = TITLES[tested_metric(comparison.a.first.view.summary)]
    difference = f"{gain.size:+z.4f} {written_interval(gain.interval, digits=4)}".rstrip()
    return f"A minus B: {title} {difference}, p {p_value(gain.p)}"


def _comparison_table(comparison: TaskComparison) -> Table:
    least = comparison.a.first.view.min_support
    shown = [test for test in comparison.by_tag if test.support >= least]
    notes = list(comparison.caveats)
    on_table = {"span_f1": "This table is of the words' tags.", "auroc": UNTESTED_AUROC}
    if note := on_table.get(comparison.a.first.view.summary.metric):
        notes.append(note)
    if comparison.overall.detection:
        header = ["tag", "count", "A", "B", "A", "B", "RER", "p", "RER", "p"]
        groups = {2: "misses", 4: "false alarms", 6: "detection errors", 8: "misses (Broere's)"}
    else:
        header = ["tag", "count", "A", "B", "RER", "p"]
        groups = {2: "misses", 4: "misses (Broere's)"}
        notes.append(NO_FALSE_ALARMS)
    if hidden := len(comparison.by_tag) - len(shown):
        notes.append(f"Tags hidden for having under {least} examples: {hidden}.")
    return Table(header, list(map(_tested_row, [comparison.overall, *shown])), groups, notes=notes)


def _tested_row(test: TagTest) -> TableRow:
    reductions = test.reductions
    misses = reductions.misses
    row: TableRow = ["all tags" if misses.tag is None else misses.tag]
    row += map(_count, [test.support, misses.errors, misses.baseline_errors])
    if test.detection:
        row += map(_count, [reductions.false_alarms, reductions.baseline_false_alarms])
        row += [reduction_cell(reductions.detection), p_value(test.detection.p_corrected)]
    return [*row, reduction_cell(misses), p_value(test.misses.p_corrected)]


def _count(count: float | None) -> str:
    """A mean over seeds keeps one decimal."""
    return f"{count:,}" if isinstance(count, int) else f"{count:,.1f}"
