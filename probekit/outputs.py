"""Writing outputs so that a failed run leaves nothing that looks finished."""

import errno
import inspect
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from filelock import FileLock, Timeout

from probekit.errors import InputError
from probekit.paths import as_path

_log = logging.getLogger(__name__)
_PARTIAL = ".probekit-partial-"

P = ParamSpec("P")
T = TypeVar("T")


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


def locked(file: Path, *, wait: bool, output: Path | None = None) -> AbstractContextManager[object]:
    try:
        return FileLock(file, fallback_to_soft=False).acquire(blocking=wait)
    except Timeout as error:
        raise InputError(
            f"Another probekit is writing {output}. Wait, or choose another output."
        ) from error
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            raise
    _log.warning(f"{file.parent}: the file system has no locks. Let no other run write there.")
    return nullcontext()


@contextmanager
def exclusive(folder: Path, output: Path | None = None) -> Iterator[None]:
    """Refuse a folder that another process is writing. The lock ends with its process.

    A folder that was made for it goes again if it stays empty.
    """
    check_output(lock := folder / ".probekit-lock", force=True)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with locked(lock, wait=False, output=output or folder):
            try:
                yield
            finally:
                with suppress(OSError):
                    lock.unlink()  # while it is held, or the next process's could be removed
    finally:
        with suppress(OSError):
            for path in made:
                path.rmdir()


def owns_output(function: Callable[P, T]) -> Callable[P, T]:
    """Keep other processes out of the folder ``output``, if there is one, while a function runs."""

    @wraps(function)
    def owning(*args: P.args, **kwargs: P.kwargs) -> T:
        output = inspect.signature(function).bind(*args, **kwargs).arguments.get("output")
        with nullcontext() if output is None else exclusive(as_path(output)):
            return function(*args, **kwargs)

    return owning


@contextmanager
def workspace(path: Path) -> Iterator[Path]:
    """Own a hidden folder beside a file, and clear away what a killed run had half written."""
    folder = path.with_name(f".{path.name}.probekit-work")
    try:
        with exclusive(folder, path):
            for stale in list(folder.rglob(f"{_PARTIAL}*")):
                shutil.rmtree(stale, ignore_errors=True)
            yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Give a hidden scratch folder inside ``folder``, from which finished files can be renamed."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_PARTIAL, dir=folder) as scratch:
        yield Path(scratch)


def publish(scratch: Path, folder: Path, *, index: str, replacing: Iterable[str]) -> None:
    """Move staged files in. ``index`` vouches for the rest, so it leaves first and arrives last."""
    for name in (index, *replacing):
        (folder / name).unlink(missing_ok=True)
    for path in sorted(scratch.iterdir(), key=lambda path: path.name == index):
        path.replace(folder / path.name)


@contextmanager
def atomic_file(path: Path, folder: Path | None = None) -> Iterator[Path]:
    """Give a path to write, which becomes ``path`` only if the block ends without an error."""
    with staging(folder or path.parent) as scratch:
        yield scratch / "partial"
        (scratch / "partial").replace(path)
