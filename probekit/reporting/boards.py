"""A board: every encoder's errors on one task and one test set, against one shared baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import count

import numpy as np

from probekit.errors import InputError, check_choice
from probekit.reporting.entries import Entry, Run
from probekit.results import LOOKUP
from probekit.results.view import Record, display_name
from probekit.statistics import PairedBootstrap


@dataclass(frozen=True)
class Line:
    entry: Entry
    runs: list[Run]  # one for each seed
    reductions: dict[str | None, Record]  # of the seeds' mean errors, by tag; None is all tags

    @property
    def features(self) -> str:
        return " or ".join(dict.fromkeys(display_name(run.view.features) for run in self.runs))

    def accuracies(self, features: str | None = None) -> list[float]:
        """Return each seed's, by default of the set that is best in cross-validation."""
        found = (run.view.probes.get(features or run.view.features) for run in self.runs)
        return [probe["accuracy"] for probe in found if probe]


class Board:
    def __init__(self, corpus: str, runs: dict[Entry, list[Run]], baseline: str | None) -> None:
        self.first = first = next(iter(runs.values()))[0]
        self.corpus, self.task = corpus, first.view.name
        self.baseline, self.baseline_run, features = _shared_baseline(runs, baseline)
        self.baseline_probe = self.baseline_run.view.probes[features]
        self.fell_back = (
            baseline not in (None, LOOKUP) and self.baseline == first.view.shared_baseline
        )

        names = {entry: [f"{id(entry)} {id(run)}" for run in runs[entry]] for entry in runs}
        mistakes = {"": self.baseline_run.mistakes.by_features[features]}
        for entry, own in runs.items():
            wrong = (run.mistakes.by_features[run.view.features] for run in own)
            mistakes |= zip(names[entry], wrong, strict=True)
        seed = first.data["settings"]["seed"]
        bootstrap = PairedBootstrap(first.mistakes.tags, mistakes, first.mistakes.groups, seed)
        self.lines = [
            Line(entry, own, {r.tag: asdict(r) for r in bootstrap.compare_mean(names[entry], "")})
            for entry, own in runs.items()
        ]

    @property
    def title(self) -> str:
        return f"{self.task} on {self.corpus}"

    @property
    def min_support(self) -> int:
        return int(self.first.data["settings"]["min_support"])

    @property
    def supports(self) -> dict[str, int]:
        """The number of test examples of each tag, commonest first."""
        return dict(Counter(sorted(self.first.mistakes.tags.tolist())).most_common())

    def line(self, entry: Entry) -> Line | None:
        return next((line for line in self.lines if line.entry is entry), None)

    def reduction_sd(self, line: Line) -> float | None:
        """The spread of the overall reduction between seeds."""
        spread, errors = deviation(line.accuracies()), 1 - self.baseline_probe["accuracy"]
        return 100 * spread / errors if spread is not None and errors else None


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
