"""All that a run needs to go on as if it had never stopped, in one file that holds no pickle."""

import json
import logging
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn, optim

from probekit.runtime.errors import InputError, argument
from probekit.runtime.outputs import atomic_file

_log = logging.getLogger(__name__)

Point = dict[str, float]  # one evaluation's step, epoch, training loss and dev score


@dataclass
class History:
    """How far a run has come."""

    step: int = 0
    curve: list[Point] = field(default_factory=list)
    kept: Point | None = None  # the point whose weights are kept
    loss_sum: float = 0  # since the last evaluation
    seconds: float = 0
    diverged_at_step: int | None = None


class Checkpoint:
    """``run`` describes the settings and the data. Only a run that equals it is resumed."""

    def __init__(self, path: Path, run: Mapping[str, Any], *, force: bool) -> None:
        self.path = path
        self._run = json.loads(json.dumps(run))
        self._saved: tuple[History, dict[str, Tensor]] | None = None
        try:
            self._saved = self._read() if self.path.exists() else None
        except InputError:
            if not force:
                raise
            _log.warning(
                f"{path} is not of this run, and {argument('force', True)} will replace it."
            )

    def restore(
        self, model: nn.Module, optimizer: optim.Optimizer
    ) -> tuple[History, dict[str, Tensor]]:
        """Load the model and the optimiser, and return the history and the kept weights."""
        if self._saved is None:
            return History(), {}
        history, tensors = self._saved
        self._saved = None  # which can take gigabytes
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor.clone()
        model.load_state_dict(parts["model"])
        state = {int(number): part for number, part in parts.items() if number.isdigit()}
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
        return history, parts["kept"]

    def save(
        self,
        model: nn.Module,
        optimizer: optim.Optimizer,
        history: History,
        kept: Mapping[str, Tensor],
    ) -> None:
        parts = {"model": model.state_dict(), "kept": kept, **optimizer.state_dict()["state"]}
        tensors = {
            f"{part}/{name}": tensor.cpu().contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        metadata = {
            "run": json.dumps(self._run),
            "history": json.dumps(asdict(history)),
            "checksum": _checksum(tensors),
        }
        with atomic_file(self.path) as partial:
            partial.write_bytes(safetensors.torch.save(tensors, metadata))

    def _read(self) -> tuple[History, dict[str, Tensor]]:
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata()
            run = json.loads(metadata["run"])
            history = History(**json.loads(metadata["history"]))
            checksum = metadata.get("checksum")  # version 0.1.0 wrote none
            tensors = safetensors.torch.load(self.path.read_bytes())
            if checksum is not None and checksum != _checksum(tensors):
                raise ValueError("its tensors do not match their checksum")
        except (KeyError, OSError, SafetensorError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.path} is damaged ({error}). "
                f"Use {argument('force', True)} to train from the start."
            ) from error
        differences = [key for key in {**run, **self._run} if run.get(key) != self._run.get(key)]
        if differences:
            raise InputError(
                f"{self.path} is from an unfinished run that differs in {', '.join(differences)}. "
                "Repeat that run's command to resume it, "
                f"or use {argument('force', True)} to give it up."
            )
        return history, tensors


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    """A CRC is enough to notice damage, and fast enough to take at every evaluation."""
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy(force=True).reshape(-1).data, checksum)
    return f"{checksum:08x}"
