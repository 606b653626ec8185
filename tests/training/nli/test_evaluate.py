"""NLI sets as they are published, and a score that is split by their columns."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import probekit
from probekit import InputError
from probekit.training.nli.data import Pairs
from support import toy_pairs, write_jsonl

CASES = Path(__file__).parents[2] / "cases"
THREE = ["entailment", "neutral", "contradiction"]
TWO = ["entailment", "non-entailment"]


@pytest.fixture(scope="module")
def model(tmp_path_factory, toy_nli):
    """Half trained, so that it is right about some pairs and wrong about others."""
    folder = tmp_path_factory.mktemp("bow")
    probekit.train_nli("bow", **toy_nli, epochs=2, spacy="blank:en", output=folder)
    return folder


@pytest.fixture(scope="module")
def guessed(model):
    """Pairs with the model's three-way guesses, which are where it is right about a label."""
    frame = pd.DataFrame(toy_pairs(60, seed=9))[["sentence1", "sentence2", "gold_label"]]
    frame["row"] = [f"{row:02}" for row in range(len(frame))]
    for label in THREE:
        groups = probekit.evaluate(model, frame.assign(gold_label=label), by="row")["groups"]
        frame.loc[[bool(group["correct"]) for group in groups], "guess"] = label
    gold = confusion_matrix(frame.gold_label, frame.guess, labels=THREE)
    assert probekit.evaluate(model, frame)["confusion"] == gold.tolist()
    assert 10 < gold.trace() < 60
    return frame


def test_hans_is_scored_two_way_by_heuristic_and_label(model, guessed, tmp_path):
    two_way = guessed.replace(dict.fromkeys(THREE[1:], TWO[1]))
    two_way["heuristic"] = np.resize(["overlap", "subsequence"], len(two_way))
    two_way.to_csv(tmp_path / "hans.txt", sep="\t", index=False)
    scores = probekit.evaluate(model, tmp_path / "hans.txt")
    assert (scores["labels"], scores["by"]) == (TWO, ["heuristic", "label"])
    assert scores["confusion"] == confusion_matrix(two_way.gold_label, two_way.guess).tolist()
    right = two_way.guess == two_way.gold_label
    expected = right.groupby([two_way.heuristic, two_way.gold_label]).agg(["size", "sum", "mean"])
    found = {
        tuple(group["values"].values()): [group["pairs"], group["correct"], group["accuracy"]]
        for group in scores["groups"]
    }
    assert found == expected.T.to_dict("list")
    for group in scores, *scores["groups"]:  # Wilson's ends are 1.96 of their own errors away
        for end in group["low"], group["high"]:
            error = (end * (1 - end) / group["pairs"]) ** 0.5
            assert abs(end - group["accuracy"]) == pytest.approx(1.959964 * error, abs=1e-6)
    assert probekit.evaluate(model, tmp_path / "hans.txt", by=[])["groups"] == []


def test_groups_keep_their_pairs_when_some_have_no_label_or_no_value(model, guessed):
    frame = guessed.assign(Language=np.resize(["de", "en", None], len(guessed)))
    frame.loc[::4, "gold_label"] = "-"
    groups = probekit.evaluate(model, frame, by="Language")["groups"]
    kept = frame[frame.gold_label != "-"]
    expected = (kept.guess == kept.gold_label).groupby(kept.Language.fillna("")).sum()
    assert {g["values"]["language"]: g["correct"] for g in groups} == expected.to_dict()


@pytest.mark.parametrize(
    ("name", "advised", "gold"),
    [
        ("glue_snli_ragged_rows.tsv", None, [2, 2, 2]),
        ("anli_context_letters.jsonl", None, [2, 2, 2]),
        ("hans_two_way.txt", None, [1, 1]),
        ("rte_labels_0_1.jsonl", "--labels entailment,not_entailment", [2, 4]),
        ("pairs.parquet", "--labels entailment,neutral,contradiction", [2, 2, 2]),
        ("pairs_labels_1_2_3.tsv", "--labels 1=entailment,2=neutral,3=contradiction", [2, 2, 2]),
        ("scitail_no_header.tsv", "--columns premise,hypothesis,label", [1, 1]),
    ],
)
def test_each_sample_is_scored_once_any_advice_is_followed(run, model, name, advised, gold):
    code, out, messages = run("evaluate", model, CASES / name)
    if advised:
        assert code == 2
        assert advised in messages
        code, out, _ = run("evaluate", model, CASES / name, *shlex.split(advised))
    assert code == 0
    rows = re.findall(r"^(?:[a-z-]*entailment|neutral|contradiction)((?: +\d+)+)$", out, re.M)
    assert [sum(map(int, row.split())) for row in rows] == gold
    assert ("the set is two-way" in out) == (len(gold) == 2)
    assert ("overlap, non-entailment" in out) == name.startswith("hans")


def test_scitail_is_read_once_it_has_the_header_that_is_advised(model, tmp_path):
    with pytest.raises(InputError, match="Add a header") as refusal:
        probekit.evaluate(model, CASES / "scitail_no_header.tsv")
    names = re.search(r"names the columns (.*?)\.", str(refusal.value))[1].replace(", ", "\t")
    (tmp_path / "a").write_text(f"{names}\n{(CASES / 'scitail_no_header.tsv').read_text()}")
    assert probekit.evaluate(model, tmp_path / "a")["labels"] == TWO


def test_a_two_way_set_that_is_coded_as_three_way_is_doubted(run, model):
    command = ["evaluate", model, CASES / "rte_labels_0_1.jsonl", "--labels"]
    *_, messages = run(*command, ",".join(THREE))
    advised = re.search(r"has no contradiction.* needs --labels (\S+)\.", messages)[1]
    assert run(*command, advised)[1] == run(*command, "entailment,not_entailment")[1]


def test_any_coding_can_be_named(model, guessed):
    codes = {"entailment": 7, "neutral": "Maybe so", "contradiction": -1.0}
    coded = guessed.assign(gold_label=guessed.gold_label.map(codes))
    scores = probekit.evaluate(model, coded, labels={code: name for name, code in codes.items()})
    assert scores == probekit.evaluate(model, guessed)


@pytest.mark.parametrize("split", ["train", "dev", "test"])
def test_training_refuses_a_two_way_set(toy_nli, tmp_path, split):
    arguments = {**toy_nli, split: CASES / "hans_two_way.txt", "output": tmp_path / "m"}
    with pytest.raises(InputError, match=f"two-way set.* Give {split} a three-way set"):
        probekit.train_nli("bow", **arguments)


def test_data_names_and_samples(run, toy_nli, tmp_path, monkeypatch):
    monkeypatch.setenv("PROBEKIT_DATA", str(toy_nli["train"].parent))
    files = [f"--{name}=data:{toy_nli[name].name}" for name in ("train", "dev", "vectors")]
    small = ["--encoder=bow", "--epochs=1", "--hidden=4", "--spacy=blank:en", "--words=300"]
    code, out, _ = run("train", "nli", *files, *small, "-o", "m")
    assert code == 0
    assert "the training pairs are a random sample of 257" in out
    assert re.search(r"dev +snli_dev.jsonl +60 ", out)
    code, out, _ = run("evaluate", "m", "data:snli_test.jsonl", "--words=100", "--by=label")
    assert "a random sample of 50 pairs" in out
    assert "label " in out


def test_a_sample_has_just_enough_words_and_each_pair_keeps_its_label(tmp_path):
    rows = [{**pair, "gold": pair["gold_label"]} for pair in toy_pairs(200, 0)]
    file = write_jsonl(tmp_path / "a", rows)
    pairs = Pairs.read(file, trees=False, coding=(), words=300, keep=["gold"])
    sizes = np.array([len(text.text.split()) for text in pairs.texts])[pairs.sides].sum(1)
    assert 300 <= sizes.sum() < 300 + sizes.max()
    assert pairs.columns["gold"] == [THREE[label] for label in pairs.labels]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"file": 3}, "A path is needed"),
        ({"file": {"train": []}}, "If they are splits"),
        ({"file": [{"premise": {"en": "a"}, "hypothesis": "b"}]}, "file of one language"),
        ({"file": [{"premise": "a", "hypothesis": "b", "label": "-"}]}, "no labelled pairs"),
        ({"model": None}, "A path is needed"),
        ({"by": 1}, "by must be a column's name"),
        ({"by": "genr"}, "unknown column 'genr'. Did you mean 'genre'"),
        ({"by": "label,genr"}, "unknown column 'genr'"),
        ({"by": "reason"}, "the column reason is empty"),
        ({"labels": "e,n,c"}, "labels must be"),
        ({"words": "9"}, "words must be a whole number"),
        ({"columns": 3}, "columns must be names"),
    ],
)
def test_a_wrong_argument_is_explained(model, changes, message):
    arguments = {"model": model, "file": CASES / "anli_context_letters.jsonl", **changes}
    with pytest.raises(InputError, match=message):
        probekit.evaluate(**arguments)


def test_the_real_hans_has_six_equal_groups(data):
    file = data / "hans/hans-regenerated.txt.gz"
    pairs = Pairs.read(file, trees=False, coding=(), keep=["heuristic"])
    table = pd.read_csv(file, sep="\t", usecols=["gold_label", "heuristic"])
    assert pairs.columns["heuristic"] == table.heuristic.tolist()
    assert [pairs.classes[label] for label in pairs.labels] == table.gold_label.tolist()
    assert table.value_counts().tolist() == [5000] * 6
