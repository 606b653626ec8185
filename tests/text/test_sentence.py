import pytest

from probekit import InputError, Sentence


def test_annotations_become_tuples_or_none():
    s = Sentence(["Dogs", "bark"], pos=["NOUN", None], tag=[None, None], head=[2, 0])
    assert (s.words, s.pos, s.tag) == (("Dogs", "bark"), ("NOUN", None), None)
    assert s.columns == ("pos", "head")


@pytest.mark.parametrize("words", ["one string", [], ["a", ""]])
def test_a_sentence_needs_words(words):
    with pytest.raises(InputError, match="non-empty words"):
        Sentence(words)


def test_a_misaligned_annotation_is_refused():
    with pytest.raises(InputError, match="2 words but 1 values of pos"):
        Sentence(["Dogs", "bark"], pos=["NOUN"])


def test_misc_gives_a_users_sentence_its_spacing():
    given = Sentence(("Hi", ",", "you"), misc=("A=B|SpaceAfter=No", None, None))
    assert (given.written, given.character_spans) == ("Hi, you", ((0, 2), (2, 3), (4, 7)))


def test_own_columns_become_text_and_empty_ones_go():
    s = Sentence(
        ["a", "b"],
        word_columns={"size": [1, float("nan")], "none": [None, ""]},
        sentence_columns={"score": 0.5, "none": None},
    )
    assert (s.word_columns, s.sentence_columns) == ({"size": ("1", None)}, {"score": "0.5"})
    assert s in {s}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"word_columns": {"a/b": ["x"]}}, "cannot be named 'a/b'.* as in 'a_b'"),
        ({"word_columns": {"form": ["x"]}}, "cannot be named 'form'.* as in 'form_2'"),
        ({"sentence_columns": {"offsets": "x"}}, "cannot be named 'offsets'"),
        ({"word_columns": {"ner": ["O", "O"]}}, "1 words but 2 values of ner"),
        ({"word_columns": ["O"]}, "must be a dictionary"),
        ({"constituents": [(0, 1)]}, r"Give each as \(start, stop, label\)"),
        ({"constituents": [(0, 2, "NP")]}, "leaves the sentence"),
    ],
)
def test_columns_and_constituents_that_cannot_be_stored_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        Sentence(["a"], **fields)
