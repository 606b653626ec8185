"""How many arcs apart are these two words? The structural probe of Hewitt and Manning (2019)."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from probekit.analysis.trees.gold import Array, Tree
from probekit.analysis.trees.probes import StructuralProbe, TreeProbe, parse_rank
from probekit.analysis.trees.task import TreeTask
from probekit.results.records import Metrics
from probekit.results.statistics import mean_spearman
from probekit.states.file import NO_HEAD


class DistanceProbe(StructuralProbe):
    def forward(self, features: Tensor) -> Tensor:
        """Return the squared norm of B(h_i - h_j), for all i and j."""
        points = self.project(features - features[:, :1])  # an offset would only cost digits
        squares: Tensor = points.square().sum(2)
        return (squares[:, :, None] + squares[:, None]).baddbmm(points, points.mT, alpha=-2)

    def targets(self, trees: Sequence[Tree]) -> Tensor:
        longest = max(map(len, trees))
        matrices = [np.pad(tree.distances(), (0, longest - len(tree))) for tree in trees]
        return torch.from_numpy(np.array(matrices, dtype=np.float32))

    def loss(self, features: Tensor, mask: Tensor, targets: Tensor) -> Tensor:
        errors: Tensor = (self(features) - targets).abs() * (mask[:, :, None] & mask[:, None])
        return (errors.sum((1, 2)) / mask.sum(1).square()).sum()

    def predict(self, features: Tensor, mask: Tensor) -> list[Array]:
        matrices = zip(self(features).cpu().numpy(), mask.sum(1).tolist(), strict=True)
        return [matrix[:n, :n] for matrix, n in matrices]


class Distance(TreeTask):
    """An arc is found if it is in the minimum spanning tree of the words, without punctuation."""

    kind = "structural"
    baseline_name = "left-to-right"
    working_pair_bytes = 48  # most of it in sorting the pairs
    kept_pair_bytes = 8  # a target and an output

    def __init__(self, rank: str | None = None) -> None:
        self.name, self._rank = parse_rank("distance", rank)

    def probe(self, dim: int, relations: Sequence[str]) -> TreeProbe:
        return DistanceProbe(dim, self._rank)

    def baseline(self, training: Sequence[Tree]) -> Callable[[Sequence[Tree]], list[Array]]:
        return lambda trees: [np.abs(tree.rows[:, None] - tree.rows) for tree in trees]

    def asked(self, tree: Tree) -> Array:
        return np.asarray((tree.heads > 0) & ~tree.punctuation & ~tree.punctuation[tree.heads - 1])

    def links(self, tree: Tree, output: Array) -> Array:
        edges = np.zeros(output.shape, dtype=bool)
        words = np.flatnonzero(~tree.punctuation)
        for first, second in _spanning_tree(output[words][:, words]):
            edges[words[first], words[second]] = True
        return np.asarray(edges | edges.T)

    def heads(self, tree: Tree, output: Array) -> Array:
        linked_to_head = self.links(tree, output)[np.arange(len(tree)), tree.heads - 1]
        return np.where(linked_to_head, tree.heads, NO_HEAD)

    def metrics(self, trees: Sequence[Tree], outputs: Sequence[Array], accuracy: float) -> Metrics:
        pairs = zip(outputs, map(Tree.distances, trees), strict=True)
        return Metrics(uuas=accuracy, spearman=mean_spearman(pairs))


def _spanning_tree(lengths: Array) -> Iterator[tuple[int, int]]:
    """Yield the edges of the minimum spanning tree, by Kruskal's method. Ties go to earlier words.

    SciPy finds the same tree, but its checks take several times as long as a sentence does.
    """
    count = len(lengths)
    firsts, seconds = np.nonzero(np.arange(count)[:, None] < np.arange(count))
    shortest_first = np.argsort(lengths[firsts, seconds], kind="stable")
    part_of = list(range(count))
    parts = count
    for first, second in zip(firsts[shortest_first], seconds[shortest_first], strict=True):
        kept, joined = part_of[first], part_of[second]
        if kept != joined:
            yield first, second
            part_of = [kept if part == joined else part for part in part_of]
            parts -= 1
        if parts == 1:
            return
