"""A board: every encoder's errors on one task and one test set, against one shared baseline."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from probekit.results.caveats import on_skew
from probekit.results.entries import Entry
from probekit.results.mistakes import TagReductions, reductions_by_tag
from probekit.results.records import LOOKUP, MEAN_LOOKUP
from probekit.results.runs import WITH_WORD, Run, Seeds
from probekit.results.scores import ScoreBootstrap, tested_metric
from probekit.results.statistics import Interval, Reduction
from probekit.results.view import display_name
from probekit.runtime.errors import InputError, argument, check_choice

_SHARED_BASELINES = (LOOKUP, MEAN_LOOKUP)


@dataclass(frozen=True, eq=False)
class Line(Seeds):
    """One encoder on a board."""

    entry: Entry
    by_tag: dict[str | None, TagReductions]  # of the seeds' mean errors; None is all tags

    @property
    def reduction(self) -> Reduction:
        """The reduction over all tags, which is the same however a tag's errors are counted."""
        return self.by_tag[None].misses

    @cached_property
    def caveats(self) -> list[str]:
        """The caveats on its seeds, each at its best feature set."""
        texts = []
        for run in self.runs:
            texts += run.footnotes()
            texts += run.footnotes_on_fit(run.view.features)
        return _distinct(texts)

    def caveats_on_fit(self, features: str | None = None) -> list[str]:
        """Return the caveats on one feature set's fits, by default the best one's."""
        each = (run.footnotes_on_fit(features or run.view.features) for run in self.runs)
        return _distinct(text for texts in each for text in texts)

    def caveats_on_baselines(self) -> list[str]:
        fits = (run.view.probes[name] for run in self.runs for name in run.view.baselines)
        return [] if all(fit.converged for fit in fits) else ["A baseline's fit did NOT converge."]


Place = tuple[Line, str | None]  # an encoder and its feature set; None for the best in validation


class Board:
    """The encoders that were probed for one task on the same examples, a line each.

    Attributes
    ----------
    all_lines : list of Line
        Every encoder, with every checkpoint.
    series : dict
        The checkpoints of each model, by their steps, which rise.
    lines : list of Line
        The encoders that stand side by side: of a model's checkpoints, only the last, and of
        its snapshots none.
    """

    def __init__(self, corpus: str, runs: dict[Entry, list[Run]], baseline: str | None) -> None:
        self.first = next(iter(runs.values()))[0]
        self.view = self.first.view  # for what all the runs share
        self.corpus = corpus
        self.task = self.view.name
        self.metric = self.view.summary.metric
        self.seed = self.first.record.settings.seed

        chosen = _find_baseline(runs, baseline)
        shared = self.view.shared_baseline
        self.baseline, baseline_run, features = chosen or (shared, self.first, shared)
        self.baseline_probe = baseline_run.view.probes[features]
        self._fell_back = chosen is None and baseline not in (None, *_SHARED_BASELINES)

        counts = [[run.mistakes.counts(run.view.features) for run in own] for own in runs.values()]
        baseline_counts = [baseline_run.mistakes.counts(features)]
        reductions = reductions_by_tag(self.first.mistakes.tags, counts, baseline_counts, self.seed)
        self.all_lines = list(map(Line, runs.values(), runs, reductions))
        self.series = _series(self.all_lines)
        earlier = {line for steps in self.series.values() for line in list(steps.values())[:-1]}
        self.lines = [x for x in self.all_lines if x not in earlier and not x.entry.is_snapshot]
        self.lines = self.lines or self.all_lines  # if only snapshots were probed without failing
        self._by_entry = {line.entry: line for line in self.lines}

        self.caveats = self._shared_caveats()  # those that hold for every encoder
        self._most_seeds = max(len(line.runs) for line in self.lines)

    @property
    def title(self) -> str:
        return f"{self.task} on {self.corpus}"

    @cached_property
    def supports(self) -> dict[str, int]:
        """The number of test examples of each tag, commonest first. Numbers have no tags."""
        if self.view.summary.numeric:
            return {}
        return dict(Counter(sorted(self.first.mistakes.tags.tolist())).most_common())

    @property
    def shown_tags(self) -> list[str]:
        return [tag for tag, count in self.supports.items() if count >= self.view.min_support]

    @cached_property
    def subjects(self) -> list[Line]:
        """The lines, without the twins that stand there for another's sake."""
        twins = set(map(self.twin, self.lines))
        return [line for line in self.lines if line not in twins]

    def line(self, entry: Entry) -> Line | None:
        return self._by_entry.get(entry)

    def twin(self, line: Line) -> Line | None:
        """Return a trained encoder's untrained twin. All checkpoints of a model have the same."""
        entry = line.entry
        labels = {entry.label}
        if entry.checkpoint:
            series = entry.checkpoint.series
            labels |= {series, *(other.entry.label for other in self.series[series].values())}
        twins = (x for x in self.lines if x.entry.untrained and x.entry.label in labels)
        return None if entry.untrained else next(twins, None)

    @cached_property
    def bootstrap(self) -> ScoreBootstrap[Place]:
        """Of the metric that paired tests compare, for every feature set of every encoder."""
        places = [(line, name) for line in self.all_lines for name in (None, *line.view.probes)]
        places += [(line, WITH_WORD) for line in self.all_lines if line.has_word_too]
        tallies = {(line, features): line.tallies(features) for line, features in places}
        return ScoreBootstrap(tested_metric(self.view.summary), tallies, self.seed)

    def interval(self, line: Line, features: str | None = None) -> Interval:
        """Return the 95% interval of an encoder's headline score."""
        if line.resampled:
            return self.bootstrap.interval((line, features))
        return line.stored_interval(features)

    def reduction_sd(self, line: Line) -> float | None:
        """Return the spread of the overall reduction between seeds."""
        metric = "r2" if self.view.summary.numeric else "accuracy"  # each is 1 less the error rate
        score = line.score(metric=metric)
        error_rate = 1 - self.baseline_probe.score(metric)
        if score is None or score.sd is None or not error_rate:
            return None
        return 100 * score.sd / error_rate

    def caveats_on(self, line: Line) -> list[str]:
        """Return the caveats on one encoder that do not hold for all."""
        caveats = [text for text in line.caveats if text not in self.caveats]
        if len(line.runs) < self._most_seeds:
            caveats.append(f"From fewer seeds than others: {len(line.runs)}.")
        return caveats

    def _shared_caveats(self) -> list[str]:
        first, *others = (line.caveats for line in self.all_lines)
        caveats = [text for text in first if all(text in texts for texts in others)]
        caveats += on_skew(self.view)
        if self._fell_back:
            caveats.append(f"The chosen baseline has no result here, so {self.baseline} stands in.")
        if not self.baseline_probe.converged:
            caveats.append("The baseline's fit did NOT converge. Distrust every reduction.")
        runs = [run for line in self.all_lines for run in line.runs]
        if len({run.view.summary.span_pooling for run in runs}) > 1:
            caveats.append("The spans were pooled in different ways; see the provenance.")
        if len({run.record.settings.objective for run in runs}) > 1:
            caveats.append("The encoders were probed with different settings; see the provenance.")
        return caveats


def make_boards(entries: Sequence[Entry], baseline: str | None) -> list[Board]:
    """Sort the runs onto boards. ``baseline`` is ``ENCODER:FEATURES``, or None for the task's."""
    grounds: dict[tuple[object, ...], dict[Entry, list[Run]]] = {}
    for entry in entries:
        for run in entry.runs:
            # Two corpora of a study may agree on a task, and are still not two seeds.
            alike = _distinct(other.corpus for other in entry.runs if other.ground == run.ground)
            runs = grounds.setdefault((run.ground, alike.index(run.corpus)), {})
            runs.setdefault(entry, []).append(run)
    boards: list[Board] = []
    for runs in grounds.values():
        first = next(iter(runs.values()))[0]
        boards.append(Board(_corpus_name(first, boards), runs, baseline))
    return boards


def check_baseline(entries: Sequence[Entry], baseline: str) -> None:
    """Refuse a baseline that names no feature set of any of these encoders."""
    if baseline in _SHARED_BASELINES:
        return
    label, colon, features = baseline.rpartition(":")
    if not colon:
        given = argument("baseline", baseline)
        raise InputError(f"{given}: write ENCODER:FEATURES, as in lstm:word.")
    by_name = {entry.name: entry for entry in entries if entry.runs}
    check_choice("encoder", label, by_name, place=argument("baseline"))
    sets = _distinct(name for run in by_name[label].runs for name in run.view.probes)
    check_choice("feature set", features, sets, place=argument("baseline"))


def _series(lines: Sequence[Line]) -> dict[str, dict[int, Line]]:
    series: dict[str, dict[int, Line]] = {}
    for line in lines:
        if checkpoint := line.entry.checkpoint:
            series.setdefault(checkpoint.series, {})[checkpoint.step] = line
    return {name: dict(sorted(steps.items())) for name, steps in series.items()}


def _corpus_name(run: Run, boards: Sequence[Board]) -> str:
    """Number a corpus whose name already stands for another split or labelling."""
    name = run.corpus
    number = 1
    while not all(_fit_together(board.first, run) for board in boards if board.corpus == name):
        number += 1
        name = f"{run.corpus} (set {number})"
    return name


def _fit_together(a: Run, b: Run) -> bool:
    """Whether they are different tasks on the same sentences, which one table can show."""
    same_training = a.record.train.has_words_of(b.record.train)
    same_test = a.record.test.has_words_of(b.record.test)
    return a.view.name != b.view.name and same_training and same_test


def _find_baseline(
    runs: dict[Entry, list[Run]], baseline: str | None
) -> tuple[str, Run, str] | None:
    """Return its name, the run that holds it and its feature set there, if any run does."""
    label, _, features = (baseline or "").rpartition(":")
    for entry, (run, *other_seeds) in runs.items():
        if entry.name == label and features in run.view.probes:
            name = f"{display_name(features)} of {label}"
            return f"{name}, first seed" if other_seeds else name, run, features
    return None


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
