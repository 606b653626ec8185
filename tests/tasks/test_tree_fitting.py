"""The tree probes are fitted well, and within the memory that they ask for."""

import tracemalloc
from random import Random

import numpy as np
import pytest

import probekit
from probekit import InputError, Sentence
from probekit.analysis.trees.gold import read_trees
from probekit.runtime import memory
from support import main_probes, quick_probe, random_heads


def random_trees(lengths, seed):
    random = Random(seed)
    return [
        Sentence(
            random.choices("abcdefgh", k=n),
            pos=["X"] * n,
            head=random_heads(random, n),
            dep=["x"] * n,
        )
        for n in lengths
    ]


def store(path, sentences, **layers):
    words = [np.ones((len(sentence.words), 1)) for sentence in sentences]
    return probekit.store_states(sentences, {"word": words, **layers}, path, name="trees")


def arcs_above(heads):
    """A dimension for each arc, set for the words below it: distances and depths are exact."""
    states = np.zeros((len(heads), len(heads)))
    for start in range(len(heads)):
        word = start
        while heads[word]:
            states[start, word] = 1
            word = heads[word] - 1
    return states


@pytest.mark.parametrize(("task", "least"), [("distance", 0.65), ("depth", 0.8)])
def test_a_tree_is_found_in_a_wide_and_noisy_layer(tmp_path, task, least):
    """As in a real layer, the tree lies in a few directions, and every dimension has noise.

    A probe that starts from torch's default weights gets about 0.5 and 0.7.
    """
    random = np.random.default_rng(0)
    directions = random.normal(size=(8, 400))
    sentences = random_trees([8] * 100, seed=0)
    layer = [arcs_above(s.head) @ directions + 3 * random.normal(size=(8, 400)) for s in sentences]
    states = store(tmp_path / "s.h5", sentences, wide=layer)
    results = quick_probe(states, tasks=[task], features=["wide"])
    assert main_probes(results, task)["wide"]["accuracy"] > least


@pytest.mark.parametrize("task", ["distance", "head"])
def test_a_sentence_too_long_for_the_memory_is_refused_at_once(tmp_path, monkeypatch, task):
    monkeypatch.setattr(memory, "resident", lambda: 400 * 10**6)
    train = store(tmp_path / "train.h5", random_trees([8] * 20, seed=0))
    test = store(tmp_path / "test.h5", random_trees([8, 5000], seed=1))
    with pytest.raises(InputError, match=rf"too little.* {task} on word.* up to 5,000 words"):
        quick_probe(train, test, tasks=[task], features=["word"], memory="0.7GB")


def test_depths_take_no_memory_for_pairs_of_words(tmp_path):
    (tree,) = read_trees(store(tmp_path / "s.h5", random_trees([1000], seed=0)))
    tracemalloc.start()
    try:
        tree.depths()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(tree) ** 2
