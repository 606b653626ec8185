from matplotlib.image import imread

import probekit
from probekit.training.checkpoint import History
from probekit.training.curve import ACCURACY, learning_curve


def test_a_model_folder_has_a_picture_of_its_curve(tmp_path, toy_nli, monkeypatch):
    monkeypatch.setattr("probekit.training.nli.run.learning_curve", learning_curve)
    probekit.train_nli("bow", **toy_nli, epochs=2, output=tmp_path)
    assert imread(tmp_path / "learning_curve.png").std() > 0.05


def test_the_curve_shows_each_evaluation_and_marks_the_kept_one():
    points = [
        {"epoch": 1, "loss": 0.9, "dev_accuracy": 0.75},
        {"epoch": 2, "loss": 0.6, "dev_accuracy": 0.5},
    ]
    loss, dev = learning_curve(History(curve=points, kept=points[0]), ACCURACY, "BOW").axes
    assert loss.lines[0].get_xydata().tolist() == [[1, 0.9], [2, 0.6]]
    assert [line.get_xydata().tolist() for line in dev.lines] == [[[1, 75], [2, 50]], [[1, 75]]]
    assert dev.lines[1].get_label() == "kept: dev accuracy 75.00%"
