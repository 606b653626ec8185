"""One task's probes: one on each feature set, and how their errors compare."""

import sys
from collections.abc import Iterator
from dataclasses import asdict

from probekit.analysis.choosing import probing_task_of
from probekit.analysis.features import check_feature_sets
from probekit.analysis.probing_task import ProbeOutcome, Setup
from probekit.analysis.settings import ProbeRequest
from probekit.analysis.task import Task
from probekit.results.records import ReductionRecord, TaskRecord, with_word
from probekit.results.statistics import Labels

# By default a table shows the tags with a hundredth of the test examples, within these bounds.
_LEAST_SUPPORT = 10  # a recall from fewer examples says next to nothing
_MOST_SUPPORT = 100


class Experiment:
    """Making one checks the task and the features. ``add`` then fills in the ``outcomes``.

    The ``candidates`` are the feature sets under study, and each is held against the ``baselines``.
    """

    def __init__(self, task: Task, setup: Setup, request: ProbeRequest) -> None:
        self.task = probing_task_of(task, setup)
        unit = self.task.train.unit
        wanted = request.feature_sets or self.task.default_feature_sets
        self.candidates = list(dict.fromkeys(wanted))
        self.baselines = list(request.baselines or self.task.baselines)
        self.feature_sets = list(dict.fromkeys([*self.baselines, *self.candidates]))
        for split in setup.train, setup.test:
            check_feature_sets(split.states, unit, self.feature_sets)
        self.min_support = _min_support(request.min_support, len(self.task.test.labels))
        self.outcomes: dict[str, ProbeOutcome] = {}  # by feature set
        self.with_word: str | None = None  # see ``add_with_word``
        self._wants_word = request.with_word and self.is_linear

    @property
    def is_linear(self) -> bool:
        """Whether the probes are logistic ones, as every analysis so far needs."""
        return self.task.probe == self.task.fitter.probe

    @property
    def headline(self) -> str:
        """The feature set that is best in cross-validation."""
        beyond_baselines = [name for name in self.candidates if name not in self.baselines]
        names = beyond_baselines or self.candidates
        return max(names, key=lambda name: self.outcomes[name].record.cv_mean or 0.0)

    def add(self, feature_set: str, outcome: ProbeOutcome) -> None:
        """Take one feature set's probe. The ``outcomes`` keep their order, whenever it comes."""
        task = self.task
        if task.shared_baseline not in self.outcomes:
            self.outcomes[task.shared_baseline] = task.fit_shared_baseline()
        found = {**self.outcomes, feature_set: outcome}
        names = task.shared_baseline, *self.feature_sets
        self.outcomes = {name: found[name] for name in names if name in found}

    @property
    def possible_with_word(self) -> list[str]:
        """The feature sets of which one may be fitted once the headline is known."""
        joined = map(with_word, self.candidates) if self._wants_word else []
        return [name for name in joined if name not in self.feature_sets]

    def add_with_word(self, feature_set: str) -> None:
        """Make room for the headline with the word's vector. It is no candidate for the best."""
        self.with_word = feature_set
        self.feature_sets.append(feature_set)

    def record(self) -> TaskRecord:
        record = self.task.record(self.baselines, self.headline)
        record = record.replace(min_support=self.min_support)
        return record.replace(with_word=self.with_word) if self.with_word else record

    def comparisons(self) -> list[ReductionRecord]:
        """Return each candidate's error reduction over each baseline, on all tags and on each."""
        task = self.task
        bootstrap = task.bootstrap(self._predicted)
        return [
            ReductionRecord(task=task.name, features=name, baseline=baseline, **asdict(reduction))
            for name in (*self.candidates, *filter(None, [self.with_word]))
            for baseline in (*self.baselines, task.shared_baseline)
            if baseline != name
            for reduction in bootstrap.compare(name, baseline)
        ]

    def predictions(self) -> Iterator[dict[str, str]]:
        """Yield a row for each test example. Equal values share a string, to save memory."""
        links = {name: own.links for name, own in self.outcomes.items() if own.links is not None}
        for index, row in enumerate(self.task.prediction_rows(self._predicted)):
            row |= {f"links:{name}": neighbours[index] for name, neighbours in links.items()}
            yield {sys.intern(key): sys.intern(str(value)) for key, value in row.items()}

    @property
    def _predicted(self) -> dict[str, Labels]:
        return {name: outcome.predicted for name, outcome in self.outcomes.items()}


def _min_support(given: int | None, test_examples: int) -> int:
    if given is not None:
        return int(given)
    return min(_MOST_SUPPORT, max(_LEAST_SUPPORT, test_examples // 100))
