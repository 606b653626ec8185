"""Where a probe's features come from: parts side by side, whose rows are read on request."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Rows = NDArray[np.intp]

BLOCK_ROWS = 8192
BLOCK_VALUES = 2**21  # 8 MB in float32


@dataclass(frozen=True)
class Part:
    dim: int
    read: Callable[[Rows], NDArray[np.floating[Any]]]  # gives a new array (len(rows), dim)
    kinds: Rows | None = None  # a number for each row, which only equal rows share


@dataclass(frozen=True)
class FeatureMatrix:
    parts: Sequence[Part]
    length: int
    dtype: torch.dtype = torch.float32
    fingerprint: str = ""  # of the content, where fits on it are to be resumed

    @classmethod
    def of_array(cls, array: NDArray[np.floating[Any]]) -> "FeatureMatrix":
        dtype = torch.float32 if array.dtype == np.float32 else torch.float64
        return cls([Part(array.shape[1], array.__getitem__)], len(array), dtype)

    @property
    def dim(self) -> int:
        return sum(part.dim for part in self.parts)

    @property
    def repeats(self) -> bool:
        """Whether every part knows which of its rows are equal, as word vectors do."""
        return all(part.kinds is not None for part in self.parts)

    def in_memory(self) -> "FeatureMatrix":
        """Return the same features, read once and for all. Those that repeat stay as they are."""
        parts = []
        for part in self.parts:
            if part.kinds is None:
                blocks = (np.arange(rows.start, rows.stop) for rows in self.slices(self.length))
                part = Part(part.dim, np.concatenate(list(map(part.read, blocks))).__getitem__)
            parts.append(part)
        return replace(self, parts=parts)

    def dtype_on(self, device: torch.device) -> torch.dtype:
        return torch.float32 if device.type == "mps" else self.dtype  # which has no float64

    def take(self, rows: Rows) -> Tensor:
        """Return a new tensor (len(rows), dim)."""
        parts = [torch.from_numpy(part.read(rows)).to(self.dtype) for part in self.parts]
        return torch.cat(parts, dim=1) if len(parts) > 1 else parts[0].contiguous()

    def subset(self, rows: Rows) -> "FeatureMatrix":
        """Return these rows alone, to be read and not to be fitted."""
        part = Part(self.dim, lambda chosen: self.take(rows[chosen]).numpy())
        return FeatureMatrix([part], len(rows), self.dtype)

    def slices(self, length: int) -> list[slice]:
        """Cut so many rows into blocks of equal size, to suit these features."""
        most = min(BLOCK_ROWS, max(64, BLOCK_VALUES // self.dim))
        size = math.ceil(length / math.ceil(length / most))
        return [slice(start, min(start + size, length)) for start in range(0, length, size)]

    def blocks(self) -> Iterator[NDArray[np.float64]]:
        """Yield all rows, in float64."""
        for rows in self.slices(self.length):
            yield self.take(np.arange(rows.start, rows.stop)).double().numpy()

    def split(self) -> Iterator[tuple[slice, "FeatureMatrix"]]:
        """Yield each part's columns, and the part alone."""
        start = 0
        for part in self.parts:
            yield slice(start, start + part.dim), replace(self, parts=[part])
            start += part.dim
