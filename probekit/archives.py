"""Files inside zip archives, named as if the archive were a folder: ``snli_1.0.zip/README.txt``."""

import io
import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import cast

from probekit.errors import InputError

_SPLITS = {"train", "dev", "test"}
_CLUTTER = re.compile(r"(.*/)?(__MACOSX/.*|\.[^/]*|Icon\r|)")  # left by macOS, or a folder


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
