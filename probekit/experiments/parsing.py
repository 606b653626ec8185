"""An experiment in which a probe reads a whole sentence, and its tree is to be found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from probekit.batching import batches_by_length
from probekit.experiments.experiment import Experiment
from probekit.features import feature_source
from probekit.probes import footprint
from probekit.probes.descent import descend
from probekit.probes.scaling import Scaling
from probekit.probes.source import Source
from probekit.results.view import Record
from probekit.seeds import seeded
from probekit.splits import Side, for_stopping
from probekit.statistics import Labels
from probekit.store import NO_HEAD
from probekit.tree_task import Array, Tree, TreeProbe, TreeTask, padded, read_trees

_BATCH = {"max_tokens": 512, "max_items": 64}


class _Batch(NamedTuple):
    places: list[int]  # of its trees
    rows: Tensor  # (sentences, words), in the matrix of all trees' words
    mask: Tensor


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
        for name in self.feature_sets:
            yield max(map(footprint.to_hold, self._sources(name))), f"{self.name} on {name}"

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

    def _fit(self, feature_set: str) -> None:
        (train, test), (training, testing) = self._sources(feature_set), self._trees
        scaling, device = Scaling.fit(train, standardize=True), self.fitter.device
        if not self._task.centred:
            scaling = replace(
                scaling, mean=0 * scaling.mean, scale=scaling.scale.hypot(scaling.mean)
            )
        matrix, fitted = (
            scaling.load(train, device),
            np.delete(np.arange(len(training)), self._held),
        )
        with seeded(self.seed, device):
            probe = self._task.probe(train.dim, training).to(device)
            batches, held = (
                [(b, probe.targets([training[n] for n in b.places]).to(device)) for b in found]
                for found in (self._batches(training, places) for places in (fitted, self._held))
            )
            stop = descend(
                probe,
                lambda item: probe.loss(matrix[item[0].rows], item[0].mask, item[1]),
                lambda: [batches[n] for n in torch.randperm(len(batches)).tolist()],
                held,
                f"{self.name} on {feature_set}",
            )
        outputs = self._outputs(probe, matrix, training, self._held)
        found, gold = self._answers([training[n] for n in self._held], outputs)
        matrix = torch.empty(0)  # to make room for the next
        self._keep(
            feature_set,
            self._task.kind,
            self._outputs(probe, scaling.load(test, device), testing, np.arange(len(testing))),
            cv_mean=float(np.sum(found == gold) / max(1, len(gold))),
            best_params={"epochs": stop.epochs},
            converged=stop.converged,
            dim=train.dim,
        )

    def _batches(self, trees: Sequence[Tree], places: Array) -> Iterator[_Batch]:
        starts = np.cumsum([0, *map(len, trees)])
        for batch in batches_by_length([len(trees[n]) for n in places], **_BATCH):
            rows = [np.arange(starts[n], starts[n + 1]) for n in places[batch]]
            mask = padded([np.ones(len(own), dtype=bool) for own in rows]).to(self.fitter.device)
            yield _Batch(places[batch].tolist(), padded(rows), mask)

    @torch.no_grad()
    def _outputs(
        self, probe: TreeProbe, matrix: Tensor, trees: Sequence[Tree], places: Array
    ) -> list[Array]:
        outputs: dict[int, Array] = {}
        for batch in self._batches(trees, places):
            outputs |= zip(batch.places, probe.predict(matrix[batch.rows], batch.mask), strict=True)
        return [outputs[place] for place in places]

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
