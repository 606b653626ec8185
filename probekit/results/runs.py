"""Runs as they are compared: one task of one set of results, with its mistakes and caveats."""

from dataclasses import dataclass
from pathlib import Path

from probekit.results.caveats import Caveat, caveats_on
from probekit.results.folder import Findings, read_folder
from probekit.results.mistakes import Mistakes
from probekit.results.records import ResultsRecord
from probekit.results.view import TaskView, task_views


@dataclass(frozen=True, eq=False)
class Run:
    """One task of one set of results."""

    corpus: str
    folder: Path | None  # None for results that were never saved
    view: TaskView
    mistakes: Mistakes
    caveats: list[Caveat]  # on the whole run, and on this task

    @property
    def record(self) -> ResultsRecord:
        return self.view.record

    @property
    def ground(self) -> tuple[object, ...]:
        """Runs can stand side by side only if they were fitted and scored on the same examples."""
        words = self.record.train.corpus.hash
        labels = self.view.summary.train.labels_hash
        return self.mistakes.test_set, words, labels, self.view.name

    def load(self) -> Findings:
        """Open its results again. A run keeps no predictions, as a report holds many."""
        assert self.folder is not None
        return read_folder(self.folder)

    def footnotes(self) -> list[str]:
        """Word the caveats that hold for all its feature sets, for a table of many encoders."""
        return [caveat.footnote for caveat in self.caveats if caveat.footnote and not caveat.fits]

    def footnotes_on_fit(self, features: str) -> list[str]:
        """Likewise for the caveats on one feature set's fit."""
        return [caveat.footnote for caveat in self.caveats if features in caveat.fits]


def runs_of(findings: Findings, corpus: str | None = None) -> list[Run]:
    """Return a run for each task. A corpus without a name is called after its test files."""
    test = findings.record.test
    corpus = corpus or ", ".join(file.name for file in test.corpus.files) or test.file
    folder = findings.folders[-1] if findings.folders else None
    caveats = caveats_on(findings.record)
    runs = []
    for view in task_views(findings.record):
        own = [caveat for caveat in caveats if caveat.task in (None, view.name)]
        runs.append(Run(corpus, folder, view, Mistakes.of(findings, view), own))
    return runs
