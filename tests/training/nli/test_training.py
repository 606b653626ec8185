import json
import shutil

import numpy as np
import pytest
import torch

import probekit
from probekit import InputError
from probekit.training import loop
from probekit.training.nli.model import NLIModel
from support import VARIANTS, toy_pairs, write_jsonl


def read(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


@pytest.mark.usefixtures("blank_pictures")
@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_learns_a_small_task(tmp_path, toy_nli, variant):
    name, options = VARIANTS[variant]
    trees = {"trees": "file"} if "spinn" in name and "relations" not in options else {}
    metrics = probekit.train_nli(
        name, **toy_nli, **options, **trees, epochs=12, lr=0.01, lr_decay=0.3, output=tmp_path
    )
    assert metrics["test_accuracy"] >= 0.95
    assert metrics == read(tmp_path, "metrics")
    assert metrics["dev_accuracy"] == max(point["dev_accuracy"] for point in metrics["curve"])
    scores = probekit.evaluate(tmp_path, toy_nli["test"])
    assert scores["confusion"] == metrics["test_confusion"]
    transitions = pytest.approx(1, abs=0.05) if name.endswith("-full") else None
    assert scores["transition_accuracy"] == transitions
    assert scores["attachment_score"] == (transitions if name == "depspinn-full" else None)


def test_the_confusion_matrix_has_gold_rows_and_counts_every_pair(depspinn_folder, tmp_path):
    pairs = list(toy_pairs(40, seed=5))
    file = write_jsonl(tmp_path / "a.jsonl", [*pairs, {**pairs[0], "gold_label": "-"}])
    scores = probekit.evaluate(depspinn_folder, file)
    gold = [sum(pair["gold_label"] == label for pair in pairs) for label in scores["labels"]]
    assert np.sum(scores["confusion"], 1).tolist() == gold
    assert scores["accuracy"] == np.trace(scores["confusion"]) / 40
    assert (scores["pairs"], scores["unlabelled_pairs"]) == (40, 1)


def interrupt(monkeypatch, *, after, by=KeyboardInterrupt):
    """Make the loss fail, or be NaN, once after so many steps."""
    steps, loss = iter(range(10**6)), NLIModel.loss

    def failing(*arguments):
        if next(steps) != after:
            return loss(*arguments)
        if by is KeyboardInterrupt:
            raise by
        return loss(*arguments) * by

    monkeypatch.setattr(NLIModel, "loss", failing)


@pytest.mark.usefixtures("blank_pictures")
@pytest.mark.parametrize("optimizer", ["rmsprop", "adam", "sgd"])
@pytest.mark.parametrize("seconds", [0, 1000], ids=["within an epoch", "from an evaluation"])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, toy_nli, monkeypatch, optimizer, seconds):
    monkeypatch.setattr(loop, "_SAVE_SECONDS", seconds)
    arguments = {**toy_nli, "trees": "file", "epochs": 3, "input_dropout": 0.1, "eval_every": 7}
    arguments["optimizer"] = optimizer
    whole = probekit.train_nli("spinn-full", **arguments, output=tmp_path / "whole")
    interrupt(monkeypatch, after=11)
    with pytest.raises(KeyboardInterrupt):
        probekit.train_nli("spinn-full", **arguments, output=tmp_path / "broken")
    with pytest.raises(InputError, match="training is unfinished"):
        probekit.evaluate(tmp_path / "broken", toy_nli["test"])
    with pytest.raises(InputError, match="unfinished run that differs in lr"):
        probekit.train_nli("spinn-full", **arguments, lr=0.1, output=tmp_path / "broken")

    interrupt(monkeypatch, after=17)  # which a run from the start would reach
    resumed = probekit.train_nli("spinn-full", **arguments, output=tmp_path / "broken")
    assert {**resumed, "training_seconds": 0} == {**whole, "training_seconds": 0}
    weights = [(tmp_path / run / "weights.safetensors").read_bytes() for run in ("whole", "broken")]
    assert weights[0] == weights[1]
    assert not (tmp_path / "broken/checkpoint.safetensors").exists()


def test_divergence_ends_the_run_and_keeps_the_best_checkpoint(tmp_path, toy_nli, monkeypatch):
    interrupt(monkeypatch, after=20, by=float("nan"))
    with pytest.raises(InputError, match=r"diverged at step 21: .* best checkpoint .* is kept in"):
        probekit.train_nli("bow", **toy_nli, output=tmp_path)
    metrics = read(tmp_path, "metrics")
    best = max(point["dev_accuracy"] for point in metrics["curve"])
    assert probekit.evaluate(tmp_path, toy_nli["dev"])["accuracy"] == best
    assert metrics["diverged_at_step"] == 21


def test_divergence_before_any_evaluation_leaves_no_model(tmp_path, toy_nli):
    with pytest.raises(InputError, match=r"diverged .* there is no model.* lower lr"):
        probekit.train_nli("bow", **toy_nli, lr=1e30, output=tmp_path / "m")
    assert not list(tmp_path.glob("m/*"))


def test_the_test_file_chooses_nothing_and_the_seed_everything(tmp_path, toy_nli):
    def weights(name, **changes):
        probekit.train_nli("bow", **{**toy_nli, **changes}, epochs=2, output=tmp_path / name)
        return (tmp_path / name / "weights.safetensors").read_bytes()

    state = torch.get_rng_state()
    assert weights("a") == weights("b", test=None) != weights("c", seed=1)
    assert read(tmp_path / "b", "metrics")["test_accuracy"] is None
    assert torch.equal(state, torch.get_rng_state())


def test_the_rate_falls_to_the_given_share(tmp_path, toy_nli, monkeypatch):
    rates = []
    monkeypatch.setattr(
        torch.optim.RMSprop, "step", lambda o: rates.append(o.param_groups[0]["lr"])
    )
    probekit.train_nli("bow", **toy_nli, epochs=2, output=tmp_path)
    assert rates == pytest.approx([0.002 * 0.03 ** (step / 16) for step in range(16)])


@pytest.mark.parametrize(
    ("encoder", "changes", "message"),
    [
        ("lstn", {}, "Did you mean 'lstm'.*freeze=True"),
        ("lstm", {"lexical": True}, "lstm has no option lexical"),
        ("lstm", {"trees": "file"}, "reads no tree"),
        ("spinn", {"transition_weight": 1}, "no option transition_weight"),
        ("spinn", {"trees": "gold"}, "unknown source of trees"),
        ("depspinn", {"child_matrices": 3}, "must be 1 or 2"),
        ("lstm", {"vectors": None}, "needs vectors"),
        ("lstm", {"dim": 0}, "^dim must be at least 1"),
        ("lstm", {"batch_size": 1}, "^batch_size must be at least 2"),
        ("lstm", {"lr": float("nan")}, "^lr must be"),
        ("lstm", {"dropout": 1}, "^dropout must be"),
        ("lstm", {"epochs": "3"}, "^epochs must be a whole number, not '3'"),
        ("lstm", {"dim": "3"}, "^dim must be a whole number"),
        ("lstm", {"lr": "fast"}, "^lr must be a number"),
        ("lstm", {"vectors": {"a": [1]}}, "^vectors must be text"),
        ("lstm", {"words": 0}, "^words must be at least 1"),
        ("lstm", {"dev": None}, "A path is needed"),
        ("lstm", {"freeze": True}, "lstm has no weights yet"),
    ],
)
def test_a_wrong_option_is_refused(tmp_path, toy_nli, encoder, changes, message):
    with pytest.raises(InputError, match=message):
        probekit.train_nli(encoder, **{**toy_nli, **changes}, output=tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_the_command_line_names_the_flag(run, toy_nli):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in toy_nli.items()]
    code, _, messages = run("train", "nli", "--encoder=lstm", *flags, "--lr-decay=2", "-o", "m")
    assert code == 2
    assert "--lr-decay must be above 0 and at most 1, not 2.0." in messages


def test_trees_from_the_file_are_required_except_where_spinn_full_predicts(tmp_path, toy_nli):
    bare = [{k: v for k, v in p.items() if "heads" not in k} for p in toy_pairs(20, 0)]
    arguments = {**toy_nli, "test": write_jsonl(tmp_path / "bare.jsonl", bare), "trees": "file"}
    with pytest.raises(InputError, match=r"bare.jsonl:1 .* comes without brackets or"):
        probekit.train_nli("spinn", **arguments, output=tmp_path / "m")
    metrics = probekit.train_nli("spinn-full", **arguments, epochs=1, output=tmp_path / "m")
    assert (metrics["test_pairs"], metrics["test_transition_accuracy"]) == (20, None)


def test_a_test_file_with_another_kind_of_tree_is_refused(tmp_path, toy_nli, caplog):
    parses = {f"sentence{n}_binary_parse": "( oaks grow )" for n in (1, 2)}
    pair = {"sentence1": "oaks grow", "sentence2": "oaks grow", "label": "neutral", **parses}
    test = write_jsonl(tmp_path / "a.jsonl", [pair])
    arguments = {**toy_nli, "trees": "file", "epochs": 1, "output": tmp_path / "m"}
    with pytest.raises(InputError, match="binarised trees, but is given constituency ones"):
        probekit.train_nli("spinn", **{**arguments, "test": test})
    probekit.train_nli("spinn", **arguments)
    probekit.evaluate(tmp_path / "m", test)
    assert "but is given constituency ones" in caplog.text


def test_a_finished_model_is_replaced_only_by_force(tmp_path, toy_nli, depspinn_folder):
    folder = shutil.copytree(depspinn_folder, tmp_path / "m")
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        probekit.train_nli("bow", **toy_nli, output=folder)
    probekit.train_nli("bow", **toy_nli, epochs=1, output=folder, force=True)
    assert read(folder, "config")["encoder"]["name"] == "bow"
    assert (folder / "notes.txt").read_text() == "mine"


def test_the_commands(run, toy_nli):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in toy_nli.items()]
    code, out, messages = run("train", "nli", "--encoder=spinn", *flags, "--epochs=1", "-o", "m")
    assert code == 0
    assert "dependency-binarised trees from spaCy en_core_web_sm" in out
    assert "test pairs also occur in the train file" in out
    assert "Epoch  1.00: loss" in messages
    assert run("info", "m")[1] == out
    accuracy = next(line for line in out.splitlines() if line.startswith("test")).split()[-1]
    assert accuracy in run("evaluate", "m", toy_nli["test"])[1]
