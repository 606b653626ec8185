import bz2
import gzip
import lzma
from random import Random

import pytest

from probekit import InputError
from probekit.runtime import textfiles
from probekit.runtime.textfiles import read_lines

TEXT = "café\u2028one\n\nlast"


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode() + b"\r\n",
        TEXT.replace("\n", "\r").encode(),
        gzip.compress(TEXT.encode(), mtime=0),
        gzip.compress(TEXT.encode("utf-16"), mtime=0),
        bz2.compress(TEXT.encode()),
        lzma.compress(TEXT.encode()),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "cr", "gzip", "gzipped utf-16", "bzip2", "xz"],
)
def test_the_ways_to_save_a_file_read_alike(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    assert list(read_lines(tmp_path / "a")) == [(1, "café\u2028one"), (2, ""), (3, "last")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "a.txt: no such file"),
        (b"", "a.txt is empty"),
        (
            b"fine\ncaf\xe9\n" + "naïve".encode(),
            "a.txt:3 is UTF-8, but other parts of the file are not",
        ),
        ("собака".encode("cp1251"), "a.txt:1: the byte 0xf1 is not UTF-8"),
        (b"text\n" * 2000 + b"a\0b", "a.txt:2001: the byte 0x00 is no part"),
        (gzip.compress(b"some text " * 99)[:-12], "a.txt: damaged compressed"),
        (b"PK\3\4...", "a.txt is an archive"),
        ("text".encode("utf-16")[:-1], "a.txt:1: .* not whole UTF-16"),
    ],
    ids=["missing", "empty", "mixed", "cyrillic", "stray zero", "cut gzip", "zip", "cut utf-16"],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, content, message):
    if content is not None:
        (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_lines(tmp_path / "a.txt"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", Random(0).randbytes(9000), "a binary file"),
        ("a", Random(0).randbytes(300).replace(b"\0", b""), "a binary file"),
        ("a", b"\3\0\0\0\5\0\0\0the\0", "a binary file"),
        ("a", b"PAR1\x15\4\x15", "a Parquet table"),
        ("a", b"\x89HDF\r\n\x1a\n\0\0", "an HDF5 file"),
        ("a.xlsx", b"PK\3\4\x14\0", "Save a sheet as CSV"),
    ],
    ids=["random", "without zeros", "numbers", "parquet", "hdf5", "xlsx"],
)
def test_no_binary_file_is_sent_to_iconv(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as refusal:
        list(read_lines(tmp_path / name))
    assert "`iconv" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32"])
def test_text_in_a_wide_encoding_is_not_called_binary(tmp_path, encoding):
    (tmp_path / "a").write_text("Dogs bark.\nCats mew.\n", encoding)
    with pytest.raises(InputError, match="`iconv"):
        list(read_lines(tmp_path / "a"))


def test_the_encoding_is_sought_once_until_the_file_changes(tmp_path, monkeypatch):
    samples = []
    judge = textfiles.from_bytes
    monkeypatch.setattr(textfiles, "from_bytes", lambda s, **k: samples.append(s) or judge(s, **k))
    (tmp_path / "a").write_text("plain")
    assert list(read_lines(tmp_path / "a")) == list(read_lines(tmp_path / "a"))
    assert len(samples) == 1
    (tmp_path / "a").write_text("café", "utf-16")
    assert list(read_lines(tmp_path / "a")) == [(1, "café")]


def test_windows_1252_is_read_with_a_warning(tmp_path, caplog):
    (tmp_path / "a").write_bytes("plain\n“café”\nnaïve".encode("cp1252"))
    assert list(read_lines(tmp_path / "a")) == [(1, "plain"), (2, "“café”"), (3, "naïve")]
    assert caplog.text.count("a is not UTF-8") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(tmp_path, encoding):
    lines = ["A plain line of text."] * 150_000 + ["The café is naïve."] * 150_000
    (tmp_path / "a").write_text("\n".join(lines), encoding)
    assert [line for _, line in read_lines(tmp_path / "a")] == lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("title", ["一", "a一"])
def test_a_sample_that_ends_within_a_character_misleads_nothing(tmp_path, encoding, title):
    lines = [title] + ["我们今天去学校。" * 9] * 15_000
    (tmp_path / "a").write_text("\ufeff" + "\n".join(lines), encoding)
    assert [line for _, line in read_lines(tmp_path / "a")] == lines


@pytest.mark.parametrize("language", ["de", "fi", "fr"])
def test_real_western_text_reads_the_same_in_windows_1252(data, tmp_path, language):
    treebank = [line for _, line in read_lines(data / f"pud/{language}_pud-ud-test.conllu.gz")]
    sentences = [line for line in treebank if line.startswith("# text = ")]
    for lines in treebank, sentences:
        content = "\n".join(lines).encode("cp1252", "ignore")
        (tmp_path / "a").write_bytes(content)
        assert (
            "\n".join(line for _, line in read_lines(tmp_path / "a")).strip()
            == content.decode("cp1252").strip()
        )


def test_every_real_book_is_readable(data):
    for book in (data / "books").glob("*.txt"):
        assert [line for _, line in read_lines(book)] == book.read_text("cp1252").removesuffix(
            "\n"
        ).split("\n")
