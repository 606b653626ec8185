"""From what a user gives as ENCODER to an ``Encoder``: a kind, a model folder, or an object."""

import os
from dataclasses import replace
from pathlib import Path
from typing import cast

import torch

from probekit.encoders.architecture import NETWORKS
from probekit.encoders.hf import load_language
from probekit.encoders.hf.architectures import NoHeadError
from probekit.encoders.hf.loaded import adopt, adopt_language
from probekit.encoders.vectors import VectorsEncoder
from probekit.models.config import FrozenConfig, FrozenEncoderRecord, SkipThoughtsConfig
from probekit.models.edits import ScoresText
from probekit.models.encoder import Encoder, EncoderInfo, Redescribed, twin_of, unwrapped
from probekit.models.folder import CONFIG, ModelFolder
from probekit.models.identity import EncoderRecord
from probekit.models.language import (
    HasMethods,
    LanguageModel,
    RedescribedLanguageModel,
    check_methods,
)
from probekit.models.spec import (
    HF,
    SKIPTHOUGHTS,
    VECTORS,
    EncoderSpec,
    GivenEncoder,
    LoadedModel,
    ParsedEncoder,
    TwinOfObject,
    parse_encoder,
)
from probekit.plugins import load_kind
from probekit.runtime.errors import InputError, argument
from probekit.runtime.paths import as_path


def load_encoder(encoder: ParsedEncoder, *, device: torch.device, seed: int) -> Encoder:
    """Make an ``Encoder`` of what ``parse_encoder`` gave. One that is so already is returned."""
    if isinstance(encoder, LoadedModel):
        return adopt(encoder, device=device, seed=seed)
    if isinstance(encoder, TwinOfObject):
        return twin_of(encoder.encoder, seed)
    if not isinstance(encoder, EncoderSpec):
        return encoder
    if encoder.kind is None:
        return _load_folder(encoder, device, seed)
    return load_kind(encoder, device=device, seed=seed)


def load_language_model(
    encoder: ParsedEncoder, *, method: str | None = None, device: torch.device, seed: int
) -> LanguageModel | None:
    """Do as ``load_encoder`` does, but keep the language-model head. Return None if there is none.

    ``method`` is that of its ``log_probabilities``. By default it is the first that the model has.
    """
    try:
        model = _load_with_head(encoder, device, seed)
    except NoHeadError:
        return None
    if method is not None:
        check_methods(model, [method])
        cast(HasMethods, unwrapped(model)).method = method
    return model


def _load_with_head(encoder: ParsedEncoder, device: torch.device, seed: int) -> LanguageModel:
    if isinstance(encoder, LoadedModel):
        return adopt_language(encoder, device=device, seed=seed)
    if isinstance(encoder, EncoderSpec):
        if encoder.kind == HF and encoder.source:
            return load_language(encoder, device=device, seed=seed)
        if encoder.kind in (None, SKIPTHOUGHTS, VECTORS):
            raise NoHeadError
    loaded = load_encoder(encoder, device=device, seed=seed)
    inner = unwrapped(loaded)
    if not isinstance(inner, ScoresText):
        raise NoHeadError
    model = cast(LanguageModel, inner)
    return model if inner is loaded else RedescribedLanguageModel(model, loaded.info)


def source_paths(encoder: ParsedEncoder) -> list[Path]:
    """Return what an encoder is loaded from: its own path, and that of any encoder it froze."""
    paths: list[Path] = []
    spec = encoder if isinstance(encoder, EncoderSpec) else None
    while spec is not None and spec.path is not None:
        path = spec.path.resolve()
        if path in paths:
            raise InputError(f"{path} is a frozen copy of itself. Train its encoder again.")
        paths.append(path)
        if spec.kind is not None or not (path / CONFIG).is_file():
            break
        config = ModelFolder(path).configuration
        spec = config.encoder.parsed_spec() if isinstance(config, FrozenConfig) else None
    return paths


def load_frozen(
    folder: ModelFolder, device: torch.device, encoder: GivenEncoder | None = None
) -> Encoder:
    """Load the encoder that a classifier was trained over, and make sure that it is the same.

    ``encoder`` stands in for the one that the folder names.
    """
    config = folder.configuration
    assert isinstance(config, FrozenConfig)
    saved = config.encoder
    source_paths(EncoderSpec.parse(folder.path))  # which refuses a circle
    if encoder is None and config.stores_vectors:
        encoder = VectorsEncoder(saved.info.name, folder.vectors())
    if encoder is None and saved.spec is None:
        raise InputError(
            f"{folder.path} was trained over a Python object, {saved.info.name}. Pass that "
            "as `encoder` to `evaluate`; to `extract`, pass it in place of the folder."
        )
    parsed = _frozen_spec(saved) if encoder is None else parse_encoder(encoder, {})
    assert parsed is not None
    if isinstance(parsed, EncoderSpec | LoadedModel):
        parsed = replace(parsed, options=saved.options_in_force())
    try:
        loaded = load_encoder(parsed, device=device, seed=saved.seed)
    except InputError as error:
        raise InputError(
            f"{folder.path} needs the encoder that it froze. If that has moved, correct `spec` in "
            f"the folder's config.json. {error}"
        ) from error
    if changed := saved.info.differences(EncoderRecord.of(loaded.info)):
        raise InputError(
            f"{folder.path} was trained over another {loaded.info.name}: they differ in "
            f"{' and '.join(changed)}. Restore that encoder, or train the classifier again."
        )
    return loaded


def _frozen_spec(saved: FrozenEncoderRecord) -> EncoderSpec | None:
    """A model on the hub is loaded at the commit that was frozen, wherever its branch is now."""
    spec = saved.parsed_spec()
    if spec is None or spec.kind != HF or saved.info.commit is None:
        return spec
    is_folder = spec.path is not None and spec.path.is_dir()
    return spec if is_folder else replace(spec, revision=saved.info.commit)


def _load_folder(spec: EncoderSpec, device: torch.device, seed: int) -> Encoder:
    folder = _open_folder(spec)
    config = folder.configuration
    if isinstance(config, SkipThoughtsConfig):
        as_kind = EncoderSpec(SKIPTHOUGHTS, str(folder.path), spec.options)
        return load_kind(as_kind, device=device, seed=seed)
    for option in spec.options:
        if option != "untrained":
            raise InputError(f"{folder.path} takes no option {argument(option)}. Leave it out.")
    untrained = spec.options.get("untrained", False)
    if not isinstance(config, FrozenConfig):
        from probekit.encoders import trained  # imports spaCy

        return trained.load(folder, device=device, seed=seed, untrained=untrained)
    encoder = load_frozen(folder, device)  # for a twin too, since this checks that it is the same
    if untrained:
        del encoder  # or both would be in memory at once
        twin = load_encoder(_twin_spec(folder, config.encoder), device=device, seed=seed)
        return Redescribed(twin, _named_as_frozen(twin.info, config.encoder))
    return Redescribed(
        encoder, folder.with_accuracy(_named_as_frozen(encoder.info, config.encoder))
    )


def _named_as_frozen(info: EncoderInfo, saved: FrozenEncoderRecord) -> EncoderInfo:
    """A model that was loaded by its commit keeps the name that the user gave it."""
    return info if saved.info.commit is None else replace(info, name=saved.info.name)


def _open_folder(spec: EncoderSpec) -> ModelFolder:
    path = as_path(spec.source)
    if os.path.isdir(path):  # noqa: PTH112
        return ModelFolder(path)
    if spec.source in NETWORKS:
        raise InputError(
            f"The encoder {spec} has no weights yet. Train it with `probekit train nli --encoder "
            f"{spec}`, without {argument('freeze')}, and then name the folder that this writes."
        )
    raise InputError(
        f"{spec.unknown_kind()} Write it as KIND:SOURCE, such as hf:google-bert/bert-base-cased, "
        "or name a model folder that exists."
    )


def _twin_spec(folder: ModelFolder, saved: FrozenEncoderRecord) -> EncoderSpec:
    spec = _frozen_spec(saved)
    if spec is None:
        raise InputError(
            f"The encoder of {folder.path} has no twin. Leave out {argument('untrained')}."
        )
    return replace(spec, options={**spec.options, "untrained": True})
