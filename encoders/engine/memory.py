"""The states of a batch's tree nodes, each written once and then read by row.

Autograd would copy a whole tensor for every write to it, and make a whole gradient for every read.
Here both cost only the rows that they touch. Gradients gather in a tensor beside the values, and a
token that passes from each write to all later reads and writes tells autograd in which order to go.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from probekit.encoders.engine.batch import Indices


class State(NamedTuple):
    h: Tensor
    c: Tensor


class Memory:
    """The leaves come first. One more row, ``empty``, is always zero."""

    def __init__(self, leaves: State, inner_nodes: int) -> None:
        self.empty = len(leaves.h) + inner_nodes
        self.written = 0
        self._store = _Store(leaves.h.new_empty(2, self.empty + 1, leaves.h.shape[1]))
        self._store.values[:, self.empty] = 0
        self._token = leaves.h.new_empty(0)
        self.append(leaves)

    def append(self, nodes: State) -> None:
        rows = slice(self.written, self.written + len(nodes.h))
        self._token = _Write.apply(self._token, self._store, rows, *nodes)  # type: ignore[no-untyped-call]
        self.written = rows.stop

    def read(self, rows: Indices) -> State:
        """Return h and c, each shaped (*rows.shape, dim)."""
        return State(*self._read(rows, 2))

    def read_h(self, rows: Indices) -> Tensor:
        return self._read(rows, 1)[0]

    def _read(self, rows: Indices, parts: int) -> tuple[Tensor, ...]:
        index = torch.as_tensor(rows, device=self._token.device)
        read: tuple[Tensor, ...] = _Read.apply(self._token, self._store, index, parts)  # type: ignore[no-untyped-call]
        return read


class _Store:
    def __init__(self, values: Tensor) -> None:
        self.values = values
        self.gradients = torch.zeros_like(values) if torch.is_grad_enabled() else values[:, :0]


class _Write(Function):
    @staticmethod
    def forward(
        ctx: Any, token: Tensor, store: _Store, rows: slice, h: Tensor, c: Tensor
    ) -> Tensor:
        ctx.store = store
        ctx.rows = rows
        store.values[0, rows], store.values[1, rows] = h, c
        return token.new_empty(0)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, token: Tensor) -> tuple[Tensor | None, ...]:
        gathered = ctx.store.gradients[:, ctx.rows]
        h, c = gathered.clone()
        gathered.zero_()  # for a second backward pass
        return token, None, None, h, c


class _Read(Function):
    @staticmethod
    def forward(
        ctx: Any, token: Tensor, store: _Store, rows: Tensor, parts: int
    ) -> tuple[Tensor, ...]:
        ctx.store = store
        ctx.rows = rows.ravel()
        return tuple(torch.embedding(values, rows) for values in store.values[:parts])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        for gathered, gradient in zip(ctx.store.gradients, gradients, strict=False):
            gathered.index_add_(0, ctx.rows, gradient.flatten(end_dim=-2))
        return gradients[0].new_empty(0), None, None, None
