"""The sections ``[nli]`` and ``[encoders.NAME]`` of a study file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from probekit.encoders.architecture import NETWORKS, TREE_SOURCES
from probekit.models.spec import SKIPTHOUGHTS, EncoderSpec
from probekit.plugins import AcceptedOptions, accepted_options
from probekit.runtime.errors import InputError, check_choice
from probekit.states.writer import DTYPES
from probekit.study.inputs import Input, InputFinder
from probekit.study.sections import (
    EncoderSection,
    PairsSection,
    Schema,
    Values,
    build,
    check_section,
    choices_of,
    listed,
    omit,
    pick,
    schema_of,
)
from probekit.text.spacy_models import DEFAULT_MODEL
from probekit.training.nli.end_to_end import NetworkSubject
from probekit.training.nli.settings import NetworkSettings, NLISettings, ParsingSettings
from probekit.training.skipthoughts.settings import SkipThoughtsSettings

# The keys of [nli] that reach every network, and no frozen encoder.
_FOR_NETWORKS: Schema = {**schema_of(NetworkSettings), "dim": int}
_NO_OPTIONS = AcceptedOptions(types={}, has_twin=True, seeded=False)


@dataclass(frozen=True, kw_only=True)
class EncoderSetup:
    """What a study does with one encoder."""

    source: Input | str  # what to load, or the name of what to train
    training: Values  # the arguments of training it
    options: Values  # the encoder's own, such as ``pooling``
    storage: Values  # ``layers`` and ``dtype``
    features: list[str]
    frozen: Values | None  # the arguments of training a classifier over it
    twin: bool
    seeded: bool  # whether its states depend on the seed, even when it is only loaded


def read_nli(section: object, finder: InputFinder) -> Values:
    """Return the arguments of ``train_nli`` that all encoders share, and ``pairs``."""
    schema = {**schema_of(PairsSection), **_FOR_NETWORKS, **schema_of(NLISettings)}
    values = check_section(section, schema)
    pairs = build(PairsSection, values)
    build(NLISettings, values)
    network = build(NetworkSettings, values)
    if network.trees is not None:
        check_choice("source of trees", network.trees, TREE_SOURCES)
    names = {"train": pairs.train, "dev": pairs.dev, "test": pairs.test}
    files = {split: finder.file(name) for split, name in names.items() if name is not None}
    return {**_find_models(values, finder), **files}


def read_encoder(section: object, nli: Values | None, finder: InputFinder) -> EncoderSetup:
    """Which keys the section may have depends on what it trains or loads, so that is read first."""
    if not isinstance(section, Mapping) or ("train" in section) == ("load" in section):
        raise InputError("Give either `train`, a network or skipthoughts, or `load`, any ENCODER.")
    way = "train" if "train" in section else "load"
    name = check_section(pick(section, [way]), {way: str})[way]

    source: Input | str
    if way == "load":
        source, accepted = _find_loadable(name, finder)
        training_schema: Schema = {}
    else:
        check_choice("encoder to train", name, [*NETWORKS, SKIPTHOUGHTS])
        source = name
        accepted = _options_once_trained(name)
        training_schema = _training_schema(name)
    schema = {way: str, **schema_of(EncoderSection), **training_schema, **accepted.types}
    values = check_section(section, schema)
    common = build(EncoderSection, values)
    if "dtype" in values:
        check_choice("dtype", values["dtype"], DTYPES)
    if common.twin and not accepted.has_twin:
        raise InputError(f"{name} has no untrained twin. Leave out `twin`.")

    training = pick(values, training_schema)
    options = pick(values, accepted.types)
    if way == "train" and name == SKIPTHOUGHTS:
        training = _skipthoughts_training(training, options, finder)
    elif way == "train":
        training = _network_training(name, training, _needed(nli), finder)
    return EncoderSetup(
        source=source,
        training=training,
        options={key: _find_option(value, schema[key], finder) for key, value in options.items()},
        storage=pick(values, ["layers", "dtype"]),
        features=[str(feature_set) for feature_set in common.features],
        frozen=_frozen_training(common.frozen, nli, finder),
        twin=accepted.has_twin if common.twin is None else common.twin,
        seeded=accepted.seeded,
    )


def _find_loadable(given: str, finder: InputFinder) -> tuple[Input, AcceptedOptions]:
    spec = EncoderSpec.parse(given, is_folder=finder.find)
    if spec.kind is not None:
        return finder.encoder(spec), accepted_options(spec)
    if not finder.find(given):
        raise InputError(
            f"{spec.unknown_kind()} Or name a model folder that exists, or use `train`."
        )
    folder = finder.model_folder(given)
    return folder, accepted_options(replace(spec, source=folder.value))


def _find_option(value: Any, annotation: Any, finder: InputFinder) -> Any:
    """A plug-in's option may name a file. One of a fixed set of choices never does."""
    if isinstance(value, str) and value not in choices_of(annotation) and finder.find(value):
        return finder.file(value)
    return value


def _options_once_trained(name: str) -> AcceptedOptions:
    if name != SKIPTHOUGHTS:
        return _NO_OPTIONS
    accepted = accepted_options(EncoderSpec(SKIPTHOUGHTS))
    return replace(accepted, types=omit(accepted.types, ["variant"]))  # which goes to training


def _training_schema(name: str) -> Schema:
    if name == SKIPTHOUGHTS:
        return {**schema_of(SkipThoughtsSettings), "text": str | list[str]}
    return {**_network_schema(name), **schema_of(NLISettings)}


def _network_schema(name: str) -> Schema:
    network, default_sizes = NETWORKS[name]
    schema = _FOR_NETWORKS | {key: type(default) for key, default in default_sizes.items()}
    if network.parses:
        schema |= schema_of(ParsingSettings)
    return schema


def _skipthoughts_training(own: Values, options: Values, finder: InputFinder) -> Values:
    if "text" not in own:
        raise InputError("the key text is missing. Name the files or the folder to train on.")
    settings = build(SkipThoughtsSettings, own)
    if settings.variant == "uni" and options.get("backward", "aligned") != "aligned":
        raise InputError("uni-skip has no backward states. Leave out `backward`.")
    text = [finder.file(name) for name in listed(own["text"])]
    return {**_find_models(omit(own, ["text"]), finder), "inputs": text}


def _network_training(name: str, own: Values, nli: Values, finder: InputFinder) -> Values:
    shared = nli if NETWORKS[name].network.tree else omit(nli, ["trees"])
    values = _find_models({**shared, **own}, finder)
    if values.get("vectors") is None:
        raise InputError("the key vectors is missing. Add it here or under [nli].")
    arguments = _as_arguments(values)
    settings = build(NLISettings, arguments)
    NetworkSubject.choose(name, settings.spacy, pick(arguments, _network_schema(name)))
    return values


def _frozen_training(
    given: bool | Values, nli: Values | None, finder: InputFinder
) -> Values | None:
    if given is False:
        return None
    own = {} if given is True else check_section(given, schema_of(NLISettings))
    values = {**omit(_needed(nli), _FOR_NETWORKS), **own}
    build(NLISettings, _as_arguments(values))
    return _find_models(values, finder)


def _needed(nli: Values | None) -> Values:
    if nli is None:
        raise InputError("this encoder needs pairs to train on. Add a table [nli] that names them.")
    return nli


def _find_models(values: Values, finder: InputFinder) -> Values:
    """Turn the names of the spaCy model and of the word vectors into inputs."""
    values = {"spacy": DEFAULT_MODEL, **values}  # even the default's version belongs in a cache key
    if isinstance(values["spacy"], str):
        values["spacy"] = finder.spacy(values["spacy"])
    if isinstance(values.get("vectors"), str):
        values["vectors"] = finder.vectors(values["vectors"])
    return values


def _as_arguments(values: Values) -> Values:
    return {key: item.value if isinstance(item, Input) else item for key, item in values.items()}
