"""Killed processes, full disks, shared outputs and damaged files."""

import errno
import json
import os
import shutil
import signal
import time
from random import Random

import h5py
import pytest

import probekit
from children import finish, start
from probekit import InputError, States
from probekit.runtime.outputs import exclusive, workspace
from probekit.states import encoding, resuming
from support import PlantedEncoder

STUDY = """\
tasks = ["pos"]
corpora.toy = {{ train = "{treebank}", words = 120 }}
encoders.LSTM = {{ train = "lstm", twin = false, features = ["hidden"] }}
[nli]
train = "{train}"
dev = "{dev}"
vectors = "{vectors}"
spacy = "blank:en"
dim = 8
hidden = 8
epochs = 2
"""


def states_content(path):
    states = States(path)
    layers = [states.layer(name).tobytes() for name in states.layers]
    return states.provenance, layers, [states.column(name).tolist() for name in states.columns]


def model_content(folder):
    scores = json.loads((folder / "metrics.json").read_text())["curve"]
    return scores, (folder / "weights.safetensors").read_bytes()


def study_content(folder):
    return probekit.Report.load(folder).frame("tags").to_json()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture(params=["extract", "train", "run"])
def job(request, tmp_path, depspinn_folder, noisy_treebank, toy_nli):
    """A command that writes ``out``, and a function that reads that."""
    if request.param == "extract":
        return ["extract", depspinn_folder, noisy_treebank, "-o", "out", "--force"], states_content
    if request.param == "run":
        (tmp_path / "study.toml").write_text(STUDY.format(**toy_nli, treebank=noisy_treebank))
        return ["run", tmp_path / "study.toml", "-o", "out"], study_content
    options = [f"--{name.replace('_', '-')}={value}" for name, value in toy_nli.items()]
    options += ["--encoder=lstm", "--epochs=3", "--eval-every=5", "--spacy=blank:en", "--force"]
    return ["train", "nli", "-o", "out", *options], model_content


def test_killed_at_random_moments_it_ends_as_if_it_never_was(job, folder, tmp_path):
    (command, read), random = job, Random(0)
    process = start(folder, *command)
    began = time.monotonic()
    assert finish(process) == 0
    seconds, expected = time.monotonic() - began, read(folder / "out")
    (folder / "out").rename(tmp_path / "unbroken")

    for number in [signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT]:
        process = start(folder, *command)
        process.join(random.uniform(0.2, 0.8) * seconds)
        if process.is_alive():
            os.kill(process.pid, number)
        finish(process)
        try:
            found = read(folder / "out")
        except (InputError, FileNotFoundError):
            continue
        assert found == expected  # whatever opens is whole
    assert finish(start(folder, *command)) == 0
    assert read(folder / "out") == expected
    assert [path.name for path in folder.iterdir()] == ["out"]


def test_a_full_disk_gives_a_message_and_a_rerun_succeeds(job, folder, tmp_path):
    command, read = job
    assert finish(start(folder, *command, largest_file=20_000)) == 1
    log = (tmp_path / "log").read_text()
    assert "free disk space" in log
    assert "Traceback" not in log
    assert finish(start(folder, *command)) == 0
    earlier = read(folder / "out")
    finish(start(folder, *command, largest_file=20_000))
    assert read(folder / "out") == earlier


def test_ctrl_c_ends_without_a_traceback(folder, tmp_path, toy_nli):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in toy_nli.items()]
    process = start(folder, "train", "nli", "--encoder=bow", "--epochs=9999", "-o", "out", *options)
    while not (folder / "out/checkpoint.safetensors").exists():
        assert process.is_alive()
        time.sleep(0.02)
    with pytest.raises(InputError, match="Another probekit is writing"):
        probekit.train_nli("bow", **toy_nli, output=folder / "out", force=True)
    os.kill(process.pid, signal.SIGINT)
    assert finish(process) == 130
    assert "Traceback" not in (tmp_path / "log").read_text()


class Interrupted(PlantedEncoder):
    def __init__(self, weights, after=None):
        super().__init__(weights_hash=weights)
        self.calls, self._after = 0, after

    def encode(self, sentences):
        if self.calls == self._after:
            raise KeyboardInterrupt
        self.calls += 1
        return super().encode(sentences)


@pytest.mark.parametrize(
    ("before", "now", "spared"), [("a", "a", 4), ("a", "b", 0), (None, None, 0)]
)
def test_an_extraction_resumes_only_with_the_same_weights(
    noisy_treebank, tmp_path, monkeypatch, before, now, spared
):
    """Five blocks are done when it stops. The first is never saved."""
    monkeypatch.setattr(encoding, "_BLOCK_WORDS", 100)
    monkeypatch.setattr(resuming, "_SAVE_AFTER", 0)
    expected = probekit.extract(whole := Interrupted(now), noisy_treebank, tmp_path / "whole.h5")
    with pytest.raises(KeyboardInterrupt):
        probekit.extract(Interrupted(before, after=5), noisy_treebank, tmp_path / "s.h5")
    probekit.extract(again := Interrupted(now), noisy_treebank, tmp_path / "s.h5")
    assert again.calls == whole.calls - spared
    assert states_content(tmp_path / "s.h5") == states_content(expected.path)


def test_an_output_in_use_is_refused(planted, treebank, tmp_path):
    with workspace(tmp_path / "s.h5"), pytest.raises(InputError, match=r"is writing .*s\.h5\. "):
        probekit.extract(PlantedEncoder(), treebank, tmp_path / "s.h5")
    with exclusive(tmp_path / "r"), pytest.raises(InputError, match="is writing"):
        probekit.probe(planted, output=tmp_path / "r")
    assert not list(tmp_path.iterdir())


def test_a_file_system_without_locks_and_read_only_inputs_work(
    depspinn_folder, treebank, tmp_path, monkeypatch
):
    class NoLocks(h5py.File):
        def __init__(self, *arguments, locking=None, **options):
            if locking is None and not isinstance(arguments[0], h5py.h5f.FileID):
                raise OSError(errno.ENOLCK, "Unable to open file (unable to lock file, errno = 37)")
            super().__init__(*arguments, locking=locking, **options)

    def no_lock(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(h5py, "File", NoLocks)
    monkeypatch.setattr("filelock.FileLock.acquire", no_lock)
    model = shutil.copytree(depspinn_folder, tmp_path / "model")
    for path in model.iterdir():
        path.chmod(0o444)
    before = {path: path.stat().st_mtime_ns for path in (model, *model.iterdir())}
    states = probekit.extract(model, treebank, tmp_path / "s.h5")
    assert len(states.layer("word")) == states.offsets[-1]
    assert {path: path.stat().st_mtime_ns for path in (model, *model.iterdir())} == before


def test_every_cut_or_foreign_file_is_refused_by_name(
    planted, results, depspinn_folder, noisy_treebank, tmp_path
):
    results.save(tmp_path / "results")
    shutil.copytree(depspinn_folder, tmp_path / "model")
    shutil.copy(planted.path, tmp_path / "s.h5")

    def use_model():
        probekit.extract(tmp_path / "model", noisy_treebank, tmp_path / "new.h5")

    def use_results():
        probekit.Results.load(tmp_path / "results")

    uses = {
        "s.h5": lambda: probekit.probe(tmp_path / "s.h5"),
        **{
            f"results/{n}": use_results
            for n in ("results.json", "predictions.csv", "sentences.json")
        },
        **{
            f"model/{p.name}": use_model
            for p in depspinn_folder.glob("[!.]*")
            if p.suffix != ".png"
        },
    }
    for name, use in uses.items():
        whole = (path := tmp_path / name).read_bytes()
        for content in whole[: len(whole) // 2], whole[:-9], b"", b"[1, 2]\n":
            path.write_bytes(content)
            with pytest.raises(InputError, match=path.name):
                use()
        path.write_bytes(whole)
