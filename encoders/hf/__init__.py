"""``hf:NAME_OR_FOLDER``: any Hugging Face encoder or decoder with a fast tokenizer."""

from typing import get_args

import torch

from probekit.encoders.hf.checkpoint import load_checkpoint
from probekit.encoders.hf.embedding import load_embedding
from probekit.encoders.hf.model import Pooling, SentenceVector, Spacing, Transformer
from probekit.runtime.errors import check_choice
from probekit.runtime.seeds import seeded


def load(
    source: str,
    *,
    device: torch.device,
    seed: int,
    untrained: bool = False,
    pooling: Pooling = "mean",
    spacing: Spacing = "written",
    bos: bool = True,
    sentence_vector: SentenceVector = "model",
) -> Transformer:
    check_choice("pooling", pooling, get_args(Pooling))
    check_choice("spacing", spacing, get_args(Spacing))
    check_choice("sentence vector", sentence_vector, get_args(SentenceVector))
    checkpoint = load_checkpoint(source, untrained=untrained, seed=seed)
    embedding = None
    if sentence_vector == "model":
        with seeded(seed):
            embedding = load_embedding(source, untrained=untrained)
    return Transformer(
        f"hf:{source}",
        checkpoint,
        embedding,
        device,
        pooling=pooling,
        spacing=spacing,
        bos=bos,
        sentence_vector=sentence_vector,
    )
