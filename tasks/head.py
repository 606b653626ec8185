"""Which word is this one's head? Head selection, after Zhang et al. (2017)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

from probekit.analysis.trees.gold import Array, Tree
from probekit.analysis.trees.probes import RANK, TreeProbe, padded
from probekit.analysis.trees.task import TreeTask
from probekit.probes.lookup import most_frequent_tags
from probekit.results.records import Metrics

_DROPOUT = 0.3  # of the features


class HeadProbe(TreeProbe):
    """A bilinear score chooses each word's head. A linear one labels the two side by side."""

    def __init__(self, dim: int, relations: Sequence[str]) -> None:
        super().__init__()
        self.classes = tuple(relations)
        self.sizes = [RANK, RANK, len(relations), len(relations)]
        self.dropout = nn.Dropout(_DROPOUT)
        self.project = nn.Linear(dim, sum(self.sizes))
        self.root = nn.Parameter(torch.zeros(1, 1, sum(self.sizes)))

    def forward(self, features: Tensor, mask: Tensor, heads: Tensor | None) -> list[Tensor]:
        """Score all heads, and then the relations to the given ones or else to the best."""
        projected = self.project(self.dropout(features))
        words = torch.cat([self.root.expand(len(mask), -1, -1), projected], dim=1)
        as_child, as_head, child_labels, head_labels = torch.split(words, self.sizes, dim=2)
        arcs = as_child[:, 1:] @ as_head.mT / RANK**0.5
        itself = torch.eye(mask.shape[1] + 1, dtype=torch.bool, device=mask.device)[1:]
        arcs = arcs.masked_fill(pad(~mask, (1, 0))[:, None] | itself, -torch.inf)
        chosen = arcs.argmax(2) if heads is None else heads
        return [arcs, child_labels[:, 1:] + head_labels.take_along_dim(chosen[..., None], dim=1)]

    def targets(self, trees: Sequence[Tree]) -> Tensor:
        numbers = (np.searchsorted(self.classes, tree.relations) for tree in trees)
        return padded([np.column_stack([t.heads, n]) for t, n in zip(trees, numbers, strict=True)])

    def loss(self, features: Tensor, mask: Tensor, targets: Tensor) -> Tensor:
        arcs, labels = (scores[mask] for scores in self(features, mask, targets[..., 0]))
        heads, relations = targets[mask].T
        on_arcs = cross_entropy(arcs, heads, reduction="sum")
        return on_arcs + cross_entropy(labels, relations, reduction="sum")

    def predict(self, features: Tensor, mask: Tensor) -> list[Array]:
        """An output has three rows: the heads, the relations, and the heads' probabilities."""
        arcs, labels = self(features, mask, None)
        heads = arcs.argmax(2).cpu().numpy().astype(object)
        relations = np.array(self.classes)[labels.argmax(2).cpu().numpy()]
        probabilities = arcs.softmax(2).amax(2).cpu().numpy()
        outputs = np.stack([heads, relations, probabilities], axis=1)
        return [output[:, :n] for output, n in zip(outputs, mask.sum(1).tolist(), strict=True)]


class Head(TreeTask):
    """An output starts with a row of heads, which need not make a tree, and one of relations."""

    name = "head"
    kind = "bilinear"
    baseline_name = "most-frequent-offset"
    working_pair_bytes = 20  # an arc's score, its probability, and their gradients

    def probe(self, dim: int, relations: Sequence[str]) -> TreeProbe:
        return HeadProbe(dim, relations)

    def baseline(self, training: Sequence[Tree]) -> Callable[[Sequence[Tree]], list[Array]]:
        forms = [form for tree in training for form in tree.forms]
        offsets = [
            str(head - place if head else 0)  # a root has the offset 0
            for tree in training
            for place, head in enumerate(tree.heads.tolist(), 1)
        ]
        relations = [relation for tree in training for relation in tree.relations]

        def guess(trees: Sequence[Tree]) -> list[Array]:
            words = [form for tree in trees for form in tree.forms]
            steps = np.array(most_frequent_tags(forms, offsets, words), dtype=int)
            places = np.concatenate([np.arange(1, len(tree) + 1) for tree in trees])
            heads = np.where(steps, (places + steps).clip(1), 0)
            both = np.array([heads, most_frequent_tags(forms, relations, words)], dtype=object)
            return np.split(both, np.cumsum(list(map(len, trees)))[:-1], axis=1)

        return guess

    def asked(self, tree: Tree) -> Array:
        return np.ones(len(tree), dtype=bool)

    def heads(self, tree: Tree, output: Array) -> Array:
        return np.asarray(np.minimum(output[0].astype(int), len(tree)))

    def metrics(self, trees: Sequence[Tree], outputs: Sequence[Array], accuracy: float) -> Metrics:
        right = [
            (self.heads(tree, output) == tree.heads) & (output[1] == tree.relations)
            for tree, output in zip(trees, outputs, strict=True)
        ]
        labelled = any((tree.relations != "_").any() for tree in trees)
        return Metrics(uas=accuracy, las=float(np.concatenate(right).mean()) if labelled else None)
