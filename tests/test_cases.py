"""Small files in the forms of public ones. Each is in tests/cases."""

from pathlib import Path

import pytest

from probekit import InputError
from probekit.models.word_vectors import load_vectors
from probekit.text.corpus import Corpus
from probekit.text.readers.nli_labels import ENTAILMENT, LABELS, NON_ENTAILMENT
from probekit.text.readers.snli import pair_records, read_pairs
from probekit.text.settings import InputSettings

CASES = Path(__file__).with_name("cases")
FIRST = ("The", "kettle", "whistled", ".")
TAGS = ("DT", "NN", "VBD", ".")
POS = ("DET", "NOUN", "VERB", "PUNCT")
TREE = {"head": (2, 3, 0, 3), "dep": ("det", "nsubj", "root", "punct")}


def sentences(name):
    return list(Corpus(CASES / name, InputSettings(fill_columns=False)))


def labels(source, *coding):
    return [pair.label for pair in read_pairs(source, trees=False, coding=coding)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("word_slash_tag.txt", {"tag": TAGS}),
        ("tokens_and_tags.jsonl", {"pos_tags": TAGS}),
        ("conllu_plus_five_columns.conllup", {"pos": POS, **TREE}),
        ("uner_five_columns.iob2", {"ner": ("O",) * 4}),
        ("word_tab_tag.conll", {"pos": POS}),
        ("conll2009.conll", {"lemma": ("the", *FIRST[1:]), "tag": TAGS, **TREE}),
    ],
)
def test_three_sentences_with_their_columns(name, expected):
    found = sentences(name)
    assert [len(sentence) for sentence in found] == [4, 6, 5]
    assert found[0].words == FIRST
    for column, values in expected.items():
        assert (found[0].word_columns.get(column) or getattr(found[0], column)) == values


def test_conll_2003():
    found = sentences("conll2003_four_columns_spaces.txt")
    assert [len(sentence) for sentence in found] == [5, 6, 6]
    assert (found[0].text, found[0].tag) == ("It was all there .", ("PRP", "VBD", "DT", "RB", "."))
    chunks = ("I-NP", "I-VP", "I-NP", "I-ADVP", "O")
    assert found[0].word_columns == {"chunk": chunks, "ner": ("O",) * 5}


def test_sentiment_trees():
    found = sentences("sentiment_trees.txt")
    assert [(s.text, s.label) for s in found] == [
        ("The soup was lovely .", "3"),
        ("It felt soggy .", "1"),
    ]


def test_an_escaped_slash():
    assert sentences("penn_escaped_slash.mrg")[0].text == "We ate 1/2 a pie ."


def test_a_treebank_without_its_text():
    with pytest.raises(InputError, match="this treebank's text is withheld"):
        sentences("all_forms_underscore.conllu")


def test_tables_of_sentences():
    assert [len(sentence) for sentence in sentences("one_column_text.csv")] == [4, 10, 5]
    labelled = sentences("sentence_label.csv")
    assert [sentence.label for sentence in labelled] == ["past", "present", "past"]
    assert labelled[0].words == FIRST


@pytest.mark.parametrize(
    "name", ["glue_snli_ragged_rows.tsv", "anli_context_letters.jsonl", "pairs.parquet"]
)
def test_six_pairs(name):
    assert labels(CASES / name, *LABELS) == [0, 1, 2] * 2


def test_two_way_pairs():
    assert labels(CASES / "hans_two_way.txt") == [NON_ENTAILMENT, ENTAILMENT]
    with pytest.raises(InputError, match=r"labels=\['entailment', 'not_entailment'\]"):
        labels(CASES / "rte_labels_0_1.jsonl")
    named = labels(CASES / "rte_labels_0_1.jsonl", "entailment", "not_entailment")
    assert (len(named), set(named)) == (6, {ENTAILMENT, NON_ENTAILMENT})


def test_pairs_labelled_1_2_3():
    coding = ["1=entailment", "2=neutral", "3=contradiction"]
    with pytest.raises(InputError) as refusal:
        labels(CASES / "pairs_labels_1_2_3.tsv")
    assert f"labels={coding}" in str(refusal.value)
    assert labels(CASES / "pairs_labels_1_2_3.tsv", *coding) == [0, 1, 2] * 2


def test_pairs_without_a_header():
    names = ["premise", "hypothesis", "label"]
    with pytest.raises(InputError, match="Add a header") as refusal:
        labels(CASES / "scitail_no_header.tsv")
    assert f"columns={names}" in str(refusal.value)
    assert len(labels(pair_records(CASES / "scitail_no_header.tsv", names))) == 2


def test_a_binary_file_that_is_no_table_of_vectors():
    with pytest.raises(InputError, match=r"(?i)binary .* export") as refusal:
        load_vectors(str(CASES / "fasttext_old_no_magic.bin"))
    assert "iconv" not in str(refusal.value)


def test_the_chinese_treebank_reads_whole():
    """tests/encoders has the test of its word vectors, which needs the real tokenizer."""
    words = [w for s in sentences("chinese_first_piece_is_bare_marker.conllu") for w in s.words]
    assert (len(words), len(set(words))) == (10, 9)
