"""Encoders that are alike at their best layers, and differ at another."""

import csv
import re

import numpy as np
import pytest
from scipy.stats import bootstrap, permutation_test

import probekit
from layered import touch_all, wrong_by_sentence
from probekit import InputError, Report, Results
from probekit.results.statistics import holm


@pytest.fixture(scope="module")
def report(study):
    return Report.load(study)


@pytest.fixture(scope="module")
def exported(report, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    with pytest.MonkeyPatch.context() as patch:  # drawing is slow, and tested elsewhere
        patch.setattr("probekit.report.picture.Picture.save", touch_all)
        report.export(folder)
    return folder


def row_of(report, encoder, layer, untrained=False):
    rows = report.frame("layers").set_index(["encoder", "untrained", "layer"])
    return rows.loc[encoder, untrained, layer]


def test_a_difference_that_the_best_layers_hide_shows_at_the_same_layer(report, study):
    assert probekit.compare(study / "base", study / "tuned").frame()["p"][0] > 0.05
    row = row_of(report, "tuned", "2")
    assert (row["against"], row["best"]) == ("base", False)
    assert row["points_high"] < -10
    assert row["p_corrected"] < 0.001


@pytest.mark.parametrize("layer", ["1", "2"])
def test_a_layers_intervals_and_test_are_scipys(report, study, layer):
    own, words = wrong_by_sentence(Results.load(study / "tuned"), layer)
    other, _ = wrong_by_sentence(Results.load(study / "base"), layer)

    def share(counts, sizes, axis=-1):
        return counts.sum(axis) / sizes.sum(axis)

    row = row_of(report, "tuned", layer)
    for name, counts, factor in ("accuracy", words - own, 1), ("points", other - own, 100):
        found = bootstrap([counts, words], share, paired=True, method="percentile", random_state=0)
        ours = np.array([row[name], row[f"{name}_low"], row[f"{name}_high"]]) / factor
        assert ours[0] == pytest.approx(share(counts, words))
        assert ours[1:] == pytest.approx(found.confidence_interval, abs=0.006)
    test = permutation_test([other - own], np.sum, permutation_type="samples", random_state=0)
    assert row["p"] == pytest.approx(test.pvalue, abs=0.01)


def test_all_of_a_tasks_layer_tests_are_corrected_together(report):
    tested = report.frame("layers").dropna(subset="p")
    assert len(tested) == 4
    assert list(tested["p_corrected"]) == list(holm(tested["p"].to_numpy()))


def test_a_twin_is_the_mean_of_its_seeds_and_is_set_against_its_encoder(report, study):
    errors = [wrong_by_sentence(Results.load(study / f"twin-{n}"), "1").sum(1) for n in (0, 1)]
    row = row_of(report, "base", "1", untrained=True)
    assert (row["seeds"], row["against"]) == (2, "base")
    assert row["accuracy"] == pytest.approx(np.mean([1 - wrong / n for wrong, n in errors]))
    gap = row["accuracy"] - row_of(report, "base", "1")["accuracy"]
    assert row["points"] == pytest.approx(100 * gap)


def test_the_terminal_the_page_and_the_exports_have_the_layers(report, exported, tmp_path):
    row = row_of(report, "tuned", "2")
    page = report.save(tmp_path / "page.html").read_text().replace("\N{MINUS SIGN}", "-")
    files = {path.name: path for path in exported.iterdir()}
    accuracies = files["layers-toy-pos.md"].read_text()
    differences = files["layer-tests-toy-pos.md"].read_text()
    for text in str(report), page, accuracies + differences:
        assert f"{100 * row['accuracy']:.1f}" in text
        assert f"[{row['points_low']:.1f}, {row['points_high']:.1f}]" in text
    with files["layers-toy-pos.csv"].open() as file:
        stored = [float(record["accuracy"]) for record in csv.DictReader(file)]
    assert stored == list(report.frame("layers")["accuracy"])


def test_a_long_name_does_not_push_the_next_over_another_encoders_numbers(report):
    lines = str(report).splitlines()
    titles, _, rule = lines[lines.index("pos on toy, layer by layer") + 2 :][:3]
    starts = [dashes.start() for dashes in re.finditer("-+", rule)]
    assert starts[1:] == [titles.index(name) for name in ("base", "base, untrained", "tuned")]


@pytest.mark.parametrize("name", ["overview", "tags", "broere", "baselines", "tests"])
def test_a_table_of_best_layers_names_them(exported, name):
    table = (exported / f"{name}-toy-pos.md").read_text().split("\n\n")[1]
    assert "layer 1" in table
    assert "layer 2" in table


def test_a_figure_of_best_layers_names_them(report):
    for labels in (
        report.plot_overview("pos").get_yticklabels(),
        report.plot_tags("pos").get_xticklabels(),
    ):
        names = [label.get_text() for label in labels]
        assert names == ["base (layer 2)", "base, untrained (layer 1)", "tuned (layer 1)"]


def test_compare_says_when_its_sides_are_different_layers(study):
    sides = study / "base", study / "tuned"
    assert "different layers: layer 2 against layer 1" in str(probekit.compare(*sides))
    assert "different layers" not in str(probekit.compare(*sides, features_a=2, features_b=2))


def test_compare_takes_a_studys_encoders_by_name(run, study):
    by_name = probekit.compare("base", "tuned", study=study).frame()
    assert by_name.equals(probekit.compare(study / "base", study / "tuned").frame())
    code, table, _ = run("compare", "base", "base, untrained", "--study", study)
    assert code == 0
    assert re.search(r"B  base, untrained, layer 1: .* the mean of 2 seeds", table.replace("(", ""))


def test_compare_and_the_report_agree_on_several_seeds(report, study):
    names = "base, untrained", "base"
    overall = probekit.compare(*names, study=study, features_a=1, features_b=1).frame().loc[0]
    row = row_of(report, "base", "1", untrained=True)
    gain = overall["baseline_errors"] - overall["errors"]
    assert 100 * gain / overall["support"] == pytest.approx(row["points"])


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (("base", "tunned"), {}, "Did you mean 'tuned'"),
        (("base", "tuned"), {"corpus": "EWT"}, "unknown common corpus 'EWT'"),
        (("base", "base"), {}, "both layer 2 of the same results"),
    ],
)
def test_a_wrong_name_is_refused(study, names, options, message):
    with pytest.raises(InputError, match=message):
        probekit.compare(*names, study=study, **options)


def test_a_study_given_as_one_side_points_to_the_option(study):
    with pytest.raises(InputError, match=r"is a study.*study="):
        probekit.compare(study, study / "base")
