import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression

import probekit
from probekit import InputError
from probekit.text.readers.nli_labels import LABELS
from probekit.training.nli.edited import EditedModel
from support import ANIMALS, quick_probe, sentence, toy_pairs, write_conllu


@pytest.mark.parametrize(("layer", "before"), [("label", 1), ("identity", 0.625), ("noise", 0.25)])
def test_the_probe_falls_to_the_majority_but_not_for_random_directions(known, layer, before):
    (record,) = quick_probe(known, tasks=["pos"], features=[layer], erase=True).data["erasure"]
    assert record["directions"] == 3
    assert record["erased"]["accuracy"] == record["majority"]
    assert record["residue"]["accuracy"] == pytest.approx(
        0.25, abs=0.2 if layer == "identity" else 0.08
    )
    kept = [part["accuracy"] for part in (record["intact"], *record["random"])]
    assert kept == pytest.approx([before] * 6, abs=0.05)


def test_the_variance_that_goes_is_that_along_the_class_means(known, controlled):
    """Where noise is white, the least-squares eraser takes out just the span of the means."""
    states, tags = known.layer("label"), known.column("pos")[:, None] == np.array(list("ABCD"))
    left = (states - LinearRegression().fit(tags, states).predict(tags)).var(0).sum() - 3
    kept = controlled.data["erasure"][0]["erased"]["variance_kept"]
    assert kept == pytest.approx(left / states.var(0).sum(), rel=0.03)


def test_states_that_are_nothing_but_the_tag_leave_no_trace_in_their_rounding(planted):
    results = quick_probe(planted, tasks=["pos"], features=["oracle"], erase=True)
    (record,) = results.data["erasure"]
    assert record["erased"]["accuracy"] == record["majority"]


@pytest.fixture(scope="module")
def pooled(tmp_path_factory, toy_nli):
    """A classifier over mean word vectors, and words tagged with all that its labels depend on."""
    folder = tmp_path_factory.mktemp("pooled")
    files = {key: toy_nli[key] for key in ("train", "dev", "test")}
    recipe = {"epochs": 15, "lr": 0.01, "hidden": 32, "freeze": True, "spacy": "blank:en"}
    probekit.train_nli(f"vectors:{toy_nli['vectors']}", **files, **recipe, output=folder / "model")
    texts = [pair[f"sentence{n}"] for pair in toy_pairs(99, 0) for n in (1, 2)]
    tags = {**ANIMALS, **{word: word.upper() for word in ("animals", "plants", "nice")}}
    sentences = [
        sentence(t, pos=[tags.get(w, "-") for w in t.split()], dep=t.split()) for t in texts
    ]
    corpus = write_conllu(folder / "corpus.conllu", sentences)
    return folder / "model", probekit.extract(folder / "model", corpus, folder / "states.h5")


def test_inference_suffers_when_the_tags_that_it_needs_are_erased(pooled, toy_nli):
    (model, states), pairs = pooled, toy_nli["test"]
    options = {"tasks": ["pos"], "features": ["word"], "erase": True}
    results = quick_probe(states, states, **options, model=model, pairs=pairs)
    (record,) = results.data["erasure"]
    assert record["nli"]["pooling"] == "mean"
    assert record["intact"]["nli_accuracy"] == probekit.evaluate(model, pairs)["accuracy"] > 0.95
    assert record["erased"]["nli_accuracy"] < 2 / len(LABELS)
    assert record["erased"]["nli_change_high"] < 0
    assert np.mean([draw["nli_accuracy"] for draw in record["random"]]) > 0.85
    matched = np.mean([draw["nli_accuracy"] for draw in record["matched"]])
    beyond = record["beyond_matched"]
    assert beyond["effect"] == pytest.approx(record["erased"]["nli_accuracy"] - matched)
    assert beyond["low"] < beyond["effect"] < beyond["high"] < 0
    assert "NLI is on 50 pairs" in str(results)


def test_pooling_unedited_states_gives_the_models_own_score(toy_nli, treebank, tmp_path):
    metrics = probekit.train_nli("bilstm-max", **toy_nli, epochs=2, output=tmp_path / "m")
    states = probekit.extract(tmp_path / "m", treebank, tmp_path / "s.h5", dtype="float16")
    model = EditedModel(tmp_path / "m", toy_nli["test"], states, ["hidden"], torch.device("cpu"))
    accuracies = [right.mean() for right in model.outcomes([torch.clone])]
    assert accuracies == [metrics["test_accuracy"]] * 2


def test_a_model_that_does_not_pool_these_states_is_refused(
    pooled, depspinn_folder, toy_nli, treebank, tmp_path
):
    options = {"erase": True, "model": depspinn_folder, "pairs": toy_nli["test"]}
    with pytest.raises(InputError, match="is not from"):
        quick_probe(pooled[1], **options)
    with pytest.raises(InputError, match="not the maximum, the mean or the last"):
        quick_probe(probekit.extract(depspinn_folder, treebank, tmp_path / "s.h5"), **options)
