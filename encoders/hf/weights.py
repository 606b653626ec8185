"""A transformer's weights: which of them count, their hash, their twin, and their devices.

Nothing here holds a second copy of them.
"""

import gc
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from probekit.encoders.hf.adapters import adapter_strengths
from probekit.encoders.hf.repository import require
from probekit.models.encoder import hash_weights
from probekit.runtime.progress import report
from probekit.runtime.seeds import seeded

_WEIGHTS_SHARE = 0.8  # of a GPU's free memory; the rest is for the batches


def body_of(whole: Any) -> Any:
    """Return the part of a model that reads the text, and so gives the states."""
    if whole.config.model_type == "dpr":
        return next(part for part in whole.modules() if type(part).__name__ == "BertModel")
    has_both = hasattr(whole, "encoder") and hasattr(whole, "decoder")
    if whole.config.is_encoder_decoder or has_both or is_t5_encoder(type(whole).__name__):
        return whole.get_encoder()
    return whole


def is_t5_encoder(architecture: str) -> bool:
    return architecture.endswith("T5EncoderModel")


def used_weights(body: nn.Module) -> dict[str, Tensor]:
    """Leave out the pooler. No state passes through it, and it is often absent, so random."""
    return {name: weight for name, weight in body.named_parameters() if "pooler" not in name}


def hash_model(body: Any, tokenizer: Any) -> str:
    """Hash the weights as they are computed with, and all else that shapes the states."""
    config = {k: v for k, v in body.config.to_dict().items() if not k.startswith("_")}
    for key in "architectures", "dtype", "transformers_version":
        config.pop(key, None)
    pipeline = json.loads(tokenizer.backend_tokenizer.to_str())
    behaviour = {**config, "steps": [pipeline[step] for step in ("normalizer", "pre_tokenizer")]}
    if strengths := adapter_strengths(body):
        behaviour["adapters"] = strengths
    return hash_weights(_arrays(body), tokenizer.get_vocab(), behaviour)


def _arrays(body: nn.Module) -> Iterator[NDArray[Any]]:
    for name, weight in used_weights(body).items():
        if weight.is_meta:  # accelerate has put it aside
            owner = body.get_submodule(name.rpartition(".")[0])
            with require("accelerate.utils").align_module_device(owner, "cpu"):
                yield _array(body.get_parameter(name))
        else:
            yield _array(weight)


def _array(weight: Tensor) -> NDArray[Any]:
    """NumPy has no bfloat16, so its bits are read as integers."""
    bits = weight.detach().view(torch.int16) if weight.dtype == torch.bfloat16 else weight
    return bits.numpy(force=True)


@dataclass(frozen=True)
class TwinPlan:
    """All that an untrained twin takes from a model, so that the rest can be let go first."""

    architecture: Any
    config: Any
    embeddings: nn.Module
    dtype: torch.dtype

    @classmethod
    def of(cls, whole: Any) -> Self:
        return cls(type(whole), whole.config, body_of(whole).get_input_embeddings(), whole.dtype)

    def build(self, seed: int) -> Any:
        """Return the twin's body. It is drawn on the CPU, so that it is the same on any device."""
        twin = body_of(self._draw(self.architecture, seed))
        twin.set_input_embeddings(self.embeddings)
        return twin

    def build_with_head(self, architecture: Any, seed: int) -> Any:
        """Return the same twin under a head, which is random but for any tied embeddings."""
        whole = self._draw(architecture, seed + 1)
        delattr(whole, whole.base_model_prefix)
        setattr(whole, whole.base_model_prefix, self.build(seed))
        whole.tie_weights()
        return whole

    def _draw(self, architecture: Any, seed: int) -> Any:
        gc.collect()
        usual = torch.get_default_dtype()
        torch.set_default_dtype(self.dtype)
        try:
            with seeded(seed):
                return architecture(self.config)
        finally:
            torch.set_default_dtype(usual)


def place(name: str, body: Any, device: torch.device) -> None:
    """Move a model to the device. One that is too large for a GPU is spread."""
    size = body.get_memory_footprint()
    if device.type != "cuda" or size <= _room(torch.cuda.current_device()):
        body.to(device)
        return
    room: dict[int | str, int] = {gpu: _room(gpu) for gpu in range(torch.cuda.device_count())}
    room["cpu"] = 2 * size  # it is there already, so all that is left over fits
    devices = spread(body, room)
    report(f"{name} is too large for one GPU, and is spread over {', '.join(devices)}.")


def spread(body: Any, room: Mapping[int | str, int]) -> list[str]:
    """Fill each device in turn with whole blocks, and name those that are used."""
    accelerate = require("accelerate")
    lists = [module for module in body.modules() if isinstance(module, nn.ModuleList)]
    blocks = {type(block).__name__ for each in lists for block in each}
    devices = accelerate.infer_auto_device_map(body, dict(room), sorted(blocks))
    accelerate.dispatch_model(body, devices, main_device=next(iter(room)))
    used = dict.fromkeys(devices.values())
    return [f"cuda:{device}" if isinstance(device, int) else device for device in used]


def _room(gpu: int) -> int:
    """What torch keeps for later use, after an earlier model, is free too."""
    free, _ = torch.cuda.mem_get_info(gpu)
    kept = torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
    return int(_WEIGHTS_SHARE * (free + kept))
