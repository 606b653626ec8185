"""The training loop. A step depends only on the seed and its number, so a run resumes exactly."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from probekit.progress import progress_bar, report
from probekit.seeds import seeded
from probekit.training.checkpoint import Checkpoint, History
from probekit.training.recipe import Recipe

_SAVE_SECONDS = 30


class Job(Protocol):
    @property
    def model(self) -> nn.Module: ...

    @property
    def size(self) -> int:
        """The number of training examples."""

    def loss(self, examples: NDArray[np.int64]) -> Tensor: ...

    def dev_accuracy(self) -> float:
        """Return NaN if the model's outputs are not finite."""


class Trainer:
    def __init__(self, job: Job, recipe: Recipe, checkpoint: Checkpoint) -> None:
        self._job, self._recipe, self._checkpoint = job, recipe, checkpoint
        self._device = next(job.model.parameters()).device
        self._optimizer = recipe.make_optimizer(job.model.parameters())
        self._history, self._kept = checkpoint.restore(job.model, self._optimizer)
        # A last batch of one, which batch norm cannot take, joins the batch before it.
        self._cuts = range(recipe.batch_size, job.size - 1, recipe.batch_size)
        self._per_epoch = len(self._cuts) + 1
        self._steps = recipe.epochs * self._per_epoch

    def run(self) -> History:
        """Train to the end, or until the loss is not finite. The model is left as it is kept."""
        history, saved = self._history, time.monotonic()
        if history.step:
            report(f"Resuming at step {history.step:,} of {self._steps:,}")
        bar = progress_bar("Training", unit="steps", total=self._steps, done=history.step)
        with bar, _without_denormals():
            for examples in self._batches():
                start = time.monotonic()
                due = self._is_evaluated(history.step + 1)
                if not self._step(examples) or (due and not self._evaluate()):
                    history.diverged_at_step = history.step
                    break
                history.seconds += time.monotonic() - start
                if due or time.monotonic() - saved > _SAVE_SECONDS:
                    self._checkpoint.save(self._job.model, self._optimizer, history, self._kept)
                    saved = time.monotonic()
                bar.set_postfix_str(self._status(), refresh=False)
                bar.update()
        if self._kept:
            self._job.model.load_state_dict(self._kept)
        return history

    def _batches(self) -> Iterator[NDArray[np.int64]]:
        first, done = divmod(self._history.step, self._per_epoch)
        for epoch in range(first, self._recipe.epochs):
            order = np.random.default_rng([self._recipe.seed, epoch]).permutation(self._job.size)
            yield from np.split(order, self._cuts)[done if epoch == first else 0 :]

    def _is_evaluated(self, step: int) -> bool:
        return step % self._per_epoch == 0 or step % self._recipe.eval_every == 0

    def _step(self, examples: NDArray[np.int64]) -> bool:
        history = self._history
        for group in self._optimizer.param_groups:
            group["lr"] = self._recipe.rate(history.step / self._steps)
        history.step += 1
        seed = np.random.SeedSequence(self._recipe.seed, spawn_key=[history.step])
        self._job.model.train()
        with seeded(int(seed.generate_state(1)[0]), self._device):
            loss = self._job.loss(examples)
        if not math.isfinite(value := loss.item()):
            return False
        self._optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._optimizer.step()
        history.loss_sum += value
        return True

    def _evaluate(self) -> bool:
        history, weights = self._history, self._job.model.state_dict()
        accuracy = self._job.dev_accuracy()
        if math.isnan(accuracy) or not all(w.isfinite().all() for w in weights.values()):
            return False
        epoch, loss = history.step / self._per_epoch, self._recent_loss()
        point = {"step": history.step, "epoch": epoch, "loss": loss, "dev_accuracy": accuracy}
        history.curve.append(point)
        history.loss_sum = 0
        best = history.kept is None or accuracy > history.kept["dev_accuracy"]
        if best or self._recipe.keep == "last":
            history.kept, self._kept = point, {k: w.clone() for k, w in weights.items()}
        report(f"Epoch {epoch:5.2f}: loss {loss:.4f}, dev accuracy {accuracy:.2%}")
        return True

    def _recent_loss(self) -> float:
        history = self._history
        steps = history.step - (history.curve[-1]["step"] if history.curve else 0)
        return history.loss_sum / steps if steps else history.curve[-1]["loss"]

    def _status(self) -> str:
        dev = [f", dev {point['dev_accuracy']:.2%}" for point in self._history.curve[-1:]]
        return f"loss {self._recent_loss():.3f}{''.join(dev)}"


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Weight decay drives unused weights into the denormal range, where many CPUs crawl."""
    flushed = bool(torch.tensor(1e-30) * 1e-10 == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(flushed)
