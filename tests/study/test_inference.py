"""What a study sets beside SNLI: snapshots, frozen twins, samples and further sets of pairs."""

from pathlib import Path

import pytest
from matplotlib import pyplot

import probekit
from probekit import InputError
from probekit.study.config import read_study
from probekit.study.plan import Plan
from support import PlantedEncoder, toy_pairs, write_jsonl

pytestmark = pytest.mark.usefixtures("cheap_study")


@pytest.fixture
def hans(tmp_path):
    pairs = [
        {
            **pair,
            "gold_label": "entailment" if pair["gold_label"] == "entailment" else "non-entailment",
            "heuristic": ["overlap", "subsequence"][number % 2],
        }
        for number, pair in enumerate(toy_pairs(40, seed=7))
    ]
    return write_jsonl(tmp_path / "hans.jsonl", pairs)


def test_each_snapshot_is_probed_and_scored_and_stands_only_along_training(toy_study, hans):
    study = toy_study({"L": {"train": "lstm", "snapshots": 2}}, seeds=[0, 1])
    study["nli"]["other_tests"] = {"HANS": str(hans)}
    report = probekit.run_study(study, "out")
    assert not report.failures
    assert list(report.frame().encoder) == ["L", "L"]
    along = report.frame("checkpoints")
    assert (list(along.step), list(along.seeds)) == ([1, 8], [2, 2])
    models = sorted(Path("out/models").iterdir())
    for step, accuracy in zip(along.step, along.nli_accuracy, strict=True):
        scores = [
            probekit.evaluate(m / f"snapshots/step-{step}", study["nli"]["test"]) for m in models
        ]
        assert accuracy == pytest.approx(sum(own["accuracy"] for own in scores) / 2)
    assert along.training_adds.notna().all()
    assert set(report.frame("checkpoint_tags").step) == {1, 8}

    tests = report.frame("nli_tests").query("encoder == 'L'").set_index("group")
    scores = [probekit.evaluate(model, hans) for model in models]
    for first, second in zip(*(own["groups"] for own in scores), strict=True):
        row = tests.loc[", ".join(first["values"].values())]
        assert row.accuracy == pytest.approx((first["accuracy"] + second["accuracy"]) / 2)
        assert row.pairs == first["pairs"]
    assert "HANS beside SNLI" in str(report)
    assert not Plan(read_study(study), Path("out"), "cpu").due()


def test_the_figure_has_the_accuracy_and_each_tag_along_training(toy_study):
    report = probekit.run_study(toy_study({"L": {"train": "bow", "snapshots": 2}}), "out")
    nli, overall, *_ = report.plot_checkpoints("pos", tags=True).figure.axes
    along = report.frame("checkpoints")
    assert nli.get_title() == "SNLI accuracy (%)"
    assert list(nli.lines[0].get_ydata()) == pytest.approx(list(100 * along.nli_accuracy))
    errors = (1 - along.score) / (1 - along.lookup_score)
    assert list(overall.lines[0].get_ydata()) == pytest.approx(list(100 * (1 - errors)))
    pyplot.close("all")


def test_a_frozen_twin_has_an_accuracy_on_the_same_samples(toy_study, hans):
    encoders = {
        "L": {"train": "lstm", "frozen_twin": True},
        "mine": {"load": PlantedEncoder(), "frozen": True, "saw_nli": True, "layers": ["oracle"]},
    }
    study = toy_study(encoders)
    further = {"H": {"file": str(hans), "pairs": 10, "by": "heuristic"}}
    study["nli"] |= {"dev_pairs": 20, "test_pairs": 30, "other_tests": further}
    report = probekit.run_study(study, "out")
    assert not report.failures
    nli = report.frame("nli").set_index("encoder")
    assert dict(nli["mode"]) == {"L": "end-to-end", "L, untrained": "frozen", "mine": "frozen"}
    assert set(nli.test_pairs) == {30}
    assert list(report.frame("nli_tests").query("group.isna()").pairs) == [10, 10, 10]
    assert "saw SNLI or pairs like it in pretraining" in " ".join(str(report).split())


def test_a_preset_and_its_recipe_written_out_are_one_model(toy_study):
    recipe = {"optimizer": "adamw", "lr": 0.003, "lr_decay": 0.1, "weight_decay": 0.05}
    encoders = {
        "named": {"train": "bow", "preset": "short"},
        "written": {"train": "bow", **recipe, "dropout": 0.1},
    }
    steps = Plan(read_study(toy_study(encoders)), Path("out"), "cpu").steps
    assert [step.kind for step in steps].count("models") == 1


@pytest.mark.parametrize(
    ("nli", "encoder", "message"),
    [
        ({"other_tests": {"H": "gone.txt"}}, {}, r"\[nli\]: other_tests.H: .*gone.txt"),
        ({"other_tests": {"H": {"pairs": 5}}}, {}, "the key file is missing"),
        ({}, {"twin": False, "frozen_twin": True}, "needs an untrained twin"),
        ({}, {"snapshots": -1}, "must be at least 0"),
    ],
)
def test_a_mistake_is_named_before_any_work(toy_study, nli, encoder, message):
    study = toy_study({"L": {"train": "lstm", **encoder}})
    study["nli"] |= nli
    with pytest.raises(InputError, match=message):
        read_study(study)
