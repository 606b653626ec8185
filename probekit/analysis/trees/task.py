"""What a task on trees declares, and how it is then probed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from probekit.analysis.features import feature_matrix
from probekit.analysis.probing_task import Need, ProbeOutcome, ProbingTask, Setup
from probekit.analysis.splits import Sample, Split, for_stopping
from probekit.analysis.task import Examples
from probekit.analysis.trees.fitting import TreeFitter, kept_outputs
from probekit.analysis.trees.gold import Array, Tree, read_trees
from probekit.analysis.trees.probes import TreeProbe
from probekit.probes.matrix import FeatureMatrix
from probekit.results.records import DescentParams, Metrics, TagScores, TaskRecord
from probekit.results.statistics import Labels
from probekit.results.weights import KeptProbe
from probekit.states.file import NO_HEAD, States


class TreeTask(ABC):
    """The base of a ``Task`` that asks some words for their heads.

    The accuracy is the share of those words that a probe's output gets right.
    """

    name: str
    kind: ClassVar[str]  # of probe
    baseline_name: ClassVar[str]
    centred: ClassVar[bool] = True  # whether the features' mean may be taken off
    # The bytes for each two words of a sentence: while it is worked on, and for the whole fit.
    working_pair_bytes: ClassVar[int] = 0
    kept_pair_bytes: ClassVar[int] = 0

    @abstractmethod
    def probe(self, dim: int, relations: Sequence[str]) -> TreeProbe:
        """Make a probe that is not yet fitted. The training trees' ``relations`` are sorted."""

    @abstractmethod
    def baseline(self, training: Sequence[Tree]) -> Callable[[Sequence[Tree]], list[Array]]:
        """Return what gives outputs without any encoder."""

    @abstractmethod
    def asked(self, tree: Tree) -> Array:
        """Return a mask of the words that count."""

    @abstractmethod
    def heads(self, tree: Tree, output: Array) -> Array:
        """Return each word's head, or ``NO_HEAD`` where the output finds none."""

    @abstractmethod
    def metrics(self, trees: Sequence[Tree], outputs: Sequence[Array], accuracy: float) -> Metrics:
        """Name the accuracy, and add any other scores."""

    def links(self, tree: Tree, output: Array) -> Array | None:
        """Return which words the output links (words, words), if ``heads`` does not say it all."""
        return None

    def examples(self, states: States) -> Examples:
        trees = read_trees(states)
        rows = [row for tree in trees for row in tree.rows[self.asked(tree)]]
        labels = states.column("head")[rows].astype(str).tolist()
        return Examples(unit="word", rows=np.array(rows), labels=labels, column="head")

    def as_probing_task(self, setup: Setup) -> ProbingTask:
        return Parsing(self, setup)


class Parsing(ProbingTask):
    """A probe reads a whole sentence. Errors are counted under the words' relations."""

    unit = "tree"

    def __init__(self, task: TreeTask, setup: Setup) -> None:
        train = Sample.of(task, setup.train)
        test = Sample.of(task, setup.test)
        super().__init__(task.name, train, test, setup)
        self.probe = task.kind
        self.shared_baseline = task.baseline_name
        self._task = task
        self._train_trees = _trees_of(setup.train)
        self._test_trees = _trees_of(setup.test)

    @cached_property
    def tags(self) -> Labels:
        return np.concatenate([tree.relations[self._task.asked(tree)] for tree in self._test_trees])

    def features(self, feature_set: str) -> tuple[FeatureMatrix, FeatureMatrix]:
        """Return the features of all the trees' words, and not only of those that count."""
        return (
            _matrix(self.train.split, self._train_trees, feature_set),
            _matrix(self.test.split, self._test_trees, feature_set),
        )

    def memory(self, feature_set: str) -> Need:
        splits = self._train_trees, self._test_trees
        longest = max(len(tree) for trees in splits for tree in trees)
        return Need(
            self._new_fitter().memory(self.features(feature_set), splits),
            f"{self.name} on {feature_set}, with sentences of up to {longest:,} words,",
        )

    def fit(self, feature_set: str) -> ProbeOutcome:
        train, _ = self.features(feature_set)
        trees = self._train_trees
        groups = self.train.split.groups[[tree.sentence for tree in trees]]
        held = np.flatnonzero(for_stopping(groups, self.seed))
        fitter = self._new_fitter()
        held_outputs = fitter.fit(train, trees, held, f"{self.name} on {feature_set}")
        found, gold = self._answers([trees[n] for n in held], held_outputs)
        return self.score_kept(feature_set, fitter.kept()).with_details(
            cv_mean=float(np.sum(found == gold) / max(1, len(gold))),
            best_params=DescentParams(epochs=fitter.stop.epochs),
            converged=fitter.stop.converged,
            dim=train.dim,
        )

    def score_kept(self, feature_set: str, kept: KeptProbe) -> ProbeOutcome:
        test = _matrix(self.test.split, self._test_trees, feature_set)
        lengths = list(map(len, self._test_trees))
        outputs = kept_outputs(self._task, kept, test, lengths, self.fitter.device)
        return replace(self.score(feature_set, self.probe, outputs), kept=kept)

    def fit_shared_baseline(self) -> ProbeOutcome:
        guess = self._task.baseline(self._train_trees)
        return self.score(self.shared_baseline, "lookup", guess(self._test_trees))

    def score(self, feature_set: str, probe: str, output: Sequence[Array]) -> ProbeOutcome:
        found, gold = self._answers(self._test_trees, output)
        wrong = found != gold
        accuracy = float(np.mean(~wrong))
        metrics = self._task.metrics(self._test_trees, output, accuracy)
        metrics = metrics.replace(errors=int(wrong.sum()))
        per_tag = {tag: _recall(wrong[self.tags == tag]) for tag in np.unique(self.tags).tolist()}
        record = self.probe_record(feature_set, probe, accuracy, metrics, per_tag)
        predicted = np.where(found == NO_HEAD, "none", found.astype(str))
        return ProbeOutcome(record, predicted, links=self._neighbours(output))

    def record(self, baselines: list[str], headline: str) -> TaskRecord:
        """Results count a tree's words as the examples. Those outside any tree are unlabelled."""
        record = super().record(baselines, headline)
        outside_train = self.train.split.words - sum(map(len, self._train_trees))
        outside_test = self.test.split.words - sum(map(len, self._test_trees))
        return record.replace(
            unit="word",
            on_trees=True,
            train=record.train.replace(unlabelled_words=outside_train),
            test=record.test.replace(unlabelled_words=outside_test),
            unseen_tags={},
        )

    def prediction_rows(self, predicted: dict[str, Labels]) -> Iterator[dict[str, object]]:
        for row, tag in zip(super().prediction_rows(predicted), self.tags.tolist(), strict=True):
            yield {**row, "ambiguity": "", "tag": tag}

    def _new_fitter(self) -> TreeFitter:
        fitter = self.fitter
        return TreeFitter(self._task, fitter.schedule, device=fitter.device, seed=self.seed)

    def _neighbours(self, outputs: Sequence[Array]) -> Labels | None:
        """Write the positions of the words that each example is linked to."""
        neighbours = []
        for tree, output in zip(self._test_trees, outputs, strict=True):
            links = self._task.links(tree, output)
            if links is None:
                return None
            for row in links[self._task.asked(tree)]:
                neighbours.append(" ".join(map(str, 1 + np.flatnonzero(row))))
        return np.array(neighbours)

    def _answers(self, trees: Sequence[Tree], outputs: Sequence[Array]) -> tuple[Array, Array]:
        """Return the heads that were found for the words that count, and the right ones."""
        asked = np.concatenate(list(map(self._task.asked, trees)))
        found = np.concatenate(list(map(self._task.heads, trees, outputs)))
        return found[asked], np.concatenate([tree.heads for tree in trees])[asked]


def _trees_of(split: Split) -> list[Tree]:
    return [tree for tree in read_trees(split.states) if split.chosen[tree.sentence]]


def _matrix(split: Split, trees: Sequence[Tree], feature_set: str) -> FeatureMatrix:
    rows = np.concatenate([tree.rows for tree in trees])
    return feature_matrix(split.states, feature_set, "word", rows)


def _recall(wrong: Array) -> TagScores:
    """A relation is not guessed, so it has no precision."""
    return TagScores(
        support=len(wrong),
        errors=int(wrong.sum()),
        recall=float(np.mean(~wrong)),
        precision=None,
        f1=None,
    )
