"""Writing outputs so that a failed run leaves nothing that looks finished."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from probekit.errors import InputError


def check_output(path: Path, *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, a file that cannot or must not be written."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, but the output is a file. Give a file name.")
    if path.exists():
        sources = [part for source in inputs for part in (source, *source.parents)]  # a zip archive
        if any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(f"{path} is both an input and the output. Choose another output.")
        if not path.is_file():
            raise InputError(f"{path} is a pipe or a device. Give the name of a plain file.")
        if not force:
            raise InputError(f"{path} already exists. Choose another output, or use --force.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: {folder} is not a writable folder. Choose another output.")


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Refuse a folder that another process is writing. The lock ends with its process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".probekit-lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"Another probekit is writing {folder}. Wait for it, or choose another output."
        ) from error
    with held:
        yield


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Give a hidden scratch folder inside ``folder``, from which finished files can be renamed."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".probekit-partial-", dir=folder) as scratch:
        yield Path(scratch)


def publish(scratch: Path, folder: Path, *, index: str, replacing: Iterable[str]) -> None:
    """Move staged files in. ``index`` vouches for the rest, so it leaves first and arrives last."""
    for name in (index, *replacing):
        (folder / name).unlink(missing_ok=True)
    for path in sorted(scratch.iterdir(), key=lambda path: path.name == index):
        path.replace(folder / path.name)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Give a path to write, which becomes ``path`` only if the block ends without an error."""
    with staging(path.parent) as scratch:
        yield scratch / "partial"
        (scratch / "partial").replace(path)
