"""The weighted log loss of a batch of binary problems that share their features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import softplus

from probekit.probes.solver.product import inner_products

_BLOCK_ROWS = 4096
# A margin beyond this adds under 1e-17 to the loss. Letting it grow leads to denormal numbers,
# which slow a matrix product many times over.
_LARGEST_MARGIN = 40.0


@dataclass(frozen=True)
class LogLoss:
    """Problem p's loss at w is the sum over rows i of ``|s[p, i]| * log(1 + exp(-m))``.

    Here s is ``signed_weights`` and the margin m is ``sign(s[p, i]) * features[i] @ w``. A row's
    label, its class weight, C and whether it is in the fold are all in that one number.
    """

    features: Tensor  # (rows, dim)
    signed_weights: Tensor  # (problems, rows)

    def select(self, problems: Tensor) -> "LogLoss":
        return replace(self, signed_weights=self.signed_weights[problems])

    def __call__(self, w: Tensor) -> tuple[Tensor, Tensor]:
        """Return the losses (problems, 1) and their gradients (problems, dim)."""
        # Late steps change the loss in its seventh digit, so blocks are added up in float64.
        wide = torch.float32 if w.is_mps else torch.float64
        loss = w.new_zeros((len(w), 1), dtype=wide)
        gradient = torch.zeros_like(w)
        for x, s, misfit in self._blocks(w):
            loss += softplus(misfit).mul_(s).abs_().sum(1, keepdim=True)
            gradient -= inner_products(misfit.sigmoid_().mul_(s), x.T)
        return loss, gradient

    def curvature(self, w: Tensor) -> Tensor:
        """Return d (problems, rows), such that problem p's Hessian is ``X.T @ diag(d[p]) @ X``."""
        blocks = [m.sigmoid() * (-m).sigmoid() * s.abs() for _, s, m in self._blocks(w)]
        return torch.cat(blocks, dim=1)

    def _blocks(self, w: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Yield features, signed weights and negated margins, in blocks that stay in cache."""
        opposite = -w
        for start in range(0, len(self.features), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            x, s = self.features[rows].to(w.dtype), self.signed_weights[:, rows].to(w.dtype)
            yield x, s, inner_products(opposite, x).mul_(s.sign()).clamp_min_(-_LARGEST_MARGIN)
