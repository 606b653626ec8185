import copy
import csv
import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from probekit import InputError, Results
from probekit.api.results import findings_of
from probekit.report import tag_figure
from probekit.results.sheets import read_csv, write_csv
from support import quick_probe

SHEETS = {"probes.csv", "per_tag.csv", "comparisons.csv", "predictions.csv"}


def names(path):
    return {file.name for file in path.iterdir()}


def renamed(results, old, new):
    text = json.dumps(results.data).replace(json.dumps(old), json.dumps(new))
    return Results(json.loads(text), results.predictions)


def test_saved_results_open_whole(results, tmp_path):
    results.save(tmp_path)
    others = {"results.json", "sentences.json", "probes.safetensors", "per_tag_pos.png"}
    assert names(tmp_path) == others | SHEETS
    loaded = Results.load(tmp_path)
    assert (loaded.data, loaded.predictions) == (results.data, results.predictions)
    rers = [
        float(row["rer"]) if row["rer"] else None for row in read_csv(tmp_path / "comparisons.csv")
    ]
    assert rers == [comparison["rer"] for comparison in results.data["comparisons"]]


def test_the_keys_of_format_1(results):
    assert results.data["format_version"] == 1
    assert {"name", "nli_accuracy"} <= set(results.data["encoder"])
    for probe in results.data["probes"]:
        assert {"task", "features", "probe", "control", "seed", "accuracy", "cv_mean"} <= set(probe)
        assert {"cv_std", "best_params", "converged", "metrics"} <= set(probe)
        assert {"support", "errors", "precision", "f1"} <= set(probe["per_tag"]["NOUN"])
    for comparison in results.data["comparisons"]:
        assert {"task", "features", "baseline", "tag", "rer", "low", "high"} <= set(comparison)


def test_force_replaces_the_earlier_run_and_nothing_else(results, tmp_path):
    (tmp_path / "mine.png").write_text("the user's")
    results.save(tmp_path)
    with pytest.raises(InputError, match="force=True"):
        results.save(tmp_path)
    renamed(results, "pos", "../a:b").save(tmp_path, force=True)
    assert names(tmp_path) == {
        "results.json",
        "sentences.json",
        "per_tag_..%2Fa+b.png",
        "mine.png",
        *SHEETS,
    }


def test_a_failed_save_keeps_the_earlier_run(results, tmp_path, monkeypatch):
    results.save(tmp_path)
    before = names(tmp_path)
    monkeypatch.setattr(tag_figure, "per_tag_figure", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Results(copy.deepcopy(results.data), []).save(tmp_path, force=True)
    assert names(tmp_path) == before
    assert Results.load(tmp_path).predictions == results.predictions


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("results.json", '{"format_version": 2}', "in format 2.*Upgrade"),
        ("results.json", '{"format_ver', "is damaged"),
        ("predictions.csv", "task\r\npos\r\n", "is unreadable"),
    ],
)
def test_damaged_and_newer_results_are_refused(results, tmp_path, name, content, message):
    results.save(tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        Results.load(tmp_path)


def test_no_text_becomes_a_formula_and_all_of_it_comes_back(tmp_path):
    texts = ["=1+1", "+", "-LRB-", "@me", "'=x", "''", "'s", 'a,"b"', "é"]
    write_csv(tmp_path / "a.csv", [{"form": text, "rer": -3.5} for text in texts])
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        cells = list(csv.DictReader(file))
    assert not any(row["form"][0] in "=+-@" for row in cells)
    assert {row["rer"] for row in cells} == {"-3.5"}
    assert [row["form"] for row in read_csv(tmp_path / "a.csv")] == texts


def test_the_weights_give_the_predictions_and_outlive_their_folder(
    results, planted, tmp_path, blank_tag_figures
):
    results.save(tmp_path / "a")
    loaded = Results.load(tmp_path / "a")
    (tmp_path / "a/probes.safetensors").unlink()
    loaded.save(tmp_path / "b")
    weights = Results.load(tmp_path / "b").weights("pos", "noise")
    stored = load_file(tmp_path / "b/probes.safetensors")
    assert np.array_equal(stored["pos/noise/coef"], weights["coef"])
    places = [(int(row["sentence"]), int(row["position"])) for row in results.predictions]
    rows = [planted.offsets[sentence] + position - 1 for sentence, position in places]
    scores = planted.layer("noise")[rows] @ weights["coef"].T + weights["intercept"]
    expected = [row["predicted:noise"] for row in results.predictions]
    assert weights["classes"][scores.argmax(1)].tolist() == expected
    with pytest.raises(InputError, match=r"without their probes\.safetensors"):
        Results.load(tmp_path / "a").weights("pos")


def test_old_folders_say_that_they_have_no_probes(results, tmp_path, blank_tag_figures):
    index = next((Path(__file__).parents[1] / "compatibility/format-1").rglob("results.json"))
    old = Results.load(index)
    with pytest.raises(InputError, match=r"no fitted probes.*earlier releases"):
        old.weights("pos")
    results.save(tmp_path)
    old.save(tmp_path, force=True)
    assert "probes.safetensors" not in names(tmp_path)
    assert Results.load(tmp_path).data == old.data


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[:-9], ""),
        (lambda content: b"", ""),
        (lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:], "has changed"),
        (lambda content: content.replace(b"NOUN", b"NAME"), "has changed"),
    ],
)
def test_damaged_probes_are_refused(results, tmp_path, blank_tag_figures, damage, cause):
    results.save(tmp_path)
    file = tmp_path / "probes.safetensors"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=f"probes.safetensors is damaged.*{cause}.*delete this"):
        Results.load(tmp_path)
    file.unlink()
    assert Results.load(tmp_path).data == results.data


def test_another_runs_probes_are_refused(results, planted, tmp_path, blank_tag_figures):
    results.save(tmp_path / "a")
    quick_probe(planted, tasks="pos", features="word", words=60, output=tmp_path / "b")
    (tmp_path / "b/probes.safetensors").replace(tmp_path / "a/probes.safetensors")
    with pytest.raises(InputError, match="from another run"):
        Results.load(tmp_path / "a")


def test_a_long_task_name_still_names_a_figure(results, tmp_path, blank_tag_figures):
    renamed(results, "pos", "词" * 40).save(tmp_path)
    assert len(list(tmp_path.glob("per_tag_*.png"))) == 1


def test_data_is_validated_again_only_after_an_edit(results):
    edited = Results(copy.deepcopy(results.data), results.predictions)
    assert findings_of(edited).record is findings_of(edited).record
    edited.data["encoder"]["name"] = "mine"
    assert findings_of(edited).record.encoder.name == "mine"
    edited.data["probes"][0]["accuracy"] = "high"
    with pytest.raises(InputError, match="accuracy cannot be 'high'"):
        findings_of(edited)
