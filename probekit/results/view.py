"""One task's records, indexed for tables and figures."""

from functools import cached_property

from probekit.results.records import ResultsRecord, TagScores, with_word
from probekit.results.statistics import Reduction
from probekit.runtime.errors import check_choice


class TaskView:
    """What a run found on one task, seen from one feature set.

    Attributes
    ----------
    probes : dict
        The main probe of each feature set, baselines included.
    candidates : list of str
        The feature sets that were held against the baselines.
    features : str
        The one in view: by default, the candidate that is best in validation.
    """

    def __init__(self, record: ResultsRecord, task: str, features: str | None = None) -> None:
        summaries = {summary.task: summary for summary in record.tasks}
        check_choice("task", task, summaries)
        self.name = task
        self.summary = summaries[task]
        self.shared_baseline = self.summary.shared_baseline
        # The run's setting holds for every task, and a task with more examples may ask for more.
        self.min_support = max(record.settings.min_support, self.summary.min_support)
        self.probes = record.main_probes(task)
        self.ranking = [ranking for ranking in record.ranking if ranking.task == task]
        self.erasure = next((e for e in record.erasure if e.task == task), None)
        self.record = record
        self._comparisons = {
            (c.features, c.baseline, c.tag): c for c in record.comparisons if c.task == task
        }
        compared = list(dict.fromkeys(name for name, _, _ in self._comparisons))
        self.candidates = [name for name in compared if name != self.summary.with_word]
        self.features = self.summary.headline if features is None else features
        check_choice("feature set", self.features, compared)
        self.probe = self.probes[self.features]
        others = [name for name in self.summary.baselines if name != self.features]
        self.baselines = others or [self.shared_baseline]

    @property
    def with_word(self) -> str | None:
        """The feature set in view together with `word`, if it is of states and was so probed."""
        joined = with_word(self.features)
        of_states = joined not in self.summary.baselines
        return joined if of_states and {"word", joined} <= self.probes.keys() else None

    def scores(self, features: str, tag: str) -> TagScores:
        return self.probes[features].per_tag[tag]

    def comparison(self, features: str, baseline: str, tag: str | None) -> Reduction | None:
        """Return the stored reduction on one tag, or on all for the tag None."""
        found = self._comparisons.get((features, baseline, tag))
        if found is None:
            return None
        return Reduction(tag, found.rer, found.low, found.high, found.baseline_errors, found.errors)

    def tags(self, min_support: int = 0) -> list[str]:
        return [tag for tag, scores in self.probe.per_tag.items() if scores.support >= min_support]

    @cached_property
    def guesses_tags(self) -> bool:
        """Whether the answers are tags, which then have precision, false alarms and confusions.

        A probe that finds heads has tags only to sort its errors by.
        """
        return any(scores.f1 is not None for scores in self.probe.per_tag.values())

    @property
    def has_arcs(self) -> bool:
        """Whether the probes find a tree's arcs, with directions or without."""
        return self.probe.metrics.uas is not None or self.probe.metrics.uuas is not None

    @cached_property
    def majority(self) -> tuple[str, float] | None:
        """The commonest test tag and its share of the examples, if a tag can be guessed."""
        if not self.guesses_tags:
            return None
        supports = {tag: scores.support for tag, scores in self.probe.per_tag.items()}
        tag = max(supports, key=supports.__getitem__)
        return tag, supports[tag] / sum(supports.values())

    @property
    def by_auroc(self) -> bool:
        """Whether AUROC chose the probes, so that their counts of errors may mislead."""
        return self.summary.metric == "auroc"

    @property
    def skewed(self) -> bool:
        """Whether one tag has most of the test examples, so that accuracy flatters a probe."""
        return self.majority is not None and self.majority[1] > 0.5


def task_views(record: ResultsRecord) -> list[TaskView]:
    """Return a view of each task, from its feature set that is best in validation."""
    return [TaskView(record, summary.task) for summary in record.tasks]


def display_name(features: str) -> str:
    """Spell out a layer that is only a number."""
    return f"layer {features}" if features.isdigit() else features
