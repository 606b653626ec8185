"""Opening input files, plain, compressed or zipped, with errors that say where and why."""

import codecs
import io
import logging
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from probekit.archives import open_member
from probekit.errors import InputError
from probekit.limits import LINE_CHARACTERS, too_long
from probekit.unpacking import unpacked

_log = logging.getLogger(__name__)
_STRAY = re.compile(r"[\udc80-\udcff]")  # a byte that did not decode
_DECODED = re.compile(r"[^\x00-\x7f\udc80-\udcff]")
# A run of high letters is another script, and the other five bytes mean nothing in Windows-1252.
_NOT_WESTERN = re.compile(r"[\udcb0-\udcff]{4}|[\udc81\udc8d\udc8f\udc90\udc9d]")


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


def read_lines(path: Path, *, keep_marks: bool = False) -> Iterator[tuple[int, str]]:
    """Yield numbered lines without their endings.

    The text is UTF-8, UTF-16 with a byte-order mark or, with a warning, Windows-1252. Files joined
    with ``cat`` have such marks on later lines too, which go unless ``keep_marks`` is set.
    """
    with open_bytes(path) as stream:
        wide = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        encoding, errors = ("utf-16", "strict") if wide else ("utf-8-sig", "surrogateescape")
        with io.TextIOWrapper(stream, encoding, errors) as text:
            try:
                for number, line in _decoded(
                    path, iter(partial(text.readline, LINE_CHARACTERS + 1), "")
                ):
                    line = line.removesuffix("\n")
                    if len(line) > LINE_CHARACTERS:
                        raise too_long(f"{path}:{number}", "line", "Break it into shorter ones")
                    yield number, line if keep_marks else line.removeprefix("\ufeff")
            except UnicodeDecodeError as error:
                raise InputError(f"{path}: damaged UTF-16 text. Save it as UTF-8.") from error


def _decoded(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Read stray bytes as Windows-1252, as long as nothing in the file speaks against it."""
    first_stray, seen_utf8 = None, False
    for number, line in enumerate(lines, start=1):
        if "\0" in line:
            raise _not_text(path, number, "\0")
        if not line.isascii():
            seen_utf8 = seen_utf8 or bool(_DECODED.search(line))
            stray = _STRAY.search(line)
            first_stray = first_stray or (stray and (number, stray[0]))
            if first_stray and (seen_utf8 or _NOT_WESTERN.search(line)):
                raise _not_text(path, *first_stray)
            if first_stray:
                _warn_of_windows_1252(path, first_stray[0])
                line = line.encode(errors="surrogateescape").decode("cp1252")
        yield number, line


def _not_text(path: Path, number: int, byte: str) -> InputError:
    return InputError(
        f"{path}:{number}: the byte {ord(byte) & 0xFF:#04x} is not UTF-8 text. "
        "Save the file as UTF-8, or convert it with `iconv -f ITS_ENCODING -t utf-8`."
    )


@cache  # a file is read more than once
def _warn_of_windows_1252(path: Path, number: int) -> None:
    _log.warning(
        f"{path}:{number} is not UTF-8, so the file is read as Windows-1252 (Latin-1). "
        "If it is in another encoding, save it as UTF-8."
    )
