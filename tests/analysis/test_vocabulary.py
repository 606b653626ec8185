"""The note on a test corpus of another source or language."""

from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import pytest

import probekit
from probekit.study.demo.grammar import generate
from probekit.text.readers.conllu import read_conllu
from support import ONE_SETTING, PlantedEncoder, quick_probe, write_conllu


def extract(path, sentences):
    return probekit.extract(PlantedEncoder(), write_conllu(path, sentences), f"{path}.h5")


def transfer_note(train, test):
    results = quick_probe(train, test, tasks=["pos"], features=["word"], grid=ONE_SETTING)
    return "".join(note["text"] for note in results.data["notes"] if note["kind"] == "transfer")


def test_another_language_is_noted_with_the_share_of_unseen_words(planted, tmp_path):
    backwards = [replace(s, words=[word[::-1] for word in s.words]) for s in generate(30, seed=2)]
    test = extract(tmp_path / "t.conllu", backwards)
    seen = set(planted.column("form"))
    unseen = [word not in seen for word in test.column("form")]
    note = transfer_note(planted, test)
    assert "another language" in note
    assert f"{sum(unseen) / len(unseen):.1%} of its words are unseen" in note


@pytest.mark.parametrize("sentences", [1, 5, 100])
def test_more_sentences_of_the_same_source_get_no_note(planted, tmp_path, sentences):
    test = extract(tmp_path / "t.conllu", generate(sentences, seed=2))
    assert transfer_note(planted, test) == ""


@pytest.fixture(scope="module")
def sample(data, tmp_path_factory):
    """Store a quarter of a treebank."""
    folder = tmp_path_factory.mktemp("samples")

    @cache
    def sample(name):
        sentences = islice(read_conllu(data / f"{name}.conllu.gz"), 0, None, 4)
        return extract(folder / f"{Path(name).name}.conllu", sentences)

    return sample


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("ewt/en_ewt-ud-test", None),
        ("pud/en_pud-ud-test", "another source"),
        ("pud/de_pud-ud-test", "another language"),
    ],
)
def test_real_corpora_against_english_web_text(sample, test, expected):
    note = transfer_note(sample("ewt/en_ewt-ud-dev"), sample(test))
    assert expected in note if expected else note == ""
