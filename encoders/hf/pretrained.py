"""Loading a model and its tokenizer through transformers."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import torch

from probekit.encoders.hf.adapters import add_adapter, check_adapter
from probekit.encoders.hf.architectures import NoHeadError, check_head, language_model_class
from probekit.encoders.hf.options import TransformerOptions
from probekit.encoders.hf.repository import Repository, first_line, require
from probekit.encoders.hf.tokenizer import usable_tokenizer
from probekit.encoders.hf.weights import (
    TwinPlan,
    body_of,
    hash_model,
    is_t5_encoder,
    place,
    used_weights,
)
from probekit.runtime.errors import InputError

_DEFAULT_WINDOW = 512
_NO_LIMIT = 10**9  # a tokenizer without a limit reports 1e30


@dataclass(frozen=True, kw_only=True)
class Pretrained:
    """The body of a model of transformers, ready to run, with its fast tokenizer."""

    name: str
    model: Any
    tokenizer: Any
    window: int  # tokens in one input, the special ones included
    weights_hash: str
    origin: Mapping[str, str]  # its ``commit`` on the hub, and the ``base`` beneath an adapter
    with_head: Any = None  # the language model whose body it is, if that was asked for

    @classmethod
    def of(cls, name: str, body: Any, tokenizer: Any, origin: Mapping[str, str]) -> Self:
        """Take over a model that nobody else uses."""
        weights_hash = hash_model(body, tokenizer)
        body.config.use_cache = False  # which would keep every layer's keys and values
        body.config.return_dict = True
        return cls(
            name=name,
            model=body.eval(),
            tokenizer=tokenizer,
            window=_window(body, tokenizer),
            weights_hash=weights_hash,
            origin=origin,
        )

    @classmethod
    def of_language_model(
        cls, name: str, whole: Any, tokenizer: Any, origin: Mapping[str, str]
    ) -> Self:
        """Take over a model with its head."""
        pretrained = cls.of(name, whole.base_model, tokenizer, origin)
        whole.config.use_cache = False
        whole.config.return_dict = True
        return replace(pretrained, with_head=whole.eval())


def precision_of(model: Any) -> str:
    """Name the type that a model computes in."""
    return str(model.dtype).removeprefix("torch.")


def load_pretrained(
    repository: Repository,
    base: Repository | None,
    options: TransformerOptions,
    *,
    device: torch.device,
    seed: int,
) -> Pretrained:
    """Load a model or, if it has a ``base``, an adapter. A twin keeps only the input embeddings."""
    transformers = require("transformers")
    origin = _origin(repository, base)
    with _quiet(transformers.logging), torch.random.fork_rng(devices=[]):
        whole = _load_model(base or repository, getattr(torch, options.precision or "float32"))
        if base:
            add_adapter(repository, whole, body_of(whole))
        tokenizer = _load_tokenizer(repository, base)
        if options.untrained:
            plan = TwinPlan.of(whole)
            del whole
            body = plan.build(seed)
        else:
            body = body_of(whole)

    pretrained = Pretrained.of(repository.name, body, tokenizer, origin)
    place(repository.name, body, device)
    return pretrained


def load_with_head(
    repository: Repository,
    base: Repository | None,
    options: TransformerOptions,
    *,
    device: torch.device,
    seed: int,
) -> Pretrained:
    """Do as ``load_pretrained`` does, for a language model. Raise ``NoHeadError`` for any other."""
    transformers = require("transformers")
    origin = _origin(repository, base)
    weights = base or repository
    with _quiet(transformers.logging), torch.random.fork_rng(devices=[]):
        architecture = language_model_class(_from_pretrained(transformers.AutoConfig, weights))
        dtype = getattr(torch, options.precision or "float32")
        whole, outcome = _from_pretrained(
            architecture, weights, dtype=dtype, output_loading_info=True
        )
        _check_complete(weights, whole, whole.base_model, outcome["missing_keys"])
        if any(name in outcome["missing_keys"] for name in used_weights(whole)):
            raise NoHeadError
        check_head(repository.name, whole)
        if base:
            add_adapter(repository, whole, whole.base_model)
        tokenizer = _load_tokenizer(repository, base)
        if options.untrained:
            plan = TwinPlan.of(whole.base_model)
            del whole
            whole = plan.build_with_head(architecture, seed)

    pretrained = Pretrained.of_language_model(repository.name, whole, tokenizer, origin)
    place(repository.name, whole, device)
    return pretrained


def _origin(repository: Repository, base: Repository | None) -> dict[str, str]:
    origin = {"commit": repository.commit} if repository.commit else {}
    if base:
        check_adapter(repository)
        origin["base"] = base.pinned_name
    return origin


def _load_tokenizer(repository: Repository, base: Repository | None) -> Any:
    has_tokenizer = repository if not base or repository.has("tokenizer_config.json") else base
    tokenizer = _from_pretrained(require("transformers").AutoTokenizer, has_tokenizer)
    return usable_tokenizer(repository.name, tokenizer)


def _load_model(repository: Repository, dtype: torch.dtype) -> Any:
    transformers = require("transformers")
    config = _from_pretrained(transformers.AutoConfig, repository)
    saved_as = (config.architectures or [""])[0]
    # AutoModel would take any DPR for a question encoder, and give T5's encoder a random decoder.
    is_encoder_only = is_t5_encoder(saved_as) and not config.is_encoder_decoder
    architecture = transformers.AutoModel
    if config.model_type == "dpr" or is_encoder_only:
        architecture = getattr(transformers, saved_as, architecture)
    whole, outcome = _from_pretrained(
        architecture, repository, dtype=dtype, output_loading_info=True
    )
    _check_complete(repository, whole, body_of(whole), outcome["missing_keys"])
    return whole


def _check_complete(
    repository: Repository, whole: Any, body: Any, missing: Collection[str]
) -> None:
    used = set(map(id, used_weights(body).values()))
    lacking = [name for name, w in whole.named_parameters() if name in missing and id(w) in used]
    if lacking:
        raise InputError(
            f"{repository.name}: the checkpoint lacks {len(lacking)} weights, such as "
            f"{lacking[0]}, which would be random. Use a complete checkpoint."
        )


def _from_pretrained(loader: Any, repository: Repository, **arguments: Any) -> Any:
    if repository.commit:
        arguments["revision"] = repository.commit
    try:
        return loader.from_pretrained(repository.location, trust_remote_code=False, **arguments)
    except Exception as error:  # the hub, safetensors and tokenizers each raise their own
        raise InputError(
            f"Cannot load {repository.name}: {first_line(error)}. Check the name on huggingface.co "
            "and your connection, or give a folder written by save_pretrained."
        ) from error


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
    """Hide the load report, since what is missing is judged here."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
