"""Following each chain along its values of C.

A chain moves on to its next C as soon as it is solved, without waiting for the others. It takes
its L-BFGS history along, and its first step there is a guess at the new solution.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from probekit.probes.solver.losses import Evaluation, Loss
from probekit.probes.solver.owlqn import Numbers, Search
from probekit.probes.solver.penalties import Penalty
from probekit.probes.solver.preconditioner import Preconditioner
from probekit.probes.solver.stopping import Mask, Stopping

_GROWTH = 0.3  # how fast the weights of a nearly separable class grow with log C


@torch.inference_mode()
def minimise(
    loss: Loss,
    penalty: Penalty,
    preconditioner: Preconditioner,
    start: Tensor,
    Cs: Sequence[float],
    on_pass: Callable[[int], object],
) -> tuple[Tensor, Mask]:
    """Return the solutions (chains, len(Cs), dim), and which of them converged.

    ``on_pass`` is told, before each pass over the rows, how many more models are finished.
    """
    solutions, solved = _follow(loss, penalty, preconditioner, start, np.array(Cs), on_pass)
    if start.dtype == torch.float32 and not start.is_mps:
        # With large weights, rounding in the scores can hide a real gain.
        for stage in np.flatnonzero(~solved.all(0)):
            rest = torch.as_tensor(np.flatnonzero(~solved[:, stage]), device=start.device)
            problem = loss.select(rest), penalty, preconditioner.double()
            again = solutions[rest, stage].double(), np.array([Cs[stage]])
            finer, done = _follow(*problem, *again, lambda _: on_pass(0))
            solutions[rest, stage], solved[~solved[:, stage], stage] = (
                finer[:, 0].float(),
                done[:, 0],
            )
    return solutions, solved


def _follow(
    loss: Loss,
    penalty: Penalty,
    preconditioner: Preconditioner,
    start: Tensor,
    Cs: Numbers,
    on_pass: Callable[[int], object],
) -> tuple[Tensor, Mask]:
    solutions = start.new_zeros((len(start), len(Cs), start.shape[1]))
    converged = np.zeros(solutions.shape[:2], dtype=bool)
    search = Search(loss, penalty, preconditioner, start)
    stopping = Stopping(penalty, len(start), search.rounding)
    chains, stages = np.arange(len(start)), np.zeros(len(start), dtype=int)
    while True:
        trial, outlook = search.aim(1 / Cs[stages])
        solved, over = stopping.judge(outlook)
        on_pass(int(over.sum()))
        for row in np.flatnonzero(over):
            chain, stage = chains[row], stages[row]
            solutions[chain, stage], converged[chain, stage] = search.w[row], solved[row]
            if stage + 1 < len(Cs):
                guess = _guess(solutions[chain, : stage + 1], np.log(Cs), search.at, row)
                trial[row] = penalty.confine(guess, search.w[row].sign())
        stages = stages + over
        if not (left := stages < len(Cs)).any():
            return solutions, converged
        if not left.all():
            search.keep(left)
            stopping.keep(left)
            chains, stages, over = chains[left], stages[left], over[left]
            trial = trial[torch.from_numpy(left)]
        search.step(trial, 1 / Cs[stages], guessed=over)


def _guess(solutions: Tensor, log_Cs: Numbers, at: Evaluation, row: int) -> Tensor:
    """Extend the line through a chain's last two solutions. With only one, scale it up."""
    w, steps = solutions[-1], np.diff(log_Cs[: len(solutions) + 1])
    if len(solutions) > 1:
        return w.add(w - solutions[-2], alpha=steps[-1] / steps[-2])
    separable = min(1.0, max(0.0, -float(w @ at.gradient[row] / at.value[row])))
    return w * (1 + _GROWTH * separable * float(steps[0]))
