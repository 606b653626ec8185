"""Composing given trees: all nodes of one height, across the batch, in one matrix product.

This is the cell of ``treelstm.py``, run in place and with its gradient written out. Left to
autograd, copies and bookkeeping would cost nearly as much as the products.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from probekit.encoders.engine.forest import Forest
from probekit.encoders.engine.memory import State

# It is given the h of some inner nodes and their places among those, and returns their new h.
NodeEdit = Callable[[Tensor, slice], Tensor]


def compose(
    forest: Forest,
    leaves: State,
    matrices: Sequence[Tensor],
    terms: Tensor,
    edit: NodeEdit | None = None,
) -> Tensor:
    """Return every node's h. An inner node's gates are ``matrix @ [h_first, h_second] + term``.

    There is one matrix (5 dim, 2 dim), or one for each side. ``terms`` is (inner nodes, 5 dim).
    The gradient knows nothing of an ``edit``.
    """
    h: Tensor = _Compose.apply(forest, edit, *leaves, terms, *matrices)  # type: ignore[no-untyped-call]
    return h


class _Compose(Function):
    @staticmethod
    def forward(
        ctx: Any,
        forest: Forest,
        edit: NodeEdit | None,
        leaf_h: Tensor,
        leaf_c: Tensor,
        terms: Tensor,
        *matrices: Tensor,
    ) -> Tensor:
        words, dim = leaf_h.shape
        inner = len(terms)
        children = torch.as_tensor(forest.children.ravel(), device=terms.device)
        h, c = (terms.new_empty(words + inner, dim) for _ in range(2))
        h[:words], c[:words] = leaf_h, leaf_c
        child_h, child_c = (terms.new_empty(2 * inner, dim) for _ in range(2))
        inputs = child_h.view(inner, 2 * dim)
        tanh_c = terms.new_empty(inner, dim)
        gates = terms.clone(memory_format=torch.contiguous_format)

        for level in forest.levels:
            start, _, stop = level
            slots = slice(2 * start, 2 * stop)
            nodes = slice(words + start, words + stop)
            torch.index_select(h[: nodes.start], 0, children[slots], out=child_h[slots])
            below = torch.index_select(c[: nodes.start], 0, children[slots], out=child_c[slots])
            for side, rows in _sides(level, matrices):
                gates[rows].addmm_(inputs[rows], matrices[side].T)
            i, o, f_first, f_second = gates[start:stop, :-dim].sigmoid_().chunk(4, dim=1)
            new_c = torch.mul(i, gates[start:stop, -dim:].tanh_(), out=c[nodes])
            new_c.addcmul_(f_first, below[::2]).addcmul_(f_second, below[1::2])
            torch.mul(o, torch.tanh(new_c, out=tanh_c[start:stop]), out=h[nodes])
            if edit:
                h[nodes] = edit(h[nodes], slice(start, stop))

        ctx.levels = forest.levels
        ctx.save_for_backward(children, inputs, child_c, gates, tanh_c, *matrices)
        return h

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        children, inputs, child_c, gates, tanh_c, *matrices = ctx.saved_tensors
        inner, dim = tanh_c.shape
        words = len(d_output) - inner
        gates = gates.view(inner, 5, dim)
        i = gates[:, 0]
        o = gates[:, 1]
        f = gates[:, 2:4]
        u = gates[:, 4]

        # How each gate's input moves its node's c or, for o, its h; and how c moves h.
        d_gates = torch.addcmul(gates, gates, gates, value=-1)
        d_gates[:, 0].mul_(u)
        d_gates[:, 1].mul_(tanh_c)
        d_gates[:, 2:4].mul_(child_c.view(inner, 2, dim))
        d_gates[:, 4] = torch.addcmul(i, i * u, u, value=-1)
        h_by_c = torch.addcmul(o, o * tanh_c, tanh_c, value=-1)
        d_terms = d_gates.flatten(1)
        d_matrices = [torch.zeros_like(m) for m in matrices]

        # A node finds its gradient in the slot where its parent read it. A root's slot holds zero.
        slots = children.new_full([len(d_output)], 2 * inner)
        slots[children] = torch.arange(2 * inner, device=slots.device)
        d_slot_h, d_slot_c = (gates.new_empty(2 * inner + 1, dim) for _ in range(2))
        d_slot_h[-1] = d_slot_c[-1] = 0
        d_inputs = d_slot_h[:-1].view(inner, 2 * dim)
        d_child_c = d_slot_c[:-1].view(inner, 2, dim)

        for level in reversed(ctx.levels):
            start, _, stop = level
            own = slice(start, stop)
            nodes = slice(words + start, words + stop)
            d_h = d_slot_h.index_select(0, slots[nodes]).add_(d_output[nodes])
            d_c = d_slot_c.index_select(0, slots[nodes]).addcmul_(d_h, h_by_c[own])
            d_gates[own, 0].mul_(d_c)
            d_gates[own, 1].mul_(d_h)
            d_gates[own, 2:].mul_(d_c[:, None])
            torch.mul(f[own], d_c[:, None], out=d_child_c[own])
            for side, rows in _sides(level, matrices):
                torch.mm(d_terms[rows], matrices[side], out=d_inputs[rows])
                d_matrices[side].addmm_(d_terms[rows].T, inputs[rows])

        d_leaf_h = d_slot_h.index_select(0, slots[:words]).add_(d_output[:words])
        d_leaf_c = d_slot_c.index_select(0, slots[:words])
        return None, None, d_leaf_h, d_leaf_c, d_terms, *d_matrices


def _sides(level: tuple[int, int, int], matrices: Sequence[Tensor]) -> Iterator[tuple[int, slice]]:
    """Yield the rows of a level that each matrix applies to."""
    start, middle, stop = level
    parts = [(start, stop)] if len(matrices) == 1 else [(start, middle), (middle, stop)]
    return ((side, slice(a, b)) for side, (a, b) in enumerate(parts) if a < b)
