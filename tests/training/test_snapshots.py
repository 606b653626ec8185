"""Snapshots along a run, and the presets of ``train nli``."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch

import probekit
from probekit import InputError
from probekit.models.folder import ModelFolder, is_whole
from probekit.training import loop
from probekit.training.nli.model import NLIModel
from probekit.training.snapshots import snapshot_steps

pytestmark = pytest.mark.usefixtures("blank_pictures")


@pytest.fixture(scope="module")
def arguments(toy_nli):
    return {**toy_nli, "epochs": 2, "keep": "last", "spacy": "blank:en"}  # 16 steps


@pytest.fixture(scope="module")
def model(arguments, tmp_path_factory):
    folder = tmp_path_factory.mktemp("snapshots") / "lstm"
    probekit.train_nli("lstm", **arguments, snapshots=3, output=folder)
    return folder


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def test_the_steps_are_distinct_and_end_with_the_run():
    assert snapshot_steps(4, 1000) == [1, 10, 100, 1000]
    assert snapshot_steps(1, 50) == [50]
    for steps in range(1, 40):
        for count in range(1, steps + 1):
            found = snapshot_steps(count, steps)
            assert (len(set(found)), found[-1], found) == (count, steps, sorted(found))


def test_snapshots_leave_the_run_as_it_was_and_share_its_vectors(model, arguments, tmp_path):
    probekit.train_nli("lstm", **arguments, output=tmp_path)
    assert weights(tmp_path) == weights(model)
    assert {path.name for path in (model / "snapshots").iterdir()} == {
        "step-1",
        "step-4",
        "step-16",
    }
    assert len(list(model.rglob("vectors.safetensors"))) == 1
    assert not list(model.glob(".*"))
    last, whole = (
        safetensors.torch.load(weights(folder)) for folder in (model / "snapshots/step-16", model)
    )
    assert last["encoder.lstm.weight_hh_l0"].equal(whole["encoder.lstm.weight_hh_l0"])


def test_a_snapshot_is_a_model_folder_with_its_own_accuracy(model, toy_nli, treebank, tmp_path):
    snapshot = model / "snapshots/step-4"
    accuracy = probekit.evaluate(snapshot, toy_nli["test"])["accuracy"]
    assert accuracy == ModelFolder(snapshot).metrics["test_accuracy"]
    encoder = probekit.extract(snapshot, treebank, tmp_path / "a.h5").provenance["encoder"]
    assert (encoder["name"], encoder["nli_accuracy"]) == ("lstm (lstm, step 4)", accuracy)
    moved = shutil.copytree(snapshot, tmp_path / "a/b/step-4")
    with pytest.raises(InputError, match="is a snapshot, whose word vectors are in its model's"):
        probekit.evaluate(moved, toy_nli["test"])


def test_an_early_snapshot_has_the_statistics_of_its_own_weights(model):
    """After one step, the running variance would still be nine tenths of its first value, 1."""
    snapshot = ModelFolder(model / "snapshots/step-1")
    variance = snapshot.weights("classifier")["input_norm.running_var"]
    assert variance.max() < 0.5


def test_a_resumed_run_has_the_snapshots_from_before(model, arguments, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_SECONDS", 0)
    steps, loss = iter(range(10**6)), NLIModel.loss

    def interrupted(*given):
        if next(steps) == 10:
            raise KeyboardInterrupt
        return loss(*given)

    monkeypatch.setattr(NLIModel, "loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        probekit.train_nli("lstm", **arguments, snapshots=3, output=tmp_path)
    with pytest.raises(InputError, match="differs in snapshots"):
        probekit.train_nli("lstm", **arguments, snapshots=4, output=tmp_path)
    probekit.train_nli("lstm", **arguments, snapshots=3, output=tmp_path)
    for step in 1, 4, 16:
        name = f"snapshots/step-{step}"
        assert weights(tmp_path / name) == weights(model / name)


def test_a_new_run_removes_the_old_snapshots_and_nothing_else(model, arguments, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    (folder / "snapshots/step-4/notes.txt").write_text("mine")
    (folder / "snapshots/step-1/weights.safetensors").unlink()
    assert not is_whole(folder)
    probekit.train_nli("lstm", **arguments, output=folder, force=True)
    assert [path.name for path in (folder / "snapshots").rglob("*")] == ["step-4", "notes.txt"]
    assert is_whole(folder)


def test_a_preset_gives_what_is_not_named(run, toy_nli):
    files = [part for key in ("train", "dev", "vectors") for part in (f"--{key}", toy_nli[key])]
    options = "--encoder bow --preset short --epochs 1 --spacy blank:en --hidden 4 -o model"
    assert run("train", "nli", *files, *options.split())[0] == 0
    training = json.loads(Path("model/config.json").read_text())["training"]
    expected = {"epochs": 1, "optimizer": "adamw", "lr": 0.003, "batch_size": 128, "dropout": 0.1}
    assert training.items() >= expected.items()
