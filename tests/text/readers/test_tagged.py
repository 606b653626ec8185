import pytest
from nltk.tag import str2tuple

from probekit import InputError
from probekit.text.readers.tagged import read_tagged


def read(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    return list(read_tagged(tmp_path / "a.txt"))


@pytest.mark.parametrize("joiner", "/_|")
def test_the_last_sign_parts_the_word_from_its_tag_as_in_nltk(tmp_path, joiner):
    line = "We/PRP ate/VBD and/or/CC //SYM ./.".replace("/", joiner)
    (found,) = read(tmp_path, f"\n{line}\n")
    theirs = [str2tuple(token, joiner) for token in line.split()]
    assert list(zip(found.words, found.tag, strict=True)) == theirs


def test_the_tags_are_named_by_what_they_are(tmp_path):
    assert read(tmp_path, "Ann/PROPN runs/VERB")[0].pos == ("PROPN", "VERB")
    assert read(tmp_path, "Ann/B-PER runs/O")[0].word_columns == {"ner": ("B-PER", "O")}
    (brown,) = read(tmp_path, "the/at 1\\/2/cd")
    assert (brown.words, brown.tag) == (("the", "1/2"), ("at", "cd"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a/DT dog/NN\nit/PRP barks", "a.txt:2: 'barks' is not a word with its tag"),
        ("A|a|DT dog|dog|NN barks|bark|VBZ", "several labels each"),
    ],
)
def test_what_is_not_a_word_and_a_tag_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
