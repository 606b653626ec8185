"""A sentence-transformers model's own sentence vector, from the files that the library saves."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import normalize

from probekit.models.encoder import hash_weights
from probekit.runtime.errors import InputError, argument
from probekit.runtime.paths import as_path

_log = logging.getLogger(__name__)


def _weighted_mean(tokens: Tensor) -> Tensor:
    weights = torch.arange(1, len(tokens) + 1).to(tokens)
    return weights @ tokens / weights.sum()


_POOLINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.amax(0),
    "mean": lambda tokens: tokens.mean(0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(0) / len(tokens) ** 0.5,
    "weightedmean": _weighted_mean,
    "lasttoken": lambda tokens: tokens[-1],
}
# Older folders have a switch for each pooling. They are concatenated in this order.
_SWITCHES = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


class _UnsupportedError(Exception):
    """The model has a step that is not followed here."""


@dataclass(frozen=True, kw_only=True)
class SentenceEmbedding:
    """What the library does to a text before the transformer, and to the last layer after it."""

    prompt: str
    lowercase: bool
    max_tokens: int | None
    poolings: Sequence[str]
    steps: nn.Sequential

    def input_text(self, text: str) -> str:
        return (self.prompt + text).lower() if self.lowercase else self.prompt + text

    def pool(self, tokens: Tensor) -> Tensor:
        """Pool one input's last layer (tokens, dim), its special tokens included."""
        return torch.cat([_POOLINGS[name](tokens) for name in self.poolings])

    def describe(self) -> str:
        """Name the steps, with a digest of all else that shapes the vector."""
        names = ["+".join(self.poolings), *(type(step).__name__.lower() for step in self.steps)]
        settings = {"input": [self.prompt, self.lowercase, self.max_tokens]}
        weights = [weight.numpy(force=True) for weight in self.steps.parameters()]
        settings["activations"] = [type(module).__name__ for module in self.steps.modules()]
        return f"{' > '.join(names)} ({hash_weights(weights, settings)[:8]})"


class Dense(nn.Module):
    """Its parameters have the names that the library saves them under."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        sizes = config["in_features"], config["out_features"]
        self.linear = nn.Linear(*sizes, bias=config.get("bias", True))
        self.activation_function = _activation(config.get("activation_function", "torch.nn.Tanh"))
        self.residual: nn.Module | None = None
        if config.get("use_residual"):
            same_size = sizes[0] == sizes[1]
            self.residual = nn.Identity() if same_size else nn.Linear(*sizes, bias=False)

    def forward(self, vectors: Tensor) -> Tensor:
        output: Tensor = self.activation_function(self.linear(vectors))
        return output if self.residual is None else output + self.residual(vectors)


class LayerNorm(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config["dimension"])

    def forward(self, vectors: Tensor) -> Tensor:
        output: Tensor = self.norm(vectors)
        return output


class Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return normalize(vectors, dim=-1)


def load_embedding(source: str, *, untrained: bool) -> SentenceEmbedding | None:
    """Return the model's steps, or None if it defines none. A twin's keep their random weights."""
    files = _Files(source)
    try:
        modules = files.json("modules.json")
        return _read_embedding(files, modules, untrained) if modules else None
    except _UnsupportedError as error:
        _log.warning(
            f"hf:{source}: {error}, so the sentence vector is the mean of the words, which may not "
            f"be the model's own. To choose that, give {argument('sentence_vector', 'mean')}."
        )
        return None
    except (LookupError, OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        raise InputError(
            f"hf:{source}: its sentence-transformers files are missing or damaged ({error!r}). "
            f"Fetch the model again, or give {argument('sentence_vector', 'mean')}."
        ) from error


def _read_embedding(
    files: "_Files", modules: Sequence[Mapping[str, str]], untrained: bool
) -> SentenceEmbedding:
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    foreign = any(not module["type"].startswith("sentence_transformers.") for module in modules)
    after_pooling = {"Dense", "Dropout", "LayerNorm", "Normalize"}
    if foreign or kinds[:2] != ["Transformer", "Pooling"] or not set(kinds[2:]) <= after_pooling:
        raise _UnsupportedError(f"probekit cannot follow the steps {', '.join(kinds)}")
    transformer = files.json("sentence_bert_config.json") or {}
    whole = files.json("config_sentence_transformers.json") or {}
    pooling = files.json(f"{modules[1]['path']}/config.json")
    prompt = whole["prompts"][name] if (name := whole.get("default_prompt_name")) else ""
    if prompt and not pooling.get("include_prompt", True):
        raise _UnsupportedError("probekit cannot leave its prompt out of the pooling")
    steps = [
        _read_step(files, kind, module["path"], untrained)
        for kind, module in zip(kinds[2:], modules[2:], strict=True)
        if kind != "Dropout"
    ]
    return SentenceEmbedding(
        prompt=prompt,
        lowercase=bool(transformer.get("do_lower_case")),
        max_tokens=transformer.get("max_seq_length"),
        poolings=_poolings(pooling),
        steps=nn.Sequential(*steps).eval(),
    )


def _poolings(config: Mapping[str, Any]) -> list[str]:
    switched_on = [name for key, name in _SWITCHES.items() if config.get(key)]
    given = config.get("pooling_mode") or switched_on or "mean"
    names = [given] if isinstance(given, str) else list(given)
    if unknown := set(names) - set(_POOLINGS):
        raise _UnsupportedError(f"probekit has no pooling {unknown.pop()}")
    return names


def _read_step(files: "_Files", kind: str, folder: str, untrained: bool) -> nn.Module:
    config = files.json(f"{folder}/config.json") or {}
    for key in "module_input_name", "module_output_name":
        if config.get(key) not in (None, "sentence_embedding"):
            raise _UnsupportedError(f"its step {kind} works on {config[key]}")
    if kind == "Normalize":
        return Normalize()
    step = Dense(config) if kind == "Dense" else LayerNorm(config)
    if not untrained:
        step.load_state_dict(files.weights(folder))
    return step


def _activation(path: str) -> nn.Module:
    """Only torch's own are made, as code that ships with a model is never run."""
    kind = getattr(nn, path.rpartition(".")[2], None)
    if not (path.startswith("torch.") and isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise _UnsupportedError(f"its activation {path} is not one of torch's")
    return kind()


class _Files:
    """The files of a model, in its folder or on huggingface.co."""

    def __init__(self, source: str) -> None:
        self._source = source

    def json(self, name: str) -> Any:
        path = self._find(name)
        return None if path is None else json.loads(path.read_bytes())

    def weights(self, folder: str) -> Mapping[str, Tensor]:
        if path := self._find(f"{folder}/model.safetensors"):
            return load_file(path)
        if path := self._find(f"{folder}/pytorch_model.bin"):
            return dict(torch.load(path, map_location="cpu", weights_only=True))
        raise FileNotFoundError(f"{folder}/model.safetensors")

    def _find(self, name: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        folder = as_path(self._source)
        if folder.is_dir():
            return folder / name if (folder / name).is_file() else None
        try:
            return Path(hf_hub_download(self._source, name))
        except errors.RemoteEntryNotFoundError:
            return None
        except errors.LocalEntryNotFoundError as error:
            answer = getattr(error.__cause__, "response", None)  # a mirror's 404 arrives thus
            if answer is not None and answer.status_code == HTTPStatus.NOT_FOUND:
                return None
            known_to_be_absent = try_to_load_from_cache(self._source, name) is not None
            if known_to_be_absent or name.endswith("Normalize/config.json"):
                return None
            if name == "modules.json" and not self._source.startswith("sentence-transformers/"):
                raise _UnsupportedError(f"offline, its {name} cannot be looked for") from error
            raise FileNotFoundError(
                f"{name} is not in the cache, and the hub is offline"
            ) from error
