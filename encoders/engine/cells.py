"""The Tree-LSTM cell (Tai et al. 2015), run in place and with its gradient written out.

    c = sigmoid(i) * tanh(u) + the sum over the children of sigmoid(f) * the child's c
    h = sigmoid(o) * tanh(c)

With one child, which is the state before, it is an LSTM's cell. Left to autograd, copies and
bookkeeping would cost more than the matrix products that make the gates.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class State(NamedTuple):
    h: Tensor
    c: Tensor


class Cells:
    """Many cells, of which some rows at a time are run. They keep what the gradient needs.

    The caller fills the rows of ``gates`` and ``child_c`` before it runs them.

    Attributes
    ----------
    gates : (cells, (3 + children) dim)
        The blocks i, o, a forget gate for each child, and u.
    child_c : (cells, children, dim)
    """

    def __init__(self, biases: Tensor, children: int) -> None:
        self.dim = biases.shape[1] // (3 + children)
        self.gates = biases.clone(memory_format=torch.contiguous_format)
        self.child_c = biases.new_empty(len(biases), children, self.dim)
        self.tanh_c = biases.new_empty(len(biases), self.dim)

    def run(self, rows: slice, out: State) -> None:
        gates = self.gates[rows]
        i, o, *forget = torch.split(gates[:, : -self.dim].sigmoid_(), self.dim, dim=1)
        u = gates[:, -self.dim :].tanh_()
        c = torch.mul(i, u, out=out.c)
        for f, child_c in zip(forget, self.child_c[rows].unbind(1), strict=True):
            c.addcmul_(f, child_c)
        torch.mul(o, torch.tanh(c, out=self.tanh_c[rows]), out=out.h)


class CellGradients:
    """One backward pass through cells that have all been run.

    Attributes
    ----------
    d_gates : (cells, (3 + children) dim)
        The gradient of the gates' inputs, in the rows that have been run.
    """

    def __init__(self, cells: Cells) -> None:
        tanh_c = cells.tanh_c
        gates = torch.unflatten(cells.gates, 1, (-1, cells.dim))
        i = gates[:, 0]
        o = gates[:, 1]
        u = gates[:, -1]
        self._forget = gates[:, 2:-1]

        # How each gate's input moves its cell's c or, for o, its h; and how c moves h.
        self._slopes = torch.addcmul(gates, gates, gates, value=-1)
        self._slopes[:, 0].mul_(u)
        self._slopes[:, 1].mul_(tanh_c)
        self._slopes[:, 2:-1].mul_(cells.child_c)
        self._slopes[:, -1] = torch.addcmul(i, i * u, u, value=-1)
        self._h_by_c = torch.addcmul(o, o * tanh_c, tanh_c, value=-1)
        self.d_gates = self._slopes.flatten(1)

    def run(self, rows: slice, d_h: Tensor, d_c: Tensor, d_child_c: Tensor) -> Tensor:
        """Fill ``d_child_c``, and return the rows of ``d_gates``."""
        d_c = torch.addcmul(d_c, d_h, self._h_by_c[rows])
        slopes = self._slopes[rows]
        slopes[:, 0].mul_(d_c)
        slopes[:, 1].mul_(d_h)
        slopes[:, 2:].mul_(d_c[:, None])
        torch.mul(self._forget[rows], d_c[:, None], out=d_child_c)
        return self.d_gates[rows]
