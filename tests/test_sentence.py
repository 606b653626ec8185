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
