"""Scores on minimal pairs and edits, as steps of a study and parts of its report."""

import csv
import json
import re
from dataclasses import replace

import pytest
from matplotlib import pyplot

import planted_model
import probekit
from planted_model import PlantedModel, pairs
from probekit import Encoding, InputError, Report
from probekit.study.config import read_study
from probekit.study.plan import Plan
from support import HOSTILE, PlantedEncoder, write_conllu
from tiny_models import save_tiny

NUMBER = "feats:Number"
GENDER = "feats:Gender"


class WithTwin(PlantedModel):
    def twin(self, seed):
        return Twin(seed)


class Twin(PlantedModel):
    """Its layers only repeat the word vectors, which hold no feature."""

    def __init__(self, seed):
        super().__init__(weights_hash=f"twin {seed}")
        self.info = replace(self.info, settings={"untrained": True})

    def encode_edited(self, sentences, edits, layers):
        words = super().encode_edited(sentences, {}, layers).layers["word"]
        return Encoding(layers=dict.fromkeys(self.info.layers, words))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    write_conllu(folder / "nouns.conllu", planted_model.treebank(300))
    with (folder / "pairs.csv").open("w", newline="") as file:
        rows = [(*pair, pair[0][4], pair[0][4:6]) for pair in pairs(120)]
        csv.writer(file).writerows([("good", "bad", "phenomenon", "paradigm"), *rows])
    return {"corpus": str(folder / "nouns.conllu"), "pairs": str(folder / "pairs.csv")}


def planted_study(files, **changes):
    edits = {"pairs": files["pairs"], "other_task": "pos", "draws": 3}
    return {
        "tasks": [NUMBER],
        "corpora": {"nouns": {"train": files["corpus"], "spacy": "blank:en"}},
        "encoders": {"planted": WithTwin(), HOSTILE: PlantedEncoder(weights_hash="no head")},
        "scores": {"verbs": {"pairs": files["pairs"]}},
        "interventions": {
            "number": {**edits, "encoders": ["planted"], "edit": ["erase", "flip"]},
            "gender": {**edits, "encoders": ["planted"], "tasks": [GENDER], "layers": ["upper"]},
        },
        **changes,
    }


@pytest.fixture(scope="module")
def folder(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    assert not probekit.run_study(planted_study(files), folder).failures
    return folder


@pytest.fixture(scope="module")
def report(folder):
    return Report(folder)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def line_of(axes, label):
    (line,) = (line for line in axes.lines if line.get_label().strip() == label)
    return line


def test_the_steps_give_what_the_commands_give(report, files):
    scores = report.frame("pairs").query("by == 'all' and method != 'word-probe'")
    assert list(zip(scores.encoder, scores.untrained, scores.probe, strict=True)) == [
        ("planted", False, False),
        ("planted", True, False),
        (HOSTILE, False, True),
    ]
    expected = [probekit.score(model, files["pairs"]).accuracy for model in (WithTwin(), Twin(0))]
    assert list(scores.accuracy[:2]) == expected

    edits = report.frame("interventions")
    assert set(edits.query("used").task) == {NUMBER}
    options = {"tasks": NUMBER, "edit": "flip", "other_task": "pos", "draws": 3}
    alone = probekit.intervene(
        WithTwin(), files["corpus"], pairs=files["pairs"], spacy="blank:en", **options
    ).frame()
    flips = edits.query("edit == 'flip'")
    assert flips[alone.columns].to_dict("records") == alone.to_dict("records")


def test_only_what_is_new_or_damaged_is_due(folder, files):
    def due(study):
        return [step.description for step in Plan(read_study(study), folder, "cpu").due()]

    study = planted_study(files)
    assert due(study) == []
    study["interventions"]["gender"]["edit"] = ["erase", "flip"]
    study["scores"]["few"] = {"pairs": files["pairs"], "sample": 9, "twin": False}
    study["scores"]["few"]["encoders"] = ["planted"]
    assert due(study) == ["score planted on few", "edit planted, gender: flip"]

    (table,) = folder.glob("scores/planted*/pairs.csv")
    content = table.read_bytes()
    table.write_bytes(content[:200])
    found = due(planted_study(files))
    table.write_bytes(content)
    assert found == ["score planted on verbs"]


def test_behaviour_stands_beside_the_probes_and_a_probe_is_marked(report):
    overview = report.frame()
    assert list(overview["pairs:verbs"].notna()) == [True, True, False]
    assert list(overview["pair_probe:verbs"].notna()) == [False, False, True]
    text = str(report)
    assert re.search(rf"planted +{100 * overview['pairs:verbs'][0]:.1f} ", text)
    assert f"probe: {100 * overview['pair_probe:verbs'][2]:.1f}" in text
    assert "verbs, by phenomenon" in text
    assert re.search(r"planted, flipping .* lower, upper ", text)
    assert re.search(rf"planted, erasing {GENDER} +not shown ", text)


def test_the_export_has_the_paired_test_and_names_each_sweep(report, folder, tmp_path):
    names = {path.name for path in report.export(tmp_path)}
    assert "readable-and-used.pdf" in names
    with (tmp_path / "pair-differences-verbs.csv").open() as file:
        (row,) = csv.DictReader(file)  # and none of the probe against a language model
    index = json.loads((folder / "study.json").read_text())
    own, twin = (folder / each["scores"][0]["folder"] for each in index["encoders"][:2])
    assert (row["a"], row["b"]) == ("planted", "planted, untrained")
    assert float(row["difference"]) == pytest.approx(
        probekit.Scores.load(own).accuracy - probekit.Scores.load(twin).accuracy
    )
    assert float(row["p_corrected"]) < 0.001
    assert len([name for name in names if re.match(r"recovery.*planted\.csv", name)]) == 3
    assert HOSTILE not in (folder / "report.html").read_text()


def test_the_figure_sets_the_studys_probes_beside_each_edit(report):
    probes, erased, flipped, own_probes, gender, empty = report.plot_interventions().figure.axes
    layers = report.frame("layers").query("encoder == 'planted'")
    for label, untrained in ("probe", False), ("probe on the untrained twin", True):
        expected = 100 * layers[layers.untrained == untrained].score
        assert list(line_of(probes, label).get_ydata()) == pytest.approx(list(expected))
    assert "readable?" in probes.get_title()
    assert line_of(probes, "word")
    assert line_of(probes, "most-frequent-tag")

    edits = report.frame("interventions")
    for axes, sweep in (erased, "erase"), (flipped, "flip"):
        rows = edits[(edits.task == NUMBER) & (edits.edit == sweep)]
        for label in "edited", "control":
            assert list(line_of(axes, label).get_ydata()) == pytest.approx(list(100 * rows[label]))
    assert erased.get_ylim() == flipped.get_ylim() == gender.get_ylim()

    assert "readable" not in own_probes.get_title()
    assert "twin)" in own_probes.get_title()
    assert (gender.axison, empty.axison) == (True, False)
    assert len(report.plot_interventions(GENDER, encoder="planted").figure.axes) == 2
    with pytest.raises(InputError, match="edited task"):
        report.plot_interventions("pos")


def test_loose_objects_and_folders_of_one_encoder_share_a_row(folder, report):
    own = json.loads((folder / "study.json").read_text())["encoders"][0]
    results, scores, edits = (
        folder / own[kind][0]["folder"] for kind in ("results", "scores", "interventions")
    )
    objects = [probekit.Scores.load(scores), probekit.Interventions.load(edits)]
    for loose in Report(scores, edits, results), Report([*objects, results]):
        (row,) = loose.frame().to_dict("records")
        assert row["pairs:pairs.csv"] == report.frame()["pairs:verbs"][0]
        assert "twin)" in loose.plot_interventions().get_title()
        with pytest.raises(InputError, match="input"):
            loose.save(scores / "pairs.csv", force=True)
    with pytest.raises(InputError, match="No encoder was edited"):
        Report(scores).plot_interventions()


@pytest.mark.usefixtures("cheap_study")
def test_a_study_needs_no_probes(files):
    study = planted_study(files, tasks=[], encoders={"planted": WithTwin()}, seeds=[3, 4])
    edits = {"tasks": [NUMBER], "layers": ["upper"], "draws": 3, "where": "pos=NOUN"}
    study["interventions"] = {"loss": {**edits, "text": files["corpus"], "seed": 4}}
    report = probekit.run_study(study, "out")
    assert report.frame().empty
    (row,) = report.frame("interventions").itertuples()
    assert (row.seed, row.measure, row.where, row.used) == (4, "text", "pos=NOUN", True)

    del study["corpora"], study["interventions"]
    study["scores"]["verbs"]["pairs"] = pairs(20)
    assert list(probekit.run_study(study, "out").frame("pairs").pairs) == [20, 20]


@pytest.mark.usefixtures("cheap_study")
def test_nli_is_measured_on_the_studys_own_classifiers(toy_study, treebank, tmp_path):
    encoders = {
        "LSTM": {"train": "lstm", "dim": 8},
        "object": {"load": PlantedModel(), "frozen": True},
        "BERT": {"load": save_tiny("bert", tmp_path / "bert"), "frozen": True, "pooling": "first"},
    }
    edits = {"tasks": ["pos"], "nli": True, "draws": 3, "edit": "flip"}
    corpora = {"toy": {"train": str(treebank), "words": 1200, "tasks": []}}
    study = toy_study(encoders, corpora=corpora, interventions={"tags": edits})
    report = probekit.run_study(study, "out")
    assert not report.failures
    intact = report.frame("interventions").groupby("encoder").intact.first()
    accuracies = report.frame("nli").set_index("encoder").test_accuracy
    assert intact.to_dict() == pytest.approx(accuracies.to_dict())


@pytest.mark.parametrize(
    ("table", "changes", "message"),
    [
        ("scores", {"paradigms": ["sx"]}, "paradigm.*sx"),
        ("scores", {"encoders": ["planet"]}, "planted"),
        ("scores", {"method": "causal"}, "no language-model head. Leave out `method`"),
        ("scores", {"seed": 1}, "not among the study's seeds"),
        ("interventions", {"encoders": [HOSTILE]}, "cannot be edited"),
        ("interventions", {"corpus": "verbs"}, "nouns"),
        ("interventions", {"edit": ["erase", "swap"]}, "swap"),
        ("interventions", {"draws": 2}, "draws=2"),
        ("interventions", {"nli": True}, "one thing to measure: pairs for"),
        ("interventions", {"nli": True, "pairs": None}, "planted has none. Give it frozen"),
        ("interventions", {"where": "NOUN"}, "does not name a column"),
        ("interventions", {"tasks": []}, "no task to edit"),
    ],
)
def test_a_fault_is_refused_before_any_work(files, tmp_path, table, changes, message):
    study = planted_study(files)
    name, section = next(iter(study[table].items()))
    section |= changes
    with pytest.raises(InputError, match=rf"\[{table}\.{name}\]: .*{message}"):
        probekit.run_study(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_network_is_not_silently_left_out_of_an_edit_on_pairs(toy_study, files):
    study = toy_study({"LSTM": {"train": "lstm"}}, interventions={"x": {"pairs": files["pairs"]}})
    with pytest.raises(InputError, match="LSTM has no language-model head"):
        read_study(study)
    with pytest.raises(InputError, match=r"Write \[scores.NAME\]"):
        read_study({**study, "scores": {"pairs": files["pairs"]}})
