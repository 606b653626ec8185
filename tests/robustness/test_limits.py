import gzip
import lzma
import shutil
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest

import probekit
from probekit import InputError, Sentence
from probekit.runtime import limits
from probekit.text.corpus import Corpus
from probekit.text.settings import InputSettings
from support import PlantedEncoder, row


@pytest.mark.parametrize(
    ("format", "make", "message"),
    [
        ("lines", lambda: "a\n" + "a " * 5001, "a:2: the sentence has over 5,000 words"),
        ("tokens", lambda: "a " * 5001, "a:1: the sentence has over 5,000 words"),
        ("conllu", lambda: "".join(row(n + 1, "a") for n in range(5001)), "a:1: the sentence"),
        ("lines", lambda: "a" * 1_000_001, "a:1: the line has over 1,000,000"),
        ("prose", lambda: ("a" * 999 + "\n") * 1001, "a:1: the paragraph has over"),
        ("penn", lambda: "(S " * 1001 + "a" + ")" * 1001, "a:1: the brackets are over 1,000 deep"),
        ("penn", lambda: "(S\n" + "(N a)\n" * 300_000, "a:1: the tree has over"),
    ],
)
def test_past_a_limit_the_survey_refuses(tmp_path, format, make, message):
    (tmp_path / "a").write_text(make())
    with pytest.raises(InputError, match=message):
        Corpus(tmp_path / "a", InputSettings(format=format, spacy="blank:en"))


def test_the_longest_sentence_and_the_deepest_tree_go_through_a_tree_encoder(
    depspinn_folder, tmp_path
):
    words = limits.SENTENCE_WORDS
    (tmp_path / "a.conllu").write_text("".join(row(n + 1, "a", "X", n, "x") for n in range(words)))
    states = probekit.extract(depspinn_folder, tmp_path / "a.conllu", tmp_path / "s.h5")
    assert states.layer("subtree").shape[0] == words
    (tmp_path / "a.mrg").write_text("(S " * limits.BRACKET_DEPTH + "a" + ")" * limits.BRACKET_DEPTH)
    assert Corpus(tmp_path / "a.mrg", InputSettings(spacy="blank:en")).words == 1


@pytest.mark.parametrize("name", ["a.gz", "a.xz", "a.zip"])
def test_a_file_that_unpacks_without_end_is_refused(tmp_path, name):
    content, path = (b" " * 99_999 + b"\n") * 400, tmp_path / name
    if name == "a.zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.txt", content)
    else:
        path.write_bytes(
            gzip.compress(content) if name == "a.gz" else lzma.compress(content, preset=0)
        )
    with pytest.raises(InputError, match=f"{name} unpacks to over 250 times"):
        Corpus(path, InputSettings(format="tokens", spacy="blank:en"))


def test_too_many_classes_are_refused_before_any_fit(tmp_path):
    sentences = [Sentence([f"w{n}"], pos=[f"t{n}"], dep=["x"]) for n in range(2001)]
    states = probekit.store_states(
        sentences, {"word": np.ones((2001, 1, 1))}, tmp_path / "s.h5", name="x"
    )
    with pytest.raises(InputError, match="2,001 tags, and the limit is 2,000"):
        probekit.probe(states, tasks=["pos"])


def test_extract_foretells_its_size_and_refuses_what_cannot_fit(
    treebank, tmp_path, capsys, monkeypatch
):
    class Wide(PlantedEncoder):
        def encode(self, sentences):
            layers = dict.fromkeys(self.info.layers, np.ones((sum(map(len, sentences)), 1000)))
            return probekit.Encoding(layers=layers, sentences=np.ones((len(sentences), 1)))

    monkeypatch.setattr("probekit.states.encoding._BLOCK_WORDS", 100)
    monkeypatch.setattr("probekit.states.resuming._LARGE_FILE", 10**6)
    size = probekit.extract(Wide(), treebank, tmp_path / "a.h5").path.stat().st_size
    foretold = float(capsys.readouterr().err.split("about ")[1].split()[0])
    assert foretold == pytest.approx(size / 1e6, rel=0.05)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0.7 * size))
    with pytest.raises(InputError, match=r"b\.h5 would take about .* dtype='float16'"):
        probekit.extract(Wide(), treebank, tmp_path / "b.h5")
    probekit.extract(Wide(), treebank, tmp_path / "c.h5", dtype="float16")
    assert {path.name for path in tmp_path.iterdir()} == {"a.h5", "c.h5"}
