"""The scores of one fit on several test sets, and matrices of training against test corpora."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from probekit.report.blocks import SEEDS, Cell, Footnotes, Table, TableRow, percent
from probekit.report.score_columns import TITLES, headline_columns, score_cell
from probekit.results.sheets import SheetRow
from probekit.results.transfer import Transfer, TransferGrid

CHOSEN_IN_TRAINING = "The features and the probe's setting are chosen on the training corpus."

_TESTS_PER_TABLE = 4
_MANY_UNSEEN = 0.01  # of the test examples


def transfer_tables(grid: TransferGrid) -> Iterator[Table]:
    if grid.is_matrix:
        yield _matrix(grid)
        return
    for start in range(0, len(grid.tests), _TESTS_PER_TABLE):
        yield _test_sets(grid, grid.tests[start : start + _TESTS_PER_TABLE])


def transfer_row(transfer: Transfer) -> SheetRow:
    """Return one encoder's figures from one corpus to another, unrounded."""
    view = transfer.view
    caveats = [text for run in transfer.runs for text in run.footnotes()]
    caveats += _on_fit(transfer, None)
    return {
        "task": view.name,
        "encoder": transfer.entry.label,
        "untrained": transfer.entry.untrained,
        "train": transfer.train,
        "test": transfer.test,
        **headline_columns(transfer, transfer.interval),
        "test_examples": view.summary.test.examples,
        "unseen_share": view.record.test.unseen_share,
        "caveats": " ".join(dict.fromkeys(caveats)),
    }


def matrix_title(grid: TransferGrid) -> str:
    return f"{grid.task} across corpora: {grid.transfers[0].entry.name}"


def matrix_name(grid: TransferGrid) -> str:
    return f"transfer {grid.task} {grid.transfers[0].entry.name}"


def shared_caveats(transfers: Iterable[Transfer]) -> list[str]:
    """Return the caveats that hold for all of these."""
    first, *others = map(_caveats, transfers)
    return [text for text in first if all(text in texts for texts in others)]


def _matrix(grid: TransferGrid) -> Table:
    """The intervals would make it too wide, so a note gives the widest."""
    footnotes = Footnotes()
    everywhere = shared_caveats(grid.transfers)
    corner = Cell("trained on", marks=footnotes.mark(everywhere))
    rows: list[TableRow] = []
    for features in None, "word":
        for by_test in grid.rows:
            first = next(iter(by_test.values()))
            in_row = shared_caveats(by_test.values())
            label = Cell(first.train, marks=footnotes.mark(_without(in_row, everywhere)))
            row: TableRow = [label, features or first.features]
            for test in grid.tests:
                transfer = by_test.get(test)
                row.append(_matrix_cell(transfer, features, in_row, footnotes) if transfer else "")
            rows.append(row)

    legend = f"Test {TITLES[grid.transfers[0].view.summary.metric]} in %, and below it that of "
    legend += f"the word baseline. {CHOSEN_IN_TRAINING}"
    if any(transfer.within_corpus for transfer in grid.transfers):
        legend += " * is the training corpus's own test set."
    intervals = (transfer.interval for transfer in grid.transfers)
    if widths := [100 * (ends[1] - ends[0]) for ends in intervals if ends[0] is not None]:
        legend += f" The encoder's widest 95% bootstrap interval spans {max(widths):.1f} points."
    return Table(
        [corner, "features", *grid.tests],
        rows,
        {2: "tested on"},
        title=matrix_title(grid),
        notes=[legend, *_on_seeds(grid), *footnotes.notes],
        name=matrix_name(grid),
        sheet=list(map(transfer_row, grid.transfers)),
        rule_before=len(grid.rows),
    )


def _matrix_cell(
    transfer: Transfer, features: str | None, said: Sequence[str], footnotes: Footnotes
) -> Cell:
    caveats = [*_without(_caveats(transfer), said), *_on_fit(transfer, features)]
    text = ("*" if transfer.within_corpus else "") + percent(transfer.score(features))
    return Cell(text, marks=footnotes.mark(caveats))


def _test_sets(grid: TransferGrid, tests: Sequence[str]) -> Table:
    footnotes = Footnotes()
    by_test = {test: [t for t in grid.transfers if t.test == test] for test in tests}
    in_column = {test: shared_caveats(transfers) for test, transfers in by_test.items()}
    header: TableRow = ["encoder", "features"]
    header += [Cell(test, marks=footnotes.mark(in_column[test])) for test in tests]

    first = grid.transfers[0]
    lookup = first.view.shared_baseline
    rows: list[TableRow] = [
        [lookup, "", *(_plain(by_test[test][0], lookup, footnotes) for test in tests)]
    ]
    for transfers in grid.rows:
        rows += _encoder_rows(transfers, in_column, footnotes)

    legend = f"In %, with a 95% bootstrap interval over test sentences. {CHOSEN_IN_TRAINING}"
    return Table(
        header,
        rows,
        {2: f"{TITLES[first.view.summary.metric]}, tested on"},
        title=f"{grid.task}, trained on {first.train}",
        notes=[legend, *_on_seeds(grid), *footnotes.notes],
        name=f"test sets {first.train} {grid.task}",
        sheet=[transfer_row(transfer) for transfer in grid.transfers if transfer.test in tests],
    )


def _encoder_rows(
    transfers: Mapping[str, Transfer], in_column: Mapping[str, list[str]], footnotes: Footnotes
) -> list[TableRow]:
    """Return the encoder's row, and that of its word baseline, which a twin shares."""
    first = next(iter(transfers.values()))
    own: TableRow = [first.entry.name, first.features]
    word: TableRow = [Cell("word baseline", indent=True), "word"]
    for test, said in in_column.items():
        transfer = transfers.get(test)
        if transfer is None:
            own.append("")
            word.append("")
            continue
        marks = footnotes.mark([*_without(_caveats(transfer), said), *_on_fit(transfer, None)])
        own.append(score_cell(transfer, None, transfer.interval, marks))
        word.append(_plain(transfer, "word", footnotes))
    return [own] if first.entry.untrained else [own, word]


def _plain(transfer: Transfer, features: str, footnotes: Footnotes) -> Cell:
    marks = footnotes.mark(_on_fit(transfer, features))
    return Cell(percent(transfer.score(features)), interval="", marks=marks)


def _caveats(transfer: Transfer) -> list[str]:
    """Word them without their figures, or each cell would have footnotes of its own.

    That the test corpus is of another source is what these tables are about, and is left unsaid.
    """
    view = transfer.view
    summary = view.summary
    caveats = [
        caveat.footnote
        for run in transfer.runs
        for caveat in run.caveats
        if caveat.grave or caveat.kind in ("parallel", "sample", "unknown")
        if caveat.kind != "transfer" and not caveat.fits
    ]
    if view.record.test.sentences_also_in_training:
        caveats.append("Some of the test sentences also occur in training.")
    if sum(summary.unseen_tags.values()) >= _MANY_UNSEEN * summary.test.examples:
        caveats.append(f"At least {_MANY_UNSEEN:.0%} of the test labels never occur in training.")
    sources = {*summary.train.label_sources, *summary.test.label_sources}
    if len(sources) > 1:
        caveats.append("The labels have mixed sources, whose tag sets may differ.")
    elif sources - {"input"}:
        caveats.append("The labels are automatic, so the scores are agreement with them.")
    return list(dict.fromkeys(caveats))


def _on_fit(transfer: Transfer, features: str | None) -> list[str]:
    each = (run.footnotes_on_fit(features or run.view.features) for run in transfer.runs)
    return [text for texts in each for text in texts]


def _on_seeds(grid: TransferGrid) -> list[str]:
    return [SEEDS] if any(len(transfer.runs) > 1 for transfer in grid.transfers) else []


def _without(caveats: Iterable[str], said: Sequence[str]) -> list[str]:
    return [text for text in caveats if text not in said]
