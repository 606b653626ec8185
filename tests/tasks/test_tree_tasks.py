from itertools import groupby
from random import Random

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.stats import spearmanr

import probekit
from probekit import InputError, Sentence
from probekit.analysis.trees.gold import read_trees
from probekit.probes.settings import Schedule
from probekit.results.statistics import mean_spearman
from probekit.tasks.depth import Depth
from probekit.tasks.distance import Distance
from support import SHORT_SCHEDULE, main_probes, quick_probe, random_heads, vector

LONGEST = 9


def store(path, sentences, **layers):
    words = [np.array([vector(word, 8) for word in s.words]) for s in sentences]
    return probekit.store_states(sentences, {"word": words, **layers}, path, name="trees")


def paths(heads):
    """A dimension for each arc, set for the words below it: distances and depths are exact."""
    states = np.zeros((len(heads), LONGEST))
    for start in range(len(heads)):
        word = start
        while heads[word]:
            states[start, word], word = 1, heads[word] - 1
    return states


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    random, noise, eye = Random(0), np.random.default_rng(0), np.eye(LONGEST + 1)
    sentences, layers = [], {"tree": [], "arcs": [], "noise": []}
    for _ in range(300):
        heads = random_heads(random, size := random.randint(5, LONGEST))
        relations = random.choices(range(3), k=size)
        words, names = random.choices("abcdefgh", k=size), [f"r{n}:x" for n in relations]
        sentences.append(Sentence(words, pos=["X"] * size, head=heads, dep=names))
        layers["tree"].append(np.hstack([paths(heads), noise.normal(size=(size, 3))]))
        layers["arcs"].append(np.hstack([eye[1 : size + 1], eye[list(heads)], eye[relations]]))
        layers["noise"].append(noise.normal(size=(size, 12)))
    return store(tmp_path_factory.mktemp("trees") / "trees.h5", sentences, **layers)


@pytest.mark.parametrize(
    ("task", "layer", "chance"),
    [
        ("distance", "tree", {"uuas": 0.28, "spearman": 0.4}),  # a word is always nearest itself
        ("depth", "tree", {"root_accuracy": 0.15, "spearman": 0}),
        ("head", "arcs", {"uas": 0.15, "las": 0.05}),
    ],
)
def test_a_planted_tree_is_found_and_none_in_words_or_noise(forest, tmp_path, task, layer, chance):
    results = quick_probe(
        forest,
        tasks=[task],
        features=[layer, "noise"],
        schedule=SHORT_SCHEDULE,
        output=tmp_path / "r",
    )
    probes = main_probes(results, task)
    (summary,) = results.data["tasks"]
    assert summary["headline"] == layer
    for name, level in chance.items():
        assert probes[layer]["metrics"][name] > 0.9
        others = [probes[f]["metrics"][name] for f in ("word", "noise", summary["shared_baseline"])]
        assert others == pytest.approx([level] * 3, abs=0.13)
    assert all(probe["converged"] for probe in probes.values())
    rer = {(c["features"], c["baseline"], c["tag"]): c["rer"] for c in results.data["comparisons"]}
    assert rer[layer, "word", "r0"] > 90
    assert f"{task} by gradient descent" in str(results)
    assert not any(word in str(results) for word in ("F1", "one-vs-rest", "cross-validation"))
    assert probekit.compare(results, results, features_b="noise").frame()["p"][0] < 0.001
    page = probekit.Report.load(tmp_path / "r").save(tmp_path / "r.html").read_text()
    assert "<h3>Trees</h3>" in page


def test_heads_are_found_on_the_shipped_schedule(tmp_path):
    """Each word's vector holds its own place and, in nine sentences of ten, its head's.

    Without the tenth, the loss would go on falling for thousands of steps.
    """
    random = Random(0)
    eye = np.eye(5)
    heads = [random_heads(random, 4) for _ in range(300)]
    sentences = [
        Sentence([f"w{n}"] * 4, pos="XXXX", head=own, dep="xxxx") for n, own in enumerate(heads)
    ]
    arcs = [np.hstack([eye[1:], eye[list(own)]]) for own in heads]
    arcs[::10] = arcs[1::10]
    states = store(tmp_path / "s.h5", sentences, word=arcs)
    results = quick_probe(states, tasks="head", features="word", schedule=Schedule())
    probe = main_probes(results, "head")["word"]
    assert probe["converged"]
    assert probe["metrics"]["uas"] > 0.8


def test_an_arcs_label_is_read_from_its_two_words(forest):
    results = quick_probe(forest, tasks=["arc"], features=["arcs", "noise"])
    accuracies = [probe["accuracy"] for probe in results.data["probes"][1:]]
    assert accuracies == pytest.approx([1 / 3, 1, 1 / 3], abs=0.08)
    row = results.predictions[0]
    word, head = map(int, row["position"].split())
    assert forest.column("head")[forest.offsets[int(row["sentence"])] + word - 1] == head


def test_distances_and_depths_count_arcs(forest):
    for tree in read_trees(forest)[:30]:
        arcs_above = paths(tree.heads)
        assert (tree.distances() == (arcs_above[:, None] != arcs_above).sum(2)).all()
        assert (tree.depths() == arcs_above.sum(1)).all()


def test_links_are_scipys_spanning_tree_even_where_lengths_tie(forest):
    random = np.random.default_rng(0)
    for tree in read_trees(forest)[:100]:
        lengths = np.triu(random.integers(1, 4, size=(len(tree), len(tree))), 1)
        edges = minimum_spanning_tree(lengths).toarray() > 0
        assert (Distance().links(tree, lengths + lengths.T) == edges | edges.T).all()


def test_spearman_is_averaged_within_each_length_first():
    random = np.random.default_rng(0)
    pairs = [random.integers(4, size=(2, n, n)) for n in (4, 9, 9, 9, 50, 51)]
    by_length = [
        np.mean([spearmanr(a, b).statistic for pair in same for a, b in zip(*pair, strict=True)])
        for _, same in groupby(pairs[1:-1], lambda pair: pair.shape)
    ]
    assert mean_spearman(pairs) == pytest.approx(np.mean(by_length))


@pytest.mark.parametrize(
    "tags", [{"pos": ["X", "PUNCT", "X"]}, {"tag": ["NN", ",", "VB"]}, {"pos": ["NN", ",", "VB"]}]
)
def test_punctuation_is_left_out_under_both_tag_sets(tmp_path, tags):
    given = Sentence(["a", ",", "b"], head=[3, 3, 0], dep=["x"] * 3, **{"pos": "XXX", **tags})
    (tree,) = read_trees(store(tmp_path / "s.h5", [given]))
    (chain,) = Distance().baseline([])([tree])
    assert Distance().asked(tree).tolist() == [True, False, False]
    assert Distance().heads(tree, chain)[0] == 3  # though the comma lies between them
    assert Depth().heads(tree, np.array([3, 1, 2])).tolist() == [-1, -1, 0]


@pytest.mark.parametrize(("heads", "cause"), [([0, 0], "2 roots"), ([0, 2], "cycle")])
def test_what_is_no_tree_is_refused_by_name(tmp_path, heads, cause):
    given = Sentence(["a", "b"], pos="XX", head=heads, dep="xx", id="s7")
    with pytest.raises(InputError, match=f"sentence s7 .*{cause}"):
        quick_probe(store(tmp_path / "s.h5", [given] * 9), tasks=["depth"])
