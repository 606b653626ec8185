"""Fitting a tree task's probe to one feature set, and reading other sentences with it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from probekit.analysis.trees.gold import Array, Tree
from probekit.analysis.trees.probes import TreeProbe, padded
from probekit.probes import footprint
from probekit.probes.descent import descend
from probekit.probes.matrix import FeatureMatrix
from probekit.probes.scaling import Scaling
from probekit.probes.settings import Schedule
from probekit.results.weights import KeptProbe
from probekit.runtime.batching import batches_by_length
from probekit.runtime.seeds import seeded

if TYPE_CHECKING:
    from probekit.analysis.trees.task import TreeTask

_BATCH_WORDS = 512  # with padding; a longer sentence is a batch of its own
_BATCH_SENTENCES = 64

_WEIGHT_BYTES = 32  # a weight, its gradient, two moments, its average, and copies of the best
_BATCH_VALUE_BYTES = 32  # a feature in a batch, its projection, and their gradients


class _Batch(NamedTuple):
    places: list[int]  # of its trees
    rows: Tensor  # (sentences, words), in the matrix of all trees' words
    mask: Tensor


class TreeFitter:
    """Each matrix here has a row for each word of the trees that come with it, in their order."""

    def __init__(
        self, task: "TreeTask", schedule: Schedule, *, device: torch.device, seed: int
    ) -> None:
        self._task = task
        self._schedule = schedule
        self._device = device
        self._seed = seed

    def memory(self, matrices: Sequence[FeatureMatrix], splits: Sequence[Sequence[Tree]]) -> int:
        """Count, generously, the bytes needed to fit on the first split and predict the second."""
        dim = matrices[0].dim
        with torch.device("meta"):  # which allocates nothing
            probe = self._task.probe(dim, _relations(splits[0]))
        weights = sum(parameter.numel() for parameter in probe.parameters())
        lengths = [len(tree) for trees in splits for tree in trees]
        batch_words = max(_BATCH_WORDS, *lengths)
        return (
            max(map(footprint.to_hold, matrices))
            + _WEIGHT_BYTES * weights
            + _BATCH_VALUE_BYTES * batch_words * max(dim, weights // dim)
            + self._task.working_pair_bytes * batch_words * max(lengths)
            + self._task.kept_pair_bytes * sum(length**2 for length in lengths)
        )

    def fit(
        self, features: FeatureMatrix, trees: Sequence[Tree], held: Array, name: str
    ) -> list[Array]:
        """Fit the probe. The trees at the places ``held`` only say when to stop.

        Return the outputs for those trees.
        """
        lengths = list(map(len, trees))
        self._scaling = self._fit_scaling(features)
        matrix = self._scaling.load(features, self._device)

        def with_targets(places: Array) -> list[tuple[_Batch, Tensor]]:
            return [
                (batch, self._probe.targets([trees[n] for n in batch.places]).to(self._device))
                for batch in _batches(lengths, places, self._device)
            ]

        def loss(probe: TreeProbe, item: tuple[_Batch, Tensor]) -> Tensor:
            batch, targets = item
            return probe.loss(matrix[batch.rows], batch.mask, targets)

        def epoch() -> list[tuple[_Batch, Tensor]]:
            return [batches[n] for n in torch.randperm(len(batches)).tolist()]

        with seeded(self._seed, self._device):
            self._probe = self._task.probe(features.dim, _relations(trees)).to(self._device)
            batches = with_targets(np.delete(np.arange(len(trees)), held))
            held_out = with_targets(held)
            self.stop = descend(
                self._probe, loss, epoch, held_out, name, self._schedule, rate=self._probe.rate
            )
        return _outputs(self._probe, matrix, lengths, held)

    def predict(self, features: FeatureMatrix, trees: Sequence[Tree]) -> list[Array]:
        """Return each tree's output."""
        return kept_outputs(self._task, self.kept(), features, list(map(len, trees)), self._device)

    def kept(self) -> KeptProbe:
        """Return the fitted probe as arrays."""
        scaling = self._scaling
        tensors = {"mean": scaling.mean, "scale": scaling.scale, **self._probe.state_dict()}
        arrays = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
        return KeptProbe(self._task.kind, arrays, self._probe.classes)

    def _fit_scaling(self, features: FeatureMatrix) -> Scaling:
        scaling = Scaling.fit(features, standardize=True)
        if self._task.centred:
            return scaling
        return replace(scaling, mean=0 * scaling.mean, scale=scaling.scale.hypot(scaling.mean))


def kept_outputs(
    task: "TreeTask",
    kept: KeptProbe,
    features: FeatureMatrix,
    lengths: Sequence[int],
    device: torch.device,
) -> list[Array]:
    """Return a kept probe's output for each sentence. The features are those of all their words."""
    tensors = {name: torch.tensor(values) for name, values in kept.arrays.items()}
    scaling = Scaling(tensors.pop("mean"), tensors.pop("scale"), needed=True)
    with torch.device("meta"):  # which draws no random numbers
        probe = task.probe(features.dim, kept.classes)
    probe.load_state_dict(tensors, assign=True)
    matrix = scaling.load(features, device)
    return _outputs(probe.to(device).eval(), matrix, lengths, np.arange(len(lengths)))


def _relations(trees: Sequence[Tree]) -> list[str]:
    return sorted({relation for tree in trees for relation in tree.relations.tolist()})


def _batches(lengths: Sequence[int], places: Array, device: torch.device) -> Iterator[_Batch]:
    starts = np.cumsum([0, *lengths])
    chosen = [lengths[n] for n in places]
    for batch in batches_by_length(chosen, max_tokens=_BATCH_WORDS, max_items=_BATCH_SENTENCES):
        rows = [np.arange(starts[n], starts[n + 1]) for n in places[batch]]
        mask = padded([np.ones(len(own), dtype=bool) for own in rows]).to(device)
        yield _Batch(places[batch].tolist(), padded(rows), mask)


@torch.no_grad()
def _outputs(
    probe: TreeProbe, matrix: Tensor, lengths: Sequence[int], places: Array
) -> list[Array]:
    outputs: dict[int, Array] = {}
    for batch in _batches(lengths, places, matrix.device):
        found = probe.predict(matrix[batch.rows], batch.mask)
        outputs |= zip(batch.places, found, strict=True)
    return [outputs[place] for place in places]
