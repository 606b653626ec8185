"""Gradient descent for the probes that are not convex, stopped by held-out training sentences.

Adam moves one copy of the weights. What is measured and kept is their running average, which has
less of the single batches' noise. docs/tasks.md has the measurements behind the settings.
"""

import copy
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from probekit.probes.settings import Schedule
from probekit.runtime.progress import progress_bar

B = TypeVar("B")
M = TypeVar("M", bound=nn.Module)


class Stop(NamedTuple):
    epochs: int  # up to the weights that are kept
    converged: bool


def descend(
    model: M,
    loss: Callable[[M, B], Tensor],
    epoch: Callable[[], Sequence[B]],
    held_out: Sequence[B],
    name: str,
    schedule: Schedule,
    *,
    rate: float | None = None,
) -> Stop:
    """Leave the model at its least held-out loss. ``loss`` adds up over a batch's examples.

    There are two stages. The second goes on from the best weights of the first, at a lower rate and
    without any dropout. So what dropout adds is kept, and what it costs can be made up.
    """
    moving = copy.deepcopy(model).train()
    model.eval()  # it holds the average
    optimizer = torch.optim.Adam(moving.parameters(), lr=rate or schedule.rate, fused=True)

    @torch.no_grad()
    def measure() -> float:
        return sum(float(loss(model, batch)) for batch in held_out)

    first_loss = best_loss = loss_at_gain = measure()
    best_weights = copy.deepcopy(model.state_dict())
    epochs = best_epoch = 0
    steps = steps_at_gain = 0
    second_stage = converged = False
    with progress_bar(name, unit="epochs") as bar:
        while not converged and (epochs < schedule.most_epochs or steps < schedule.most_steps):
            batches = epoch()
            for batch in batches:
                optimizer.zero_grad()
                loss(moving, batch).backward()  # type: ignore[no-untyped-call]
                optimizer.step()
                steps += 1
                _average(model, moving, steps, horizon=max(schedule.least_horizon, len(batches)))
            epochs += 1
            bar.update()

            held_out_loss = measure()
            if not math.isfinite(held_out_loss):
                break
            if held_out_loss < best_loss:
                best_loss = held_out_loss
                best_weights = copy.deepcopy(model.state_dict())
                best_epoch = epochs
            least_gain = max(schedule.gain * loss_at_gain, schedule.negligible * first_loss)
            if held_out_loss < loss_at_gain - least_gain:
                loss_at_gain = held_out_loss
                steps_at_gain = steps

            stalled = steps - steps_at_gain >= schedule.patience
            if stalled and second_stage:
                converged = True
            elif stalled:
                second_stage = True
                steps_at_gain = steps
                model.load_state_dict(best_weights)
                moving.load_state_dict(best_weights)
                moving.eval()
                optimizer.param_groups[0]["lr"] /= schedule.slowdown
    model.load_state_dict(best_weights)
    return Stop(best_epoch, converged)


@torch.no_grad()
def _average(average: nn.Module, moving: nn.Module, steps: int, *, horizon: int) -> None:
    """Update an exponential average over ``horizon`` steps, or over the last tenth of all."""
    share = 1 / min(horizon, 1 + steps / 10)
    for averaged, weights in zip(average.parameters(), moving.parameters(), strict=True):
        averaged.lerp_(weights, share)
