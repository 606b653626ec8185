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
from probekit.probes.solver.product import inner_products
from probekit.probes.solver.scaled_rows import ScaledRows

Respond = Callable[[Tensor, slice], Tensor]


class Design(Protocol):
    dim: int  # with the constant column, which comes last
    nbytes: int  # what it keeps in memory
    distinct: int | None  # how many rows ``weigh`` yields; None if it cannot

    @property
    def radius(self) -> float:
        """No row is longer than this, without its constant."""

    def sweep(self, w: Tensor, respond: Respond) -> Tensor:
        """Return ``respond(w @ X.T) @ X``. It responds to a block of rows at a time, in cache."""

    def weigh(self, w: Tensor, respond: Respond) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield blocks of distinct rows, and ``respond(w @ X.T)`` added up over equal ones."""


def load_design(
    matrix: FeatureMatrix, scaling: Scaling, rows: Rows, device: torch.device, room: int
) -> Design:
    """Take the rows, and keep at most ``room`` bytes of them."""
    kinds = [part.kinds[rows] for part in matrix.parts if part.kinds is not None]
    if len(kinds) == len(matrix.parts) and all(2 * len(np.unique(k)) <= len(rows) for k in kinds):
        return RepeatedDesign(matrix, scaling, rows, kinds, device, room)
    return DenseDesign(ScaledRows(matrix, scaling, rows, device, room))


class DenseDesign:
    def __init__(self, table: ScaledRows) -> None:
        self._table = table
        self.dim = table.dim + 1
        self.nbytes = table.nbytes
        self.distinct: int | None = len(table)

    @property
    def radius(self) -> float:
        return self._table.radius

    def weigh(self, w: Tensor, respond: Respond) -> Iterator[tuple[Tensor, Tensor]]:
        for rows, x in self._table.blocks(w.dtype):
            yield x, respond(inner_products(w[:, :-1], x).add_(w[:, -1:]), rows)

    def sweep(self, w: Tensor, respond: Respond) -> Tensor:
        weights = w[:, :-1].contiguous()
        intercepts = w[:, -1:]
        gradient = torch.zeros_like(weights)
        total = torch.zeros_like(intercepts)
        for rows, x in self._table.blocks(w.dtype):
            slopes = respond(inner_products(weights, x).add_(intercepts), rows)
            gradient += inner_products(slopes, x.T)
            total += slopes.sum(1, keepdim=True)
        return torch.cat([gradient, total], dim=1)


class RepeatedDesign:
    """Features whose parts repeat, as word vectors do. Each distinct one is multiplied once."""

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
        self._numbers = torch.as_tensor(np.column_stack(numbers), device=device)
        self.distinct = self._kinds if len(self._tables) == 1 else None

    @property
    def radius(self) -> float:
        return math.hypot(*(table.radius for *_, table in self._tables))

    def sweep(self, w: Tensor, respond: Respond) -> Tensor:
        gradient = torch.zeros_like(w)
        summed, gradient[:, -1] = self._by_kind(w, respond)
        for columns, first, table in self._tables:
            for kinds, x in table.blocks(w.dtype):
                gradient[:, columns] += inner_products(summed[first:][kinds].T, x.T)
        return gradient

    def weigh(self, w: Tensor, respond: Respond) -> Iterator[tuple[Tensor, Tensor]]:
        ((*_, table),), (summed, _) = self._tables, self._by_kind(w, respond)
        for kinds, x in table.blocks(w.dtype):
            yield x, summed[kinds].T

    def _by_kind(self, w: Tensor, respond: Respond) -> tuple[Tensor, Tensor]:
        """Return the responses added up for each kind (kinds, outputs), and for all rows."""
        scores = w.new_empty((self._kinds, len(w)))
        for columns, first, table in self._tables:
            for kinds, x in table.blocks(w.dtype):
                scores[first:][kinds] = inner_products(x, w[:, columns])

        summed = torch.zeros_like(scores)
        total = w.new_zeros(len(w))
        for start in range(0, len(self._numbers), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            numbers = self._numbers[rows]
            block = embedding_bag(numbers, scores, mode="sum").T.contiguous()
            slopes = respond(block.add_(w[:, -1:]), rows)
            total += slopes.sum(1)
            by_row = slopes.T.contiguous()
            for number in numbers.T:
                summed.index_add_(0, number, by_row)
        return summed, total
