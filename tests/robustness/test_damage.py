"""Files that keep their size but lose some content, a full disk, and a killed run's remains."""

import json
import shutil
import subprocess
import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import h5py
import numpy as np
import pytest
import safetensors.numpy
import torch

import probekit
from children import finish, start
from probekit import InputError, Results, States
from probekit.runtime.outputs import atomic_file
from probekit.training.checkpoint import Checkpoint, History

STORED = Path(__file__).parents[1] / "compatibility/format-1"


def zero(path, start, size):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(size))


def chunk_start(path, name):
    with h5py.File(path) as file:
        return file[name].id.get_chunk_info(0).byte_offset


@pytest.fixture
def states(planted, tmp_path):
    return shutil.copy(planted.path, tmp_path / "s.h5")


@pytest.fixture(params=["today", "0.1.0"])
def any_states(request, planted, tmp_path):
    source = planted.path if request.param == "today" else STORED / "depspinn.h5"
    return shutil.copy(source, tmp_path / "s.h5")


@pytest.mark.parametrize("name", ["layers/oracle", "words/head", "sentences/vector"])
def test_zeroed_numbers_in_a_states_file_are_refused(states, name):
    zero(states, chunk_start(states, name) + 8, 64)
    with pytest.raises(InputError, match=r"s\.h5 is damaged"):
        States(states)._read(name)


def test_a_layer_with_zeroed_numbers_is_not_probed(states):
    zero(states, chunk_start(states, "layers/oracle") + 8, 64)
    with pytest.raises(InputError, match=r"s\.h5 is damaged"):
        probekit.probe(states, tasks=["pos"], features=["oracle"])


def test_zeroed_references_to_text_are_refused(any_states):
    zero(any_states, chunk_start(any_states, "words/pos"), 64)
    with pytest.raises(InputError, match=r"s\.h5 is damaged \(/words/pos has lost"):
        States(any_states)


def test_a_zeroed_tag_is_refused(any_states):
    zero(any_states, any_states.read_bytes().index(b"NOUN\0"), 4)
    with pytest.raises(InputError, match=r"s\.h5 is damaged"):
        States(any_states)


def test_zeroed_text_is_refused_where_hdf5_would_hang(any_states, tmp_path):
    zero(any_states, any_states.read_bytes().index(b"GCOL") + 16, 512)
    (tmp_path / "work").mkdir()
    assert finish(start(tmp_path / "work", "probe", any_states, "-o", "out")) == 2
    assert "s.h5 is damaged" in (tmp_path / "log").read_text()


def test_zeroed_metadata_is_refused_or_harmless(states, planted):
    """The file's first bytes describe its groups and datasets, and index their rows."""
    whole, refusals = states.read_bytes(), []
    for offset in range(0, 12_000, 300):
        states.write_bytes(whole)
        zero(states, offset, 64)
        try:
            found = States(states)
            layers = [found.layer(name) for name in planted.layers]
        except InputError as error:
            refusals.append(str(error))
        else:
            assert all(map(np.array_equal, layers, map(planted.layer, planted.layers)))
    assert refusals
    assert all("s.h5" in message for message in refusals)


def test_a_states_file_may_be_edited_with_h5py(states):
    with h5py.File(states, "r+") as file:
        file["layers/noise"][3] = 0
        file["words/pos"][:2] = ["", "a longer tag than before"]
        file["words/lemma"] = file["words/form"][:]
    edited = States(states)
    assert not edited.layer("noise")[3].any()
    assert edited.column("pos")[:2].tolist() == ["", "a longer tag than before"]
    assert edited.column("lemma").tolist() == edited.column("form").tolist()


def test_a_provenance_without_a_nested_key_is_refused(states):
    with h5py.File(states, "r+") as file:
        provenance = json.loads(file.attrs["provenance"])
        del provenance["encoder"]["name"]
        file.attrs["provenance"] = json.dumps(provenance)
    with pytest.raises(InputError, match=r"s\.h5 is damaged \(it lacks encoder\.name"):
        States(states)


@pytest.mark.parametrize("version", ["today", "0.1.0"])
def test_a_zeroed_tensor_is_refused(depspinn_folder, treebank, tmp_path, version):
    source = depspinn_folder if version == "today" else STORED / "depspinn"
    path = shutil.copytree(source, tmp_path / "model") / "weights.safetensors"
    weights = safetensors.numpy.load_file(path)
    weights["encoder.projection.weight"] *= 0
    safetensors.numpy.save_file(weights, path)
    with pytest.raises(InputError, match=r"weights\.safetensors is missing or damaged"):
        probekit.extract(path.parent, treebank, tmp_path / "s.h5")


def test_a_few_zeroed_weights_of_the_classifier_are_refused(depspinn_folder, toy_nli, tmp_path):
    path = shutil.copytree(depspinn_folder, tmp_path / "model") / "weights.safetensors"
    weights = safetensors.numpy.load_file(path)["classifier.hidden.weight"]
    zero(path, path.read_bytes().index(weights.tobytes()), 16)
    with pytest.raises(InputError, match=r"weights\.safetensors is missing or damaged"):
        probekit.evaluate(path.parent, toy_nli["test"])


def test_a_zeroed_checkpoint_is_not_resumed(tmp_path):
    path, model = tmp_path / "checkpoint.safetensors", torch.nn.Linear(4, 4)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    Checkpoint(path, {}, force=False).save(model, optimizer, History(step=3), {})
    assert Checkpoint(path, {}, force=False).restore(model, optimizer)[0].step == 3
    zero(path, path.stat().st_size - 16, 16)
    with pytest.raises(InputError, match=r"checkpoint\.safetensors is damaged"):
        Checkpoint(path, {}, force=False)


def test_zeroed_rows_of_a_skip_thoughts_table_are_refused(treebank, tmp_path):
    folder = shutil.copytree(STORED / "skip", tmp_path / "skip")
    zero(folder / "uni.npy", (folder / "uni.npy").stat().st_size - 8, 8)
    with pytest.raises(InputError, match=r"uni\.npy is missing or damaged"):
        probekit.extract(folder, treebank, tmp_path / "s.h5")


@pytest.mark.parametrize(
    "keys",
    [
        ("encoder", "name"),
        ("encoder", "nli", "mode"),
        ("erasure", 0, "erased", "converged"),
        ("settings", "min_support"),
        ("test", "corpus", "hash"),
        ("tasks", 0, "baselines"),
        ("probes", 0, "per_tag", "NOUN", "support"),
        ("comparisons", 0, "rer"),
    ],
)
def test_results_without_a_nested_key_are_refused(tmp_path, keys):
    (stored,) = (STORED / "study/results").iterdir()
    index = shutil.copytree(stored, tmp_path / "results") / "results.json"
    data = json.loads(index.read_text())
    del reduce(getitem, keys[:-1], data)[keys[-1]]
    index.write_text(json.dumps(data))
    name = ".".join(map(str, keys))
    with pytest.raises(InputError, match=rf"results\.json is damaged \(it lacks {name}\)"):
        Results.load(index.parent)


@pytest.mark.parametrize("room", [3_000, 20_000, 150_000])
def test_export_to_a_full_disk_gives_one_message(planted, tmp_path, room):
    (folder := tmp_path / "work").mkdir()
    assert finish(start(folder, "export", planted.path, "-o", "a.hdf5", largest_file=room)) == 1
    (message,) = (tmp_path / "log").read_text().splitlines()
    assert "free disk space" in message
    assert not list(folder.iterdir())


KILLED = """
import os, pathlib, sys
from probekit.runtime.outputs import atomic_file
with atomic_file(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    os._exit(0)  # without clearing up
"""


def leave_remains(path):
    subprocess.run([sys.executable, "-c", KILLED, path], check=True)
    assert list(path.parent.glob(".probekit-partial-*/partial"))


def test_what_a_killed_run_left_goes_when_its_file_is_next_written(planted, tmp_path):
    leave_remains(tmp_path / "a.hdf5")
    probekit.export_states(planted, tmp_path / "a.hdf5")
    assert [path.name for path in tmp_path.iterdir()] == ["a.hdf5"]


def test_what_a_killed_run_left_goes_when_its_folder_is_next_written(toy_nli, tmp_path):
    leave_remains(tmp_path / "checkpoint.safetensors")
    probekit.train_nli("bow", **toy_nli, epochs=1, spacy="blank:en", output=tmp_path)
    assert not list(tmp_path.glob(".*"))


def test_a_live_runs_half_written_file_stays(tmp_path):
    with atomic_file(tmp_path / "a") as slow:
        slow.write_text("slow")
        with atomic_file(tmp_path / "a") as fast:
            fast.write_text("fast")
    assert (tmp_path / "a").read_text() == "slow"
