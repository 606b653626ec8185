"""Runs as they are compared: one task of one set of results, with its mistakes and caveats."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from probekit.results.caveats import Caveat, caveats_on
from probekit.results.folder import Findings, read_folder
from probekit.results.mistakes import Mistakes
from probekit.results.records import ProbeRecord, ResultsRecord, SplitRecord, with_word
from probekit.results.scores import Tallies, tested_metric
from probekit.results.statistics import Average, Interval
from probekit.results.view import TaskView, display_name, task_views

ResultsSource = Findings | Path  # results that are in memory, or their folder
WITH_WORD = "word+"  # stands for each seed's best feature set together with `word`


@dataclass(frozen=True, eq=False)
class Run:
    """One task of one set of results."""

    corpus: str  # that it was scored on
    trained_on: str  # the corpus that it was fitted on
    source: ResultsSource
    view: TaskView
    mistakes: Mistakes
    caveats: list[Caveat]  # on the whole run, and on this task

    @property
    def record(self) -> ResultsRecord:
        return self.view.record

    @property
    def training_set(self) -> tuple[str, str]:
        """The digests of the training words and of their labels."""
        return self.record.train.corpus.hash, self.view.summary.train.labels_hash

    @property
    def ground(self) -> tuple[object, ...]:
        """Runs can stand side by side only if they were fitted and scored on the same examples."""
        return self.mistakes.test_set, self.training_set, self.view.name

    def load(self, *, whole: bool = False) -> Findings:
        """Open its results again. A run keeps no folder's predictions, as a report holds many."""
        if isinstance(self.source, Findings):
            return self.source
        return read_folder(self.source, whole=whole)

    def footnotes(self) -> list[str]:
        """Word the caveats that hold for all its feature sets, for a table of many encoders."""
        return [caveat.footnote for caveat in self.caveats if caveat.footnote and not caveat.fits]

    def footnotes_on_fit(self, features: str) -> list[str]:
        """Likewise for the caveats on one feature set's fit."""
        return [caveat.footnote for caveat in self.caveats if features in caveat.fits]


@dataclass(frozen=True, eq=False)
class Seeds:
    """One encoder's runs on the same examples.

    Where a method is given no ``features``, each seed has those that are best in its validation.
    """

    runs: list[Run]

    @property
    def view(self) -> TaskView:
        """That of the first seed."""
        return self.runs[0].view

    @property
    def features(self) -> str:
        return " or ".join(dict.fromkeys(display_name(run.view.features) for run in self.runs))

    def probes(self, features: str | None = None) -> list[ProbeRecord]:
        """Return the probe of each seed that has one."""
        found = (run.view.probes.get(_named(run, features)) for run in self.runs)
        return [probe for probe in found if probe]

    def score(self, features: str | None = None, metric: str | None = None) -> Average | None:
        """Average the seeds' headline score or another, if it was measured."""
        return mean_score(self.probes(features), metric or self.view.summary.metric)

    def tallies(self, features: str | None = None) -> list[Tallies]:
        chosen = ((run.mistakes.tallies, _named(run, features)) for run in self.runs)
        return [tallies[name] for tallies, name in chosen if name in tallies]

    @property
    def has_word_too(self) -> bool:
        """Whether every seed's states were also probed together with the word's vector."""
        return all(run.view.with_word for run in self.runs)

    @property
    def resampled(self) -> bool:
        """Whether the headline score's interval can be had from the tallies."""
        return tested_metric(self.view.summary) == self.view.summary.metric

    def stored_interval(self, features: str | None = None) -> Interval:
        """Return the headline score's interval as ``probe`` found it. Several seeds have none."""
        first, *others = self.probes(features)
        interval = None if others else first.interval(self.view.summary.metric)
        return interval or (None, None)


def _named(run: Run, features: str | None) -> str:
    if features == WITH_WORD:
        return with_word(run.view.features)
    return features or run.view.features


def measured(probe: ProbeRecord, metric: str) -> float | None:
    """Return a probe's accuracy or one of its metrics, if it has that."""
    return probe.accuracy if metric == "accuracy" else getattr(probe.metrics, metric)


def mean_score(probes: Sequence[ProbeRecord], metric: str) -> Average | None:
    return Average.of(measured(probe, metric) for probe in probes)


def open_results(source: ResultsSource) -> Findings:
    return source if isinstance(source, Findings) else read_folder(source)


def runs_of(
    findings: Findings,
    corpus: str | None = None,
    trained_on: str | None = None,
    folder: Path | None = None,
) -> list[Run]:
    """Return a run for each task. A corpus without a name is called after its files.

    With the ``folder`` that the findings were read from, the runs do not keep them in memory.
    """
    record = findings.record
    trained_on = trained_on or corpus or _name_of(record.train)
    corpus = corpus or _name_of(record.test)
    source = findings if folder is None else folder.absolute()
    caveats = caveats_on(record)
    runs = []
    for view in task_views(record):
        own = [caveat for caveat in caveats if caveat.task in (None, view.name)]
        runs.append(Run(corpus, trained_on, source, view, Mistakes.of(findings, view), own))
    return runs


def _name_of(split: SplitRecord) -> str:
    return ", ".join(file.name for file in split.corpus.files) or split.file
