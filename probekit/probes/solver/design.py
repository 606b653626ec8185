"""The design matrix, which the solver sees only in passes over its rows."""

import math
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from probekit.probes.matrix import BLOCK_ROWS, FeatureMatrix, Rows
from probekit.probes.scaling import Scaling
from probekit.probes.solver.scaled_rows import ScaledRows
from probekit.runtime.products import inner_products

_TILE_SCORES = 2**17  # for each thread

Respond = Callable[[Tensor, slice], Tensor]  # from some rows' scores (rows, outputs) to as many


class Design(Protocol):
    dim: int  # with the constant column, which comes last
    nbytes: int  # what it keeps in memory

    @property
    def radius(self) -> float:
        """No row is longer than this, without its constant."""

    def sweep(self, w: Tensor, respond: Respond, *, by_output: bool = False) -> Tensor:
        """Return ``respond(X @ w.T).T @ X``. It responds to a tile of rows at a time, in cache.

        With ``by_output``, each output's scores lie together in memory, if that costs nothing.
        """


def load_design(
    matrix: FeatureMatrix, scaling: Scaling, rows: Rows, device: torch.device, room: int
) -> Design:
    """Take the rows, and keep at most ``room`` bytes of them."""
    kinds = [part.kinds[rows] for part in matrix.parts if part.kinds is not None]
    repeated = 1 < len(kinds) == len(matrix.parts)
    if repeated and all(2 * len(np.unique(kind)) <= len(rows) for kind in kinds):
        return RepeatedDesign(matrix, scaling, rows, kinds, device, room)
    return DenseDesign(ScaledRows(matrix, scaling, rows, device, room))


class DenseDesign:
    def __init__(self, table: ScaledRows) -> None:
        self._table = table
        self.dim = table.dim + 1
        self.nbytes = table.nbytes

    @property
    def radius(self) -> float:
        return self._table.radius

    def scored_blocks(self, w: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Yield each block's place, its rows x, and ``x @ w.T``."""
        weights = w[:, :-1].T.contiguous().T
        for rows, x in self._table.blocks(w.dtype):
            yield rows, x, inner_products(x, weights).add_(w[:, -1].contiguous())

    def sweep(self, w: Tensor, respond: Respond, *, by_output: bool = False) -> Tensor:
        # These are the layouts in which the products are fastest.
        weights = w[:, :-1].contiguous() if by_output else w[:, :-1].T.contiguous().T
        intercepts = w[:, -1].contiguous()
        gradient = w.new_zeros(weights.shape)
        total = torch.zeros_like(intercepts)
        for block, values in self._table.blocks(w.dtype):
            for tile in _tiles(len(values), w):
                x = values[tile]
                rows = slice(block.start + tile.start, block.start + tile.stop)
                scores = inner_products(weights, x).T if by_output else inner_products(x, weights)
                slopes = respond(scores.add_(intercepts), rows)
                gradient += inner_products(slopes.T, x.T)
                total += slopes.sum(0)
        return torch.cat([gradient, total[:, None]], dim=1)


class RepeatedDesign:
    """Features of several parts that repeat, as the vectors of a word and its neighbours do.

    Each distinct value of a part, or *kind*, is multiplied once.
    """

    def __init__(
        self,
        matrix: FeatureMatrix,
        scaling: Scaling,
        rows: Rows,
        kinds: list[Rows],
        device: torch.device,
        room: int,
    ) -> None:
        self.dim = matrix.dim + 1
        self._tables: list[tuple[slice, int, ScaledRows]] = []  # its columns, and its first kind
        numbers = []
        self._kinds = 0
        for (columns, part), kind in zip(matrix.split(), kinds, strict=True):
            _, first, number = np.unique(kind, return_index=True, return_inverse=True)
            order = np.argsort(first)  # so that a table is read in the order of the file
            table = ScaledRows(part, scaling.select(columns), rows[first[order]], device, room)
            self._tables.append((columns, self._kinds, table))
            numbers.append(self._kinds + np.argsort(order)[number])
            self._kinds = self._kinds + len(table)
            room = room - table.nbytes
        self.nbytes = sum(table.nbytes for *_, table in self._tables)
        self._kinds_by_row = torch.as_tensor(np.column_stack(numbers), device=device)
        flat = self._kinds_by_row.flatten()
        self._rows_by_kind = flat.argsort(stable=True) // len(kinds)
        sizes = flat.bincount()
        self._starts = sizes.cumsum(0) - sizes  # of each kind's rows

    @property
    def radius(self) -> float:
        return math.hypot(*(table.radius for *_, table in self._tables))

    def sweep(self, w: Tensor, respond: Respond, *, by_output: bool = False) -> Tensor:
        scores = w.new_empty((self._kinds, len(w)))
        for columns, first, table in self._tables:
            weights = w[:, columns].T.contiguous().T
            for kinds, x in table.blocks(w.dtype):
                scores[first:][kinds] = inner_products(x, weights)

        intercepts = w[:, -1].contiguous()
        slopes = w.new_empty((len(self._kinds_by_row), len(w)))
        for rows in _tiles(len(slopes), w):
            by_row = embedding_bag(self._kinds_by_row[rows], scores, mode="sum")
            slopes[rows] = respond(by_row.add_(intercepts), rows)
        by_kind = embedding_bag(self._rows_by_kind, slopes, self._starts, mode="sum")

        gradient = torch.zeros_like(w)
        gradient[:, -1] = slopes.sum(0)
        for columns, first, table in self._tables:
            for kinds, x in table.blocks(w.dtype):
                gradient[:, columns] += inner_products(by_kind[first:][kinds].T, x.T)
        return gradient


def _tiles(length: int, w: Tensor) -> list[slice]:
    """Cut rows into equal tiles, whose scores stay in a processor's cache for the loss."""
    most = max(512, _TILE_SCORES * torch.get_num_threads() // len(w)) if w.is_cpu else BLOCK_ROWS
    size = math.ceil(length / math.ceil(length / min(most, BLOCK_ROWS)))
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
