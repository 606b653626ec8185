"""Paths as users give them."""

import os
import re
from pathlib import Path

import platformdirs

PathLike = str | os.PathLike[str]


def as_path(given: PathLike) -> Path:
    """Expand a leading ``~``. Unlike pathlib, leave it be where it names nobody's home."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def absolute_source(source: str) -> str:
    """Make a path work from any folder. A name that is no path stays as it is."""
    return str(as_path(source).resolve()) if source and os.path.exists(as_path(source)) else source  # noqa: PTH110


def file_name(title: str) -> str:
    """Make a name that any file system takes."""
    return re.sub(r"\W+", "-", title, flags=re.ASCII).strip("-")[:80] or "unnamed"


def cache_folder() -> Path:
    return as_path(os.environ.get("PROBEKIT_CACHE") or platformdirs.user_cache_dir("probekit"))
