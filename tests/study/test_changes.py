"""A study whose inputs or products change under it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import probekit
from probekit import InputError
from probekit.results.study_index import read_study_index
from probekit.study import actions
from probekit.study.config import read_study
from probekit.study.plan import Plan
from support import vector

STORED = Path(__file__).parents[1] / "compatibility"
WORDS = {
    "tasks": ["pos"],
    "corpora": {"toy": {"train": "toy.conllu", "words": 150}},
    "encoders": {"words": {"load": "vectors:v.txt"}},
}


@pytest.fixture(autouse=True)
def _files(cheap_study, noisy_treebank, toy_nli):
    shutil.copy(noisy_treebank, "toy.conllu")
    shutil.copy(toy_nli["vectors"], "v.txt")


def due(study):
    return [step.kind for step in Plan(read_study(study), Path("out"), "cpu").due()]


def meanwhile(patch, name, disturb):
    """Let something happen just as a step calls that function."""
    function = getattr(actions, name)

    def disturbed(*arguments, **options):
        disturb()
        return function(*arguments, **options)

    patch.setattr(actions, name, disturbed)


@pytest.mark.parametrize("moment", ["write_conllu", "extract"], ids=["before", "during"])
def test_an_input_edited_while_a_study_runs_leaves_no_result(moment):
    original = Path("v.txt").read_text()
    with pytest.MonkeyPatch.context() as patch:
        meanwhile(patch, moment, lambda: Path("v.txt").write_text(original.replace("1", "27")))
        (failure,) = probekit.run_study(WORDS, "out").failures
    assert "v.txt was changed" in str(failure)

    Path("v.txt").write_text(original)
    assert due(WORDS) == ["states", "results"]
    assert not probekit.run_study(WORDS, "out").failures
    (path,) = Path("out/states").glob("*/*.h5")
    states = probekit.States(path)
    assert np.array_equal(states.layer("word")[0], vector(states.column("form")[0]))


def test_a_step_that_was_stopped_before_its_inputs_were_checked_is_not_done(monkeypatch):
    def stopped(encoder, **options):
        probekit.extract(encoder, **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(actions, "extract", stopped)
    with pytest.raises(KeyboardInterrupt):
        probekit.run_study(WORDS, "out")
    assert due(WORDS) == ["states", "results"]


def test_touching_an_input_before_its_step_is_no_edit(monkeypatch):
    meanwhile(monkeypatch, "write_conllu", Path("v.txt").touch)
    assert not probekit.run_study(WORDS, "out").failures


def test_results_that_lack_a_file_are_made_again():
    expected = probekit.run_study(WORDS, "out").frame()
    (folder,) = Path("out/results").iterdir()
    for name in "predictions.csv", "sentences.json", "per_tag.csv", "per_tag_pos.png":
        (folder / name).rename("aside")
        assert due(WORDS) == ["results"], name
        Path("aside").rename(folder / name)
    (folder / "predictions.csv").unlink()
    assert probekit.run_study(WORDS, "out").frame().equals(expected)


def test_a_model_that_lacks_a_file_is_trained_again_unless_it_is_a_figure(toy_study):
    study = toy_study({"BOW": {"train": "bow"}}, corpora={})
    probekit.run_study(study, "out")
    (folder,) = Path("out/models").iterdir()
    (folder / "confusion.png").unlink()
    assert due(study) == []
    for name in "weights.safetensors", "vocabulary.json", "vectors.safetensors", "metrics.json":
        (folder / name).rename("aside")
        assert due(study) == ["models"], name
        Path("aside").rename(folder / name)
    (folder / "weights.safetensors").unlink()
    assert not probekit.run_study(study, "out").failures
    assert (folder / "weights.safetensors").exists()


@pytest.mark.parametrize(
    ("load", "key_then", "kept"),
    [
        ("vectors:v.txt", "046e8627814e3090", True),
        ("skipthoughts:skip", "4f52bd2bcd6a076a", True),
        ("hf:tiny-gpt2", "99e9c33a9a38b3c6", False),
    ],
)
def test_a_classifier_keeps_its_key_unless_the_sentence_vectors_changed(
    monkeypatch, load, key_then, kept
):
    """``key_then`` is the one that version 0.1.0 gave."""
    shutil.copytree(STORED / "release-0.1/trained-study", ".", dirs_exist_ok=True)
    shutil.copytree(STORED / "format-1/skip", "skip")
    shutil.copytree(STORED / "release-0.1/frozen-hf/tiny-gpt2", "tiny-gpt2")
    monkeypatch.setattr("probekit.study.inputs._versions", lambda _: [])  # spaCy's is in the key
    study = {
        "nli": {"train": "train.jsonl", "dev": "dev.jsonl", "spacy": "blank:en"},
        "encoders": {"a": {"load": load, "frozen": True}},
    }
    (step,) = Plan(read_study(study), Path("out"), "cpu").steps
    assert step.folder.name.endswith(key_then) == kept


def test_a_column_is_not_taken_for_a_folder():
    Path("misc").mkdir()
    (task,) = read_study({**WORDS, "tasks": ["column:misc"]}).corpora["toy"].tasks.values()
    assert task.value == "column:misc"


def test_a_named_task_is_known_by_its_name_and_its_file():
    def task(given):
        return read_study({**WORDS, "tasks": [given]}).corpora["toy"].tasks.popitem()

    Path("labels.txt").write_text("A B\n")
    name, first = task("mine=labels:labels.txt")
    assert (name, first.value) == ("mine", f"mine=labels:{Path('labels.txt').absolute()}")
    assert task("other=labels:labels.txt")[1].digest != first.digest
    Path("labels.txt").write_text("B A\n")
    assert task("mine=labels:labels.txt")[1].digest != first.digest


def test_pairs_are_drawn_from_a_file_with_no_header():
    rows = (
        f"dogs {n}\tcats\t{['entailment', 'contradiction', 'neutral'][n % 3]}\n" for n in range(30)
    )
    Path("pairs.tsv").write_text("".join(rows))
    nli = {"train": "pairs.tsv", "dev": "pairs.tsv", "pairs": 12, "spacy": "blank:en", "epochs": 1}
    nli |= {"columns": ["premise", "hypothesis", "label"], "hidden": 4}
    encoders = {"words": {"load": "vectors:v.txt", "frozen": True}}
    assert not probekit.run_study({"nli": nli, "encoders": encoders}, "out").failures
    ((scores,),) = (encoder.nli for encoder in read_study_index(Path("out")).encoders)
    assert scores.train_pairs == 12


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"probe": {"memory": "lots"}}, r"\[probe\].*'lots' is not a size"),
        ({"probe": {"min_support": -1}}, r"\[probe\].*-1"),
        ({"encoders": {"a": {"load": "hf:./nope"}}}, r"\[encoders.a\]: .*nope does not exist"),
        ({"encoders": {"a": {"load": "skipthoughts:nope"}}}, "nope does not exist"),
        ({"encoders": {"a": {"load": "hf:name", "pooling": "nope"}}}, "unknown pooling 'nope'"),
        ({"encoders": {"a": {"load": "hf:name", "spacing": "word"}}}, "Did you mean 'words'"),
        ({"encoders": {"a": {"load": "skipthoughts:v.txt", "norm": "l2"}}}, "unknown norm 'l2'"),
        (
            {"encoders": {"a": {"train": "skipthoughts", "text": "v.txt", "variant": "tri"}}},
            "unknown variant 'tri'",
        ),
        ({"nli": {"train": "v.txt", "dev": "v.txt", "init": "he"}}, "unknown initialisation"),
        ({"nli": {"train": "v.txt", "dev": "v.txt", "dropout": 1.5}}, "dropout"),
    ],
)
def test_a_bad_value_is_refused_before_any_work(tables, message):
    with pytest.raises(InputError, match=message):
        probekit.run_study({**WORDS, **tables}, "out")
    assert not Path("out").exists()
