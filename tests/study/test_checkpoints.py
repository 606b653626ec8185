"""Revisions, commits and checkpoints, on a hub that is only a local cache."""

import json
import shutil
from pathlib import Path

import pytest

import probekit
from probekit import InputError
from probekit.study import actions
from probekit.study.commits import Commits
from probekit.study.config import read_study
from probekit.study.plan import Plan
from tiny_models import save_tiny

pytestmark = pytest.mark.usefixtures("cheap_study")
EARLY = "a" * 40
LATE = "b" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The folder of org/model, whose two commits have different random weights."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    folder = tmp_path / "hub/models--org--model"
    (folder / "refs").mkdir(parents=True)
    for commit, branches in {EARLY: ["step0"], LATE: ["step20", "main"]}.items():
        save_tiny("bert", folder / "snapshots" / commit)
        for branch in branches:
            (folder / "refs" / branch).write_text(commit)
    return folder


@pytest.fixture
def study(toy_study):
    return lambda **keys: toy_study({"M": {"layers": [2], **keys}})


def plan_of(study):
    return Plan(read_study(study), Path("out"), "cpu")


def keys_of(study):
    return [step.signature for step in plan_of(study).steps if step.kind != "corpora"]


def test_each_revision_is_probed_at_its_commit_and_a_finished_study_needs_no_hub(hub, study):
    given = study(load="hf:org/model", revisions=["step20", "step0"], twin=False, batch_size=3)
    given["encoders"]["M"] |= {"layers": ["1.mlp", -1], "features": [2], "precision": "bfloat16"}
    report = probekit.run_study(given, "out")
    assert not report.failures
    assert list(report.frame("checkpoints")["step"]) == [0, 20]
    for step, commit in (0, EARLY), (20, LATE):
        settings = report.results(f"M, step {step}", "pos").data["encoder"]["settings"]
        assert (settings["commit"], settings["precision"]) == (commit, "bfloat16")
    for path in Path("out/states").glob("*/*.h5"):
        assert list(probekit.States(path).layers) == ["word", "1.mlp", "2"]

    shutil.rmtree(hub)
    assert plan_of(given).due() == []


def test_the_commit_is_in_every_key_and_neither_its_name_nor_the_batch_size_is(hub, study):
    late = keys_of(study(load="hf:org/model", frozen=True))
    for name in "main", "step20", LATE:
        assert keys_of(study(load=f"hf:org/model@{name}", frozen=True, batch_size=2)) == late
    (hub / "refs/main").write_text(EARLY)
    assert set(keys_of(study(load="hf:org/model", frozen=True))).isdisjoint(late)
    with pytest.raises(InputError, match="Check the name and the revision"):
        keys_of(study(load="hf:org/model@step1"))


def test_the_model_beneath_an_adapter_is_in_its_keys(hub, study):
    shutil.copytree(hub / "snapshots" / EARLY, "base")
    Path("adapter").mkdir()
    changes = {"org/model": hub / "refs/main", str(Path("base").absolute()): Path("base/vocab")}
    for base, file in changes.items():
        Path("adapter/adapter_config.json").write_text(
            json.dumps({"base_model_name_or_path": base})
        )
        before = keys_of(study(load="hf:adapter"))
        file.write_text(EARLY)
        assert set(keys_of(study(load="hf:adapter"))).isdisjoint(before)


def test_a_classifier_stored_with_no_commit_is_kept_only_for_the_same_weights(hub, study):
    given = {**study(load="hf:org/model", frozen=True), "corpora": {}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Commits, "pin", lambda _, source: source)  # which gives the earlier keys
        stored = probekit.run_study(given, "out").frame("nli")

    def train(*_, **__):
        raise InputError("It is trained again.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(actions, "train_nli", train)
        assert probekit.run_study(given, "out").frame("nli").equals(stored)
        assert plan_of(given).due() == []
        (hub / "refs/main").write_text(EARLY)
        (failure,) = probekit.run_study(given, "out").failures
    assert failure["error"] == "It is trained again."


def test_one_checkpoints_probes_read_another_on_the_same_held_out_sentences(hub, study):
    folders = {f"hf:{hub}/snapshots/{EARLY}": 5, f"hf:{hub}/snapshots/{LATE}": 70}
    given = study(checkpoints=folders, transfer_from="M, step 70", twin=False)
    report = probekit.run_study(given, "out")
    assert not report.failures
    scores = report.frame("checkpoints").set_index(["series", "step"])["score"]
    read = "M, read by the probes of M, step 70"
    assert scores[read, 70] == scores["M", 70]
    assert scores[read, 5] < scores["M", 5]
    transferred = report.results(f"{read}, step 5", "pos").data
    assert transferred["test"]["words"] == report.results("M, step 5", "pos").data["test"]["words"]


def test_steps_are_read_from_names_and_only_the_last_checkpoint_has_a_twin(study):
    for folder in "run/checkpoint-100", "run/checkpoint-20":
        Path(folder).mkdir(parents=True)
        Path(folder, "config.json").write_text(folder)
    plan = plan_of(study(checkpoints=["hf:run/checkpoint-100", "hf:run/checkpoint-20/"]))
    found = [(encoder.label, encoder.untrained) for encoder in plan.encoders]
    assert found == [("M, step 20", False), ("M, step 100", False), ("M, step 100", True)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"load": "hf:a", "revisions": ["step_20k"]}, r'revisions = \{ "step_20k" = 1000 \}'),
        ({"load": "hf:a", "revisions": {"x": 1, "y": 1}}, "x and y are both step 1"),
        ({"load": "hf:a", "revisions": {"x": -1}}, "wrong type"),
        ({"load": "hf:a", "revisions": []}, "is empty"),
        ({"load": "hf:a@main", "revisions": ["step1"]}, "with no @REVISION"),
        ({"train": "lstm", "revisions": ["step1"]}, "`revisions` needs load"),
        ({"load": "hf:a", "checkpoints": ["hf:b@step1"]}, "Leave out `load`"),
        ({"load": "hf:a", "transfer_from": "N"}, "unknown encoder in transfer_from 'N'"),
        ({"load": "hf:a", "transfer_from": "M"}, "names M itself"),
        ({"load": "hf:a", "precision": "int8"}, "unknown precision 'int8'"),
        ({"load": "hf:a", "sentence_vector": "none", "frozen": True}, "needs sentence vectors"),
    ],
)
def test_a_mistake_is_named(study, keys, message):
    with pytest.raises(InputError, match=message):
        read_study(study(**keys))
