"""Gradient descent for the probes that are not convex, stopped by held-out training sentences."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from probekit.progress import progress_bar

_RATES = (1e-3, 2e-4, 4e-5)
_PATIENCE = 300  # steps without a gain, after which the rate falls
_GAIN = 1e-3  # the share of the loss that counts as one
_NEGLIGIBLE = 1e-4  # as must this share of the first loss
_MOST_EPOCHS, _MOST_STEPS = 100, 20_000  # it gives up only when past both

B = TypeVar("B")


class Stop(NamedTuple):
    epochs: int  # up to the weights that are kept
    converged: bool


def descend(
    model: nn.Module,
    loss: Callable[[B], Tensor],
    epoch: Callable[[], Sequence[B]],
    held_out: Sequence[B],
    name: str,
) -> Stop:
    """Leave the model at its least held-out loss. ``loss`` adds up over a batch's examples."""

    @torch.no_grad()
    def measure() -> float:
        return sum(float(loss(batch)) for batch in held_out)

    rates = iter(_RATES)
    optimizer = torch.optim.Adam(model.parameters(), lr=next(rates))
    first = best = mark = measure()
    kept_at = 0
    kept, epochs, steps, gained_at, converged = copy.deepcopy(model.state_dict()), 0, 0, 0, False
    with progress_bar(name, unit="epochs") as bar:
        while not converged and (epochs < _MOST_EPOCHS or steps < _MOST_STEPS):
            for batch in (batches := epoch()):
                optimizer.zero_grad()
                loss(batch).backward()  # type: ignore[no-untyped-call]
                optimizer.step()
            epochs, steps = epochs + 1, steps + len(batches)
            bar.update()
            if not math.isfinite(now := measure()):
                break
            if now < best:
                best, kept, kept_at = now, copy.deepcopy(model.state_dict()), epochs
            if now < mark - max(_GAIN * mark, _NEGLIGIBLE * first):
                mark, gained_at = now, steps
            elif steps - gained_at >= _PATIENCE:
                model.load_state_dict(kept)
                optimizer.param_groups[0]["lr"] = rate = next(rates, 0)
                gained_at, converged = steps, not rate
    model.load_state_dict(kept)
    return Stop(kept_at, converged)
