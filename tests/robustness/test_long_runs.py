"""Probing in little memory, and stopping and resuming."""

import os
import shutil

import h5py
import numpy as np
import pytest

import probekit
from probekit import InputError, States
from probekit.probes import matrix
from probekit.probes.batched import BatchedSolver
from probekit.probes.reference import ReferenceSolver
from probekit.probes.settings import Grid
from probekit.probes.solver import path as paths
from probekit.probes.solver.problem import Problem
from probekit.runtime.memory import MemoryLimit
from probekit.states import rows
from probekit.states.file import layer_rows
from support import ONE_SETTING, PlantedEncoder, quick_probe

ONE = {"tasks": ["pos"], "features": ["noise"]}
pytestmark = pytest.mark.usefixtures("blank_tag_figures")


class ThreeTags:
    """Nouns, verbs and the rest: fewer classes make the fits quicker."""

    name = "three"

    def examples(self, states):
        labels = [tag if tag in ("NOUN", "VERB") else "X" for tag in states.column("pos")]
        return probekit.Examples(unit="word", rows=np.arange(len(labels)), labels=labels)


def count(monkeypatch, owner, name):
    """Count a method's calls, and press Ctrl-C before the one numbered ``stop_at``."""
    method = getattr(owner, name)

    def counted(*arguments):
        if counted.made == counted.stop_at:
            raise KeyboardInterrupt
        counted.made += 1
        return method(*arguments)

    counted.made, counted.stop_at = 0, None
    monkeypatch.setattr(owner, name, counted)
    return counted


@pytest.fixture
def fits(monkeypatch):
    return count(monkeypatch, BatchedSolver, "fit")


def stop(fits, after, *arguments, **options):
    fits.made, fits.stop_at = 0, after
    with pytest.raises(KeyboardInterrupt):
        quick_probe(*arguments, **options)
    fits.made, fits.stop_at = 0, None


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_streamed_states_give_the_very_same_results(treebank, tmp_path, monkeypatch, dtype):
    states = probekit.extract(PlantedEncoder(), treebank, tmp_path / "s.h5", dtype=dtype)
    monkeypatch.setattr(matrix, "BLOCK_ROWS", 400)
    monkeypatch.setattr(rows, "_SLAB_VALUES", 24 * 300)
    reads, read = [], rows.StoredRows.read
    monkeypatch.setattr(rows.StoredRows, "read", lambda *a: reads.append(len(a[1])) or read(*a))
    whole, reads_when_kept = quick_probe(states, **ONE), len(reads)
    monkeypatch.setattr(MemoryLimit, "room", lambda *_: 0)
    streamed = quick_probe(states, **ONE)
    assert (streamed.data, streamed.predictions) == (whole.data, whole.predictions)
    assert len(reads) > 4 * reads_when_kept
    assert max(reads) <= 400


@pytest.mark.parametrize(("layer", "kept"), [("noise", 10**9), ("word", 10**9), ("word", 500)])
def test_stored_rows_come_in_the_order_asked_for(planted, monkeypatch, layer, kept):
    monkeypatch.setattr(rows, "_KEPT_BYTES", kept)
    monkeypatch.setattr(rows, "_GAP_BYTES", 24 * 4 * 10)
    monkeypatch.setattr(rows, "_SLAB_VALUES", 24 * 50)
    wanted = np.array([700, 3, -1, 49, 50, 3, 699, -1])
    expected = planted.layer(layer)[wanted] * (wanted >= 0)[:, None]
    found = layer_rows(States(planted.path), layer).read(wanted)
    np.testing.assert_array_equal(found, expected)


def test_too_little_memory_is_refused_before_any_fit(planted, fits, run):
    code, _, message = run("probe", planted.path, "--memory", "50MB")
    assert (code, fits.made) == (2, 0)
    assert "--memory 0.05GB is too little" in message
    assert "Give at least" in message


def test_the_predictions_count_against_the_memory(planted, fits, monkeypatch):
    monkeypatch.setattr("probekit.analysis.budget._PREDICTION_CELL", 10**9)
    with pytest.raises(InputError, match="keeping the predictions"):
        quick_probe(planted, memory="100GB", **ONE)
    assert fits.made == 0


def test_a_file_replaced_while_in_use_is_noticed(treebank, tmp_path):
    states = probekit.extract(PlantedEncoder(), treebank, tmp_path / "s.h5")
    probekit.extract(PlantedEncoder(), treebank, tmp_path / "s.h5", force=True)
    with pytest.raises(InputError, match="changed while in use"):
        states.layer("word")


def test_a_stopped_run_resumes_and_ends_as_if_it_never_stopped(planted, tmp_path, fits, capsys):
    expected, total = quick_probe(planted, **ONE), fits.made
    stop(fits, total - 2, planted, output=tmp_path, **ONE)
    assert not (tmp_path / "results.json").exists()
    resumed = quick_probe(planted, output=tmp_path, **ONE)
    assert fits.made == 2
    assert "Resuming" in capsys.readouterr().err
    assert (resumed.data, resumed.predictions) == (expected.data, expected.predictions)
    assert not list(tmp_path.glob(".*"))


def test_another_run_in_the_folder_leaves_a_stopped_one_its_fits(planted, tmp_path, fits):
    quick_probe(planted, **ONE)
    stop(fits, fits.made - 2, planted, output=tmp_path, **ONE)
    quick_probe(planted, output=tmp_path, tasks=["dep"], features=["oracle"], grid=ONE_SETTING)
    fits.made = 0
    quick_probe(planted, output=tmp_path, force=True, **ONE)
    assert fits.made == 2


@pytest.mark.parametrize("options", [{"preset": "broere2018"}, {"probe": "softmax"}])
def test_a_run_resumes_at_the_very_pass_where_it_stopped(planted, tmp_path, monkeypatch, options):
    options = {**options, "tasks": [ThreeTags()], "features": ["noise"]}
    passes = count(monkeypatch, Problem, "evaluate")
    expected, total = quick_probe(planted, **options), passes.made
    monkeypatch.setattr(paths, "SAVE_EVERY", 0)
    stop(passes, 30, planted, output=tmp_path, **options)
    monkeypatch.setattr(paths, "SAVE_EVERY", np.inf)
    resumed = quick_probe(planted, output=tmp_path, **options)
    assert passes.made == total - 30 + 1  # one pass sets the batch up again
    assert (resumed.data, resumed.predictions) == (expected.data, expected.predictions)


@pytest.mark.parametrize("penalised", [False, True])
def test_the_reference_solver_resumes_after_its_last_setting(
    planted, tmp_path, monkeypatch, penalised
):
    fits = count(monkeypatch, ReferenceSolver, "_solve")  # one setting, on one fold
    grid = Grid(Cs=[0.01, 0.1], penalize_intercept=penalised)
    options = {"solver": "sklearn", "grid": grid, "tasks": [ThreeTags()], "features": ["word"]}
    expected, total = quick_probe(planted, **options), fits.made
    stop(fits, 3, planted, output=tmp_path, **options)
    assert quick_probe(planted, output=tmp_path, **options).data == expected.data
    assert fits.made == total - 3


@pytest.mark.parametrize("change", ["nothing", "a state", "a label", "probe", "seed", "damage"])
def test_a_fit_is_reused_only_if_nothing_about_it_changed(planted, tmp_path, fits, change, capsys):
    path, options = shutil.copy(planted.path, tmp_path), {"output": tmp_path / "out", **ONE}
    stop(fits, 1, path, **options)
    with h5py.File(path, "r+") as file:
        if change == "a state":
            file["layers/word"][5, 0] += 1e-3
        if change == "a label":
            file["words/pos"][:40] = ["NOUN"] * 40
    for saved in tmp_path.glob("out/.*/*/*.npz") if change == "damage" else ():
        content = bytearray(saved.read_bytes())
        content[len(content) // 2] ^= 1
        saved.write_bytes(content)
    options |= {"probe": {"probe": "softmax"}, "seed": {"seed": 1}}.get(change, {})
    stop(fits, 1, path, **options)
    assert ("Resuming" in capsys.readouterr().err) == (change == "nothing")


def test_softmax_is_named_wherever_its_numbers_stand(noisy_treebank, run, tmp_path):
    states = probekit.extract(PlantedEncoder(), noisy_treebank, tmp_path / "s.h5")
    arguments = "--task", "pos", "--features", "oracle", "--probe", "softmax", "-o", "out"
    code, output, _ = run("probe", states.path, *arguments)
    assert code == 0
    assert "Probe: softmax, standard preset" in output
    data = probekit.Results.load(tmp_path / "out").data
    assert data["settings"]["probe"] == "softmax"
    assert [p["probe"] for p in data["probes"]] == ["lookup", *["softmax"] * 4]
    assert data["probes"][-1]["accuracy"] == 1


def test_only_a_memory_limit_bounds_the_kernel_caches(planted, monkeypatch):
    own = {"LRU_CACHE_CAPACITY": "500"}
    monkeypatch.setattr(os, "environ", dict(own))
    quick_probe(planted, **ONE)
    assert "ONEDNN_PRIMITIVE_CACHE_CAPACITY" not in os.environ
    quick_probe(planted, memory="100GB", **ONE)
    assert os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] == "64"
    assert os.environ["LRU_CACHE_CAPACITY"] == own["LRU_CACHE_CAPACITY"]
