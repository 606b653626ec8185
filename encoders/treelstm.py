"""The binary Tree-LSTM cell (Tai et al. 2015), which SPINN and DepSPINN share."""

import torch
from torch import Tensor, nn

from probekit.encoders.engine.memory import State


class Gates(nn.Linear):
    """An input's share of the five blocks: i, o, a forget gate for each child, and u."""

    def __init__(self, inputs: int, dim: int, *, bias: bool = True) -> None:
        super().__init__(inputs, 5 * dim, bias)
        self.hidden_size = dim


def leaves(projected: Tensor) -> State:
    """A word's projection is its h and its c, side by side."""
    return State(*projected.chunk(2, dim=1))


def cell(gates: Tensor, children: State) -> State:
    """Make nodes from their gates (nodes, 5 dim) and their children (nodes, 2, dim)."""
    sigmoids, u = torch.split(gates, 4 * children.c.shape[2], dim=1)
    i, o, f_first, f_second = sigmoids.sigmoid().chunk(4, dim=1)
    c_first, c_second = children.c.unbind(1)
    c = i * u.tanh() + f_first * c_first + f_second * c_second
    return State(o * c.tanh(), c)
