import gzip

import pytest

from probekit import InputError
from probekit.text import numbered
from probekit.text.documents import Documents
from probekit.text.numbered import NumberedText, hash_source
from probekit.text.spacy_models import DEFAULT_MODEL


def read(inputs, format):
    return [" ".join(words) for words in Documents(inputs, format, DEFAULT_MODEL)]


def test_prose_is_split_into_sentences_and_a_file_is_one_document(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"Mr. Knightley came\r\nin. He didn't sit.\r\n\r\nShe left.")
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(b"It rained."))
    expected = ["Mr. Knightley came in .", "He did n't sit .", "She left .", "", "It rained .", ""]
    assert read(tmp_path, "prose") == expected


@pytest.mark.parametrize(("format", "first"), [("lines", "Do n't go ."), ("tokens", "Don't go.")])
def test_a_blank_line_ends_a_document_of_lines(tmp_path, format, first):
    (tmp_path / "a.txt").write_text("Don't  go.\nStay\n \nNo")
    assert read(tmp_path / "a.txt", format) == [first, "Stay", "", "No", ""]


@pytest.mark.parametrize(
    ("line", "right"),
    [("he came in .", "tokens"), ("he sat down. Then he rose\nand left us.\nand so", "prose")],
)
@pytest.mark.parametrize("format", ["prose", "lines", "tokens"])
def test_text_that_looks_like_another_format_is_named(tmp_path, caplog, line, right, format):
    (tmp_path / "a.txt").write_text(f"{line}\n" * 5)
    Documents(tmp_path, format, DEFAULT_MODEL)
    assert (f"use --format {right}" in caplog.text) == (format != right)


def test_a_folder_says_what_it_leaves_out(tmp_path, caplog):
    for name in "inner/a.txt", "notes.md", ".git/b.txt":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    assert read(tmp_path, "tokens") == ["inner/a.txt", ""]
    assert "leaves out 1, such as notes.md" in caplog.text


def test_what_is_not_new_running_text_is_refused(tmp_path, treebank):
    with pytest.raises(InputError, match=r"holds no \.txt"):
        read(tmp_path, "prose")
    with pytest.raises(InputError, match="looks like CoNLL-U"):
        read(treebank, "prose")
    (tmp_path / "a.txt").write_text("a")
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(b"a"))
    with pytest.raises(InputError, match="has the same text as"):
        hash_source(Documents(tmp_path, "prose", DEFAULT_MODEL), lowercase=True)


def test_a_text_is_numbered_once_unless_it_changes_or_is_cut(tmp_path, monkeypatch):
    writes, write = [], numbered._write
    monkeypatch.setattr(numbered, "_write", lambda *a: writes.append(write(*a)))

    def load(content):
        (tmp_path / "a.txt").write_text(content)
        documents = Documents(tmp_path / "a.txt", "tokens", DEFAULT_MODEL)
        source = hash_source(documents, lowercase=True)
        text = NumberedText(documents, source, tmp_path / "store", lowercase=True)
        words = [[text.forms[n] for n in text.sentence(i)] for i in range(len(text))]
        return words, text.starts.tolist(), text.counts().tolist(), len(writes)

    expected = [["a", "b"], ["a"], ["c"]], [0, 2], [2, 1, 1]
    assert load("\nA b\na\n\n\nc") == load("\nA b\na\n\n\nc") == (*expected, 1)
    (tmp_path / "store/words").write_bytes(bytes(8))
    assert load("\nA b\na\n\n\nc") == (*expected, 2)
    assert load("d") == ([["d"]], [0], [1], 3)
