"""``hf:NAME_OR_FOLDER``: any Hugging Face encoder or decoder with a fast tokenizer."""

from typing import Any

import torch

from probekit.encoders.hf.embedding import load_embedding
from probekit.encoders.hf.model import Transformer, TransformerOptions
from probekit.encoders.hf.pretrained import load_pretrained
from probekit.models.encoder import declares_options
from probekit.runtime.seeds import seeded


@declares_options(TransformerOptions)
def load(source: str, *, device: torch.device, seed: int, **given: Any) -> Transformer:
    """Load a model by its name on the hub, or from a folder."""
    options = TransformerOptions(**given)
    pretrained = load_pretrained(source, untrained=options.untrained, seed=seed)
    embedding = None
    if options.sentence_vector == "model":
        with seeded(seed):
            embedding = load_embedding(source, untrained=options.untrained)
    return Transformer(f"hf:{source}", pretrained, embedding, device, options)
