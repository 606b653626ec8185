import pytest

from probekit import InputError
from probekit.corpus.formats import assume_format
from support import row


def assume(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return assume_format(tmp_path / name)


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
    ("text", "format"),
    [("It was late, and the\nlamps were lit along\nthe road.\n", "prose"), ("It is .\n", "tokens")],
)
def test_other_plain_text_gets_a_warning(tmp_path, caplog, text, format):
    assert assume(tmp_path, "a.txt", text) == "lines"
    assert f"--format {format}" in caplog.text


@pytest.mark.parametrize(
    ("text", "format"), [("# text = a\n" + row(1, "a"), "conllu"), ('{"sentence1": "a"}', "snli")]
)
def test_a_table_is_not_read_as_sentences(tmp_path, text, format):
    with pytest.raises(InputError, match=f"--format {format}"):
        assume(tmp_path, "a.txt", text)


def test_every_real_book_looks_like_prose(data, caplog):
    books = list((data / "books").glob("*.txt"))
    assert {assume_format(book) for book in books} == {"lines"}
    assert caplog.text.count("--format prose") == len(books)
