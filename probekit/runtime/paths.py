"""Paths as users give them."""

import os
import re
import reprlib
from pathlib import Path

import platformdirs

from probekit.runtime.errors import InputError

PathLike = str | os.PathLike[str]

DATA_PREFIX = "data:"


def as_path(given: PathLike) -> Path:
    """Expand a leading ``~``. Unlike pathlib, leave it be where it names nobody's home."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"A path is needed, but a {type(given).__name__} was given: {reprlib.repr(given)}. "
            "Give the name of a file or folder, as text or as a pathlib.Path."
        )
    return Path(os.path.expanduser(given))  # noqa: PTH111


def input_path(given: PathLike) -> Path:
    """Find an input, which may also be named as public data, as in ``data:ewt/dev``."""
    path = as_path(given)
    name = path.as_posix()
    if not name.startswith(DATA_PREFIX) or path.exists():
        return path
    from probekit.runtime.datasets import locate  # which imports this module

    return locate(name.removeprefix(DATA_PREFIX))


def absolute_source(source: str) -> str:
    """Make a path work from any folder. A name that is no path stays as it is."""
    return str(as_path(source).resolve()) if source and os.path.exists(as_path(source)) else source  # noqa: PTH110


def file_name(title: str) -> str:
    """Make a name that any file system takes."""
    return re.sub(r"\W+", "-", title, flags=re.ASCII).strip("-")[:80] or "unnamed"


def cache_folder() -> Path:
    return as_path(os.environ.get("PROBEKIT_CACHE") or platformdirs.user_cache_dir("probekit"))
