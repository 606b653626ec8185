"""A report of fifty encoders can still find a difference, and does each run's work once."""

import json
import shutil

import numpy as np
import pytest

from probekit import Report
from probekit.results import runs
from probekit.results.boards import make_boards
from probekit.results.gathering import gather
from probekit.results.paired import PairedTests
from probekit.results.statistics import (
    MANY_TESTS,
    least_corrected_p,
    sign_flip_family,
    sign_flip_test,
)


def copies(source, folder, count):
    """Return folders with the same results, as those of so many other encoders."""
    folders = []
    for number in range(count):
        folders.append(shutil.copytree(source, folder / str(number)))
        index = folders[-1] / "results.json"
        data = json.loads(index.read_text())
        data["encoder"].update(name=f"copy {number}", weights_hash=str(number))
        index.write_text(json.dumps(data))
    return folders


def test_a_difference_among_fifty_encoders_is_still_significant(folders, tmp_path):
    oracle, noise = folders
    (board,) = make_boards(gather([oracle, *copies(noise, tmp_path, 49)]).entries, None)
    differences = PairedTests(board).at_best_layers
    assert len(differences) == 1225
    assert least_corrected_p(len(differences)) > 0.05  # so the flips alone would not do
    for difference in differences:
        with_oracle = difference.line is board.lines[0]
        assert (difference.p_corrected < 0.05) == with_oracle


@pytest.mark.usefixtures("blank_pictures")
def test_a_runs_caveats_are_found_once(study, monkeypatch, tmp_path):
    seen = []
    find = runs.caveats_on
    monkeypatch.setattr(runs, "caveats_on", lambda record: seen.append(record) or find(record))
    Report(study).save(tmp_path / "report.html")
    assert len(seen) == 4


def test_a_large_table_says_how_its_least_p_is_found(study, monkeypatch):
    assert "Hoeffding" not in str(Report.load(study))
    monkeypatch.setattr("probekit.report.paired_tables.MANY_TESTS", 3)
    assert "Hoeffding" in str(Report.load(study))


def test_a_small_family_has_the_p_of_the_plain_test():
    errors = np.random.default_rng(0).poisson([1, 1.2, 4], (60, 3)) / 3
    pairs = [(0, 1), (0, 2), (1, 2)]
    differences = np.column_stack([errors[:, b] - errors[:, a] for a, b in pairs])
    p = sign_flip_family(errors, pairs, seed=0)
    assert list(p) == list(sign_flip_test(differences, seed=0))
    assert p.min() == least_corrected_p(1)


@pytest.mark.parametrize("sentences", [5, 20, 40])
def test_the_bound_is_never_below_the_exact_p(sentences):
    """With one more error in every sentence, just two of all the flips are as far from 0."""
    errors = np.column_stack([np.zeros(sentences), np.ones(sentences)])
    p = sign_flip_family(errors, [(0, 1)] * (MANY_TESTS + 1), seed=0)[0]
    exact = 2 / 2**sentences
    if exact > 0.01:
        assert p == pytest.approx(exact, abs=0.005)
    else:
        assert exact <= p <= least_corrected_p(1)
