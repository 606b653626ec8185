"""The note on layers whose variance lies in a few rows or dimensions."""

import numpy as np
import pytest

import probekit
from probekit.study.demo.grammar import generate
from support import ONE_SETTING, quick_probe, vector

SENTENCES = list(generate(60, seed=1))
DIM = 40


def noise():
    random = np.random.default_rng(0)
    return [random.normal(size=(len(sentence), DIM)) for sentence in SENTENCES]


def store(path, layer):
    words = [[vector(word) for word in sentence.words] for sentence in SENTENCES]
    return probekit.store_states(SENTENCES, {"word": words, "1": layer}, path, name="x")


def variance_notes(results):
    return [note["text"] for note in results.data["notes"] if note["kind"] == "variance"]


def test_huge_first_words_are_noted_with_their_share(tmp_path):
    layer = noise()
    for states in layer:
        states[0, :3] += 100
    stored = store(tmp_path / "s.h5", layer)
    results = quick_probe(stored, stored, tasks=["pos"], grid=ONE_SETTING)

    rows = stored.layer("1").astype(float)
    others = np.delete(rows, stored.offsets[:-1], axis=0)
    share = 1 - len(others) * others.var(0).sum() / (len(rows) * rows.var(0).sum())
    (note,) = variance_notes(results)
    assert f"60 of the {len(rows):,} training rows hold {share:.1%}" in note
    assert "60 of them are first words" in note
    assert "A few rows hold nearly all the variance" in str(results)


def test_one_huge_row_is_noted_and_no_start_token_is_blamed(tmp_path):
    layer = noise()
    layer[7][2] *= 1000
    stored = store(tmp_path / "s.h5", layer)
    (note,) = variance_notes(quick_probe(stored, stored, tasks=["pos"], grid=ONE_SETTING))
    assert "1 of the" in note
    assert "start token" not in note


def test_a_huge_dimension_is_noted_with_its_share(tmp_path):
    layer = noise()
    for states in layer:
        states[:, 5] = 30 * np.sign(states[:, 5])
    stored = store(tmp_path / "s.h5", layer)
    (note,) = variance_notes(quick_probe(stored, stored, tasks=["pos"], grid=ONE_SETTING))
    variances = stored.layer("1").astype(float).var(0)
    assert f"{variances[5] / variances.sum():.1%} lies in 1 of {DIM}" in note


@pytest.mark.parametrize("scale", [1, 0])
def test_an_even_or_constant_layer_gets_no_note_however_far_from_zero(tmp_path, scale):
    stored = store(tmp_path / "s.h5", [scale * states + 500 for states in noise()])
    results = quick_probe(stored, tasks=["pos"], grid=ONE_SETTING)
    assert [layer["layer"] for layer in results.data["variance"]] == ["word", "1"]
    assert variance_notes(results) == []
