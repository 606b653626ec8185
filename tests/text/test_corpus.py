import pytest
import spacy

from probekit import InputError
from probekit.text.corpus import Corpus
from support import row

MODEL = "en_core_web_sm"


def read(tmp_path, text, format, model=MODEL):
    (tmp_path / "a").write_text(text, encoding="utf-8")
    return list(Corpus(tmp_path / "a", format, model))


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


@pytest.mark.parametrize("format", ["conllu", "lines", "tokens", "prose", "snli"])
def test_a_blank_file_is_refused(tmp_path, format):
    with pytest.raises(InputError, match="holds no sentences"):
        read(tmp_path, "\n \n", format)
