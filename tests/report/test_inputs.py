"""What a report and a comparison are made from. Not even --force lets an output replace it."""

import shutil

import pytest

import probekit
from probekit import InputError, Report, Results

COMPARE = "compare s/base s/base --features-b word -o"
BY_NAME = "compare base tuned --study s -o"


@pytest.fixture
def copied(study, tmp_path):
    return shutil.copytree(study, tmp_path / "s")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "report s/base -o s/base/results.json",
        "report s/base -o s/tuned/../base/sentences.json --export s/paper",
        "report s/base -o link.html",
        "report s -o s/study.json",
        "report s -o s/twin-1/predictions.csv",
        f"{COMPARE} s/base/predictions.csv",
        f"{COMPARE} s/base/comparisons.csv",
        "compare s/base/results.json s/tuned -o s/tuned/results.json",
        f"{BY_NAME} s/study.json",
        f"{BY_NAME} s/tuned/predictions.csv",
        "errors s/base --figure s/base/per_tag_pos.png",
    ],
)
def test_an_input_is_never_the_output(run, copied, tmp_path, command):
    (tmp_path / "link.html").symlink_to(copied / "base/results.json")
    before = contents(copied)
    code, _, message = run(*command.split(), "--force")
    assert code == 2
    assert "is both an input and the output" in message
    assert contents(copied) == before


def test_python_protects_the_folder_that_results_came_from(copied):
    results = Results.load(copied / "base")
    with pytest.raises(InputError, match="both an input and the output"):
        probekit.compare(
            results, results, features_b="word", output=copied / "base/predictions.csv", force=True
        )
    with pytest.raises(InputError, match="both an input and the output"):
        Report.load(copied).save(copied / "base/results.json", force=True)


def test_an_output_of_its_own_may_lie_beside_the_inputs_and_be_replaced(run, copied):
    for _ in range(2):
        assert run(*COMPARE.split(), "s/base/against-word.csv", "--force")[0] == 0
    assert "detection_rer" in (copied / "base/against-word.csv").read_text()


def test_results_stand_among_folders(study, results):
    folders = Report.load(study / "base", study / "tuned")
    loaded = Results.load(study / "base")
    for mixed in Report(loaded, study / "tuned"), Report.load([loaded, str(study / "tuned")]):
        assert mixed.frame("layers").equals(folders.frame("layers"))
    assert Report(results).results("planted", "pos").data == results.data


def test_unsaved_results_of_one_encoder_are_not_taken_for_seeds(results):
    copies = [Results(results.data, results.predictions) for _ in range(2)]
    frame = Report(copies).frame()
    assert list(frame["encoder"]) == ["planted (1)", "planted (2)"]
    assert list(frame["seeds"]) == [1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda results: Report(results.data), "cannot be made from a dict"),
        (lambda results: Report([results, None]), "cannot be made from a NoneType"),
        (lambda _: Report([]), "at least one"),
        (lambda results: Report(results, baseline=results), "`baseline` cannot be of type Results"),
        (lambda results: Report(Results(results.data, [])), "0 predictions for"),
        (lambda results: Report(results).plot_tags(3), "`task` cannot be of type int"),
        (lambda results: Report(results).plot_tags("pos", ax="left"), "one matplotlib Axes"),
        (
            lambda results: probekit.compare(results, results.frame()),
            "`b` cannot be of type DataFrame",
        ),
        (
            lambda results: probekit.compare(Report(results), results),
            "`a` cannot be of type Report",
        ),
        (lambda r: probekit.compare(r, r, features_b=["word"]), "Give one feature set"),
        (lambda r: probekit.compare(r, r, tasks=[3]), "Give a list of the tasks' names"),
        (lambda r: probekit.compare(r, r, test="news"), "scored on one test set"),
    ],
)
def test_a_wrong_kind_of_argument_is_named(results, call, message):
    with pytest.raises(InputError, match=message):
        call(results)
