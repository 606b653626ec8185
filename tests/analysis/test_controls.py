import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import probekit
from probekit.analysis.analyses.selectivity import control_labels
from probekit.analysis.splits import Split
from probekit.probes.linear import Linear
from probekit.probes.matrix import FeatureMatrix
from probekit.probes.settings import Schedule
from support import main_probes, quick_probe

GIVEN_THE_WORD = entropy([5, 1, 1, 1], base=2)  # bits; without the word, a label has 2


@pytest.fixture(scope="module")
def probes(controlled):
    return main_probes(controlled, "pos")


def metric(probes, name):
    return [probes[features]["metrics"][name] for features in ("label", "identity", "noise")]


def test_only_states_that_hold_the_label_are_selective(probes):
    assert metric(probes, "selectivity") == pytest.approx([0.7, 0.625 - 1, 0], abs=0.13)
    assert metric(probes, "mlp_selectivity") == pytest.approx([0.7, 0.625 - 1, 0], abs=0.13)
    assert metric(probes, "control_accuracy")[1] == 1


def test_control_labels_go_with_the_type_and_follow_the_training_distribution():
    words, training = [f"w{n}" for n in range(5000)], np.repeat([0, 1, 2], [70, 20, 10])
    labels = control_labels(words * 2, training, 0)
    assert (labels[:5000] == labels[5000:]).all()
    assert np.bincount(labels) / 10_000 == pytest.approx([0.7, 0.2, 0.1], abs=0.02)
    assert (control_labels(words, training, 1) != labels[:5000]).any()


def test_compression_follows_what_the_states_hold(probes):
    label, identity, noise = metric(probes, "compression")
    assert label > 3
    assert 1.1 < identity < 2 / GIVEN_THE_WORD
    assert 0.95 < noise < 1


def test_the_online_code_and_the_curve_equal_scikit_learns(known, probes):
    train, test = (np.repeat(split.chosen, 8) for split in Split.whole(known).hold_out(0))
    states, gold = known.layer("identity").astype(float), known.column("pos").astype(str)
    scaled = StandardScaler().fit(states[train]).transform(states)
    order = np.random.default_rng(0).permutation(np.flatnonzero(train))
    cuts = [3, 6, 12, 25, 51, 102, 200, 400, 800, 1600, 3200]
    bits = 3 * 2 + 10 * np.log2(15)  # the first block, and naming ten values of C
    curve = probes["identity"]["learning_curve"]
    assert [point["examples"] for point in curve] == cuts
    for point, cut, stop in zip(curve, cuts, [*cuts[1:], None], strict=True):
        model = LogisticRegression(C=point["C"], tol=1e-8, max_iter=5000)
        model.fit(scaled[order[:cut]], gold[order[:cut]])
        assert point["accuracy"] == pytest.approx(model.score(scaled[test], gold[test]), abs=0.03)
        if stop:
            seen, block = list(model.classes_), order[cut:stop]
            shares = model.predict_proba(scaled[block]) * (cut + len(seen)) / (cut + 4)
            for share, tag in zip(shares, gold[block], strict=True):
                bits -= np.log2(share[seen.index(tag)] if tag in seen else 1 / (cut + 4))
    assert probes["identity"]["metrics"]["description_length"] == pytest.approx(bits, rel=1e-3)


@pytest.mark.parametrize("classes", [[2], [0, 3], [0, 1, 3], [0, 1, 2, 3]])
def test_a_code_is_complete_whichever_classes_were_seen(classes):
    outputs = len(classes) - (len(classes) < 3)
    coef = np.random.default_rng(0).normal(size=(outputs, 3))
    probe = Linear(np.array(classes), coef, np.zeros(outputs), 5, True)
    bits = probe.bits(FeatureMatrix.of_array(np.ones((4, 3))), np.arange(4), 4)
    assert (2.0**-bits).sum() == pytest.approx(1)


def test_only_the_label_adds_bits_to_the_word(probes):
    assert probes["word"]["metrics"]["test_bits"] == pytest.approx(GIVEN_THE_WORD, abs=0.1)
    label, *others = metric(probes, "conditional_bits")
    assert label == pytest.approx(GIVEN_THE_WORD, abs=0.1)
    assert others == pytest.approx([0, 0], abs=0.02)
    assert metric(probes, "conditional_low")[0] < label < metric(probes, "conditional_high")[0]


def test_the_mlp_finds_what_is_there_and_nothing_in_noise(probes):
    assert metric(probes, "mlp_accuracy") == pytest.approx([1, 0.625, 0.25], abs=0.05)
    assert all(
        probes[name]["controls_converged"] for name in ("word", "label", "identity", "noise")
    )


def test_the_mlp_converges_on_the_shipped_schedule(tmp_path):
    """Its label is whether two numbers have one sign, which no linear probe can tell.

    A tenth of the labels is flipped, or the loss would go on falling for thousands of steps.
    """
    random = np.random.default_rng(0)
    pairs = random.choice([-1.0, 1.0], size=(100, 8, 2))
    flipped = random.random((100, 8)) < 0.1
    tags = np.where((pairs.prod(2) > 0) ^ flipped, "same", "other").tolist()
    sentences = [
        probekit.Sentence([f"w{n}"] * 8, pos=own, dep=["x"] * 8) for n, own in enumerate(tags)
    ]
    states = probekit.store_states(sentences, {"word": pairs}, tmp_path / "s.h5", name="signs")
    results = quick_probe(states, tasks="pos", features="word", controls="mlp", schedule=Schedule())
    probe = main_probes(results, "pos")["word"]
    assert probe["accuracy"] < 0.8 < probe["metrics"]["mlp_accuracy"]
    assert probe["controls_converged"]


def test_controls_change_no_main_result(known, controlled):
    plain = quick_probe(known, tasks=["pos"])
    assert plain.data["comparisons"] == controlled.data["comparisons"]
    assert plain.predictions == controlled.predictions


def test_the_ranking_finds_each_tags_dimension(controlled):
    overall, *tags = controlled.data["ranking"]
    assert [record["dimensions"][0] for record in tags] == [0, 2, 4, 6]
    assert [record["top"][0]["f1"] for record in tags] == pytest.approx([1] * 4, abs=0.01)
    assert sorted(overall["dimensions"]) == [0, 2, 4, 6]
    assert [top["accuracy"] for top in overall["top"]] == pytest.approx([0.5, 1], abs=0.05)


@pytest.mark.parametrize(("layer", "most"), [("noise", 0.3), ("identity", 0.5)])
def test_the_first_dimensions_of_other_states_give_little(known, layer, most):
    results = quick_probe(known, tasks=["pos"], features=[layer], top_k=[2])
    assert results.data["ranking"][0]["top"][0]["accuracy"] < most


def test_all_of_it_is_saved_printed_and_reported(run, controlled, tmp_path):
    controlled.save("all")
    shown = run("info", "all")[1]
    page = probekit.Report.load("all").save("page.html").read_text()
    for words in "selectivity", "compression", "beyond word", "MLP", "top k", "random directions":
        assert words in shown
        assert words in page
    assert "learning_curves.csv" in {path.name for path in (tmp_path / "all").iterdir()}
    assert len(controlled.frame("erasure")) == 12


def test_bad_options_are_named(run, known):
    assert "Give all three" in run("probe", known.path, "--erase", "--model", "m")[2]
    assert "Did you mean 'selectivity'" in run("probe", known.path, "--control", "selectivty")[2]
    assert "whole numbers" in run("probe", known.path, "--top-k", "few")[2]
