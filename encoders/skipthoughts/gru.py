"""The GRU of skip-thoughts. With row vectors, and h = 0 before the first word:

    [r, u] = sigmoid(x W + b + h U)
    n      = tanh(x Wx + bx + r * (h Ux))
    h'     = u * h + (1 - u) * n

This is ``torch.nn.GRU`` with no bias on the hidden side. The released weights were trained with
these equations, which differ from the paper's in the reset and update gates. Here the input's part
is computed beforehand, once for each word type, and no step is spent on padding.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

# It is given one step's states and their places in the order of the steps, and returns new states.
StepEdit = Callable[[Tensor, slice], Tensor]


class Steps:
    """The words of some sentences, which lie end to end, in the order that a GRU takes them."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        counts = np.array(lengths)
        longest_first = np.argsort(-counts, kind="stable")
        ends = np.cumsum(counts)
        step, place = np.nonzero(np.arange(counts.max())[:, None] < counts[longest_first])
        sentences = longest_first[place]
        self.sizes: list[int] = np.bincount(step).tolist()  # the sentences that have each step
        self.sentences, self.forward, self.backward, self.first, self.last = (
            torch.as_tensor(positions, device=device)
            for positions in (
                sentences,
                (ends - counts)[sentences] + step,
                ends[sentences] - 1 - step,
                ends - counts,
                ends - 1,
            )
        )


class Gru(nn.Module):
    """Each parameter has the blocks of r, u and n, in that order."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.W = nn.Parameter(torch.zeros(3 * hidden, inputs))
        self.U = nn.Parameter(torch.zeros(3 * hidden, hidden))
        self.b = nn.Parameter(torch.zeros(3 * hidden))

    @torch.no_grad()
    def randomise(self, generator: torch.Generator) -> None:
        self.W.uniform_(-0.1, 0.1, generator=generator)
        for block in self.U.chunk(3):
            nn.init.orthogonal_(block, generator=generator)
        self.b.zero_()

    def project(self, vectors: Tensor) -> Tensor:
        return linear(vectors, self.W, self.b)

    def forward(self, projected: Tensor, steps: Steps, edit: StepEdit | None = None) -> Tensor:
        """Return the states, in the order of the steps. That is the order of ``projected`` too.

        The next step starts from what an ``edit`` returns. The gradient knows nothing of that.
        """
        states: Tensor = _Recurrence.apply(projected, self.U, steps.sizes, edit)  # type: ignore[no-untyped-call]
        return states


class _Recurrence(torch.autograd.Function):
    """Going back by hand takes one product a step, and one more for the whole gradient of U."""

    @staticmethod
    def forward(
        ctx: Any, projected: Tensor, U: Tensor, sizes: list[int], edit: StepEdit | None
    ) -> Tensor:
        inputs = projected.view(len(projected), 3, -1)
        states = projected.new_empty((len(projected), U.shape[1]))
        h = states.new_zeros((sizes[0], U.shape[1]))
        kept: list[tuple[Tensor, ...]] = []  # of each step, for the gradient
        done = 0
        for step, out in zip(torch.split(inputs, sizes), torch.split(states, sizes), strict=True):
            h = h[: len(step)]
            hU = linear(h, U).view_as(step) if done else torch.zeros_like(step)
            r, u = hU[:, :2].add_(step[:, :2]).sigmoid_().unbind(1)
            n = step[:, 2].addcmul(r, hU[:, 2]).tanh_()
            if any(ctx.needs_input_grad):
                kept.append((r, u, n, h, hU[:, 2]))
            h = torch.lerp(n, h, u, out=out)
            if edit:
                h.copy_(edit(h, slice(done, done + len(h))))
            done += len(h)
        if kept:
            ctx.sizes = sizes
            ctx.save_for_backward(*map(torch.cat, zip(*kept, strict=True)), U)
        return states

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        r, u, n, before, recalled, U = ctx.saved_tensors  # before is h, and recalled is h Ux
        into_n = (1 - u).mul_(1 - n * n)
        # How each state answers to the three blocks of h U.
        slopes = torch.stack(
            [
                (1 - r).mul_(r).mul_(into_n).mul_(recalled),
                (1 - u).mul_(u).mul_(before - n),
                r * into_n,
            ],
            dim=1,
        )
        total = gradient.clone(memory_format=torch.contiguous_format)
        steps = list(zip(*(part.split(ctx.sizes) for part in (total, slopes, u)), strict=True))
        for (late, slope, kept), (early, *_) in pairwise(reversed(steps)):
            slope.mul_(late[:, None])
            early[: len(late)].addcmul_(late, kept).addmm_(slope.flatten(1), U)
        steps[0][1].mul_(steps[0][0][:, None])
        of_U = slopes.flatten(1).T @ before
        slopes[:, 2] = into_n.mul_(total)
        return slopes.flatten(1), of_U, None, None
