"""Opening input files, plain or gzipped, with errors that say where and why."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from probekit.errors import InputError

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # NUL, or a byte that did not decode


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the files in it instead.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device, but is read twice. Save it to a file.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Check the step that made it.")


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedIOBase]:
    """Open a file for reading, unpacking it if its content, whatever its name, is gzip."""
    require_file(path)
    try:
        with path.open("rb") as raw:
            magic = raw.peek(4)
            if magic.startswith((b"PK\3\4", b"\xfd7zXZ", b"BZh91AY", b"\x28\xb5\x2f\xfd")):
                raise InputError(f"{path} is an archive other than gzip. Unpack it first.")
            yield gzip.GzipFile(fileobj=raw) if magic.startswith(b"\x1f\x8b") else raw
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: damaged gzip data ({error}). Fetch the file again.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check that you can read it.") from error


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield numbered lines without their endings. The text is UTF-8, or UTF-16 with a BOM."""
    with open_bytes(path) as stream:
        wide = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        stream.seek(0)
        encoding, errors = ("utf-16", "strict") if wide else ("utf-8", "surrogateescape")
        with io.TextIOWrapper(stream, encoding, errors) as text:  # type: ignore[type-var]
            try:
                for number, line in enumerate(text, start=1):
                    if found := _NOT_TEXT.search(line):
                        raise InputError(
                            f"{path}:{number}: the byte {ord(found[0]) & 0xFF:#04x} is not UTF-8 "
                            "text. Save the file as UTF-8; from Windows-1252 or Latin-1, "
                            "`iconv -f windows-1252 -t utf-8` converts it."
                        )
                    # Files joined with `cat` have byte-order marks on later lines too.
                    yield number, line.removesuffix("\n").removeprefix("\ufeff")
            except UnicodeDecodeError as error:
                raise InputError(f"{path}: damaged UTF-16 text. Save it as UTF-8.") from error
