"""Writing outputs so that a failed run leaves nothing that looks finished."""

import errno
import inspect
import logging
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from filelock import FileLock, Timeout

from probekit.runtime.errors import InputError, argument
from probekit.runtime.paths import as_path

_log = logging.getLogger(__name__)
_PARTIAL = ".probekit-partial-"
_LOCK = ".lock"  # a scratch folder's lock lies beside it, under its name with this ending

P = ParamSpec("P")
T = TypeVar("T")


def check_output(path: Path, *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, a file that cannot or must not be written.

    Not even ``force`` replaces one of the ``inputs``, or the zip archive that holds one.

    An input may be a folder, such as a model's. Which of its files a loader reads is not known, so
    all of them are protected, at any depth and through links. The exception is a states file,
    which is told by its content and is never part of a model. A new file may be written there too.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder, but the output is a file. Give a file name.")
    if path.exists():
        for source in inputs:
            _protect(source, path)
        if not path.is_file():
            raise InputError(f"{path} is a pipe or a device. Give the name of a plain file.")
        if not force:
            raise InputError(
                f"{path} already exists. Choose another output, or use {argument('force', True)}."
            )
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: {folder} is not a writable folder. Choose another output.")


def _protect(source: Path, output: Path) -> None:
    if any(_same(output, part) for part in (source, *source.parents)):  # a parent may be a zip
        raise InputError(f"{output} is both an input and the output. Choose another output.")
    if source.is_dir() and _lies_in(source, output) and not _holds_states(output):
        raise InputError(
            f"{output} is a file of the input {source}, so {argument('force', True)} does not "
            "replace it. Choose another output."
        )


def _same(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)
    except OSError:
        return False


def _lies_in(folder: Path, file: Path) -> bool:
    """The folder may reach the file by a link, as those in Hugging Face's cache do."""
    places = [file, *file.resolve().parents]
    return any(_same(place, entry) for entry in folder.rglob("*") for place in places)


def _holds_states(path: Path) -> bool:
    import h5py  # slow to import, and seldom needed here

    if not path.is_file():
        return False
    try:
        with h5py.File(path, "r", locking=False) as file:
            return str(file.attrs.get("format")) == "probekit-states"
    except (KeyError, OSError, RuntimeError, TypeError, ValueError):
        return False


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
    lock = folder / ".probekit-lock"
    check_output(lock, force=True)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with locked(lock, wait=False, output=output or folder):
            try:
                _clear_abandoned(folder, _PARTIAL)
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
                _remove_scratch(stale.with_name(stale.name.removesuffix(_LOCK)))
            yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def staging(folder: Path, name: str = "") -> Iterator[Path]:
    """Give a hidden scratch folder inside ``folder``, from which finished files can be renamed.

    ``name`` is the file that is being written, if the output is not the folder as a whole. What
    killed runs left of the same output is cleared first. A live run is known by the lock it holds.
    """
    folder.mkdir(parents=True, exist_ok=True)
    prefix = f"{_PARTIAL}{zlib.crc32(os.fsencode(name)):08x}-"
    _clear_abandoned(folder, prefix)
    scratch = folder / f"{prefix}{uuid.uuid4().hex[:12]}"
    with ExitStack() as stack:
        with suppress(OSError):  # where there are no locks, no other run clears anything
            stack.enter_context(_lock_of(scratch).acquire())
        stack.callback(_remove_scratch, scratch)
        scratch.mkdir()
        yield scratch


def _lock_of(scratch: Path) -> FileLock:
    return FileLock(f"{scratch}{_LOCK}", fallback_to_soft=False)


def _clear_abandoned(folder: Path, prefix: str) -> None:
    """Remove the scratch folders with that prefix whose locks nobody holds."""
    for name in {path.name.removesuffix(_LOCK) for path in folder.glob(f"{prefix}*")}:
        with suppress(Timeout, OSError), _lock_of(folder / name).acquire(blocking=False):
            _remove_scratch(folder / name)


def _remove_scratch(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):
        Path(f"{scratch}{_LOCK}").unlink()


def publish(scratch: Path, folder: Path, *, index: str, replacing: Iterable[str]) -> None:
    """Move staged files in. ``index`` vouches for the rest, so it leaves first and arrives last.

    ``replacing`` names the files of the earlier run, which are deleted.
    """
    for name in (index, *replacing):
        (folder / name).unlink(missing_ok=True)
    for path in sorted(scratch.iterdir(), key=lambda path: path.name == index):
        path.replace(folder / path.name)


def warn_of_strays(folder: Path, names: Iterable[str]) -> None:
    """Point out files that this run did not write, but that a reader would take for its work."""
    for name in names:
        if (folder / name).exists():
            _log.warning(f"{folder / name} is not from this run, and was left as it is.")


@contextmanager
def atomic_file(path: Path, folder: Path | None = None) -> Iterator[Path]:
    """Give a path to write, which becomes ``path`` only if the block ends without an error."""
    with staging(folder or path.parent, path.name) as scratch:
        yield scratch / "partial"
        (scratch / "partial").replace(path)
