"""Loading again the encoder that a states file's provenance describes."""

from dataclasses import replace
from typing import Any

import torch

from probekit.encoders.loading import load_encoder
from probekit.models.encoder import Encoder
from probekit.models.identity import EncoderRecord
from probekit.models.spec import (
    HF,
    EncoderSpec,
    GivenEncoder,
    LoadedModel,
    ParsedEncoder,
    TwinOfObject,
    parse_encoder,
)
from probekit.plugins import accepted_options, encoder_entry, is_built_in
from probekit.runtime.errors import InputError, argument
from probekit.states.provenance import Provenance

_OF_SENTENCE_VECTOR = ("sentence_vector", "sentence_steps")  # settings that bear on no word's state


def recorded_encoder(
    provenance: Provenance, given: GivenEncoder | None, *, as_twin: bool
) -> ParsedEncoder:
    """Name the encoder, or the one that is given in its place, with the recorded options."""
    parsed = _recorded_spec(provenance) if given is None else parse_encoder(given, {})
    if isinstance(parsed, EncoderSpec | LoadedModel):
        spec = parsed if isinstance(parsed, EncoderSpec) else EncoderSpec(HF)
        if spec.kind is None and not (spec.path and spec.path.is_dir()):
            return parsed  # which loading refuses
        options = _options(provenance.encoder, spec)
        return replace(parsed, options={**options, "untrained": True} if as_twin else options)
    assert not isinstance(parsed, TwinOfObject)
    is_twin = parsed.info.settings.get("untrained")
    return TwinOfObject(parsed) if as_twin and not is_twin else parsed


def without_sentence_vector(parsed: ParsedEncoder) -> ParsedEncoder:
    """Let a transformer stop at the highest layer that is wanted."""
    if isinstance(parsed, LoadedModel) or (isinstance(parsed, EncoderSpec) and parsed.kind == HF):
        return replace(parsed, options={**parsed.options, "sentence_vector": "none"})
    return parsed


def describe_loaded(encoder: Encoder, recorded: EncoderRecord) -> EncoderRecord:
    """Describe the encoder. If it makes no sentence vector, it cannot differ in how it does so."""
    loaded = EncoderRecord.of(encoder.info)
    if loaded.settings.get("sentence_vector") != "none":
        return loaded
    settings = {k: v for k, v in loaded.settings.items() if k not in _OF_SENTENCE_VECTOR}
    settings |= {k: v for k, v in _settings(recorded).items() if k in _OF_SENTENCE_VECTOR}
    return loaded.replace(settings=settings)


def load_recorded(
    parsed: ParsedEncoder, provenance: Provenance, device: torch.device, *, given: bool
) -> Encoder:
    """Load it with the recorded seed. ``given`` says whether the user named it."""
    try:
        return load_encoder(parsed, device=device, seed=int(provenance.seed or 0))
    except InputError as error:
        if given:
            raise
        raise InputError(f"{_cannot_load(provenance)} {error}") from error


def may_read_tags(parsed: ParsedEncoder, provenance: Provenance) -> bool:
    """Of probekit's own encoders, only those that follow a tree read more than the words."""
    if provenance.trees is not None:
        return True
    if isinstance(parsed, EncoderSpec):
        return parsed.kind is not None and not is_built_in(encoder_entry(parsed.kind))
    return not isinstance(parsed, LoadedModel)


def _recorded_spec(provenance: Provenance) -> EncoderSpec:
    """A model on the hub is loaded at the recorded commit, wherever its branch is now."""
    encoder = provenance.encoder
    spec = EncoderSpec.parse(provenance.source or encoder.name.removeprefix("untrained "))
    is_folder = spec.path is not None and spec.path.is_dir()
    if spec.kind is None and not is_folder:
        raise InputError(_cannot_load(provenance))
    if spec.kind == HF and encoder.commit and not is_folder:
        return replace(spec, revision=encoder.commit)
    return spec


def _options(encoder: EncoderRecord, spec: EncoderSpec) -> dict[str, Any]:
    settings = _settings(encoder)
    return {name: settings[name] for name in accepted_options(spec).types if name in settings}


def _settings(encoder: EncoderRecord) -> dict[str, Any]:
    return {**encoder.unstated_settings(), **encoder.settings}


def _cannot_load(provenance: Provenance) -> str:
    name = provenance.source or provenance.encoder.name
    return (
        f"To read a corpus, the probes need their encoder, {name}, which cannot be loaded from "
        f"that name. Give it as {argument('encoder')}, or give a states file as the input."
    )
