"""The tables ``[nli]`` and ``[encoders.NAME]`` of a study file."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from probekit.api.train_nli import train_nli
from probekit.api.train_skipthoughts import train_skipthoughts
from probekit.encoders import skipthoughts
from probekit.encoders.architecture import NETWORKS, Architecture
from probekit.encoders.skipthoughts.model import VARIANTS
from probekit.models.folder import SKIPTHOUGHTS, ModelFolder
from probekit.plugins import encoder_entry, encoder_kinds
from probekit.runtime.errors import InputError, check_choice, unknown_name
from probekit.states.writer import DTYPES
from probekit.study.inputs import Input, Inputs, is_built_in
from probekit.study.sections import Types, checked, choices_of, listed, option_types, pick
from probekit.text.readers.snli import LABELS
from probekit.text.spacy_models import DEFAULT_MODEL
from probekit.training.recipe import Recipe, require
from probekit.training.skipthoughts.settings import Settings, choose_settings

Values = dict[str, Any]

_RECIPE = option_types(train_nli, without=("test", "freeze"))
_NETWORK: Types = {"vectors": str, "dim": int, "input_dropout": float, "trees": str}
_FILES = ("train", "dev", "test")
_TEXT_FORMATS = ("prose", "lines", "tokens")
_COMMON: Types = {
    "features": list[str | int],
    "layers": list[str | int],
    "dtype": str,
    "frozen": bool | dict[str, Any],
    "twin": bool,
}
_ONE_WAY = "Give either `train`, a network or skipthoughts, or `load`, any ENCODER."


@dataclass(frozen=True, kw_only=True)
class Encoder:
    source: Input | str  # what to load, or the name of what to train
    training: Values
    options: Values  # the encoder's own, such as ``pooling``
    storage: Values  # ``layers`` and ``dtype``
    features: list[str]
    frozen: Values | None  # the recipe of a classifier over it
    twin: bool
    seeded: bool  # whether its states depend on the seed, even when it is only loaded


def read_nli(table: Any, inputs: Inputs) -> Values:
    types = {**dict.fromkeys(_FILES, str), "pairs": PositiveInt, **_NETWORK, **_RECIPE}
    values = checked(table, types, required=("train", "dev"))
    _check_recipe(values)
    files = {split: inputs.file(values[split]) for split in _FILES if split in values}
    return {**_with_inputs(values, inputs), **files}


def read_encoder(table: Any, nli: Values | None, inputs: Inputs) -> Encoder:
    if not isinstance(table, Mapping) or ("train" in table) == ("load" in table):
        raise InputError(_ONE_WAY)
    way = "train" if "train" in table else "load"
    name = checked(pick(table, [way]), {way: str})[way]
    source: Input | str = name
    if way == "load":
        source, options, has_twin, seeded = _loadable(name, inputs)
        training: Types = {}
    else:
        check_choice("encoder to train", name, [*NETWORKS, SKIPTHOUGHTS])
        has_twin, seeded, (training, options) = True, False, _trainable(name)
    values = checked(table, {way: str, **_COMMON, **training, **options})
    check_choice("dtype", values.get("dtype", DTYPES[0]), DTYPES)
    if values.get("twin") and not has_twin:
        raise InputError(f"{name} has no untrained twin. Leave out `twin`.")
    settings = pick(values, training)
    if way == "train" and name == SKIPTHOUGHTS:
        settings = _skip_training(settings, inputs)
        if settings.get("variant") == "uni" and values.get("backward", "aligned") != "aligned":
            raise InputError("uni-skip has no backward states. Leave out `backward`.")
    elif way == "train":
        settings = _network_training(name, settings, _needed(nli), inputs)
    return Encoder(
        source=source,
        training=settings,
        options={
            key: _option(value, options[key], inputs)
            for key, value in pick(values, options).items()
        },
        storage=pick(values, ["layers", "dtype"]),
        features=list(map(str, values.get("features", []))),
        frozen=_frozen(values.get("frozen", False), nli, inputs),
        twin=values.get("twin", has_twin),
        seeded=seeded,
    )


def _option(value: Any, annotation: Any, inputs: Inputs) -> Any:
    """A plug-in's option may name a file. One of a fixed set of choices never does."""
    if isinstance(value, str) and value not in choices_of(annotation) and inputs.find(value):
        return inputs.file(value)
    return value


def _loadable(spec: str, inputs: Inputs) -> tuple[Input, Types, bool, bool]:
    """Return the input, its options, whether it has a twin, and whether it takes a seed."""
    kind, colon, _ = spec.partition(":")
    if kind in encoder_kinds() and (colon or not inputs.find(spec)):
        entry = encoder_entry(kind)
        factory = entry.load()
        takes = inspect.signature(factory).parameters
        seeded = "seed" in takes and not is_built_in(entry)
        return inputs.plug_in(spec, entry), option_types(factory), "untrained" in takes, seeded
    if not inputs.find(spec):
        error = unknown_name("encoder", kind, encoder_kinds())
        raise InputError(f"{error} Or name a model folder that exists, or use `train`.")
    source = inputs.model_folder(spec)
    folder = ModelFolder(Path(source.value))
    options = option_types(skipthoughts.load) if folder.kind == SKIPTHOUGHTS else {}
    has_twin = not folder.frozen or "untrained" in folder.config["encoder"]["info"]["settings"]
    return source, options, has_twin, False


def _trainable(name: str) -> tuple[Types, Types]:
    """Return the options of training, and those of extraction."""
    if name == SKIPTHOUGHTS:
        training = {**option_types(train_skipthoughts), "vectors": str, "text": str | list[str]}
        return training, option_types(skipthoughts.load, without=("variant",))
    own: Types = {key: type(default) for key, default in NETWORKS[name][1].items()}
    if NETWORKS[name][0].parses:
        own["transition_weight"] = float
    return {**_NETWORK, **own, **_RECIPE}, {}


def _skip_training(values: Values, inputs: Inputs) -> Values:
    if "text" not in values:
        raise InputError("the key text is missing. Name the files or the folder to train on.")
    check_choice("variant", values.get("variant", "combine"), VARIANTS)
    check_choice("format of running text", values.get("format", "prose"), _TEXT_FORMATS)
    sizes = pick(values, [field.name for field in fields(Settings)])
    choose_settings(values.get("preset", "small"), **sizes).recipe(values.get("eval_every", 1), 0)
    text = [inputs.file(name) for name in listed(values.pop("text"))]
    return {**_with_inputs(values, inputs), "inputs": text}


def _network_training(name: str, own: Values, nli: Values, inputs: Inputs) -> Values:
    network, sizes = NETWORKS[name]
    shared = {key: value for key, value in nli.items() if key != "trees" or network.tree}
    values = _with_inputs({**shared, **own}, inputs)
    if "vectors" not in values:
        raise InputError("the key vectors is missing. Add it here or under [nli].")
    Architecture.choose(name, DEFAULT_MODEL, values.get("trees"), **pick(values, sizes))
    _check_recipe(values)
    return values


def _frozen(given: bool | Values, nli: Values | None, inputs: Inputs) -> Values | None:
    if given is False:
        return None
    own = {} if given is True else checked(given, _RECIPE)
    values = {key: value for key, value in _needed(nli).items() if key not in _NETWORK} | own
    _check_recipe(values)
    return _with_inputs(values, inputs)


def _needed(nli: Values | None) -> Values:
    if nli is None:
        raise InputError("this encoder needs pairs to train on. Add a table [nli] that names them.")
    return nli


def _check_recipe(values: Values) -> None:
    defaults = {name: p.default for name, p in inspect.signature(train_nli).parameters.items()}
    given = {"input_dropout": 0, "transition_weight": 0, "trees": "spacy", **defaults, **values}
    Recipe(**pick(given, [field.name for field in fields(Recipe)]))
    check_choice("initialisation", given["init"], ["thesis", "torch"])
    check_choice("source of trees", given["trees"], ["spacy", "file"])
    require("hidden", given["hidden"], given["hidden"] >= 1, "at least 1")
    for key in "dropout", "input_dropout":
        require(key.replace("_", "-"), given[key], 0 <= given[key] < 1, "at least 0 and below 1")
    weight = given["transition_weight"]
    require("transition-weight", weight, 0 <= weight < math.inf, "at least 0")
    if given["labels"] and sorted(given["labels"]) != sorted(LABELS):
        raise InputError(f"labels must be {', '.join(LABELS)}, in the order of 0, 1 and 2.")


def _with_inputs(values: Values, inputs: Inputs) -> Values:
    values = {"spacy": DEFAULT_MODEL, **values}
    for key, find in ("spacy", inputs.spacy), ("vectors", inputs.vectors):
        if isinstance(values.get(key), str):
            values[key] = find(values[key])
    return values
