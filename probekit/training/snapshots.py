"""The weights at log-spaced steps of a run, kept on disk until each becomes a model folder."""

import shutil
from pathlib import Path

import numpy as np
import safetensors.torch
from safetensors import SafetensorError
from torch import nn

from probekit.runtime.errors import InputError, argument
from probekit.runtime.outputs import atomic_file

_PENDING = ".probekit-snapshots"


def snapshot_steps(count: int, steps: int) -> list[int]:
    """Spread so many steps evenly on a log scale, from the first to the last."""
    if count > steps:
        raise InputError(
            f"{argument('snapshots', count)} is more than the run's {steps:,} steps. "
            "Ask for fewer, or train for longer."
        )
    spaced = np.geomspace(steps, 1, count)[::-1].round()
    return [max(int(step), number) for number, step in enumerate(spaced, start=1)]


class PendingSnapshots:
    """They outlast an interruption, so that a resumed run has those from before it."""

    def __init__(self, model_folder: Path) -> None:
        self._folder = model_folder / _PENDING

    def save(self, step: int, model: nn.Module) -> None:
        weights = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
        with atomic_file(self._path(step)) as partial:
            partial.write_bytes(safetensors.torch.save(weights))

    def load(self, step: int, model: nn.Module) -> None:
        path = self._path(step)
        try:
            model.load_state_dict(safetensors.torch.load(path.read_bytes()))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"{path} is missing or damaged ({error}). Remove the run's checkpoint.safetensors, "
                "and train from the start."
            ) from error

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, step: int) -> Path:
        return self._folder / f"step-{step}.safetensors"
