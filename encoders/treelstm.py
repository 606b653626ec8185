"""What SPINN and DepSPINN put into the binary Tree-LSTM cell, which is in ``engine/cells.py``."""

from torch import Tensor, nn

from probekit.encoders.engine.batch import Batch
from probekit.encoders.engine.cells import State


class Gates(nn.Linear):
    """An input's share of the five blocks: i, o, a forget gate for each child, and u."""

    def __init__(self, inputs: int, dim: int, *, bias: bool = True) -> None:
        super().__init__(inputs, 5 * dim, bias)
        self.hidden_size = dim


def leaves(projected: Tensor, batch: Batch, layer: str) -> State:
    """A word's projection is its h and its c, side by side. Its h takes the edit of ``layer``."""
    h, c = projected.chunk(2, dim=1)
    return State(batch.edited(layer, h), c)
