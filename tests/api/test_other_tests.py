"""One fit on several test sets: other corpora, translations, and other encoders' states."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest

import probekit
from probekit import InputError, Results
from probekit.analysis.parallel import ParallelCorpus, translation_groups
from probekit.probes.fitter import Fitter
from probekit.probes.settings import Schedule
from probekit.results.folder import is_whole
from probekit.study.demo.grammar import generate
from support import ONE_SETTING, PlantedEncoder, main_probes, mislabelled, quick_probe

BRIEF = {
    "grid": ONE_SETTING,
    "schedule": Schedule(rate=1e-2, most_epochs=2, most_steps=1),
    "features": ["oracle"],
}

pytestmark = pytest.mark.usefixtures("blank_tag_figures")


class Negated(PlantedEncoder):
    def encode(self, sentences):
        encoding = super().encode(sentences)
        return replace(encoding, layers={**encoding.layers, "oracle": -encoding.layers["oracle"]})


def corpus(count, seed):
    return list(mislabelled(generate(count, seed=seed)))


def store(path, sentences, kind=PlantedEncoder, name="A"):
    return probekit.extract(kind(name=name, weights_hash=name), sentences, path)


def scored_ids(results):
    return {row["sentence_id"] for row in results.predictions}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    sizes = {"train": 50, "news": 10, "web": 14}
    return {name: store(folder / f"{name}.h5", corpus(n, n)) for name, n in sizes.items()}


@pytest.fixture(scope="module")
def both(files):
    return quick_probe(files["train"], [files["news"], files["web"]], tasks="pos", **BRIEF)


def test_each_test_set_gets_what_a_run_of_its_own_would_give(files):
    options = {"tasks": ["pos", "head", "order"], **BRIEF, "features": ["word+prev"]}
    together = quick_probe(files["train"], [files["news"], files["web"]], **options)
    alone = quick_probe(files["train"], files["web"], **options)
    assert together.data["test"]["file"] == "news.h5"
    assert together.other_tests["web"].data == alone.data
    assert together.other_tests["web"].predictions == alone.predictions
    assert "web" in repr(together)


def test_further_test_sets_cost_no_fit_and_say_which_analyses_they_lack(files, monkeypatch):
    fits = []
    solver = Fitter._solver
    monkeypatch.setattr(Fitter, "_solver", lambda *a, **k: fits.append(1) or solver(*a, **k))
    options = {"tasks": "pos", "controls": "selectivity", **BRIEF}
    quick_probe(files["train"], files["news"], **options)
    for_one = len(fits)
    results = quick_probe(files["train"], [files["news"], files["web"]], **options)
    assert len(fits) == 2 * for_one > 0
    assert "selectivity" in main_probes(results, "pos")["oracle"]["metrics"]
    note = results.other_tests["web"].data["notes"][-1]["text"]
    assert note == "Run only on the first test set, news.h5: selectivity."
    assert "Run only on the first test set" in str(results.other_tests["web"])


def test_a_further_test_set_is_a_whole_folder_inside_the_first(both, tmp_path):
    both.save(tmp_path / "a")
    Results.load(tmp_path / "a").save(tmp_path / "b")
    inner = Results.load(tmp_path / "b/other-tests/web")
    assert inner.data == both.other_tests["web"].data
    assert np.array_equal(inner.weights("pos")["coef"], both.weights("pos")["coef"])
    assert is_whole(tmp_path / "b")
    (tmp_path / "b/other-tests/web/predictions.csv").unlink()
    assert not is_whole(tmp_path / "b")


def test_force_removes_the_earlier_test_sets_but_not_the_users_files(both, tmp_path):
    alone = both.other_tests["web"]
    both.save(tmp_path)
    alone.save(tmp_path, force=True)
    assert not (tmp_path / "other-tests").exists()
    both.save(tmp_path, force=True)
    (tmp_path / "other-tests/web/mine.txt").write_text("the user's")
    alone.save(tmp_path, force=True)
    assert [file.name for file in (tmp_path / "other-tests/web").iterdir()] == ["mine.txt"]


def test_an_index_cannot_lead_out_of_its_folder(both, tmp_path):
    both.save(tmp_path / "kept")
    both.save(tmp_path / "a")
    index = {**both.data, "other_tests": ["../../kept"]}
    (tmp_path / "a/results.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="other_tests cannot have"):
        Results.load(tmp_path / "a")
    both.save(tmp_path / "a", force=True)
    assert is_whole(tmp_path / "kept")


def test_test_files_of_one_name_are_told_apart(files, tmp_path):
    namesake = store(tmp_path / "Web.h5", corpus(5, 5))
    tests = [files["news"], files["web"], namesake]
    results = quick_probe(files["train"], tests, tasks="pos", **BRIEF)
    assert list(results.other_tests) == ["web", "Web-2"]
    with pytest.raises(InputError, match="named twice"):
        quick_probe(files["train"], [namesake, namesake.path])


def test_transfer_applies_the_probe_unchanged_and_says_so(files, both, tmp_path):
    other = store(tmp_path / "b.h5", corpus(10, 10), Negated, "B")
    with pytest.raises(InputError, match=r"differ in weights.*transfer=True"):
        quick_probe(files["train"], other)
    results = quick_probe(
        files["train"], [other, files["news"]], tasks="pos", transfer=True, **BRIEF
    )
    own = results.other_tests["news"]
    assert main_probes(own, "pos") == main_probes(both, "pos")
    assert "transfer" not in own.data
    weights = both.weights("pos")
    scores = other.layer("oracle") @ weights["coef"].T + weights["intercept"]
    guesses = [row["predicted:oracle"] for row in results.predictions]
    assert guesses == weights["classes"][scores.argmax(1)].tolist()
    assert results.data["encoder"]["name"] == "B, read by the probes of A"
    assert results.data["encoder"]["weights_hash"] not in ("A", "B")
    assert "TRANSFER" in repr(results)
    assert results.predict(other).predicted.tolist() == guesses


def test_transfer_on_one_corpus_scores_no_training_sentence(files, tmp_path):
    after = store(tmp_path / "after.h5", corpus(50, 50), Negated, "B")
    results = quick_probe(files["train"], after, tasks="pos", transfer=True, **BRIEF)
    before = quick_probe(files["train"], tasks="pos", **BRIEF)
    assert scored_ids(results) == scored_ids(before)
    assert results.data["test"]["sentences_also_in_training"] == 0


def test_transfer_needs_a_test_file_of_the_same_width(files, tmp_path):
    class Narrow(PlantedEncoder):
        def encode(self, sentences):
            encoding = super().encode(sentences)
            return replace(encoding, layers={k: v[:, :5] for k, v in encoding.layers.items()})

    narrow = store(tmp_path / "narrow.h5", corpus(5, 5), Narrow, "B")
    with pytest.raises(InputError, match=r"24 dimensions of layer \w+ cannot read 5"):
        quick_probe(files["train"], narrow, transfer=True)
    with pytest.raises(InputError, match="transfer=True is about other files"):
        quick_probe(files["train"], transfer=True)


def test_translations_hold_out_the_same_sentences_whichever_is_fitted_on(files, tmp_path):
    translated = [replace(s, words=[w.upper() for w in s.words]) for s in corpus(50, 50)]
    Random(0).shuffle(translated)
    pair = [files["train"], store(tmp_path / "upper.h5", translated)]
    held = []
    for languages in pair, pair[::-1]:
        results = quick_probe(languages[0], languages, tasks="pos", parallel=True, **BRIEF)
        (other,) = results.other_tests.values()
        held += [scored_ids(results), scored_ids(other)]
        assert results.data["train"]["sentences"] + len(held[-1]) == 50
        assert results.data["test"]["sentences_also_in_training"] == 0
    assert held == [held[0]] * 4
    assert 8 <= len(held[0]) <= 12


def test_sentences_that_are_equal_in_any_language_stay_together():
    english = ParallelCorpus("en", ["a", "b", "c", "d"], ["Hi", "Hi", "Hey", "No"])
    german = ParallelCorpus("de", ["d", "c", "b", "a"], ["Nein", "Hallo", "Hallo", "Tag"])
    groups = translation_groups([english, german])
    assert [own.tolist() for own in groups] == [[0, 0, 0, 1], [1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("ids", "lengths", "message"),
    [
        (range(39), range(39), "they have 40 and 39 sentences"),
        (range(1, 41), range(40), "share some ids"),
        (range(40), Random(0).sample(range(40), 40), "correlation of only"),
    ],
)
def test_corpora_that_are_not_parallel_are_refused(ids, lengths, message):
    def made(ids, lengths):
        return ParallelCorpus("x", list(map(str, ids)), ["a" * length for length in lengths])

    with pytest.raises(InputError, match=message):
        translation_groups([made(range(40), range(40)), made(ids, lengths)])


def test_words_samples_only_the_training_sentences(files):
    whole, first, again, other = (
        quick_probe(files["train"], tasks="pos", **options, **BRIEF)
        for options in ({}, {"words": 100}, {"words": 100}, {"words": 100, "seed": 1})
    )
    assert 100 <= first.data["train"]["words"] < 100 + np.diff(files["train"].offsets).max()
    assert first.data["tasks"][0]["train"]["examples"] == first.data["train"]["words"]
    assert scored_ids(first) == scored_ids(whole)
    assert (first.data["settings"]["words"], first.data["test"]["unused_sentences"]) == (100, 0)
    assert first.data == again.data != other.data
    assert "random sample" in repr(first)
