"""A board: every encoder's errors on one task and one test set, against one shared baseline."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from probekit.results.caveats import on_skew
from probekit.results.entries import Entry
from probekit.results.mistakes import TagReductions, reductions_by_tag
from probekit.results.records import LOOKUP, ProbeRecord
from probekit.results.runs import Run
from probekit.results.statistics import Average, Reduction
from probekit.results.view import TaskView, display_name
from probekit.runtime.errors import InputError, argument, check_choice


@dataclass(frozen=True, eq=False)
class Line:
    """One encoder on a board. Each seed is shown by its feature set that is best in validation."""

    entry: Entry
    runs: list[Run]  # one for each seed
    by_tag: dict[str | None, TagReductions]  # of the seeds' mean errors; None is all tags

    @property
    def view(self) -> TaskView:
        """That of the first seed."""
        return self.runs[0].view

    @cached_property
    def features(self) -> str:
        return " or ".join(dict.fromkeys(display_name(run.view.features) for run in self.runs))

    @property
    def reduction(self) -> Reduction:
        """The reduction over all tags, which is the same however a tag's errors are counted."""
        return self.by_tag[None].misses

    def probes(self, features: str | None = None) -> list[ProbeRecord]:
        """Return each seed's, by default of the set that is best in validation."""
        found = (run.view.probes.get(features or run.view.features) for run in self.runs)
        return [probe for probe in found if probe]

    def accuracy(self, features: str | None = None) -> Average | None:
        return Average.of(probe.accuracy for probe in self.probes(features))

    def macro_f1(self, features: str | None = None) -> Average | None:
        return Average.of(probe.metrics.macro_f1 for probe in self.probes(features))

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


class Board:
    """The encoders that were probed for one task on the same examples, a line each."""

    def __init__(self, corpus: str, runs: dict[Entry, list[Run]], baseline: str | None) -> None:
        self.first = next(iter(runs.values()))[0]
        self.view = self.first.view  # for what all the runs share
        self.corpus = corpus
        self.task = self.view.name
        self.seed = self.first.record.settings.seed

        chosen = _find_baseline(runs, baseline)
        shared = self.view.shared_baseline
        self.baseline, baseline_run, features = chosen or (shared, self.first, shared)
        self.baseline_probe = baseline_run.view.probes[features]
        self._fell_back = chosen is None and baseline not in (None, LOOKUP)

        counts = [[run.mistakes.counts(run.view.features) for run in own] for own in runs.values()]
        baseline_counts = [baseline_run.mistakes.counts(features)]
        reductions = reductions_by_tag(self.first.mistakes.tags, counts, baseline_counts, self.seed)
        self.lines = list(map(Line, runs, runs.values(), reductions))
        self._by_entry = {line.entry: line for line in self.lines}

        self.caveats = self._shared_caveats()  # those that hold for every encoder
        most_seeds = max(len(line.runs) for line in self.lines)
        self._own_caveats = {line: self._further_caveats(line, most_seeds) for line in self.lines}

    @property
    def title(self) -> str:
        return f"{self.task} on {self.corpus}"

    @cached_property
    def supports(self) -> dict[str, int]:
        """The number of test examples of each tag, commonest first."""
        return dict(Counter(sorted(self.first.mistakes.tags.tolist())).most_common())

    @property
    def shown_tags(self) -> list[str]:
        return [tag for tag, count in self.supports.items() if count >= self.view.min_support]

    def line(self, entry: Entry) -> Line | None:
        return self._by_entry.get(entry)

    def reduction_sd(self, line: Line) -> float | None:
        """Return the spread of the overall reduction between seeds."""
        accuracy = line.accuracy()
        error_rate = 1 - self.baseline_probe.accuracy
        if accuracy is None or accuracy.sd is None or not error_rate:
            return None
        return 100 * accuracy.sd / error_rate

    def caveats_on(self, line: Line) -> list[str]:
        """Return the caveats on one encoder that do not hold for all."""
        return self._own_caveats[line]

    def _shared_caveats(self) -> list[str]:
        first, *others = (line.caveats for line in self.lines)
        caveats = [text for text in first if all(text in texts for texts in others)]
        caveats += on_skew(self.view)
        if self._fell_back:
            caveats.append(f"The chosen baseline has no result here, so {self.baseline} stands in.")
        if not self.baseline_probe.converged:
            caveats.append("The baseline's fit did NOT converge. Distrust every reduction.")
        if len({run.record.settings.objective for line in self.lines for run in line.runs}) > 1:
            caveats.append("The encoders were probed with different settings; see the provenance.")
        return caveats

    def _further_caveats(self, line: Line, most_seeds: int) -> list[str]:
        caveats = [text for text in line.caveats if text not in self.caveats]
        if len(line.runs) < most_seeds:
            caveats.append(f"From fewer seeds than others: {len(line.runs)}.")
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
    if baseline == LOOKUP:
        return
    label, colon, features = baseline.rpartition(":")
    if not colon:
        given = argument("baseline", baseline)
        raise InputError(f"{given}: write ENCODER:FEATURES, as in lstm:word.")
    by_name = {entry.name: entry for entry in entries if entry.runs}
    check_choice("encoder", label, by_name, place=argument("baseline"))
    sets = _distinct(name for run in by_name[label].runs for name in run.view.probes)
    check_choice("feature set", features, sets, place=argument("baseline"))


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
