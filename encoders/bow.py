"""``bow``: the sum of the projected words."""

from torch import Tensor

from probekit.encoders.engine.batch import Batch
from probekit.encoders.engine.sequences import scan, sum_by_sentence
from probekit.encoders.network import Network, NetworkOutput


class BagOfWords(Network):
    layers = ("hidden",)
    headline = "hidden"

    def __init__(self, word_dim: int, dim: int) -> None:
        super().__init__(word_dim, dim, dim)

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        return NetworkOutput(
            sum_by_sentence(projected, batch),
            lambda: {"hidden": scan(lambda words: words.cumsum(0), projected, batch)},
        )
