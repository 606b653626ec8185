"""The encoders' accuracies at natural language inference, and how they go with their probes'."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from probekit.report.blocks import (
    SEEDS,
    Cell,
    Footnotes,
    Table,
    TableRow,
    mean_of,
    percent,
    sd_of,
)
from probekit.report.score_columns import written_interval
from probekit.results.boards import Board
from probekit.results.caveats import on_nli
from probekit.results.entries import Entry
from probekit.results.inference import Correlation, nli_correlations, nli_points
from probekit.results.sheets import SheetRow
from probekit.results.statistics import Average
from probekit.results.study_index import NLITest

_SPLITS = ("train", "dev", "test")
_ALL: tuple[str, ...] = ()  # the group of all pairs

Group = tuple[str, ...]  # the pairs' values in the columns that their score is split by


def nli_name(entries: Sequence[Entry]) -> str:
    files = [scores.test_file or "" for entry in entries for scores in entry.nli]
    return "SNLI" if all("snli" in file.lower() for file in files) else "NLI"


def nli_table(entries: Sequence[Entry]) -> Table:
    """List the NLI accuracies of the encoders that have any."""
    scored = [entry for entry in _shown(entries) if entry.nli]
    footnotes = Footnotes()
    rows: list[TableRow] = [
        [
            Cell(entry.name, marks=footnotes.mark(on_nli(entry.nli))),
            entry.nli[0].mode,
            "" if entry.nli[0].train_pairs is None else f"{entry.nli[0].train_pairs:,}",
            *(percent(entry.nli_accuracy(split)) for split in _SPLITS),
            entry.nli[0].test_file or "",
        ]
        for entry in scored
    ]
    notes = [SEEDS] if any(len(entry.nli) > 1 for entry in scored) else []
    return Table(
        ["encoder", "mode", "training pairs", *_SPLITS, "test file"],
        rows,
        {3: "accuracy (%)", 6: ""},
        title=f"{nli_name(entries)} accuracy",
        notes=[*notes, *footnotes.notes],
        name="nli",
        sheet=list(map(_nli_row, scored)),
    )


def _shown(entries: Sequence[Entry]) -> list[Entry]:
    """A snapshot that was probed has its place in the tables along training."""
    return [entry for entry in entries if not (entry.is_snapshot and entry.runs)]


def _nli_row(entry: Entry) -> SheetRow:
    row = {**entry.nli[0].to_json(), "encoder": entry.name, "seeds": len(entry.nli)}
    for split in _SPLITS:
        accuracy = entry.nli_accuracy(split)
        row[f"{split}_accuracy"] = mean_of(accuracy)
        row[f"{split}_sd"] = sd_of(accuracy)
    return row


def further_test_tables(entries: Sequence[Entry]) -> Iterator[Table]:
    """Yield a table for each further set of pairs, with the main test's accuracy beside it."""
    shown = _shown(entries)
    for name in dict.fromkeys(test.name for entry in shown for test in entry.nli_tests):
        yield _further_test_table(name, [entry for entry in shown if _seeds(entry, name)])


def further_test_rows(entries: Sequence[Entry], name: str | None = None) -> Iterator[SheetRow]:
    """Yield each encoder's accuracy on each further set and on each of its groups, unrounded."""
    for entry in entries:
        names = dict.fromkeys(test.name for test in entry.nli_tests)
        for own in names if name is None else [name]:
            seeds = _seeds(entry, own)
            for group, pairs in _sizes(seeds[0]).items():
                accuracy = _accuracy(seeds, group)
                yield {
                    "test": own,
                    "encoder": entry.label,
                    "untrained": entry.untrained,
                    "by": ", ".join(seeds[0].by) if group else None,
                    "group": ", ".join(group) or None,
                    "pairs": pairs,
                    "seeds": len(seeds),
                    "accuracy": mean_of(accuracy),
                    "accuracy_sd": sd_of(accuracy),
                }


def _further_test_table(name: str, entries: Sequence[Entry]) -> Table:
    tests = [test for entry in entries for test in _seeds(entry, name)]
    sizes = {group: pairs for test in tests for group, pairs in _sizes(test).items()}
    groups = sorted(sizes.keys() - {_ALL})
    footnotes = Footnotes()
    header: TableRow = ["encoder", nli_name(entries), "all pairs"]
    titles = {2: name}
    for title, alike in groupby(groups, key=lambda group: group[:-1]):
        titles[len(header)] = ", ".join(title) or ", ".join(tests[0].by)
        header += [group[-1] or "(empty)" for group in alike]
    rows: list[TableRow] = [["pairs", "", *(f"{sizes[g]:,}" for g in (_ALL, *groups))]]
    for entry in entries:
        label = Cell(entry.name, marks=footnotes.mark(on_nli(entry.nli)))
        scores = (percent(_accuracy(_seeds(entry, name), group)) for group in (_ALL, *groups))
        rows.append([label, percent(entry.nli_accuracy()), *scores])
    notes = [f"Accuracy in %, on {' and '.join(dict.fromkeys(test.file for test in tests))}."]
    if any(len(test.labels) == 2 for test in tests):
        notes.append(
            "The set is two-way, so a model's neutral and contradiction both count as "
            "non-entailment. One fixed answer gets 100 on one label and 0 on the other."
        )
    if any(len(_seeds(entry, name)) > 1 for entry in entries):
        notes.append(SEEDS)
    return Table(
        header,
        rows,
        titles,
        title=f"{name} beside {nli_name(entries)}",
        notes=[*notes, *footnotes.notes],
        name=f"nli test {name}",
        sheet=list(further_test_rows(entries, name)),
        rule_before=1,
    )


def _seeds(entry: Entry, name: str) -> list[NLITest]:
    return [test for test in entry.nli_tests if test.name == name]


def _sizes(test: NLITest) -> dict[Group, int]:
    return {_ALL: test.pairs, **{group.key: group.pairs for group in test.groups}}


def _accuracy(seeds: Sequence[NLITest], group: Group) -> Average | None:
    if group == _ALL:
        return Average.of(test.accuracy for test in seeds)
    return Average.of(own.accuracy for test in seeds for own in test.groups if own.key == group)


def correlation_table(boards: Sequence[Board]) -> Table | None:
    """Return the rank correlations of error reduction with NLI accuracy, if there are any."""
    found = [pair for pair in _correlations(boards) if pair[1].spearman is not None]
    if not found:
        return None
    rows: list[TableRow] = [
        [
            board.title,
            f"{correlation.mode}, {correlation.among}",
            str(correlation.encoders),
            Cell(f"{correlation.spearman:z.2f}", written_interval(correlation.interval, digits=2)),
        ]
        for board, correlation in found
    ]
    entries = [line.entry for board in boards for line in board.lines]
    return Table(
        ["task", "among", "encoders", "Spearman"],
        rows,
        title=f"Error reduction against {nli_name(entries)} accuracy",
        notes=[
            "The 95% interval (Bonett and Wright 2000) takes the encoders for independent draws. "
            "Twins and relatives are not, so it is too narrow. A correlation shows no cause: "
            "larger and better-trained models know more of everything."
        ],
        name="nli correlations",
        sheet=list(correlation_rows(boards)),
    )


def correlation_rows(boards: Sequence[Board]) -> Iterator[SheetRow]:
    for board, correlation in _correlations(boards):
        low, high = correlation.interval
        yield {
            "corpus": board.corpus,
            "task": board.task,
            "mode": correlation.mode,
            "among": correlation.among,
            "encoders": correlation.encoders,
            "spearman": correlation.spearman,
            "low": low,
            "high": high,
        }


def _correlations(boards: Sequence[Board]) -> list[tuple[Board, Correlation]]:
    return [(board, own) for board in boards for own in nli_correlations(nli_points(board))]
