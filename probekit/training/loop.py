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
from torch import Tensor, nn

from probekit.runtime.errors import InputError
from probekit.runtime.progress import progress_bar, report
from probekit.runtime.seeds import seeded
from probekit.training.checkpoint import Checkpoint, History
from probekit.training.measure import Measure
from probekit.training.recipe import Recipe

_SAVE_SECONDS = 30


class Job(Protocol):
    @property
    def model(self) -> nn.Module: ...

    @property
    def measure(self) -> Measure: ...

    @property
    def size(self) -> int:
        """The number of training examples."""

    def loss(self, examples: NDArray[np.int64]) -> Tensor: ...

    def dev_score(self) -> float:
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
        history, next_save = self._history, time.monotonic() + _SAVE_SECONDS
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
                if due or time.monotonic() > next_save:
                    next_save = self._save()
                bar.set_postfix_str(self._status(), refresh=False)
                bar.update()
        if not self._kept:
            self._checkpoint.path.unlink(missing_ok=True)
            raise self._diverged("That was before the first evaluation, so there is no model.")
        self._job.model.load_state_dict(self._kept)
        return history

    def record(self) -> dict[str, Any]:
        """Return what ``metrics.json`` says of the run."""
        history = self._history
        return {
            "epochs": self._recipe.epochs,
            "kept_epoch": history.kept and history.kept["epoch"],
            "diverged_at_step": history.diverged_at_step,
            "training_seconds": round(history.seconds, 1),
            "curve": history.curve,
        }

    def finish(self) -> None:
        """Once the model is stored, remove the checkpoint, and say if the run diverged."""
        self._checkpoint.path.unlink(missing_ok=True)
        if self._history.diverged_at_step and (point := self._history.kept):
            kept = f"epoch {point['epoch']:.3g}, {self._job.measure.show(point)}"
            folder = self._checkpoint.path.parent
            raise self._diverged(
                f"The {self._recipe.keep} checkpoint ({kept}) is kept in {folder}."
            )

    def _diverged(self, outcome: str) -> InputError:
        return InputError(
            f"Training diverged at step {self._history.diverged_at_step:,}: the loss or the "
            f"weights stopped being finite. {outcome} Train again with a lower --lr."
        )

    def _save(self) -> float:
        """Return when to save next. A large model is saved less often, as that takes longer."""
        start = time.monotonic()
        self._checkpoint.save(self._job.model, self._optimizer, self._history, self._kept)
        now = time.monotonic()
        return now + max(_SAVE_SECONDS, 20 * (now - start))

    def _batches(self) -> Iterator[NDArray[np.int64]]:
        first, done = divmod(self._history.step, self._per_epoch)
        for epoch in range(first, self._recipe.epochs):
            order = np.random.default_rng([self._recipe.seed, epoch]).permutation(self._job.size)
            bounds = pairwise([0, *self._cuts, len(order)])
            for start, stop in islice(bounds, done if epoch == first else 0, None):
                yield order[start:stop]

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
        if self._recipe.clip:
            nn.utils.clip_grad_norm_(self._job.model.parameters(), self._recipe.clip, foreach=True)
        self._optimizer.step()
        history.loss_sum += value
        return True

    def _evaluate(self) -> bool:
        history, weights = self._history, self._job.model.state_dict()
        score, measure = self._job.dev_score(), self._job.measure
        if not math.isfinite(score) or not all(w.isfinite().all() for w in weights.values()):
            return False
        epoch, loss = history.step / self._per_epoch, self._recent_loss()
        point = {"step": history.step, "epoch": epoch, "loss": loss, measure.key: score}
        history.curve.append(point)
        history.loss_sum = 0
        best = history.kept is None or measure.sign * (score - history.kept[measure.key]) > 0
        if best or self._recipe.keep == "last":
            history.kept, self._kept = point, {k: w.clone() for k, w in weights.items()}
        report(f"Epoch {epoch:5.2f}: loss {loss:.4f}, {measure.show(point)}")
        return True

    def _recent_loss(self) -> float:
        history = self._history
        steps = history.step - (history.curve[-1]["step"] if history.curve else 0)
        return history.loss_sum / steps if steps else history.curve[-1]["loss"]

    def _status(self) -> str:
        dev = [f", {self._job.measure.show(point)}" for point in self._history.curve[-1:]]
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
