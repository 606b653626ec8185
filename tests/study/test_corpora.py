"""Corpora in several formats, their own tasks, further test sets and matrices."""

import csv
from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random

import pytest

import probekit
from probekit import InputError
from probekit.results.study_index import read_study_index
from probekit.study.demo.grammar import generate
from support import PlantedEncoder, mislabelled, write_conllu

pytestmark = pytest.mark.usefixtures("cheap_study")
SENTENCES = [replace(s, id=f"s{n}") for n, s in enumerate(mislabelled(generate(40, seed=1)))]
OTHERS = [replace(s, id=f"other{n}") for n, s in enumerate(mislabelled(generate(40, seed=2)))]
ENCODERS = {"planted": {"load": PlantedEncoder(weights_hash="1"), "features": ["oracle"]}}


def translated(sentences, language):
    return [replace(s, words=[f"{language}{word}" for word in s.words]) for s in sentences]


def run_on(corpora, **more):
    study = {"tasks": ["pos"], "corpora": corpora, "encoders": ENCODERS, **more}
    report = probekit.run_study(study, "out")
    assert not report.failures
    return report


def ids_tested_in(folder):
    with (Path("out") / folder / "predictions.csv").open(encoding="utf-8") as file:
        return frozenset(row["sentence_id"] for row in csv.DictReader(file))


def test_each_corpus_has_its_own_format_and_tasks():
    blocks = (zip(s.words, s.pos, s.dep, strict=True) for s in SENTENCES)
    rows = ("".join(f"{w} {dep} {pos} {pos == 'NOUN'}\n" for w, pos, dep in b) for b in blocks)
    Path("words.txt").write_text("\n".join(rows))
    lines = (f"{s.text},{s.words[0]},{len(s) > 7}\n" for s in SENTENCES if "," not in s.text)
    Path("table.csv").write_text("".join(["said,text,long\n", *lines]))
    corpora = {
        "words": {"train": "words.txt", "columns": "form,dep,pos,noun", "tasks": ["column:noun"]},
        "table": {"train": "table.csv", "text_column": "said", "tasks": ["size=sentence:long"]},
    }
    report = run_on(corpora)
    found = report.frame()[["corpus", "task"]].to_numpy().tolist()
    assert found == [["words", "column:noun"], ["table", "size"]]
    assert report.frame()["accuracy"][0] == 1
    (table,) = Path("out/states").glob("*/table-train.h5")
    assert list(probekit.States(table).column("form")[:3]) == list(SENTENCES[0].words[:3])


def test_parallel_corpora_hold_out_the_same_sentences_in_every_cell():
    corpora = {
        language: {
            "train": write_conllu(Path(f"{language}.conllu"), translated(SENTENCES, language))
        }
        for language in ("aa", "bb", "cc")
    }
    write_conllu(Path("cc.conllu"), translated(SENTENCES, "cc")[::-1])
    cells = run_on(corpora, matrix={"parallel": True}).frame("transfer")
    assert set(zip(cells["train"], cells["test"], strict=True)) == set(product(corpora, repeat=2))

    (encoder,) = read_study_index(Path("out")).encoders
    (held_out,) = {ids_tested_in(cell.folder) for cell in [*encoder.results, *encoder.transfers]}
    fitted_on = [s for s in SENTENCES if s.id not in held_out]
    for cell in encoder.transfers:
        results = probekit.Results.load(Path("out") / cell.folder).data
        assert results["train"]["words"] == sum(map(len, fitted_on))
        assert results["train"]["file"] == f"{cell.corpus}-train.h5"
        assert results["test"]["file"] == f"{cell.test}-train.h5"
    assert "across corpora" in Path("out/report.html").read_text()


def test_one_fit_is_scored_on_other_corpora_and_on_further_test_sets():
    parts = {"a": SENTENCES[:30], "b": OTHERS[:30], "a2": SENTENCES[30:], "b2": OTHERS[30:]}
    files = {name: write_conllu(Path(f"{name}.conllu"), part) for name, part in parts.items()}
    corpora = {
        "a": {"train": files["a"], "test": files["a2"], "other_tests": {"more": files["b"]}},
        "b": {"train": files["b"], "test": files["b2"]},
    }
    cells = run_on(corpora, matrix={}).frame("transfer").set_index(["train", "test"])
    assert len(list(Path("out/results").iterdir())) == 2
    for cell, test in {("a", "b"): "b-test", ("a", "more"): "a-test-more"}.items():
        states = [next(Path("out/states").glob(f"*/{name}.h5")) for name in ("a-train", test)]
        alone = probekit.probe(*states, tasks=["pos"], features=["oracle"], cache="out/fits")
        assert cells["score"][cell] == alone.data["probes"][-1]["accuracy"]
    assert cells["test_examples"]["b", "a"] == sum(map(len, parts["a2"]))


def renumbered_at_random(sentences):
    shuffled = Random(0).sample(sentences, len(sentences))
    return [replace(s, id=own.id) for s, own in zip(shuffled, sentences, strict=True)]


@pytest.mark.parametrize(
    "second",
    [SENTENCES[1:], OTHERS[::-1], renumbered_at_random(SENTENCES)],
    ids=["one is missing", "unrelated", "the ids mislead"],
)
def test_corpora_that_are_not_parallel_are_refused_before_any_work(second):
    write_conllu(Path("a.conllu"), SENTENCES)
    write_conllu(Path("b.conllu"), translated(second, "b"))
    corpora = {"a": {"train": "a.conllu"}, "b": {"train": "b.conllu"}}
    with pytest.raises(InputError, match=r"\[matrix\]"):
        run_on(corpora, matrix={"parallel": True})
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("matrix", "second", "message"),
    [
        ({}, {}, "a has no `test`.*`parallel = true`"),
        ({"parallel": True}, {"words": 50}, r"Put `words` under \[probe\]"),
        ({"parallel": True}, {"test": "a.conllu"}, "b has a `test`"),
        ({"parallel": True}, {"tasks": ["dep"]}, "a and b have different tasks"),
        ({"corpora": ["a", "c"]}, {}, "unknown corpus 'c'"),
        ({"corpora": ["a"]}, {}, "at least two"),
        ({"parallel": True}, {"test": "a.conllu", "other_tests": {"a": "a.conllu"}}, "Rename"),
        (None, {"other_tests": {"c": "a.conllu"}}, "other_tests needs `test`"),
        (None, {"train": []}, "list of files is empty"),
        (None, {"format": "conllu", "text_column": "text"}, "text_column is for the format table"),
    ],
)
def test_a_mistake_is_named(matrix, second, message):
    write_conllu(Path("a.conllu"), SENTENCES[:2])
    with pytest.raises(InputError, match=message):
        run_on({"a": {"train": "a.conllu"}, "b": {"train": "a.conllu", **second}}, matrix=matrix)
