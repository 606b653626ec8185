"""Paths as users give them."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def as_path(given: PathLike) -> Path:
    """Expand a leading ``~``. Unlike pathlib, leave it be where it names nobody's home."""
    return Path(os.path.expanduser(given))  # noqa: PTH111
