"""Composing trees one transition at a time, while a tracker watches the stacks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import Function, once_differentiable
from torch.nn.functional import pad

from probekit.encoders.engine.batch import Indices
from probekit.encoders.engine.cells import CellGradients, Cells, State
from probekit.encoders.engine.stacks import Moves, Stacks
from probekit.runtime.products import inner_products

# It is given the tracker's h for each parser that is at work, and returns their next moves.
Policy = Callable[[Tensor], Moves]
# It is given the h of new inner nodes and their children, and returns their new h.
NodeEdit = Callable[[Tensor, Indices], Tensor]


class Tracked(NamedTuple):
    nodes: Tensor  # each node's h
    looks: Tensor  # the tracker's h at each look


def track(
    stacks: Stacks,
    leaves: State,
    tracker: nn.LSTMCell,
    gates: nn.Linear,
    policy: Policy,
    edit: NodeEdit | None = None,
) -> Tracked:
    """Run the parsers to their ends. A node's gates are ``gates([h_first, h_second, h_tracker])``.

    The gradient knows nothing of an ``edit``.
    """
    lstm = torch.column_stack(
        [tracker.weight_ih, tracker.weight_hh, tracker.bias_ih + tracker.bias_hh]
    )
    i, f, u, o = lstm.chunk(4)
    lstm = torch.cat([i, o, f, u])  # the order of ``Cells``
    weights = lstm[:, :-1].contiguous(), lstm[:, -1], gates.weight, gates.bias
    return Tracked(*_Track.apply(stacks, policy, edit, *leaves, *weights))  # type: ignore[no-untyped-call]


class _Step(NamedTuple):
    """What all parsers did between one look and the next."""

    looks: slice
    earlier_looks: slice | None  # of the same parsers, a step before
    seen: Tensor  # (3 looks,): the nodes that they saw
    inner: slice  # the inner nodes that they then made
    makers: Tensor  # (inner nodes,): the looks before those
    children: Tensor  # (2 inner nodes,)


class _Affine:
    """A matrix and a bias that make many cells' gates, with the inputs that they were given."""

    def __init__(self, matrix: Tensor, bias: Tensor, cells: int, children: int) -> None:
        self.matrix = matrix
        self.cells = Cells(bias.expand(cells, -1), children)
        self.inputs = matrix.new_empty(cells, matrix.shape[1])
        self._transposed = matrix.T.contiguous()  # which is twice as fast on a few rows

    def run(self, rows: slice, inputs: list[Tensor], out: State) -> None:
        joined = torch.cat(inputs, dim=1, out=self.inputs[rows])
        self.cells.gates[rows].add_(inner_products(joined, self._transposed.T))
        self.cells.run(rows, out)


class _Run:
    """One pass through a batch. A step is many small operations, so both ways run in inference
    mode, in which each costs torch half as much.
    """

    @torch.inference_mode()
    def __init__(self, stacks: Stacks, leaves: State, *weights: Tensor) -> None:
        tracker_matrix, tracker_bias, node_matrix, node_bias = weights
        self.words, self.dim = leaves.h.shape
        inner_nodes = stacks.empty - self.words
        self._tracker = _Affine(tracker_matrix, tracker_bias, 2 * self.words, children=1)
        self._composer = _Affine(node_matrix, node_bias, inner_nodes, children=2)
        self.nodes = State(*(pad(part, [0, 0, 0, inner_nodes + 1]) for part in leaves))
        self.looks = State(*leaves.h.new_empty(2, 2 * self.words, self._tracker.cells.dim))
        self._stacks = stacks
        self._steps: list[_Step] = []

    @torch.inference_mode()
    def forward(self, policy: Policy, edit: NodeEdit | None) -> None:
        stacks = self._stacks
        looks = inner = slice(0, 0)
        while stacks.active:
            earlier = slice(looks.start, looks.start + stacks.active) if self._steps else None
            looks = slice(looks.stop, looks.stop + stacks.active)
            seen = self._numbers(stacks.look())
            tracked = self._look(looks, earlier, seen)
            reducing, pairs = stacks.move(policy(tracked[: stacks.retire()]))
            inner = slice(inner.stop, inner.stop + len(reducing))
            makers = self._numbers(looks.start + reducing)
            step = _Step(looks, earlier, seen, inner, makers, self._numbers(pairs))
            self._steps.append(step)
            if len(reducing):
                h = self._compose(step)
                if edit:
                    h.copy_(edit(h, pairs))

    def _look(self, looks: slice, earlier: slice | None, seen: Tensor) -> Tensor:
        out = State(self.looks.h[looks], self.looks.c[looks])
        earlier_h = self.looks.h[earlier] if earlier else torch.zeros_like(out.h)
        self._tracker.cells.child_c[looks, 0] = self.looks.c[earlier] if earlier else 0
        tops = self.nodes.h.index_select(0, seen).view(-1, 3 * self.dim)
        self._tracker.run(looks, [tops, earlier_h], out)
        return out.h

    def _compose(self, step: _Step) -> Tensor:
        made = slice(self.words + step.inner.start, self.words + step.inner.stop)
        out = State(self.nodes.h[made], self.nodes.c[made])
        child_c = self._composer.cells.child_c[step.inner].view(-1, self.dim)
        torch.index_select(self.nodes.c[: made.start], 0, step.children, out=child_c)
        child_h = self.nodes.h.index_select(0, step.children).view(-1, 2 * self.dim)
        self._composer.run(step.inner, [child_h, self.looks.h.index_select(0, step.makers)], out)
        return out.h

    def _numbers(self, rows: Indices) -> Tensor:
        return torch.as_tensor(rows.ravel(), device=self.nodes.h.device)

    @torch.inference_mode()
    def backward(self, d_nodes: Tensor, d_looks: Tensor) -> list[Tensor]:
        """Return the gradients of the leaves' h and c, and then those of the weights."""
        dim = self.dim
        tracker = CellGradients(self._tracker.cells)
        composer = CellGradients(self._composer.cells)
        d_h = d_nodes.clone(memory_format=torch.contiguous_format)
        d_c = torch.zeros_like(d_h)
        d_inner = State(d_h[self.words :], d_c[self.words :])
        d_look_h = d_looks.clone(memory_format=torch.contiguous_format)
        d_look_c = torch.zeros_like(d_look_h)

        for looks, earlier, seen, inner, makers, children in reversed(self._steps):
            if inner.start < inner.stop:
                d_child_c = d_c.new_empty(inner.stop - inner.start, 2, dim)
                d_gates = composer.run(inner, d_inner.h[inner], d_inner.c[inner], d_child_c)
                d_inputs = inner_products(d_gates, self._composer.matrix.T)
                d_c.index_copy_(0, children, d_child_c.view(-1, dim))
                _add(d_h, children, d_inputs[:, : 2 * dim])
                _add(d_look_h, makers, d_inputs[:, 2 * dim :])

            d_earlier_c = d_look_c[earlier or looks, None]  # of no use at the first step
            d_gates = tracker.run(looks, d_look_h[looks], d_look_c[looks], d_earlier_c)
            d_inputs = inner_products(d_gates, self._tracker.matrix.T)
            _add(d_h, seen, d_inputs[:, : 3 * dim])
            if earlier:
                d_look_h[earlier].add_(d_inputs[:, 3 * dim :])

        gradients = [d_h[: self.words], d_c[: self.words]]
        for affine, cells in (self._tracker, tracker), (self._composer, composer):
            gradients += [cells.d_gates.T @ affine.inputs, cells.d_gates.sum(0)]
        return gradients


def _add(target: Tensor, rows: Tensor, values: Tensor) -> None:
    """No row occurs twice but the empty one, whose gradient is never read."""
    sums = target.index_select(0, rows)
    sums.view_as(values).add_(values)
    target.index_copy_(0, rows, sums)


class _Track(Function):
    """What was made in inference mode is copied, so that autograd may use it."""

    @staticmethod
    def forward(
        ctx: Any, stacks: Stacks, policy: Policy, edit: NodeEdit | None, *tensors: Tensor
    ) -> tuple[Tensor, Tensor]:
        leaf_h, leaf_c, *weights = tensors
        ctx.run = run = _Run(stacks, State(leaf_h, leaf_c), *weights)
        run.forward(policy, edit)
        return run.nodes.h.clone(), run.looks.h.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_nodes: Tensor, d_looks: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.run.backward(d_nodes, d_looks)
        return None, None, None, *(gradient.clone() for gradient in gradients)
