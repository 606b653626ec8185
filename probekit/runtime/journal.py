"""Work in progress, kept on disk until the run ends, so that a stopped run can resume."""

import hashlib
import shutil
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.runtime.outputs import atomic_file
from probekit.runtime.progress import report

Arrays = dict[str, NDArray[Any]]


class Journal:
    """A file is named by a hash of all that it depends on, so a stale one is never read.

    The first of those inputs is its subject: the probe or the extraction that it is a part of.
    """

    def __init__(self, folder: Path, *, announce: bool = True) -> None:
        self._folder = folder
        self._announced = not announce
        self._subjects: set[str] = set()

    def get(self, inputs: Sequence[object]) -> Arrays | None:
        try:
            with self._path(inputs).open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                arrays = dict(stored)
        except (EOFError, KeyError, OSError, ValueError, zipfile.BadZipFile):
            return None  # a damaged file costs its work again, as a missing one does
        if not self._announced:
            report(f"Resuming from the work in {self._folder}")
            self._announced = True
        return arrays

    def put(self, inputs: Sequence[object], arrays: Arrays) -> None:
        with atomic_file(self._path(inputs)) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]

    def discard(self) -> None:
        """Remove the work on this run's subjects. That of another stopped run stays."""
        for subject in self._subjects:
            shutil.rmtree(self._folder / subject, ignore_errors=True)
        with suppress(OSError):
            self._folder.rmdir()

    def _path(self, inputs: Sequence[object]) -> Path:
        subject = digest(inputs[0])
        self._subjects.add(subject)
        return self._folder / subject / f"{digest(*inputs)}.npz"


def digest(*values: object) -> str:
    whole = hashlib.sha256()
    for value in values:
        content = value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()
        whole.update(hashlib.sha256(content).digest())
    return whole.hexdigest()[:32]
