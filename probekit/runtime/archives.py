"""Compressed files and zip archives.

A member is named as if its archive were a folder: ``snli_1.0.zip/README.txt``. Compression is told
by a file's content, and what is unpacked is held to a size that a real file could have.
"""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any, cast

from probekit.runtime.errors import InputError
from probekit.runtime.limits import UNPACKED_FREELY, UNPACKED_RATIO

_SPLITS = {"train", "dev", "test"}
_CLUTTER = re.compile(r"(.*/)?(__MACOSX/.*|\.[^/]*|Icon\r|)")  # left by macOS, or a folder
SUFFIXES = (".gz", ".bz2", ".xz")
_OFFICE_SUFFIXES = (".xlsx", ".xlsm", ".ods", ".numbers", ".docx", ".odt")
_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def open_member(path: Path) -> io.BufferedReader | None:
    """Open the member that a path names, or an archive's only one; return None for other paths."""
    archive = next(filter(_is_archive, [path, *path.parents]), None)
    if archive is None:
        return None
    wanted = path.relative_to(archive).parts
    with zipfile.ZipFile(archive) as zipped:
        names = _members(zipped)
        found = [name for name in names if not wanted or _ends_with(name, wanted)]
        if len(found) != 1:
            listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
            raise InputError(
                f"{path} names {len(found)} of the files in the archive ({listed}). "
                f"Name one, as in {archive}/FILE."
            )
        try:
            return cast(io.BufferedReader, zipped.open(found[0]))  # which keeps the archive open
        except RuntimeError as error:
            raise InputError(f"{path} cannot be read ({error}). Unpack it first.") from error


def list_members(path: Path) -> list[Path] | None:
    """Name an archive's files in its own order, or return None if the path is no whole archive."""
    if not _is_archive(path):
        return None
    try:
        with zipfile.ZipFile(path) as zipped:
            return [path / name.lstrip("/") for name in _members(zipped)]
    except zipfile.BadZipFile:
        return None  # reading it will say so


def choose_split(path: Path, split: str) -> Path:
    """Name the archive's file for "train", "dev" or "test", if there is just one of a kind."""
    if not _is_archive(path):
        return path
    try:
        with zipfile.ZipFile(path) as zipped:
            names = [PurePosixPath(name) for name in _members(zipped)]
    except zipfile.BadZipFile:
        return path  # reading it will say so
    splits = {name: _SPLITS & set(re.split(r"[\W_]", name.name.lower())) for name in names}
    fitting = [name for name in names if split in splits[name]]
    if not fitting and len(names) == 1 and splits[names[0]]:
        raise InputError(
            f"{path} holds only {names[0]}, and no {split} file. "
            f"If you mean that one, write {path / names[0].name}."
        )
    fitting = [name for name in fitting if name.suffix == ".jsonl"] or fitting
    return path / fitting[0] if len(fitting) == 1 else path


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file() and zipfile.is_zipfile(path)


def _members(zipped: zipfile.ZipFile) -> list[str]:
    return [name for name in zipped.namelist() if not _CLUTTER.fullmatch(name)]


def _ends_with(name: str, parts: tuple[str, ...]) -> bool:
    return PurePosixPath(name).parts[-len(parts) :] == parts


def unpacked(raw: io.BufferedReader, path: Path, *, zipped: bool) -> io.BufferedReader:
    """``zipped`` says that ``raw`` is a member of the archive that ``path`` leads through."""
    magic = raw.peek(7)
    if magic.startswith(b"PK") and path.suffix.lower() in _OFFICE_SUFFIXES:
        raise InputError(
            f"{path} is a spreadsheet or a document, not text. "
            "Save a sheet as CSV, or a document as plain text, in UTF-8."
        )
    if magic.startswith((b"PK\3\4", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")):
        raise InputError(
            f"{path} is an archive, but not gzip, bzip2, xz or a whole .zip. Unpack it first."
        )
    opener = next((_OPENERS[start] for start in _OPENERS if re.match(start, magic)), None)
    if not opener and not zipped:
        return raw
    packed = stored_file(path).stat().st_size
    return io.BufferedReader(_Limited(opener(raw) if opener else raw, path, packed), 2**16)


def stored_file(path: Path) -> Path:
    """Return the file on disk: the path itself, or the archive that it leads through."""
    return next(file for file in (path, *path.parents) if file.is_file())


def plain_name(path: Path) -> str:
    """Return the lowercased name without the suffix of its compression."""
    return (path.stem if path.suffix.lower() in SUFFIXES else path.name).lower()


class _Limited(io.RawIOBase):
    def __init__(self, stream: io.BufferedIOBase, path: Path, packed: int) -> None:
        self._stream = stream
        self._path = path
        self._left = max(UNPACKED_FREELY, UNPACKED_RATIO * packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        self._left -= count
        if self._left < 0:
            raise InputError(
                f"{self._path} unpacks to over {UNPACKED_RATIO} times its size, the limit. "
                "If it is real data, unpack it first."
            )
        return count
