"""The sections ``[encoders.NAME]`` of a study file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from probekit.encoders.architecture import NETWORKS
from probekit.models.encoder import HasTwin, check_encoder
from probekit.models.spec import HF, SKIPTHOUGHTS, EncoderSpec, LoadedModel, parse_encoder
from probekit.plugins import AcceptedOptions, accepted_options
from probekit.results.study_index import CheckpointRecord, nli_scores
from probekit.runtime.errors import InputError, check_choice
from probekit.states.settings import ExtractSettings
from probekit.study.checkpoints import checkpoint_label, checkpoint_sections, lists_checkpoints
from probekit.study.inputs import Input, InputFinder
from probekit.study.objects import EncoderObject
from probekit.study.pairs import FOR_NETWORKS, find_models
from probekit.study.sections import (
    EncoderSection,
    Schema,
    TableValues,
    build,
    check_section,
    choices_of,
    listed,
    omit,
    pick,
    schema_of,
    values_of,
)
from probekit.training.nli.end_to_end import NetworkSubject
from probekit.training.nli.settings import NLISettings, ParsingSettings
from probekit.training.skipthoughts.settings import SkipThoughtsSettings

# What shapes a network. ``NETWORKS`` says which of these each one takes.
_SIZES: Schema = {
    "dim": int,
    "tracker_dim": int,
    "child_matrices": int,
    "lexical": bool,
    "relations": bool,
}
_NO_OPTIONS = AcceptedOptions(types={}, has_twin=True, seeded=False)


@dataclass(frozen=True, kw_only=True)
class EncoderSetup:
    """What a study does with one encoder."""

    source: Input | EncoderObject | str  # what to load, or the name of what to train
    training: TableValues  # the arguments of training it
    options: TableValues  # the encoder's own, such as ``pooling``
    storage: TableValues  # ``layers`` and ``dtype``
    batching: TableValues  # ``batch_size``, which is in no cache key
    features: list[str]
    frozen: TableValues | None  # the arguments of training a classifier over it
    twin: bool
    frozen_twin: TableValues | None  # those of training one over its twin
    saw_nli: bool
    seeded: bool  # whether its states depend on the seed, even when it is only loaded
    transfer_from: str | None  # the label of the encoder whose probes are also to read this one
    checkpoint: CheckpointRecord | None = None

    @property
    def has_classifier(self) -> bool:
        """Whether it is frozen or trained on pairs, or is a model folder that was."""
        if self.frozen is not None:
            return True
        if isinstance(self.source, Input):
            path = Path(self.source.value)
            return EncoderSpec.parse(self.source.value).kind is None and bool(nli_scores(path))
        return isinstance(self.source, str) and self.source != SKIPTHOUGHTS


def read_encoders(
    name: str, given: object, nli: TableValues | None, finder: InputFinder
) -> dict[str, EncoderSetup]:
    """Return a section's encoder by its label, or each of its checkpoints.

    From Python, an encoder object may stand for a section that only loads it.
    """
    if isinstance(given, str):
        raise InputError(f'expected a table of keys and values. Write load = "{given}" in it.')
    section = given if isinstance(given, Mapping) else {"load": given}
    if not lists_checkpoints(section):
        return {name: _read_encoder(section, nli, finder)}
    sections = checkpoint_sections(section)
    setups = {}
    for step, own_section in sections.items():
        setup = _read_encoder(own_section, nli, finder)
        setups[checkpoint_label(name, step)] = replace(
            setup,
            checkpoint=CheckpointRecord(series=name, step=step),
            twin=setup.twin and step == max(sections),
        )
    return setups


def _read_encoder(
    section: Mapping[str, Any], nli: TableValues | None, finder: InputFinder
) -> EncoderSetup:
    """Which keys the section may have depends on what it trains or loads, so that is read first."""
    if ("train" in section) == ("load" in section):
        raise InputError("Give either `train`, a network or skipthoughts, or `load`, any ENCODER.")
    source: Input | EncoderObject | str
    if "load" in section:
        source, accepted = _find_loadable(section["load"], finder)
        training_schema: Schema = {}
        own_schema = {"load": Any, "batch_size": int}
    else:
        source = check_section(pick(section, ["train"]), {"train": str})["train"]
        check_choice("encoder to train", source, [*NETWORKS, SKIPTHOUGHTS])
        accepted = _options_once_trained(source)
        training_schema = _training_schema(source)
        own_schema = {"train": str, **training_schema}
    schema = {**own_schema, **schema_of(EncoderSection), **accepted.types}
    values = check_section(section, schema)
    common = build(EncoderSection, values)
    if common.twin and not accepted.has_twin:
        raise InputError("this encoder has no untrained twin. Leave out `twin`.")
    twin = accepted.has_twin if common.twin is None else common.twin
    if common.frozen_twin and not twin:
        raise InputError("`frozen_twin` needs an untrained twin, and there is none. Leave it out.")
    if (common.frozen is not False or common.frozen_twin) and values.get(
        "sentence_vector"
    ) == "none":
        raise InputError("`frozen` needs sentence vectors. Leave out it or `sentence_vector`.")

    options = pick(values, accepted.types)
    storage = pick(values, ["layers", "dtype"])
    batching = omit(pick(values, ["batch_size"]), {**training_schema, **options})
    ExtractSettings(**storage, **batching)  # which checks the values
    training = pick(values, training_schema)
    if source == SKIPTHOUGHTS:
        training = _skipthoughts_training(training, options, finder)
    elif isinstance(source, str):
        training = _network_training(source, training, _needed(nli), finder)
    return EncoderSetup(
        source=source,
        training=training,
        options={key: _find_option(value, schema[key], finder) for key, value in options.items()},
        storage=storage,
        batching=batching,
        features=[str(feature_set) for feature_set in common.features],
        frozen=_frozen_training(common.frozen, nli, finder),
        twin=twin,
        frozen_twin=_frozen_training(common.frozen_twin and (common.frozen or True), nli, finder),
        saw_nli=common.saw_nli,
        seeded=accepted.seeded,
        transfer_from=common.transfer_from,
    )


def _find_loadable(
    given: Any, finder: InputFinder
) -> tuple[Input | EncoderObject, AcceptedOptions]:
    if not isinstance(given, str):
        return EncoderObject(given), _options_of_object(given)
    spec = EncoderSpec.parse(given, is_folder=finder.find)
    if spec.kind is not None:
        return finder.encoder(spec), accepted_options(spec)
    if not finder.find(given):
        raise InputError(
            f"{spec.unknown_kind()} Or name a model folder that exists, or use `train`."
        )
    folder = finder.model_folder(given)
    return folder, accepted_options(replace(spec, source=folder.value))


def _options_of_object(given: Any) -> AcceptedOptions:
    if isinstance(given, list) and any(isinstance(item, str) for item in given):
        raise InputError("`load` takes one ENCODER. List a model's under `checkpoints` instead.")
    if isinstance(parse_encoder(given, {}), LoadedModel):
        return accepted_options(EncoderSpec(HF))
    check_encoder(given)
    return replace(_NO_OPTIONS, has_twin=isinstance(given, HasTwin))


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
    schema = FOR_NETWORKS | {size: _SIZES[size] for size in default_sizes}
    if network.parses:
        schema |= schema_of(ParsingSettings)
    return schema


def _skipthoughts_training(
    own: TableValues, options: TableValues, finder: InputFinder
) -> TableValues:
    if "text" not in own:
        raise InputError("the key text is missing. Name the files or the folder to train on.")
    settings = build(SkipThoughtsSettings, own)
    if settings.variant == "uni" and options.get("backward", "aligned") != "aligned":
        raise InputError("uni-skip has no backward states. Leave out `backward`.")
    text = [finder.file(name) for name in listed(own["text"])]
    return {**find_models(omit(own, ["text"]), finder), "inputs": text}


def _network_training(
    name: str, own: TableValues, nli: TableValues, finder: InputFinder
) -> TableValues:
    shared = nli if NETWORKS[name].network.tree else omit(nli, ["trees"])
    values = find_models(_spell_out_preset({**shared, **own}), finder)
    if values.get("vectors") is None:
        raise InputError("the key vectors is missing. Add it here or under [nli].")
    arguments = values_of(values)
    settings = build(NLISettings, arguments)
    NetworkSubject.choose(name, settings.spacy, pick(arguments, _network_schema(name)))
    return values


def _frozen_training(
    given: bool | TableValues, nli: TableValues | None, finder: InputFinder
) -> TableValues | None:
    if given is False:
        return None
    own = {} if given is True else check_section(given, schema_of(NLISettings))
    values = {**omit(_needed(nli), FOR_NETWORKS), **own}
    build(NLISettings, values_of(values))
    return find_models(_spell_out_preset(values), finder)


def _spell_out_preset(values: TableValues) -> TableValues:
    """A model is then not trained again when a study names the recipe that it had written out."""
    if "preset" not in values:
        return values
    chosen = build(NLISettings, values_of(values)).hyperparameters
    return {**asdict(chosen), **omit(values, ["preset"])}


def _needed(nli: TableValues | None) -> TableValues:
    if nli is None:
        raise InputError("this encoder needs pairs to train on. Add a table [nli] that names them.")
    return nli
