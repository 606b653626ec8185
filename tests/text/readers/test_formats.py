import pytest

from probekit import InputError
from probekit.text.readers.formats import choose_format
from support import row


def assume(tmp_path, name, text, given=None):
    (tmp_path / name).write_text(text)
    return choose_format(tmp_path / name, given)[0]


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("a.CoNLLU.gz", "x", "conllu"),
        ("a.jsonl", "x", "snli"),
        ("a.txt", "gold_label\tsentence1\tsentence2\n", "snli"),
        ("a.txt", "The premise and the hypothesis differ.\nSo they do.\n", "lines"),
        ("captions", "a dog runs\na cat sits\ntwo birds sing\n", "lines"),
    ],
)
def test_the_name_decides(tmp_path, caplog, name, text, format):
    assert assume(tmp_path, name, text) == format
    assert not caplog.text


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("It was late, and the\nlamps were lit along\nthe road.\n", "--format prose"),
        ("It was late. We left.\n\nThe lamps were lit. It rained.\n", "--format prose"),
        ("It is .\n", "--format tokens"),
        ("Dogs\tNOUN\nbark\tVERB\n", "a table"),
    ],
)
def test_other_plain_text_gets_a_warning_unless_the_format_is_given(tmp_path, caplog, text, advice):
    assert assume(tmp_path, "a.txt", text, "lines") == "lines"
    assert not caplog.text
    assert assume(tmp_path, "a.txt", text) == "lines"
    assert advice in caplog.text


@pytest.mark.parametrize("given", [None, "tokens"])
@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("# text = a\n" + row(1, "a"), "conllu"),
        ("# sent_id = a\n" + row(1, "a").replace("\t", " "), "conllu"),
        ('{"sentence1": "a", "sentence2": "b"}', "snli"),
    ],
)
def test_a_table_is_not_read_as_sentences(tmp_path, text, format, given):
    with pytest.raises(InputError, match=f"format={format!r}"):
        assume(tmp_path, "a.txt", text, given)


def test_every_real_book_looks_like_prose(data, caplog):
    books = list((data / "books").glob("*.txt"))
    assert {choose_format(book, None)[0] for book in books} == {"lines"}
    assert caplog.text.count("--format prose") == len(books)
