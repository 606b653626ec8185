"""Probes that were scored on several test sets, sorted into matrices and lists of test sets."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from probekit.results.entries import Entry
from probekit.results.runs import Run, Seeds
from probekit.results.scores import ScoreBootstrap
from probekit.results.statistics import Interval


@dataclass(frozen=True, eq=False)
class Transfer(Seeds):
    """One encoder's probes for a task, fitted on the corpus ``train`` and scored on ``test``."""

    entry: Entry
    train: str
    test: str

    @property
    def within_corpus(self) -> bool:
        return self.train == self.test

    @cached_property
    def interval(self) -> Interval:
        """The 95% interval of the headline score."""
        if not self.resampled:
            return self.stored_interval()
        seed = self.runs[0].record.settings.seed
        return ScoreBootstrap(self.view.summary.metric, {self: self.tallies()}, seed).interval(self)


@dataclass(frozen=True)
class TransferGrid:
    """Transfers of one task that are shown together, with a column for each test set.

    A matrix is of one encoder, with a row for each training corpus. Any other grid is of one
    training corpus, with a row for each encoder.
    """

    task: str
    transfers: list[Transfer]
    is_matrix: bool

    @cached_property
    def rows(self) -> list[dict[str, Transfer]]:
        """Each row's transfers, by their test sets. That of a failed step is absent."""
        rows: dict[tuple[Entry, str], dict[str, Transfer]] = {}
        for transfer in self.transfers:
            rows.setdefault((transfer.entry, transfer.train), {})[transfer.test] = transfer
        return list(rows.values())

    @cached_property
    def tests(self) -> list[str]:
        """The test sets. Those of the training corpora come first, and make the diagonal."""
        tests = dict.fromkeys(transfer.test for transfer in self.transfers)
        own = [transfer.train for transfer in self.transfers if transfer.train in tests]
        return list(dict.fromkeys([*own, *tests]))


def transfer_grids(entries: Sequence[Entry]) -> list[TransferGrid]:
    """Sort every score on a further test set, and that on the first beside it, into grids."""
    runs = [(entry, run) for entry in entries for run in _with_several_tests(entry)]
    grids = []
    for task in dict.fromkeys((run.view.name, run.view.summary.metric) for _, run in runs):
        own = [(e, run) for e, run in runs if (run.view.name, run.view.summary.metric) == task]
        grids += _grids_of_task(task[0], _transfers(own))
    return grids


def _with_several_tests(entry: Entry) -> list[Run]:
    fits = {(run.view.name, run.trained_on, run.training_set) for run in entry.transfers}
    first = [run for run in entry.runs if (run.view.name, run.trained_on, run.training_set) in fits]
    return [*first, *entry.transfers]


def _transfers(runs: Sequence[tuple[Entry, Run]]) -> list[Transfer]:
    trains = _names((r.trained_on, r.training_set, r.record.train.file) for _, r in runs)
    tests = _names((r.corpus, r.mistakes.test_set, r.record.test.file) for _, r in runs)
    seeds: dict[tuple[Entry, str, str], list[Run]] = {}
    for entry, run in runs:
        train = trains[run.trained_on, run.training_set]
        test = tests[run.corpus, run.mistakes.test_set]
        seeds.setdefault((entry, train, test), []).append(run)
    return [Transfer(own, *place) for place, own in seeds.items()]


def _names(splits: Iterable[tuple[str, Hashable, str]]) -> dict[tuple[str, Hashable], str]:
    """Name each split, given its corpus, a digest and its states file. Unlike ones differ."""
    files: dict[tuple[str, Hashable], str] = {}
    for corpus, digest, file in splits:
        files.setdefault((corpus, digest), Path(file).name)
    namesakes = Counter(corpus for corpus, _ in files)
    same_file = Counter((corpus, file) for (corpus, _), file in files.items())
    names = {}
    numbers: Counter[str] = Counter()
    for (corpus, digest), file in files.items():
        numbers[corpus] += 1
        mark = file if same_file[corpus, file] == 1 else f"set {numbers[corpus]}"
        names[corpus, digest] = corpus if namesakes[corpus] == 1 else f"{corpus} ({mark})"
    return names


def _grids_of_task(task: str, transfers: Sequence[Transfer]) -> list[TransferGrid]:
    matrices = []
    in_matrix: set[Transfer] = set()
    for entry in dict.fromkeys(transfer.entry for transfer in transfers):
        if cells := _matrix([transfer for transfer in transfers if transfer.entry is entry]):
            matrices.append(TransferGrid(task, cells, is_matrix=True))
            in_matrix.update(cells)
    unshown = {(t.entry, t.train) for t in transfers if t not in in_matrix}
    by_corpus: dict[str, list[Transfer]] = {}
    for transfer in transfers:
        on_first_test = transfer.runs[0] in transfer.entry.runs  # which the others are set beside
        belongs = on_first_test or transfer not in in_matrix
        if belongs and (transfer.entry, transfer.train) in unshown:
            by_corpus.setdefault(transfer.train, []).append(transfer)
    return [*matrices, *(TransferGrid(task, own, is_matrix=False) for own in by_corpus.values())]


def _matrix(transfers: Sequence[Transfer]) -> list[Transfer]:
    """Keep the test sets that several training corpora share, if there are several such."""
    uses = Counter(transfer.test for transfer in transfers)
    shared = {test for test, count in uses.items() if count > 1}
    return [transfer for transfer in transfers if transfer.test in shared and len(shared) > 1]
