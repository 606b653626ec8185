"""Not even --force lets a report, a comparison or a figure replace what it was made from."""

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
