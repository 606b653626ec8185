"""Rows of scaled features, kept in memory as far as there is room, and read again beyond that."""

from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor

from probekit.probes.matrix import FeatureMatrix, Rows
from probekit.probes.scaling import Scaling


class ScaledRows:
    """The blocks are the same whatever the room, and so is every number computed from them."""

    def __init__(
        self,
        matrix: FeatureMatrix,
        scaling: Scaling,
        rows: Rows,
        device: torch.device,
        room: int = 0,
    ) -> None:
        self._matrix = matrix
        self._scaling = scaling
        self._rows = rows
        self.dim = matrix.dim
        self.device = device
        self.dtype = matrix.dtype_on(device)
        self._slices = matrix.slices(len(rows))
        size = self.dim * self.dtype.itemsize
        kept = [block for block in self._slices if block.stop * size <= room]
        # One allocation, unlike many small ones, goes back to the system when it is freed.
        shape = kept[-1].stop if kept else 0, self.dim
        self._kept = torch.empty(shape, dtype=self.dtype, device=device)
        for block in kept:
            self._kept[block] = self._read(block)

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def nbytes(self) -> int:
        return self._kept.nbytes

    @cached_property
    def radius(self) -> float:
        """The length of the longest row."""
        return max(float(block.norm(dim=1).max()) for _, block in self.blocks(self.dtype))

    def blocks(self, dtype: torch.dtype) -> Iterator[tuple[slice, Tensor]]:
        for block in self._slices:
            values = self._kept[block] if block.stop <= len(self._kept) else self._read(block)
            yield block, values.to(dtype)

    def _read(self, block: slice) -> Tensor:
        values = self._scaling.apply_(self._matrix.take(self._rows[block]))
        return values.to(self.dtype).to(self.device)
