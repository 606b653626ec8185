"""The training loop. A step depends only on the seed and its number, so a run resumes exactly."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, pairwise
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn, optim

from probekit.runtime.errors import InputError, argument
from probekit.runtime.progress import progress_bar, report
from probekit.runtime.seeds import seeded
from probekit.training.checkpoint import Checkpoint, History
from probekit.training.curve import DevMetric
from probekit.training.recipe import OPTIMIZERS, Recipe
from probekit.training.snapshots import PendingSnapshots, snapshot_steps

_SAVE_SECONDS = 30
_UNSETTLED_STEPS = 200  # until then, batch norm's running averages still show their first values
_SETTLING_BATCHES = 20


class Objective(Protocol):
    """What the loop trains: a model, its loss on numbered examples, and its dev score."""

    @property
    def model(self) -> nn.Module: ...

    @property
    def metric(self) -> DevMetric: ...

    @property
    def size(self) -> int:
        """The number of training examples."""

    def loss(self, examples: NDArray[np.int64]) -> Tensor: ...

    def dev_score(self) -> float:
        """Return NaN if the model's outputs are not finite."""


class Trainer:
    """Call ``run``, store the model with the ``summary``, and then call ``finish``."""

    def __init__(
        self, objective: Objective, recipe: Recipe, checkpoint: Checkpoint, snapshots: int = 0
    ) -> None:
        self._objective = objective
        self._model = objective.model
        self._recipe = recipe
        self._checkpoint = checkpoint
        self._device = next(self._model.parameters()).device
        self._optimizer = _make_optimizer(self._model, recipe)
        self._history, self._kept_weights = checkpoint.restore(self._model, self._optimizer)
        # A last batch of one, which batch norm cannot take, joins the batch before it.
        self._cuts = range(recipe.batch_size, objective.size - 1, recipe.batch_size)
        self._per_epoch = len(self._cuts) + 1
        self._steps = recipe.epochs * self._per_epoch
        self._snapshot_steps = snapshot_steps(snapshots, self._steps)
        self._pending = PendingSnapshots(checkpoint.path.parent)

    def run(self) -> History:
        """Train to the end, or until the loss is not finite. The model is left as it is kept."""
        history = self._history
        next_save = time.monotonic() + _SAVE_SECONDS
        if history.step:
            report(f"Resuming at step {history.step:,} of {self._steps:,}")
        bar = progress_bar("Training", unit="steps", total=self._steps, done=history.step)
        with bar, _without_denormals():
            for examples in self._batches(history.step):
                start = time.monotonic()
                evaluated = self._is_evaluated(history.step + 1)
                finite = self._step(examples)
                if finite and evaluated:
                    finite = self._evaluate()
                if not finite:
                    history.diverged_at_step = history.step
                    break
                if history.step in self._snapshot_steps:
                    self._pending.save(history.step, self._model)
                history.seconds += time.monotonic() - start
                if evaluated or time.monotonic() > next_save:
                    next_save = self._save()
                bar.set_postfix_str(self._status(), refresh=False)
                bar.update()
        if not self._kept_weights:
            self._discard()
            raise self._diverged("That was before the first evaluation, so there is no model.")
        self._model.load_state_dict(self._kept_weights)
        return history

    @property
    def snapshots(self) -> list[int]:
        """The steps whose weights the finished run has."""
        end = self._history.diverged_at_step or math.inf
        return [step for step in self._snapshot_steps if step < end]

    @contextmanager
    def at_step(self, step: int) -> Iterator[dict[str, Any]]:
        """Give the model a snapshot's weights for a while, and say what ``metrics.json`` does."""
        self._pending.load(step, self._model)
        if step < _UNSETTLED_STEPS:
            self._settle_batch_norm()
        try:
            yield {
                "epochs": self._recipe.epochs,
                "kept_epoch": step / self._per_epoch,
                "diverged_at_step": None,
            }
        finally:
            self._model.load_state_dict(self._kept_weights)

    def summary(self) -> dict[str, Any]:
        """Return what ``metrics.json`` says of the run."""
        history = self._history
        return {
            "epochs": self._recipe.epochs,
            "kept_epoch": history.kept["epoch"] if history.kept else None,
            "diverged_at_step": history.diverged_at_step,
            "training_seconds": round(history.seconds, 1),
            "curve": history.curve,
        }

    def finish(self) -> None:
        """Once the model is stored, remove the checkpoint, and say if the run diverged."""
        self._discard()
        point = self._history.kept
        if self._history.diverged_at_step and point:
            kept = f"epoch {point['epoch']:.3g}, {self._objective.metric.show(point)}"
            folder = self._checkpoint.path.parent
            raise self._diverged(
                f"The {self._recipe.keep} checkpoint ({kept}) is kept in {folder}."
            )

    def _discard(self) -> None:
        self._checkpoint.path.unlink(missing_ok=True)
        self._pending.discard()

    @torch.no_grad()
    def _settle_batch_norm(self) -> None:
        """Measure the statistics afresh, on the first batches of the run."""
        norms = [module for module in self._model.modules() if isinstance(module, nn.BatchNorm1d)]
        momenta = [norm.momentum for norm in norms]
        for norm in norms:
            norm.reset_running_stats()
            norm.momentum = None  # which is a plain mean
        self._model.train()
        with seeded(self._recipe.seed, self._device):
            for examples in islice(self._batches(0), _SETTLING_BATCHES):
                self._objective.loss(examples)
        for norm, momentum in zip(norms, momenta, strict=True):
            norm.momentum = momentum

    def _diverged(self, outcome: str) -> InputError:
        return InputError(
            f"Training diverged at step {self._history.diverged_at_step:,}: the loss or the "
            f"weights stopped being finite. {outcome} Train again with a lower {argument('lr')}."
        )

    def _save(self) -> float:
        """Return when to save next. A large model is saved less often, as that takes longer."""
        start = time.monotonic()
        self._checkpoint.save(self._model, self._optimizer, self._history, self._kept_weights)
        now = time.monotonic()
        return now + max(_SAVE_SECONDS, 20 * (now - start))

    def _batches(self, taken: int) -> Iterator[NDArray[np.int64]]:
        """Yield the examples of each step after those that were ``taken``."""
        first_epoch, done = divmod(taken, self._per_epoch)
        for epoch in range(first_epoch, self._recipe.epochs):
            random = np.random.default_rng([self._recipe.seed, epoch])
            order = random.permutation(self._objective.size)
            bounds = pairwise([0, *self._cuts, len(order)])
            skipped = done if epoch == first_epoch else 0
            for start, stop in islice(bounds, skipped, None):
                yield order[start:stop]

    def _is_evaluated(self, step: int) -> bool:
        return step % self._per_epoch == 0 or step % self._recipe.eval_every == 0

    def _step(self, examples: NDArray[np.int64]) -> bool:
        """Take one step of descent, and tell whether the loss was finite."""
        history = self._history
        for group in self._optimizer.param_groups:
            group["lr"] = self._recipe.rate(history.step / self._steps)
        history.step += 1
        seed = np.random.SeedSequence(self._recipe.seed, spawn_key=[history.step])
        self._model.train()
        with seeded(int(seed.generate_state(1)[0]), self._device):
            loss = self._objective.loss(examples)
        value = loss.item()
        if not math.isfinite(value):
            return False
        self._optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        if self._recipe.clip:
            nn.utils.clip_grad_norm_(self._model.parameters(), self._recipe.clip, foreach=True)
        self._optimizer.step()
        history.loss_sum += value
        return True

    def _evaluate(self) -> bool:
        """Add a point to the curve, and tell whether the score and the weights were finite."""
        history = self._history
        metric = self._objective.metric
        weights = self._model.state_dict()
        score = self._objective.dev_score()
        if not math.isfinite(score) or not all(w.isfinite().all() for w in weights.values()):
            return False
        epoch = history.step / self._per_epoch
        loss = self._recent_loss()
        point = {"step": history.step, "epoch": epoch, "loss": loss, metric.key: score}
        history.curve.append(point)
        history.loss_sum = 0
        is_best = history.kept is None or metric.improves(point, on=history.kept)
        if is_best or self._recipe.keep == "last":
            history.kept = point
            self._kept_weights = {name: tensor.clone() for name, tensor in weights.items()}
        report(f"Epoch {epoch:5.2f}: loss {loss:.4f}, {metric.show(point)}")
        return True

    def _recent_loss(self) -> float:
        history = self._history
        steps = history.step - (history.curve[-1]["step"] if history.curve else 0)
        return history.loss_sum / steps if steps else history.curve[-1]["loss"]

    def _status(self) -> str:
        status = f"loss {self._recent_loss():.3f}"
        if self._history.curve:
            status += f", {self._objective.metric.show(self._history.curve[-1])}"
        return status


def _make_optimizer(model: nn.Module, recipe: Recipe) -> optim.Optimizer:
    kind = getattr(optim, OPTIMIZERS[recipe.optimizer])
    optimizer: optim.Optimizer = kind(
        model.parameters(), lr=recipe.lr, weight_decay=recipe.weight_decay, foreach=True
    )
    return optimizer


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Weight decay drives unused weights into the denormal range, where many CPUs crawl."""
    flushed = bool(torch.tensor(1e-30) * 1e-10 == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(flushed)
