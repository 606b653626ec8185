"""A board: every encoder's errors on one task and one test set, against one shared baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from probekit.report.letters import on_runs
from probekit.results.constants import LOOKUP
from probekit.results.entries import Entry
from probekit.results.mistakes import TagReductions, reductions_by_tag
from probekit.results.runs import Run
from probekit.results.view import Record, describe_skew, display_name, probe_settings
from probekit.runtime.errors import InputError, check_choice


@dataclass(frozen=True, eq=False)
class Line:
    """One encoder on a board. Each seed is shown by its feature set that is best in validation."""

    entry: Entry
    runs: list[Run]  # one for each seed
    by_tag: dict[str | None, TagReductions]  # of the seeds' mean errors; None is all tags

    @property
    def features(self) -> str:
        return " or ".join(dict.fromkeys(display_name(run.view.features) for run in self.runs))

    @property
    def reduction(self) -> Record:
        """The reduction over all tags, which is the same however a tag's errors are counted."""
        return self.by_tag[None].misses

    def accuracies(self, features: str | None = None) -> list[float]:
        """Return each seed's, by default of the set that is best in cross-validation."""
        found = (run.view.probes.get(features or run.view.features) for run in self.runs)
        return [probe["accuracy"] for probe in found if probe]

    def macro_f1s(self, features: str | None = None) -> list[float]:
        """Likewise for macro-F1, which a tree task lacks."""
        found = (run.view.macro_f1(features or run.view.features) for run in self.runs)
        return [score for score in found if score is not None]


class Board:
    def __init__(self, corpus: str, runs: dict[Entry, list[Run]], baseline: str | None) -> None:
        self.first = first = next(iter(runs.values()))[0]
        self.corpus = corpus
        self.task = first.view.name
        self.seed: int = first.data["settings"]["seed"]
        self.baseline, baseline_run, features = _shared_baseline(runs, baseline)
        self.baseline_probe = baseline_run.view.probes[features]
        self.baseline_macro_f1 = baseline_run.view.macro_f1(features)
        self.fell_back = (
            baseline not in (None, LOOKUP) and self.baseline == first.view.shared_baseline
        )

        counts = [[run.mistakes.counts(run.view.features) for run in own] for own in runs.values()]
        baseline_counts = [baseline_run.mistakes.counts(features)]
        reductions = reductions_by_tag(first.mistakes.tags, counts, baseline_counts, self.seed)
        self.lines = list(map(Line, runs, runs.values(), reductions))

    @property
    def title(self) -> str:
        return f"{self.task} on {self.corpus}"

    @property
    def min_support(self) -> int:
        return self.first.view.min_support

    @cached_property
    def supports(self) -> dict[str, int]:
        """The number of test examples of each tag, commonest first."""
        return dict(Counter(sorted(self.first.mistakes.tags.tolist())).most_common())

    def line(self, entry: Entry) -> Line | None:
        return next((line for line in self.lines if line.entry is entry), None)

    def reduction_sd(self, line: Line) -> float | None:
        """The spread of the overall reduction between seeds."""
        spread, errors = deviation(line.accuracies()), 1 - self.baseline_probe["accuracy"]
        return 100 * spread / errors if spread is not None and errors else None

    @cached_property
    def caveats(self) -> list[str]:
        """The caveats that hold for every encoder."""
        each = [on_runs(line.runs) for line in self.lines]
        caveats = [text for text in each[0] if all(text in texts for texts in each)]
        caveats += describe_skew(self.first.view)
        if self.fell_back:
            caveats.append(f"The chosen baseline has no result here, so {self.baseline} stands in.")
        if not self.baseline_probe["converged"]:
            caveats.append("The baseline's fit did NOT converge. Distrust every reduction.")
        if len({probe_settings(run.data) for line in self.lines for run in line.runs}) > 1:
            caveats.append("The encoders were probed with different settings; see the provenance.")
        return caveats

    def caveats_on(self, line: Line) -> list[str]:
        """Return one encoder's further caveats."""
        own = [text for text in on_runs(line.runs) if text not in self.caveats]
        if len(line.runs) < self._most_seeds:
            own.append(f"From fewer seeds than others: {len(line.runs)}.")
        return own

    @cached_property
    def _most_seeds(self) -> int:
        return max(len(line.runs) for line in self.lines)


def deviation(values: Sequence[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def make_boards(entries: Sequence[Entry], baseline: str | None) -> list[Board]:
    grounds: dict[tuple[object, ...], dict[Entry, list[Run]]] = {}
    for entry in entries:
        for run in entry.runs:
            # Two corpora of a study may agree on a task, and are still not two seeds.
            alike = [*dict.fromkeys(r.corpus for r in entry.runs if r.ground == run.ground)]
            grounds.setdefault((run.ground, alike.index(run.corpus)), {}).setdefault(
                entry, []
            ).append(run)
    boards: list[Board] = []
    for runs in grounds.values():
        first = next(iter(runs.values()))[0]
        for number in count(1):  # one name may stand for several splits or labellings
            name = first.corpus + (f" (set {number})" if number > 1 else "")
            if all(_fit_together(b.first, first) for b in boards if b.corpus == name):
                break
        boards.append(Board(name, runs, baseline))
    return boards


def _fit_together(a: Run, b: Run) -> bool:
    """Whether they are different tasks on the same sentences, which one table can show."""
    sides = [
        [(run.data[s]["corpus"]["hash"], run.data[s]["words"]) for s in ("train", "test")]
        for run in (a, b)
    ]
    return a.view.name != b.view.name and sides[0] == sides[1]


def _shared_baseline(runs: dict[Entry, list[Run]], baseline: str | None) -> tuple[str, Run, str]:
    """Return its name, the run that holds it, and its feature set there."""
    label, _, features = (baseline or "").rpartition(":")
    for entry, (run, *others) in runs.items():
        if entry.name == label and features in run.view.probes:
            return (
                f"{display_name(features)} of {label}{', first seed' * bool(others)}",
                run,
                features,
            )
    run = next(iter(runs.values()))[0]
    return run.view.shared_baseline, run, run.view.shared_baseline


def check_baseline(entries: Sequence[Entry], baseline: str) -> None:
    label, colon, features = baseline.rpartition(":")
    if baseline == LOOKUP:
        return
    if not colon:
        raise InputError(f"--baseline {baseline}: write ENCODER:FEATURES, as in lstm:word.")
    by_name = {entry.name: entry for entry in entries if entry.runs}
    check_choice("encoder", label, by_name, place="--baseline")
    sets = dict.fromkeys(name for run in by_name[label].runs for name in run.view.probes)
    check_choice("feature set", features, sets, place="--baseline")
