"""Score the structural probes under the settings of AaronKAggarwal/structural-probe-repl.

    python benchmarks/structural.py train.h5 dev.h5 test.h5 [--layer 7] [--rank 768] [--seed 0]

The fitting is that of `probekit probe`, but all of TRAIN is fitted and DEV stops the fit. The
scores are the replication's: PUNCT and SYM are punctuation, and Spearman's correlation is as
`spearman` says. The targets are for bert-base-cased on the English Web Treebank. The exit code is 1
if UUAS misses its target.
"""

import argparse
import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
import torch
from scipy.stats import rankdata

import probekit
from probekit.analysis.features import feature_matrix
from probekit.analysis.trees.fitting import TreeFitter
from probekit.analysis.trees.gold import read_trees
from probekit.probes.matrix import FeatureMatrix, Part
from probekit.probes.settings import Schedule
from probekit.tasks.depth import Depth
from probekit.tasks.distance import Distance

UUAS_TARGET = 0.79
ROOT_AIM = 0.85
PENN_PUNCTUATION = ["''", "``", ",", ".", ":", "-LRB-", "-RRB-"]


def load(path, layer):
    """Return a file's trees, and the layer's row for each of their words."""
    states = probekit.States(path)
    trees = read_trees(states)
    rows = np.concatenate([tree.rows for tree in trees])
    return trees, feature_matrix(states, layer, "word", rows)


def stacked(first, second):
    """Return the rows of one source, and then those of the other."""

    def read(rows):
        values = np.empty((len(rows), first.dim), dtype=np.float32)
        early = rows < first.length
        values[early] = first.take(rows[early]).numpy()
        values[~early] = second.take(rows[~early] - first.length).numpy()
        return values

    return FeatureMatrix([Part(first.dim, read)], first.length + second.length)


def accuracy(task, trees, outputs):
    """Return UUAS or the root accuracy."""
    right = [
        (task.heads(tree, output) == tree.heads)[task.asked(tree)]
        for tree, output in zip(trees, outputs, strict=True)
    ]
    return np.concatenate(right).mean()


def spearman(outputs, golds, counts):
    """Average the correlations within each sentence length, and then over the lengths.

    A sentence takes part if its count of words without Penn punctuation is from 5 to 50. A word's
    distance to itself is left out.
    """
    by_length = defaultdict(list)
    for output, gold, count in zip(outputs, golds, counts, strict=True):
        if 5 <= count <= 50:
            a, b = centred_ranks(output), centred_ranks(gold)
            norms = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
            by_length[len(gold)].extend((a * b).sum(1) / np.where(norms, norms, 1))
    return np.mean([np.mean(scores) for scores in by_length.values()])


def centred_ranks(values):
    """Rank a sentence's depths, or each word's distances to the others."""
    if values.ndim == 2:
        values = values[~np.eye(len(values), dtype=bool)].reshape(len(values), -1)
    ranks = rankdata(np.atleast_2d(values), axis=1)
    return ranks - ranks.mean(1, keepdims=True)


def replication_scores(task, states, trees, outputs):
    """Return the accuracy and Spearman's correlation, as the replication counts them."""
    punctuation = np.isin(states.column("pos"), ["PUNCT", "SYM"])
    is_word = ~np.isin(states.column("tag"), PENN_PUNCTUATION)
    trees = [replace(tree, punctuation=punctuation[tree.rows]) for tree in trees]
    golds = [tree.depths() if isinstance(task, Depth) else tree.distances() for tree in trees]
    counts = [is_word[tree.rows].sum() for tree in trees]
    return accuracy(task, trees, outputs), spearman(outputs, golds, counts)


def measure(task, arguments):
    """Print the task's scores, and return its accuracy as the replication counts it."""
    training, train = load(arguments.train, arguments.layer)
    stopping, dev = load(arguments.dev, arguments.layer)
    testing, test = load(arguments.test, arguments.layer)
    held = len(training) + np.arange(len(stopping))
    fitter = TreeFitter(
        task, Schedule(), device=torch.device(arguments.device), seed=arguments.seed
    )
    fitter.fit(stacked(train, dev), training + stopping, held, task.name)
    outputs = fitter.predict(test, testing)
    score, correlation = replication_scores(task, probekit.States(arguments.test), testing, outputs)
    own = task.metrics(testing, outputs, accuracy(task, testing, outputs))
    print(f"{task.name}: {fitter.stop.epochs} epochs, converged: {fitter.stop.converged}")
    for (name, own_value), value in zip(own.to_json().items(), (score, correlation), strict=True):
        print(f"  {name:<14}{value:.3f} (as probekit counts it: {own_value:.3f})", flush=True)
    return score


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in "train", "dev", "test":
        parser.add_argument(name)
    parser.add_argument("--layer", default="7")
    parser.add_argument("--rank", default="768")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    uuas = measure(Distance(arguments.rank), arguments)
    root_accuracy = measure(Depth(arguments.rank), arguments)
    print(f"UUAS {uuas:.3f} (target {UUAS_TARGET}), root {root_accuracy:.3f} (aim {ROOT_AIM})")
    sys.exit(int(uuas < UUAS_TARGET))


if __name__ == "__main__":
    main()
