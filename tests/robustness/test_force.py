"""What ``--force`` must leave alone: the inputs, and files that no run wrote."""

import json
import shutil
from pathlib import Path

import h5py
import pytest

import probekit
from probekit import InputError

STORED = Path(__file__).parents[1] / "compatibility/format-1"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(STORED / "depspinn", tmp_path / "model")


@pytest.fixture
def pairs(toy_nli):
    return {"train": toy_nli["dev"], "dev": toy_nli["dev"], "hidden": 4, "epochs": 1}


@pytest.fixture
def bow(toy_nli, pairs):
    return {**pairs, "vectors": toy_nli["vectors"], "dim": 4, "spacy": "blank:en"}


@pytest.mark.parametrize("name", ["weights.safetensors", "config.json", "more/notes.txt"])
def test_extract_replaces_no_file_of_its_model(model, treebank, name):
    (model / "more").mkdir()
    (model / "more/notes.txt").write_text("mine")
    before = contents(model)
    with pytest.raises(InputError, match="is a file of the input"):
        probekit.extract(model, treebank, model / name, force=True)
    assert contents(model) == before


def test_extract_replaces_no_file_that_its_model_links_to(model, treebank, tmp_path):
    blob = (model / "weights.safetensors").rename(tmp_path / "blob")
    (model / "weights.safetensors").symlink_to(blob)
    with pytest.raises(InputError, match="is a file of the input"):
        probekit.extract(model, treebank, blob, force=True)


def test_states_may_be_kept_and_replaced_beside_the_model(model):
    probekit.extract(model, STORED / "corpus.conllu", model / "s.h5")
    again = probekit.extract(
        model, STORED / "corpus.conllu", model / "s.h5", dtype="float16", force=True
    )
    assert again.provenance["dtype"] == "float16"


def test_import_replaces_no_file_of_its_spacy_model(planted, treebank, tmp_path):
    import spacy

    spacy.blank("en").to_disk(folder := tmp_path / "pipeline")
    foreign = probekit.export_states(planted, tmp_path / "a.hdf5", layers=["word"])
    options = {"name": "mine", "word": "word", "spacy": str(folder), "force": True}
    with pytest.raises(InputError, match="is a file of the input"):
        probekit.import_states(foreign, treebank, folder / "meta.json", **options)


def test_export_does_not_replace_its_states(planted, tmp_path):
    path = shutil.copy(planted.path, tmp_path / "s.h5")
    with pytest.raises(InputError, match="both an input and the output"):
        probekit.export_states(path, path, force=True)
    assert h5py.is_hdf5(path)


@pytest.mark.parametrize("option", ["train", "vectors"])
def test_training_replaces_none_of_its_inputs(bow, tmp_path, option):
    given = shutil.copy(bow[option], tmp_path / "metrics.json")
    with pytest.raises(InputError, match="both an input and the output"):
        probekit.train_nli("bow", **{**bow, option: given}, output=tmp_path, force=True)
    assert given.read_bytes() == bow[option].read_bytes()


def test_a_classifier_may_be_trained_again_inside_its_encoders_folder(pairs, tmp_path):
    encoder = shutil.copytree(STORED / "skip", tmp_path / "skip")
    options = {**pairs, "freeze": True, "spacy": "blank:en", "output": encoder / "classifier"}
    probekit.train_nli(encoder, **options)
    probekit.train_nli(encoder, **options, seed=1, force=True)
    config = json.loads((encoder / "classifier/config.json").read_text())
    assert config["training"]["seed"] == 1


def test_convert_does_not_replace_its_vectors(toy_nli, tmp_path):
    vectors = shutil.copy(toy_nli["vectors"], tmp_path / "vocabulary.json")
    with pytest.raises(InputError, match="both an input and the output"):
        probekit.convert_skipthoughts(STORED / "skip", tmp_path, vectors=vectors, force=True)


def test_a_study_does_not_replace_its_own_file(toy_nli, treebank, tmp_path):
    text = f'corpora.a.train = "{treebank}"\nencoders.a.load = "vectors:{toy_nli["vectors"]}"\n'
    (tmp_path / "report.html").write_text(text)
    with pytest.raises(InputError, match="both an input and the output"):
        probekit.run_study(tmp_path / "report.html", tmp_path, force=True)


def test_a_users_own_sheet_outlives_every_run(results, tmp_path, caplog):
    (tmp_path / "ranking.csv").write_text("mine")
    results.save(tmp_path, force=True)
    results.save(tmp_path, force=True)
    assert (tmp_path / "ranking.csv").read_text() == "mine"
    assert "ranking.csv is not from this run" in caplog.text


def test_the_sheets_of_an_earlier_run_go(results, tmp_path):
    (earlier,) = (STORED / "study/results").iterdir()
    folder = shutil.copytree(earlier, tmp_path / "results")
    assert (folder / "ranking.csv").exists()
    results.save(folder, force=True)
    assert not (folder / "ranking.csv").exists()


def test_a_users_own_table_outlives_every_training(bow, model):
    (model / "uni.npy").write_text("mine")
    for _ in "over a folder of version 0.1.0", "over one of today":
        probekit.train_nli("bow", **bow, output=model, force=True)
        assert (model / "uni.npy").read_text() == "mine"


def test_the_tables_of_an_earlier_model_go(bow, tmp_path):
    folder = shutil.copytree(STORED / "skip", tmp_path / "skip")
    probekit.train_nli("bow", **bow, output=folder, force=True)
    assert not list(folder.glob("*.npy"))


def test_a_spacy_folder_is_an_input_too(tmp_path, treebank, toy_nli):
    (folder := tmp_path / "pipeline").mkdir()
    (file := folder / "meta.json").write_text("{}")
    vectors = f"vectors:{toy_nli['vectors']}"
    for command in (
        lambda: probekit.annotate(treebank, file, spacy=str(folder), force=True),
        lambda: probekit.extract(vectors, treebank, file, spacy=str(folder), force=True),
        lambda: probekit.extract(f"vectors:spacy:{folder}", treebank, file, force=True),
    ):
        with pytest.raises(probekit.InputError, match="is a file of the input"):
            command()
    assert file.read_text() == "{}"
