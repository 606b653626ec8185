"""An experiment in which a probe reads a whole sentence, and its tree is to be found."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from probekit.analysis.experiment import Experiment
from probekit.analysis.features import feature_source
from probekit.analysis.splits import Side, for_stopping
from probekit.analysis.tree_fitting import TreeFitter
from probekit.analysis.tree_task import Array, Tree, TreeTask, read_trees
from probekit.probes.source import Source
from probekit.results.statistics import Labels
from probekit.results.view import Record
from probekit.states.layout import NO_HEAD


class Parsing(Experiment):
    def __init__(self, task: TreeTask, *arguments: Any) -> None:
        super().__init__(task, *arguments)
        self._task, self.shared_baseline = task, task.baseline_name
        self._sides = self.train.side, self.test.side
        self._trees = [
            [t for t in read_trees(s.states) if s.chosen[t.sentence]] for s in self._sides
        ]
        groups = self.train.side.groups[[tree.sentence for tree in self._trees[0]]]
        self._held = np.flatnonzero(for_stopping(groups, self.seed))

    @cached_property
    def tags(self) -> Labels:
        return np.concatenate([tree.relations[self._task.asked(tree)] for tree in self._trees[1]])

    def least_memory(self) -> Iterator[tuple[int, str]]:
        longest = max(len(tree) for trees in self._trees for tree in trees)
        for name in self.feature_sets:
            needed = self._new_fitter().memory(self._sources(name), self._trees)
            yield needed, f"{self.name} on {name}, with sentences of up to {longest:,} words,"

    def run(self) -> Iterator[str]:
        training, testing = self._trees
        self._keep(self.shared_baseline, "lookup", self._task.baseline(training)(testing))
        for feature_set in self.feature_sets:
            self._fit(feature_set)
            yield feature_set

    def summary(self) -> Record:
        summary = {**super().summary(), "unseen_tags": {}, "on_trees": True}
        for name, side, trees in zip(("train", "test"), self._sides, self._trees, strict=True):
            summary[name]["unlabelled_words"] = side.words - sum(map(len, trees))
        return summary

    def predictions(self) -> Iterator[dict[str, str]]:
        for row, tag in zip(super().predictions(), self.tags.tolist(), strict=True):
            yield {**row, "ambiguity": "", "tag": tag}

    def _sources(self, feature_set: str) -> list[Source]:
        def source(side: Side, trees: Sequence[Tree]) -> Source:
            rows = np.concatenate([tree.rows for tree in trees])
            return feature_source(side.states, feature_set, "word", rows)

        return list(map(source, self._sides, self._trees))

    def _new_fitter(self) -> TreeFitter:
        return TreeFitter(
            self._task, self.fitter.schedule, device=self.fitter.device, seed=self.seed
        )

    def _fit(self, feature_set: str) -> None:
        train, test = self._sources(feature_set)
        training, testing = self._trees
        fitter = self._new_fitter()
        outputs = fitter.fit(train, training, self._held, f"{self.name} on {feature_set}")
        found, gold = self._answers([training[n] for n in self._held], outputs)
        self._keep(
            feature_set,
            self._task.kind,
            fitter.predict(test, testing),
            cv_mean=float(np.sum(found == gold) / max(1, len(gold))),
            best_params={"epochs": fitter.stop.epochs},
            converged=fitter.stop.converged,
            dim=train.dim,
        )

    def _answers(self, trees: Sequence[Tree], outputs: Sequence[Array]) -> tuple[Array, Array]:
        """Return the heads that were found for the words that count, and the right ones."""
        asked = np.concatenate(list(map(self._task.asked, trees)))
        found = np.concatenate(list(map(self._task.heads, trees, outputs)))
        return found[asked], np.concatenate([tree.heads for tree in trees])[asked]

    def _keep(self, features: str, probe: str, outputs: Sequence[Array], **more: Any) -> None:
        found, gold = self._answers(self._trees[1], outputs)
        self._predicted[features] = np.where(found == NO_HEAD, "none", found.astype(str))
        per_tag, accuracy = {}, float(np.mean(found == gold))
        for tag in np.unique(self.tags).tolist():
            wrong = (found != gold)[self.tags == tag]
            counts = {"support": len(wrong), "errors": int(wrong.sum())}
            per_tag[tag] = {
                **counts,
                "recall": float(np.mean(~wrong)),
                "precision": None,
                "f1": None,
            }
        metrics = self._task.metrics(self._trees[1], outputs, accuracy)
        more |= {"metrics": {"errors": int(np.sum(found != gold)), **metrics}, "per_tag": per_tag}
        self.probes[features] = self.record(features, probe, accuracy, **more)
