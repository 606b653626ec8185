"""How far is this word from the root? The structural probe of Hewitt and Manning (2019)."""

from collections.abc import Callable, Sequence

import numpy as np
from torch import Tensor

from probekit.analysis.trees.gold import Array, Tree
from probekit.analysis.trees.probes import StructuralProbe, TreeProbe, padded, parse_rank
from probekit.analysis.trees.task import TreeTask
from probekit.results.records import Metrics
from probekit.results.statistics import mean_spearman
from probekit.states.file import NO_HEAD


class DepthProbe(StructuralProbe):
    def forward(self, features: Tensor) -> Tensor:
        """Return the squared norm of B h_i, for all i."""
        points: Tensor = self.project(features)
        return points.square().sum(2)

    def targets(self, trees: Sequence[Tree]) -> Tensor:
        return padded([tree.depths() for tree in trees]).float()

    def loss(self, features: Tensor, mask: Tensor, targets: Tensor) -> Tensor:
        errors: Tensor = (self(features) - targets).abs() * mask
        return (errors.sum(1) / mask.sum(1)).sum()

    def predict(self, features: Tensor, mask: Tensor) -> list[Array]:
        rows = zip(self(features).cpu().numpy(), mask.sum(1).tolist(), strict=True)
        return [depths[:n] for depths, n in rows]


class Depth(TreeTask):
    """The root is found if it is the least deep word, without punctuation."""

    kind = "structural"
    baseline_name = "left-to-right"
    centred = False  # or B would become an affine map

    def __init__(self, rank: str | None = None) -> None:
        self.name, self._rank = parse_rank("depth", rank)

    def probe(self, dim: int, relations: Sequence[str]) -> TreeProbe:
        return DepthProbe(dim, self._rank)

    def baseline(self, training: Sequence[Tree]) -> Callable[[Sequence[Tree]], list[Array]]:
        return lambda trees: [np.arange(len(tree)) for tree in trees]

    def asked(self, tree: Tree) -> Array:
        return np.asarray((tree.heads == 0) & ~tree.punctuation)

    def heads(self, tree: Tree, output: Array) -> Array:
        root = np.where(tree.punctuation, np.inf, output).argmin()
        return np.where(np.arange(len(tree)) == root, 0, NO_HEAD)

    def metrics(self, trees: Sequence[Tree], outputs: Sequence[Array], accuracy: float) -> Metrics:
        pairs = zip(outputs, map(Tree.depths, trees), strict=True)
        return Metrics(root_accuracy=accuracy, spearman=mean_spearman(pairs))
