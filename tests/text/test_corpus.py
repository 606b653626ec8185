import pandas as pd
import pytest
import spacy

from probekit import InputError, Sentence
from probekit.text.corpus import Corpus
from probekit.text.settings import FORMATS, InputSettings
from support import row

MODEL = "en_core_web_sm"


def read(tmp_path, text, format, model=MODEL):
    (tmp_path / "a").write_text(text, encoding="utf-8")
    return list(Corpus(tmp_path / "a", InputSettings(format=format, spacy=model)))


def test_a_line_gets_spacys_own_analysis(tmp_path):
    text = "The old dog didn't chase her cats."
    (ours,) = read(tmp_path, text.replace(" ", " \t\u00a0", 1), "lines")
    doc = spacy.load(MODEL)(text)
    assert list(zip(ours.words, ours.pos, ours.tag, ours.dep, ours.head, strict=True)) == [
        (t.text, t.pos_, t.tag_, t.dep_, 0 if t.dep_ == "ROOT" else t.head.i + 1) for t in doc
    ]
    assert ours.tagger.startswith("spaCy en_core_web_sm 3.")


@pytest.mark.parametrize("format", ["lines", "tokens"])
def test_a_line_is_held_to_one_sentence(tmp_path, format):
    (ours,) = read(tmp_path, "It rained . We stayed in . Nobody came .", format)
    assert ours.head.count(0) == ours.dep.count("ROOT") == 1


def test_given_words_are_not_retokenised(tmp_path):
    (ours,) = read(tmp_path, "I can't re-do it.", "tokens")
    assert ours.words == ("I", "can't", "re-do", "it.")


def test_prose_is_split_into_sentences_with_their_own_heads(tmp_path):
    found = read(tmp_path, "The ship left the\nharbour. Dogs\nbark.\n\nIt rained.", "prose")
    assert [s.text for s in found] == ["The ship left the harbour .", "Dogs bark .", "It rained ."]
    assert (found[1].head, found[1].id) == ((2, 0, 2), "a:1/2")


def test_a_treebank_needs_no_spacy_and_keeps_its_gaps(tmp_path):
    text = row(1, "Go", "VERB", 0, "root") + "\n" + row(1, "Stop")
    first, second = read(tmp_path, text, "conllu", model="not_installed")
    assert (first.pos, first.tagger, second.columns) == (("VERB",), None, ())


def test_spacy_fills_only_the_columns_that_a_file_lacks(tmp_path):
    (ours,) = read(tmp_path, row(1, "She", "MINE") + row(2, "left", "TOO"), "conllu")
    assert (ours.pos, ours.dep) == (("MINE", "TOO"), ("nsubj", "ROOT"))
    assert "dep" in ours.tagged
    assert "pos" not in ours.tagged


def test_a_missing_model_comes_with_the_way_to_get_it(tmp_path):
    with pytest.raises(InputError, match="python -m spacy download xx_missing"):
        read(tmp_path, "Dogs bark.", "lines", model="xx_missing")


def test_a_model_that_does_not_tag_is_refused(tmp_path):
    spacy.blank("en").to_disk(tmp_path / "blank")
    with pytest.raises(InputError, match="neither tags nor parses"):
        read(tmp_path, "Dogs bark.", "lines", model=str(tmp_path / "blank"))


@pytest.mark.parametrize("format", FORMATS)
def test_a_blank_file_is_refused(tmp_path, format):
    with pytest.raises(InputError, match=r"holds no sentences|Check the step that made it"):
        read(tmp_path, "\n \n", format)


def test_a_files_own_columns_survive_tagging(tmp_path):
    (words,) = read(tmp_path, "Ann\tB-PER\nruns\tO\n", None)
    assert (words.word_columns, words.pos[1]) == ({"ner": ("B-PER", "O")}, "VERB")
    (raw,) = read(tmp_path, "text,label,split,genre\nAnn runs.,now,test,news\n", None)
    assert (raw.label, raw.split, raw.sentence_columns) == ("now", "test", {"genre": "news"})
    assert raw.pos[-1] == "PUNCT"


def test_columns_may_be_left_unfilled():
    bare = InputSettings(fill_columns=False, spacy="not_installed")
    assert [s.columns for s in Corpus([["Go"]], bare)] == [()]
    (raw,) = Corpus([{"text": "Don't go."}], InputSettings(fill_columns=False))
    assert (raw.words, raw.pos, raw.tagger) == (("Do", "n't", "go", "."), None, None)


RECORDS = [{"body": "Dogs bark.", "label": 1}, {"body": "Cats nap.", "label": 0}]


@pytest.mark.parametrize("make", [list, iter, pd.DataFrame])
def test_records_from_python_can_be_read_again_and_again(make):
    corpus = Corpus(make(RECORDS), InputSettings(text_column="body"))
    assert (corpus.size, corpus.files) == (2, [])
    for _ in range(2):
        assert [(s.text, s.label) for s in corpus] == [("Dogs bark .", "1"), ("Cats nap .", "0")]


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (7, {}, "cannot be or hold a int"),
        ([], {}, "No input was given"),
        (["a.txt", ["Go"]], {}, "cannot be or hold a str"),
        (["Dogs bark.", "Cats nap."], {}, "if it is a sentence, put it in a file"),
        ([[1, 2]], {}, "cannot be or hold a list"),
        ([["Go"]], {"format": "penn"}, "describe files"),
        ("a", {"words": 0}, "words must be a whole number"),
        ("a", {"words": "9"}, "words must be a whole number"),
        ("a", {"spacy": None}, "spacy must be a model's name"),
        ("a", {"columns": 3}, "columns must be names"),
        ("a", {"text_column": 0}, "must be a column's name"),
        ("a", {"format": "lines", "columns": "form"}, "columns is for the format columns or table"),
        ("a", {"format": "penn", "text_column": "a"}, "text_column is for the format table"),
    ],
)
def test_a_wrong_kind_of_argument_is_named(inputs, options, message):
    with pytest.raises(InputError, match=message):
        Corpus(inputs, InputSettings(**options))


def test_texts_with_their_labels_are_not_words_in_silence(caplog):
    settings = InputSettings(fill_columns=False)
    Corpus([("New York", "sleeps")], settings)
    assert not caplog.text
    Corpus([("The dogs bark loudly.", "present")], settings)
    assert "If it is a text and its label" in caplog.text


def test_a_sample_is_of_whole_sentences_in_order_and_never_varies(treebank, caplog):
    everything = list(Corpus(treebank, InputSettings()))
    corpus = Corpus(treebank, InputSettings(words=100))
    sample = list(corpus)
    assert sample == list(Corpus(treebank, InputSettings(words=100)))
    assert sample == [s for s in everything if s in sample] != everything[: len(sample)]
    assert corpus.size == len(sample)
    assert 100 <= corpus.words == sum(map(len, sample)) < 100 + max(map(len, sample))
    assert not caplog.text
    assert list(Corpus(treebank, InputSettings(words=10**6))) == everything
    assert "of the 1,000,000 words asked for" in caplog.text


def test_a_word_with_a_space_counts_once_in_a_sample(caplog):
    sentences = [Sentence(["10 000", "euroa"], pos=["NUM", "NOUN"], dep=["nummod", "root"])] * 50
    assert Corpus(sentences, InputSettings(words=60)).words == 60
    assert not caplog.text


def test_an_input_too_large_to_keep_is_read_again(tmp_path):
    (tmp_path / "a").write_text(("a " * 5000 + "\n") * 21)
    corpus = Corpus(tmp_path / "a", InputSettings(format="tokens", fill_columns=False))
    assert sum(map(len, corpus)) == corpus.words == 105_000


def test_withheld_text_is_told_from_real_underscores():
    def with_underscores(pos):
        given = [Sentence(["Go"], pos="X", dep="x"), Sentence(["_", "__", "_"], pos=pos)]
        return Corpus(given, InputSettings())

    assert with_underscores(["PUNCT", "SYM", "PUNCT"]).words == 4
    with pytest.raises(InputError, match="every word of sentence 1 is _, so this treebank's text"):
        with_underscores(["DET", "NOUN", "VERB"])
