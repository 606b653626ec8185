import shutil

import pytest

import probekit
from probekit import InputError
from probekit.encoders import vectors
from support import PlantedEncoder


@pytest.fixture
def files(toy_nli):
    return {key: value for key, value in toy_nli.items() if key not in ("vectors", "dim")}


class Counting:
    def __init__(self, source):
        self._inner, self.seen = vectors.load(str(source)), []
        self.info = self._inner.info

    def encode(self, sentences):
        self.seen += sentences
        return self._inner.encode(sentences)


def test_frozen_vectors_learn_and_outlive_their_file(tmp_path, toy_nli, files, treebank):
    source = shutil.copy(toy_nli["vectors"], tmp_path / "v.txt")
    metrics = probekit.train_nli(
        f"vectors:{source}", freeze=True, **files, lr=0.02, output=tmp_path / "m"
    )
    source.unlink()
    assert metrics["test_accuracy"] >= 0.95
    assert probekit.evaluate(tmp_path / "m", files["test"])["accuracy"] == metrics["test_accuracy"]
    encoder = probekit.extract(tmp_path / "m", treebank, tmp_path / "s.h5").provenance["encoder"]
    assert (encoder["nli_accuracy"], encoder["nli"]["mode"]) == (metrics["test_accuracy"], "frozen")


def test_an_object_encodes_each_sentence_once(tmp_path, toy_nli, files):
    encoder = Counting(toy_nli["vectors"])
    metrics = probekit.train_nli(encoder, freeze=True, **files, epochs=3, output=tmp_path)
    assert len(encoder.seen) == len({(s.id.split(":")[0], s.words) for s in encoder.seen})
    with pytest.raises(InputError, match="trained over a Python object"):
        probekit.evaluate(tmp_path, files["dev"])
    scores = probekit.evaluate(tmp_path, files["dev"], encoder=encoder)
    assert scores["accuracy"] == metrics["dev_accuracy"]


def test_freezing_a_trained_network_is_marked_and_protects_it(tmp_path, files, depspinn_folder):
    base = shutil.copytree(depspinn_folder, tmp_path / "base")
    metrics = probekit.train_nli(base, freeze=True, **files, epochs=1, output=tmp_path / "m")
    assert metrics["mode"] == "end-to-end, then frozen"
    with pytest.raises(InputError, match="both the encoder and the output"):
        probekit.train_nli(tmp_path / "m", freeze=True, **files, output=base, force=True)


def test_a_frozen_folder_refuses_an_encoder_that_changed(tmp_path, toy_nli, files, depspinn_folder):
    base = shutil.copytree(depspinn_folder, tmp_path / "base")
    with pytest.raises(InputError, match="both the encoder and the output"):
        probekit.train_nli(base, freeze=True, **files, output=base, force=True)
    metrics = probekit.train_nli(
        base, freeze=True, untrained=True, seed=3, **files, epochs=1, output=tmp_path / "m"
    )
    assert (
        probekit.evaluate(tmp_path / "m", files["test"])["confusion"] == metrics["test_confusion"]
    )
    probekit.train_nli("bow", **toy_nli, epochs=1, output=base, force=True)
    with pytest.raises(InputError, match="was trained over another"):
        probekit.evaluate(tmp_path / "m", files["test"])
    shutil.rmtree(base)
    with pytest.raises(InputError, match="needs the encoder that it froze"):
        probekit.evaluate(tmp_path / "m", files["test"])


def test_a_plug_in_may_say_little_of_its_nli_score_and_a_count_may_be_a_float(tmp_path, toy_nli):
    files = {key: toy_nli[key] for key in ("train", "dev", "test")}
    encoder = PlantedEncoder(nli_accuracy=0.5, nli={"mode": "end-to-end"})
    metrics = probekit.train_nli(
        encoder, freeze=True, **files, epochs=1, eval_every=1e3, dropout=False, output=tmp_path
    )
    assert metrics["mode"] == "end-to-end, then frozen"
    scores = probekit.evaluate(tmp_path, files["test"], encoder=encoder)
    assert scores["confusion"] == metrics["test_confusion"]
