import copy
import csv
import json

import pytest

from probekit import InputError, Results
from probekit.report import tag_figure
from probekit.results.sheets import read_csv, write_csv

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
