"""Loading a model and its tokenizer through transformers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from probekit.models.encoder import hash_weights
from probekit.runtime.errors import InputError
from probekit.runtime.paths import as_path

_DEFAULT_WINDOW = 512
_NO_LIMIT = 10**9  # a tokenizer without a limit reports 1e30


@dataclass(frozen=True)
class Pretrained:
    """A model of transformers, with its tokenizer."""

    model: Any
    tokenizer: Any
    window: int  # tokens in one input, the special ones included
    weights_hash: str


def load_pretrained(source: str, *, untrained: bool, seed: int) -> Pretrained:
    """Load from the hub or a folder. An ``untrained`` model keeps only its input embeddings."""
    try:
        import transformers
    except ImportError as error:
        raise InputError(
            "hf: encoders need the transformers package. Install it with "
            "`pip install 'transformers>=5'`."
        ) from error

    with _quiet(transformers.logging), torch.random.fork_rng(devices=[]):
        tokenizer, whole, missing = _from_pretrained(transformers, source)
        _check_complete(source, whole, missing)
        model = _reading_half(whole)
        if untrained:
            torch.manual_seed(seed)
            twin = _reading_half(type(whole)(whole.config))
            twin.get_input_embeddings().load_state_dict(model.get_input_embeddings().state_dict())
            model = twin

    if not getattr(tokenizer, "is_fast", False) or not _has_words(tokenizer):
        raise InputError(
            f"hf:{source} has no fast tokenizer. Save one beside the model, as tokenizer.json."
        )
    weights = (weight.detach().numpy() for weight in _used_weights(model))
    weights_hash = hash_weights(weights, tokenizer.get_vocab(), _behaviour(model, tokenizer))
    return Pretrained(model.eval(), tokenizer, _window(model, tokenizer), weights_hash)


def _from_pretrained(transformers: Any, source: str) -> tuple[Any, Any, list[str]]:
    folder = as_path(source)
    if not folder.is_dir() and (folder.exists() or source.startswith(("/", ".", "~"))):
        raise InputError(f"hf:{source}: no such folder. Name the one that holds config.json.")
    location = str(folder) if folder.is_dir() else source
    try:
        model, report = transformers.AutoModel.from_pretrained(
            location, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(location, trust_remote_code=False)
    except Exception as error:  # the hub, safetensors and tokenizers each raise their own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot load hf:{source}: {cause}. Check the name on huggingface.co and your "
            "connection, or give a folder written by save_pretrained."
        ) from error
    return tokenizer, model, list(report["missing_keys"])


def _reading_half(model: Any) -> Any:
    """A T5 that was saved without its decoder, as in sentence-transformers, is loaded with one."""
    has_both = hasattr(model, "encoder") and hasattr(model, "decoder")
    return model.get_encoder() if model.config.is_encoder_decoder or has_both else model


def _used_weights(model: Any) -> list[torch.Tensor]:
    """Leave out the pooler. No state passes through it, and it is often absent, so random."""
    return [weight for name, weight in model.named_parameters() if "pooler" not in name]


def _check_complete(source: str, whole: Any, missing: list[str]) -> None:
    used = set(map(id, _used_weights(_reading_half(whole))))
    lacking = [k for k, w in whole.named_parameters() if k in missing and id(w) in used]
    if lacking:
        raise InputError(
            f"hf:{source}: the checkpoint lacks {len(lacking)} weights, such as {lacking[0]}, "
            "which would be random. Use a complete checkpoint."
        )


def _behaviour(model: Any, tokenizer: Any) -> dict[str, Any]:
    """Return what shapes the states besides the weights, such as the heads and lowercasing."""
    config = {k: v for k, v in model.config.to_dict().items() if not k.startswith("_")}
    for key in "architectures", "dtype", "transformers_version":
        config.pop(key, None)
    pipeline = json.loads(tokenizer.backend_tokenizer.to_str())
    return {**config, "steps": [pipeline[step] for step in ("normalizer", "pre_tokenizer")]}


def _has_words(tokenizer: Any) -> bool:
    """Without tokenizer files, transformers makes up one that has only special tokens and "▁"."""
    return bool(set(tokenizer.get_vocab()) - {"▁", *tokenizer.all_special_tokens})


def _window(model: Any, tokenizer: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    if padding is not None:
        positions -= padding + 1  # RoBERTa and its kin number the positions from there
    limits = [n for n in (positions, tokenizer.model_max_length) if 0 < n < _NO_LIMIT]
    return int(min(limits, default=_DEFAULT_WINDOW))


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Hide the load report, since ``_check_complete`` judges it."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
