"""Opening input files, plain, compressed or zipped, with errors that say where and why."""

import io
import logging
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path

from charset_normalizer import from_bytes

from probekit.runtime.archives import open_member, stored_file, unpacked
from probekit.runtime.errors import InputError
from probekit.runtime.limits import LINE_CHARACTERS, too_long

_log = logging.getLogger(__name__)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is taken
_BLOCK = 2**20
_START = 2**13  # the bytes that tell a binary file from text
_FIRST_CHARACTERS = 200_000
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")

NumberedLine = tuple[int, str]

PARQUET_START = b"PAR1\x15"
# Binary files that are often given for text, each with what it is and what to do.
_BINARY_KINDS = {
    PARQUET_START: "a Parquet table, not text. Give it where a table or pairs are read",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file, not text. Save it as CSV or as plain text",
    b"\x89HDF": "an HDF5 file, such as a states file, not text. Give the text that it was made of",
    b"%PDF-": "a PDF file, not text. Export its text",
}


def require_file(path: Path) -> None:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {str(error.strerror).lower()}. Check the path.") from error
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the files in it instead.")
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device, but is read twice. Save it to a file.")
    if not status.st_size:
        raise InputError(f"{path} is empty. Check the step that made it.")


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file for reading, unpacking it if its content, whatever its name, is compressed."""
    try:
        with (member := open_member(path)) or _open_file(path) as raw:
            yield unpacked(raw, path, zipped=member is not None)
    except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{path}: {error.strerror}. Check that you can read it.") from error
        raise InputError(f"{path}: damaged compressed data ({error}). Fetch it again.") from error


def _open_file(path: Path) -> io.BufferedReader:
    require_file(path)
    return path.open("rb")


def read_lines(path: Path, *, keep_marks: bool = False) -> Iterator[NumberedLine]:
    """Yield numbered lines without their endings.

    The text is UTF-8, UTF-16 with a byte-order mark or, with a warning, Windows-1252. Files joined
    with ``cat`` have such marks on later lines too, which go unless ``keep_marks`` is set.
    """
    encoding = _encoding(path)
    with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding, "surrogateescape") as text:
        lines = iter(partial(text.readline, LINE_CHARACTERS + 1), "")
        try:
            for number, line in enumerate(lines, start=1):
                line = line.removesuffix("\n")
                _check_line(path, number, line, encoding)
                yield number, line if keep_marks and number > 1 else line.removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: damaged UTF-16 text. Save it as UTF-8.") from error


def first_lines(path: Path, count: int = 2000) -> list[NumberedLine]:
    """Return the lines by which a file is judged. Blank ones show as gaps in the numbers."""
    lines = []
    size = 0
    for number, line in read_lines(path):
        if line.strip():
            lines.append((number, line))
            size += len(line)
        if len(lines) == count or size > _FIRST_CHARACTERS:
            break
    return lines


@cache
def warn_once(message: str) -> None:
    """Warn of something in a file, which is read more than once."""
    _log.warning(message)


def is_binary(start: bytes) -> bool:
    """Tell from a file's first bytes that no encoding would make text of it."""
    start = start[:_START]
    if start.startswith(tuple(_BINARY_KINDS)):
        return True
    if start.startswith(_UTF_16_MARKS) or _is_wide_text(start):
        return False
    text = start.decode("utf_8", "replace")
    controls = len(_CONTROL.findall(text))
    return controls > len(text) / 50 and ("\0" in text or "\ufffd" in text[:-1])


def _is_wide_text(start: bytes) -> bool:
    """Tell whether it is UTF-16 or UTF-32 with no byte-order mark, which iconv can convert."""
    for encoding in "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be":
        text = start.decode(encoding, "replace")
        if not _CONTROL.search(text) and sum(map(str.isascii, text)) > len(text) / 8:
            return True
    return False


def _encoding(path: Path) -> str:
    """An ASCII file must be read to its end to tell, so the answer is kept until it changes."""
    with open_bytes(path) as stream:
        start = stream.read(_START)
    if is_binary(start):
        kinds = (kind for magic, kind in _BINARY_KINDS.items() if start.startswith(magic))
        kind = next(kinds, "a binary file, not text. Export its content as UTF-8 text")
        raise InputError(f"{path} is {kind}.")
    status = stored_file(path).stat()
    return _find_encoding(path, status.st_ino, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=256)
def _find_encoding(path: Path, inode: int, size: int, time: int) -> str:
    """Judge by the first blocks that are not ASCII, since a corpus may not fit in memory."""
    with open_bytes(path) as stream:
        blocks = iter(partial(stream.read, _BLOCK), b"")
        first = next((block for block in blocks if not block.isascii()), b"")
        sample = first + stream.read(_BLOCK)
    end = sample.rfind(b"\n")
    if len(sample) == 2 * _BLOCK and end > _BLOCK:
        sample = sample[: end + end % 2]  # so that no character is cut, in UTF-16 either
    fitting = (name for name in _ENCODINGS if from_bytes(sample, cp_isolation=[name]))
    return next(fitting, "utf_8")  # reading it then names the line at fault


def _check_line(path: Path, number: int, line: str, encoding: str) -> None:
    if len(line) > LINE_CHARACTERS:
        raise too_long(f"{path}:{number}", "line", "Break it into shorter ones")
    if "\0" in line:
        if line.count("\0") > max(1, len(line) / 4):  # as in UTF-16 and UTF-32
            raise _not_text(f"{path}:{number}", 0)
        raise InputError(
            f"{path}:{number}: the byte 0x00 is no part of any text. "
            "Remove it or, if the file is damaged, fetch it again."
        )
    if line.isascii():
        return
    try:
        content = line.encode(encoding)
    except UnicodeEncodeError as error:  # a byte that did not decode
        raise _not_text(f"{path}:{number}", ord(line[error.start]) & 0xFF) from None
    if encoding == "cp1252":
        if not content.decode("utf_8", "ignore").isascii():
            raise InputError(
                f"{path}:{number} is UTF-8, but other parts of the file are not. "
                "Save all of it as UTF-8."
            )
        warn_once(
            f"{path} is not UTF-8, so it is read as Windows-1252 (Latin-1). "
            "If it is in another encoding, save it as UTF-8."
        )


def _not_text(place: str, byte: int) -> InputError:
    return InputError(
        f"{place}: the byte {byte:#04x} is not UTF-8 text, and the file is not whole UTF-16 or "
        "Windows-1252. Save it as UTF-8, or convert it with `iconv -f ITS_ENCODING -t utf-8`."
    )
