"""Scores by layer, with the layers' parts and on several tasks, and along training."""

import io

import pytest
from matplotlib.figure import Figure

import probekit
from layered import NAMED, LayeredEncoder, touch_all
from probekit import InputError, Report, Results
from probekit.results.layers import in_layer_order
from support import ONE_SETTING, main_probes, quick_probe

SITES = {"10": 1, "2.mlp": 4, "2": 2, "10.mlp": 3, "2.attention": 5, "h.10.x": 6, "h.2.x": 6}


@pytest.fixture(scope="module")
def sites(tmp_path_factory, noisy_treebank):
    path = tmp_path_factory.mktemp("sites") / "sites.h5"
    states = probekit.extract(LayeredEncoder("parts", SITES), noisy_treebank, path)
    return quick_probe(states, tasks=["pos"], grid=ONE_SETTING)


def curves(axes):
    return {line.get_label().strip(): line for line in axes.lines}


def test_parts_follow_their_layer_and_modules_come_last():
    names = ["h.10.x", "uni", "10", "2.mlp", "h.2.x", "2", "2.attention", "bi"]
    expected = ["2", "2.attention", "2.mlp", "10", "uni", "bi", "h.2.x", "h.10.x"]
    assert in_layer_order(names) == expected


def test_tables_list_the_sites_in_that_order(sites):
    expected = ["2", "2.attention", "2.mlp", "10", "10.mlp", "h.2.x", "h.10.x"]
    assert list(Report(sites).frame("layers")["layer"]) == expected
    names = [line.removeprefix("layer ").split(" ")[0] for line in str(sites).splitlines()]
    assert [name for name in names if name in SITES] == 2 * expected  # scores, and settings


def test_each_part_is_a_line_of_its_own(sites):
    scores = {name: 100 * probe["accuracy"] for name, probe in main_probes(sites, "pos").items()}
    drawn = curves(sites.plot_layers(ax=Figure().subplots()))
    points = {label: dict(line.get_xydata()) for label, line in drawn.items()}
    assert points["parts"] == {2: scores["2"], 10: scores["10"]}
    assert points["parts: mlp"] == {2: scores["2.mlp"], 10: scores["10.mlp"]}
    assert points["parts: attention"] == {2: scores["2.attention"]}
    assert set(points["word"].values()) == {scores["word"]}
    assert len({drawn[label].get_color() for label in drawn if "parts" in label}) == 3


def test_one_figure_has_an_encoder_on_the_tasks_of_several_corpora(scored, study):
    report = Report(*scored, study)
    figure = report.plot_layers([NAMED, "share", "coref"], encoder="hazy").figure
    assert [set(curves(axes)) - {"word"} for axes in figure.axes] == [
        {"hazy", lookup} for lookup in ("most-frequent-tag", "mean-value", "most-frequent-tag")
    ]
    with_twin = curves(report.plot_layers(["pos"], encoder="base"))
    assert set(with_twin) == {"base", "base, untrained", "word", "most-frequent-tag"}
    with pytest.raises(InputError, match="nothing to draw for pos on toy"):
        report.plot_layers(["coref", "pos"], encoder="hazy")
    with pytest.raises(InputError, match="3 panels"):
        scored[0].plot_layers(ax=Figure().subplots())


def test_that_figure_is_exported(sites, study, tmp_path, monkeypatch):
    monkeypatch.setattr("probekit.report.picture.Picture.save", touch_all)
    other_corpus = Results.load(study / "base")
    other_corpus.data["encoder"] = sites.data["encoder"]
    assert tmp_path / "layers-parts.pdf" in Report(sites, other_corpus).export(tmp_path)


def test_no_text_is_cut_off_or_overlaps_the_panels(scored, results):
    for figure in scored[0].plot_layers().figure, results.figure("pos"):
        figure.savefig(io.BytesIO())
        parts = [*figure.legends, *figure.texts]
        boxes = [axes.get_tightbbox() for axes in figure.axes]
        boxes += [part.get_window_extent() for part in parts]
        assert len(boxes) == 5
        for number, box in enumerate(boxes):
            assert all(figure.bbox.contains(*corner) for corner in box.corners())
            assert not any(map(box.overlaps, boxes[:number]))


def test_only_the_last_checkpoint_stands_in_the_overview(trained, study):
    report = Report.load(trained)
    assert list(report.frame()["encoder"]) == ["P, step 3000"] * 2
    assert "step 10" not in str(report)
    assert report.results("P, step 10", "pos").data == Results.load(study / "tuned").data
    assert Report.load(trained, baseline="P, step 0:1").frame()["baseline"][0].endswith("step 0")


def test_scores_along_training_have_their_intervals(trained, study):
    report = Report.load(trained)
    frame = report.frame("checkpoints")
    alone = [Report.load(study / name).frame("layers") for name in ("twin-1", "tuned", "base")]
    columns = ["accuracy", "accuracy_low", "accuracy_high"]
    expected = [layers.query("best")[columns].iloc[0].tolist() for layers in alone]
    assert frame[["score", "score_low", "score_high"]].to_numpy().tolist() == expected

    axes = report.plot_checkpoints("pos")
    drawn = curves(axes)
    assert dict(drawn["P"].get_xydata()) == dict(
        zip(frame["step"], 100 * frame["score"], strict=True)
    )
    bars = [bar[:, 1].tolist() for bar in axes.collections[0].get_segments()]
    assert bars == (100 * frame[["score_low", "score_high"]]).to_numpy().tolist()
    assert -10 < axes.get_xlim()[0] < 0  # step 0 is on it, and no negative step
    assert "P, untrained" in drawn

    table = str(report).split("P along training")[1].splitlines()
    row = next(line for line in table if line.startswith("10 "))
    score, low, high = (100 * value for value in expected[1])
    assert f"{score:.1f}  [{low:.1f}, {high:.1f}]" in row
