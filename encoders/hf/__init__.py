"""``hf:NAME_OR_FOLDER``: any Hugging Face encoder or decoder, named or already loaded."""

from typing import Any

import torch

from probekit.encoders.hf.embedding import SentenceEmbedding, load_embedding
from probekit.encoders.hf.language.model import LanguageTransformer
from probekit.encoders.hf.model import Transformer
from probekit.encoders.hf.options import TransformerOptions
from probekit.encoders.hf.pretrained import load_pretrained, load_with_head
from probekit.encoders.hf.repository import Repository
from probekit.models.encoder import declares_options
from probekit.models.spec import HF, EncoderSpec
from probekit.runtime.seeds import seeded


@declares_options(TransformerOptions)
def load(
    source: str, *, device: torch.device, seed: int, revision: str | None = None, **given: Any
) -> Transformer:
    """Load a model or a LoRA adapter by its name on the hub, or from a folder."""
    options = TransformerOptions(**given)
    repository = Repository.open(EncoderSpec(HF, source, revision=revision))
    base = repository.open_base()
    pretrained = load_pretrained(repository, base, options, device=device, seed=seed)
    return Transformer(pretrained, _embedding(repository, base, options, seed), options)


def load_language(spec: EncoderSpec, *, device: torch.device, seed: int) -> LanguageTransformer:
    """Do as ``load`` does, but keep the model's head. Raise ``NoHeadError`` if it has none."""
    options = TransformerOptions.of(spec.options)
    repository = Repository.open(spec)
    base = repository.open_base()
    pretrained = load_with_head(repository, base, options, device=device, seed=seed)
    return LanguageTransformer(pretrained, _embedding(repository, base, options, seed), options)


def _embedding(
    repository: Repository, base: Repository | None, options: TransformerOptions, seed: int
) -> SentenceEmbedding | None:
    if options.sentence_vector != "model":
        return None
    has_steps = repository if base is None or repository.has("modules.json") else base
    with seeded(seed):
        return load_embedding(has_steps, untrained=options.untrained)
