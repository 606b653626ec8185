import gzip

import pytest

from probekit import InputError
from probekit.textfiles import read_lines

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
    ],
    ids=["plain", "bom", "utf-16", "crlf", "cr", "gzip", "gzipped utf-16"],
)
def test_the_ways_to_save_a_file_read_alike(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    assert list(read_lines(tmp_path / "a")) == [(1, "café\u2028one"), (2, ""), (3, "last")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "a.txt: no such file"),
        (b"", "a.txt is empty"),
        ("fine\ncafé\n".encode("cp1252"), "a.txt:2: the byte 0xe9 is not UTF-8"),
        (b"a\0b", "a.txt:1: the byte 0x00"),
        (gzip.compress(b"some text " * 99)[:-12], "a.txt: damaged gzip"),
        (b"PK\3\4...", "a.txt is an archive"),
        ("text".encode("utf-16")[:-1], "a.txt: damaged UTF-16"),
    ],
    ids=["missing", "empty", "cp1252", "binary", "cut gzip", "zip", "cut utf-16"],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, content, message):
    if content is not None:
        (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_lines(tmp_path / "a.txt"))
