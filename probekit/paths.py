"""Paths as users give them."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def as_path(given: PathLike) -> Path:
    """Expand a leading ``~``. Unlike pathlib, leave it be where it names nobody's home."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def absolute_source(source: str) -> str:
    """Make a path work from any folder. A name that is no path stays as it is."""
    return str(as_path(source).resolve()) if source and os.path.exists(as_path(source)) else source  # noqa: PTH110
