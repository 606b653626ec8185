"""Work in progress, kept on disk until the run ends, so that a stopped run can resume."""

import hashlib
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit import __version__
from probekit.outputs import atomic_file
from probekit.progress import report

Arrays = dict[str, NDArray[Any]]


class Journal:
    """A file is named by the hash of all that its content depends on, so a stale one is never read."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._announced = folder, False

    def get(self, inputs: Sequence[object]) -> Arrays | None:
        try:
            with self._path(inputs).open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                arrays = dict(stored)
        except (EOFError, KeyError, OSError, ValueError, zipfile.BadZipFile):
            return None  # a damaged file costs its work again, as a missing one does
        if not self._announced:
            report(f"Resuming from the fits in {self._folder}")
            self._announced = True
        return arrays

    def put(self, inputs: Sequence[object], arrays: Arrays) -> None:
        with atomic_file(self._path(inputs)) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, inputs: Sequence[object]) -> Path:
        digest = hashlib.sha256()
        for value in __version__, *inputs:
            content = value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()
            digest.update(hashlib.sha256(content).digest())
        return self._folder / f"{digest.hexdigest()}.npz"
