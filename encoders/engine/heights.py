"""Composing given trees: all nodes of one height, across the batch, in one matrix product."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from probekit.encoders.engine.cells import CellGradients, Cells, State
from probekit.encoders.engine.forest import Forest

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
        cells = Cells(terms, children=2)
        child_h = terms.new_empty(2 * inner, dim)
        child_c = cells.child_c.flatten(end_dim=1)
        inputs = child_h.view(inner, 2 * dim)

        for level in forest.levels:
            start, _, stop = level
            slots = slice(2 * start, 2 * stop)
            nodes = slice(words + start, words + stop)
            torch.index_select(h[: nodes.start], 0, children[slots], out=child_h[slots])
            torch.index_select(c[: nodes.start], 0, children[slots], out=child_c[slots])
            for side, rows in _sides(level, matrices):
                cells.gates[rows].addmm_(inputs[rows], matrices[side].T)
            cells.run(slice(start, stop), State(h[nodes], c[nodes]))
            if edit:
                h[nodes] = edit(h[nodes], slice(start, stop))

        ctx.levels = forest.levels
        ctx.cells = cells
        ctx.save_for_backward(children, inputs, *matrices)
        return h

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        children, inputs, *matrices = ctx.saved_tensors
        inner = len(inputs)
        dim = d_output.shape[1]
        words = len(d_output) - inner
        cells = CellGradients(ctx.cells)
        d_terms = cells.d_gates
        d_matrices = [torch.zeros_like(m) for m in matrices]

        # A node finds its gradient in the slot where its parent read it. A root's slot holds zero.
        slots = children.new_full([len(d_output)], 2 * inner)
        slots[children] = torch.arange(2 * inner, device=slots.device)
        d_slot_h, d_slot_c = (inputs.new_empty(2 * inner + 1, dim) for _ in range(2))
        d_slot_h[-1] = d_slot_c[-1] = 0
        d_inputs = d_slot_h[:-1].view(inner, 2 * dim)
        d_child_c = d_slot_c[:-1].view(inner, 2, dim)

        for level in reversed(ctx.levels):
            start, _, stop = level
            own = slice(start, stop)
            nodes = slice(words + start, words + stop)
            d_h = d_slot_h.index_select(0, slots[nodes]).add_(d_output[nodes])
            cells.run(own, d_h, d_slot_c.index_select(0, slots[nodes]), d_child_c[own])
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
