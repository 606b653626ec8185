import copy
import csv
import re
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from scipy.stats import binomtest

import probekit
from probekit import InputError, Report, Results
from probekit.report.colours import shade
from support import HOSTILE


def test_the_reductions_are_those_of_each_run_over_the_lookup(folders):
    report = Report.load(*folders)
    rows = report.frame().to_dict("records")
    for folder, row in zip(folders, rows, strict=True):
        found = Results.load(folder).data["comparisons"]
        own = next(c for c in found if (c["baseline"], c["tag"]) == ("most-frequent-tag", None))
        assert [row[key] for key in ("rer", "low", "high")] == [own["rer"], own["low"], own["high"]]
    assert [row["nli_accuracy"] for row in rows] == [0.8, 0.6]


def test_a_named_baseline_is_shared(folders):
    frame = Report.load(*folders, baseline="noisy:noise").frame()
    assert list(frame["rer"]) == [100, 0]
    with pytest.raises(InputError, match="Did you mean 'noisy'"):
        Report.load(*folders, baseline="nosy:word")


def test_results_on_other_words_get_a_table_of_their_own(folders, results, tmp_path):
    results.save(tmp_path / "other")
    assert Report.load(folders[0], tmp_path / "other").frame()["corpus"].nunique() == 2


def test_a_fit_that_did_not_converge_is_marked_beside_its_number(folders, tmp_path):
    results = copy.deepcopy(Results.load(folders[1]))
    results.data["probes"][-1]["converged"] = False
    results.save(tmp_path / "bad")
    lines = str(Report.load(folders[0], tmp_path / "bad")).splitlines()
    assert "A fit did NOT converge, so distrust" in " ".join(lines)
    letter = next(line[1] for line in lines if "The probe's fit did NOT converge" in line)
    cells = next(line for line in lines if line.startswith("noisy  ")).split()
    assert letter in cells[cells.index("noise") + 2]  # the marks follow the accuracy
    at_a_glance = next(line for line in lines if re.match("parts of speech +noise", line))
    assert "] a " in at_a_glance
    assert "(a) The fit did NOT converge." in lines


def test_one_extreme_tag_does_not_wash_out_the_others():
    assert shade(-580) == shade(-100) != shade(-50) != shade(0)


def test_plots_take_and_return_axes(folders):
    report = Report.load(*folders)
    for plot in report.plot_overview, report.plot_tags, report.plot_nli:
        axes = Figure().subplots()
        assert plot("pos", ax=axes) is axes
        assert axes.has_data()
    with pytest.raises(InputError, match="several numbered layers"):
        report.plot_layers("pos")


def test_the_bar_of_an_nli_accuracy_is_its_binomial_interval(folders, tmp_path):
    results = copy.deepcopy(Results.load(folders[0]))
    trained = Path(__file__).parents[1] / "compatibility/format-1/depspinn.h5"
    nli = probekit.States(trained).provenance["encoder"]["nli"]
    results.data["encoder"]["nli"] = {**nli, "test_pairs": 10_000}
    results.save(tmp_path / "trained")
    (bar,) = Report.load(tmp_path / "trained").plot_nli("pos").collections[-1].get_segments()
    exact = binomtest(8_000, 10_000).proportion_ci()
    assert list(bar[:, 0]) == pytest.approx([100 * end for end in exact], abs=0.02)


def test_exports_keep_text_as_text(run, folders, tmp_path):
    assert run("report", *folders, "--export", "files")[0] == 0  # maths in a label would raise
    files = list((tmp_path / "files").iterdir())
    assert {path.suffix for path in files} == {".md", ".tex", ".csv", ".pdf", ".png"}
    stem = next(path for path in files if path.name.startswith("tags"))
    with stem.with_suffix(".csv").open(encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert f"'{HOSTILE}" in cells
    assert not any(cell.startswith("=") for cell in cells)
    assert r"\<img" in stem.with_suffix(".md").read_text()
    assert r"\$\textbackslash{}nope\$\&\%" in stem.with_suffix(".tex").read_text()
    assert run("report", *folders, "--export", "files")[0] == 2


def test_results_display_as_tables_in_a_notebook(folders):
    for shown in probekit.Results.load(folders[0]), Report.load(*folders):
        assert "<table" in shown._repr_html_()
        assert "<img" not in shown._repr_html_()
