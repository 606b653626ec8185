"""A user's own annotations reach the states file, and stay with their words."""

import h5py
import pytest

import probekit
from probekit import InputError, Sentence
from support import PlantedEncoder

TAGGED = {"pos": ["X", "X"], "dep": ["root", "dep"], "head": [0, 1]}


def two_words(**annotations):
    return Sentence(("a", "b"), **TAGGED, **annotations)


@pytest.fixture
def annotated(tmp_path):
    """The first sentence, which is a block of its own, has none of the later columns."""
    sentences = [
        two_words(),
        two_words(word_columns={"ner": ["B-PER", None]}, constituents=[(0, 2, "S"), (1, 2, "VP")]),
        two_words(sentence_columns={"genre": "news"}, label="1", constituents=[(0, 1, "NP")]),
    ]
    return probekit.extract(PlantedEncoder(), sentences, tmp_path / "s.h5")


def test_columns_that_start_late_stay_aligned(annotated):
    assert annotated.column("ner").tolist() == ["", "", "B-PER", "", "", ""]
    assert annotated.sentence_columns == ("genre", "label")
    assert annotated.sentence_column("genre").tolist() == ["", "", "news"]
    assert annotated.provenance["labels"]["ner"] == ["input"]
    with pytest.raises(InputError, match="no 'topic' column for its sentences, only genre, label"):
        annotated.sentence_column("topic")


def test_constituents_are_slices_of_the_files_rows(annotated, planted):
    spans, labels = annotated.constituents()
    assert spans.tolist() == [[2, 4], [3, 4], [4, 5]]
    assert labels.tolist() == ["S", "VP", "NP"]
    assert planted.constituents() is None


@pytest.mark.parametrize("span", [(3, 5), (2, 2), (-1, 1), (6, 7)])
def test_a_constituent_outside_its_sentence_is_damage(annotated, span):
    with h5py.File(annotated.path, "r+") as file:
        file["constituents/span"][0] = span
    with pytest.raises(InputError, match="Make it again"):
        probekit.States(annotated.path)


def test_the_labels_hash_covers_a_users_columns(tmp_path):
    variants = [
        {},
        {"word_columns": {"ner": ["O", "O"]}},
        {"word_columns": {"ner": ["O", "B-LOC"]}},
        {"sentence_columns": {"genre": "news"}},
        {"constituents": [(0, 2, "S")]},
    ]
    files = [
        probekit.extract(PlantedEncoder(), [two_words(**variant)], tmp_path / f"{n}.h5")
        for n, variant in enumerate(variants)
    ]
    assert len({file.provenance["corpus"]["labels_hash"] for file in files}) == len(variants)
