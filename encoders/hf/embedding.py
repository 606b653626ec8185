"""A sentence-transformers model's own sentence vector, from the files that the library saves."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn.functional import normalize

from probekit.encoders.hf.repository import NotCachedError, Repository
from probekit.models.encoder import hash_weights
from probekit.runtime.errors import InputError, argument

_log = logging.getLogger(__name__)
_MODULES = "modules.json"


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
        settings: dict[str, list[Any]] = {"input": [self.prompt, self.lowercase, self.max_tokens]}
        weights = [weight.numpy(force=True) for weight in self.steps.parameters()]
        settings["activations"] = [type(module).__name__ for module in self.steps.modules()]
        if sizes := [step.size for step in self.steps if isinstance(step, Truncate)]:
            settings["size"] = sizes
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


class Truncate(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors[:, : self.size]


class LoadedSteps:
    """A ``SentenceTransformer`` in memory, seen as the files that it would save."""

    def __init__(self, name: str, model: Any) -> None:
        self.name = name
        self._steps = {str(number): step for number, step in enumerate(model)}
        self._files = {
            _MODULES: [
                {"path": path, "type": f"{type(step).__module__}.{type(step).__name__}"}
                for path, step in self._steps.items()
            ],
            "sentence_bert_config.json": {
                "max_seq_length": model.max_seq_length,
                "do_lower_case": model[0].do_lower_case,
            },
            "config_sentence_transformers.json": {
                "prompts": model.prompts,
                "default_prompt_name": model.default_prompt_name,
                "truncate_dim": model.truncate_dim,
            },
        }

    def json(self, file: str) -> Any:
        if file in self._files:
            return self._files[file]
        step = self._step_of(file)
        return step.get_config_dict() if hasattr(step, "get_config_dict") else None

    def weights(self, safetensors: str, older: str) -> Mapping[str, Tensor]:
        return dict(self._step_of(safetensors).state_dict())

    def _step_of(self, file: str) -> Any:
        return self._steps[file.partition("/")[0]]


Files = Repository | LoadedSteps


def load_embedding(files: Files, *, untrained: bool) -> SentenceEmbedding | None:
    """Return the model's steps, or None if it defines none. A twin's keep their random weights."""
    try:
        modules = _json_if_known(files, _MODULES)
        return _read_embedding(files, modules, untrained) if modules else None
    except _UnsupportedError as error:
        _log.warning(
            f"{files.name}: {error}, so the sentence vector is the mean of the words, which may "
            f"not be the model's own. To choose that, give {argument('sentence_vector', 'mean')}."
        )
        return None
    except (LookupError, OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        raise InputError(
            f"{files.name}: its sentence-transformers files are missing or damaged ({error!r}). "
            f"Fetch the model again, or give {argument('sentence_vector', 'mean')}."
        ) from error


def _read_embedding(
    files: Files, modules: Sequence[Mapping[str, str]], untrained: bool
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
    if whole.get("truncate_dim"):
        steps.append(Truncate(whole["truncate_dim"]))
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


def _read_step(files: Files, kind: str, folder: str, untrained: bool) -> nn.Module:
    config = _json_if_known(files, f"{folder}/config.json") or {}
    for key in "module_input_name", "module_output_name":
        if config.get(key) not in (None, "sentence_embedding"):
            raise _UnsupportedError(f"its step {kind} works on {config[key]}")
    if kind == "Normalize":
        return Normalize()
    step = Dense(config) if kind == "Dense" else LayerNorm(config)
    if not untrained:
        weights = files.weights(f"{folder}/model.safetensors", f"{folder}/pytorch_model.bin")
        step.load_state_dict(weights)
    return step


def _activation(path: str) -> nn.Module:
    """Only torch's own are made, as code that ships with a model is never run."""
    kind = getattr(nn, path.rpartition(".")[2], None)
    if not (path.startswith("torch.") and isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise _UnsupportedError(f"its activation {path} is not one of torch's")
    return kind()


def _json_if_known(files: Files, name: str) -> Any:
    """Offline, a file that few models have is taken to be absent if it is not in the cache."""
    try:
        return files.json(name)
    except NotCachedError as error:
        if name.endswith("Normalize/config.json"):
            return None
        if name == _MODULES and not files.name.startswith("hf:sentence-transformers/"):
            raise _UnsupportedError(f"offline, its {name} cannot be looked for") from error
        raise
