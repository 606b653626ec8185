"""``hf:NAME_OR_FOLDER``: any Hugging Face encoder or decoder with a fast tokenizer."""

import torch

from probekit.encoders.hf.checkpoint import load_checkpoint
from probekit.encoders.hf.model import POOLINGS, Transformer
from probekit.errors import check_choice


def load(
    source: str,
    *,
    device: torch.device,
    seed: int,
    untrained: bool = False,
    pooling: str = "mean",
) -> Transformer:
    check_choice("pooling", pooling, POOLINGS)
    checkpoint = load_checkpoint(source, untrained=untrained, seed=seed)
    return Transformer(f"hf:{source}", checkpoint, device, pooling=pooling)
