"""Reading chosen rows of a stored matrix, without holding the rest."""

import hashlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

_SLAB_VALUES = 2**20
_KEPT_BYTES = 2**27
_GAP_BYTES = 2**17  # reading through a shorter gap is faster than starting another read

Values = NDArray[np.floating[Any]]


class StoredRows:
    """Making one reads the matrix through once, to check it and to take its fingerprint.

    If it is ``repetitive``, that also numbers the rows, so that only equal ones share a ``kind``,
    and keeps one row of each kind if those take little memory.
    """

    def __init__(
        self,
        open_file: Callable[[], AbstractContextManager[h5py.File]],
        name: str,
        check: Callable[[Values, int], None],
        *,
        repetitive: bool,
    ) -> None:
        self._open = open_file
        self._name = name
        with open_file() as file:
            self._length, self.dim = file[name].shape
            self._dtype = file[name].dtype
        self._slab = max(1, _SLAB_VALUES // self.dim)
        digest = hashlib.sha1(
            usedforsecurity=False
        )  # on older processors, twice as fast as SHA-256
        kinds = []
        distinct = bytearray()
        seen: dict[bytes, int] = {}
        for start, values in _read_ahead(self._slabs()):
            check(values, start)
            digest.update(values.data)
            if repetitive:
                for row in values:
                    key = hashlib.sha1(row, usedforsecurity=False).digest()
                    if key not in seen and len(distinct) <= _KEPT_BYTES:
                        distinct += row.tobytes()
                    kinds.append(seen.setdefault(key, len(seen)))
        self.fingerprint = f"{self.dim}:{digest.hexdigest()}"
        self.kinds = np.array(kinds, dtype=np.intp) if repetitive else None
        kept = distinct if len(distinct) <= _KEPT_BYTES else b""
        self._distinct = np.frombuffer(kept, self._dtype).reshape(-1, self.dim)

    def read(self, rows: NDArray[np.intp]) -> Values:
        """Return (len(rows), dim), in the stored type. Row -1 is all zeros."""
        if self.kinds is not None and len(self._distinct):
            values: Values = self._distinct[self.kinds[rows]]
            values[rows < 0] = 0
            return values
        values = np.zeros((len(rows), self.dim), self._dtype)
        order = np.argsort(rows, kind="stable")[np.count_nonzero(rows < 0) :]
        far = np.diff(rows[order]) * self.dim * self._dtype.itemsize > _GAP_BYTES
        new_slab = np.diff(rows[order] // self._slab) > 0
        groups = np.split(order, np.flatnonzero(far | new_slab) + 1)
        with self._open() as file:
            stretch = _stretch_reader(file[self._name])
            for places in filter(len, groups):
                wanted = rows[places]
                values[places] = stretch(wanted[0], wanted[-1] + 1)[wanted - wanted[0]]
        return values

    def _slabs(self) -> Iterator[tuple[int, Values]]:
        for start in range(0, self._length, self._slab):
            with self._open() as file:
                values = file[self._name][start : start + self._slab]
            yield start, values


def _read_ahead(slabs: Iterator[tuple[int, Values]]) -> Iterator[tuple[int, Values]]:
    """Yield each slab while another thread reads the next."""
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, slabs, None)
        while slab := upcoming.result():
            upcoming = reader.submit(next, slabs, None)
            yield slab


def _stretch_reader(dataset: h5py.Dataset) -> Callable[[int, int], Values]:
    """Return a function that reads the rows from ``start`` up to ``stop``, skipping checksums.

    The first reading has verified them, and they would slow each of a probe's many passes fivefold.
    """
    only_checksums = dataset.fletcher32 and dataset.id.get_create_plist().get_nfilters() == 1
    dim = dataset.shape[1]
    dtype = dataset.dtype
    if not only_checksums or dataset.chunks[1] != dim:
        return lambda start, stop: dataset[start:stop]
    size = dataset.chunks[0]

    def read(start: int, stop: int) -> Values:
        values = np.empty((stop - start, dim), dtype)
        for first in range(start - start % size, stop, size):
            _, stored = dataset.id.read_direct_chunk((first, 0))
            chunk = np.frombuffer(stored, dtype, size * dim).reshape(size, dim)  # less its checksum
            low = max(start, first)
            high = min(stop, first + size)
            values[low - start : high - start] = chunk[low - first : high - first]
        return values

    return read
