"""What a user may give as ENCODER: ``KIND:SOURCE``, a model folder, or an object."""

import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import torch

from probekit.analysis.task import Task
from probekit.encoders.architecture import NETWORKS
from probekit.encoders.vectors import VectorsEncoder
from probekit.models.encoder import Encoder, EncoderInfo, Encoding, differences, unstated_settings
from probekit.models.folder import CONFIG, SKIPTHOUGHTS, ModelFolder
from probekit.runtime.errors import InputError, check_choice, flag, unknown_name
from probekit.runtime.paths import PathLike, absolute_source, as_path
from probekit.states.encoding import describe_info
from probekit.text.sentence import Sentence


def load_encoder(
    encoder: PathLike | Encoder, *, device: torch.device, seed: int, options: Mapping[str, Any]
) -> Encoder:
    """Load ``KIND:SOURCE`` or a model folder. An ``Encoder`` is returned as it is."""
    if not isinstance(encoder, str | os.PathLike):
        if options:
            raise InputError(
                f"{', '.join(options)}: options apply only to an encoder given by name."
            )
        return encoder
    if _is_kind(encoder):
        return load_kind(str(encoder), device, seed, options)
    return _load_folder(_model_folder(encoder), device, seed, options)


def absolute_spec(spec: PathLike) -> str:
    """Spell an encoder so that it can be loaded from any folder."""
    if not _is_kind(spec):
        return absolute_source(os.fspath(spec))
    kind, colon, source = str(spec).partition(":")
    return kind + colon + absolute_source(source)


def source_paths(spec: PathLike) -> list[Path]:
    """Return what an encoder is loaded from: its own path, and that of any encoder it froze."""
    paths: list[Path] = []
    while spec:
        if not (source := str(spec).partition(":")[2] if _is_kind(spec) else spec):
            break
        if str(spec).startswith("vectors:spacy:"):
            source = str(source).removeprefix("spacy:")
        if (path := as_path(source).resolve()) in paths:
            raise InputError(f"{path} is a frozen copy of itself. Train its encoder again.")
        paths.append(path)
        if _is_kind(spec) or not (path / CONFIG).is_file():
            break
        folder = ModelFolder(path)
        spec = folder.config["encoder"]["spec"] if folder.frozen else ""
    return paths


def load_frozen(
    folder: ModelFolder, device: torch.device, encoder: PathLike | Encoder | None = None
) -> Encoder:
    """Load the encoder that a classifier was trained over, and make sure that it is the same."""
    saved = folder.config["encoder"]
    source_paths(folder.path)  # which refuses a circle
    if encoder is None and folder.has_vectors:
        encoder = VectorsEncoder(saved["info"]["name"], folder.vectors())
    if (encoder := encoder or saved["spec"]) is None:
        raise InputError(
            f"{folder.path} was trained over a Python object, {saved['info']['name']}. Pass that "
            "as `encoder` to `evaluate`; to `extract`, pass it in place of the folder."
        )
    options = _saved_options(saved) if isinstance(encoder, str | os.PathLike) else {}
    try:
        loaded = load_encoder(encoder, device=device, seed=saved["seed"], options=options)
    except InputError as error:
        raise InputError(
            f"{folder.path} needs the encoder that it froze. If that has moved, correct `spec` in "
            f"the folder's config.json. {error}"
        ) from error
    if changed := differences(saved["info"], describe_info(loaded.info)):
        raise InputError(
            f"{folder.path} was trained over another {loaded.info.name}: they differ in "
            f"{' and '.join(changed)}. Restore that encoder, or train the classifier again."
        )
    return loaded


def _saved_options(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that a frozen encoder had, those that it was too old to store included."""
    is_folder = saved["spec"] is not None and not _is_kind(saved["spec"])  # which knows its own
    return {**({} if is_folder else unstated_settings(saved["info"])), **saved["options"]}


class _Scored:
    """A frozen encoder, with the accuracy of its classifier."""

    def __init__(self, encoder: Encoder, folder: ModelFolder) -> None:
        self._encoder = encoder
        self.info: EncoderInfo = replace(encoder.info, **folder.nli())

    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        return self._encoder.encode(sentences)


def _is_kind(spec: PathLike) -> bool:
    """``KIND:`` wins over a folder of that name, and a folder wins over a bare ``KIND``."""
    if not isinstance(spec, str):
        return False
    kind, colon, _ = spec.partition(":")
    known = kind in encoder_kinds()
    return known and bool(colon or not os.path.isdir(spec))  # noqa: PTH112


def _model_folder(spec: PathLike) -> ModelFolder:
    path = as_path(spec)
    if os.path.isdir(path):  # noqa: PTH112
        return ModelFolder(path)
    if str(spec) in NETWORKS:
        raise InputError(
            f"The encoder {spec} has no weights yet. Train it with `probekit train nli --encoder "
            f"{spec}`, without --freeze, and then name the folder that this writes."
        )
    kinds = encoder_kinds()
    raise InputError(
        f"{unknown_name('encoder', str(spec).partition(':')[0], kinds)} Write it as KIND:SOURCE, "
        "such as hf:google-bert/bert-base-cased, or name a model folder that exists."
    )


def _load_folder(
    folder: ModelFolder, device: torch.device, seed: int, options: Mapping[str, Any]
) -> Encoder:
    if folder.kind == SKIPTHOUGHTS:
        return load_kind(f"skipthoughts:{folder.path}", device, seed, options)
    if unknown := [option for option in options if option != "untrained"]:
        raise InputError(f"{folder.path} takes no option {flag(unknown[0])}. Leave it out.")
    if not folder.frozen:
        from probekit.encoders import trained  # imports spaCy

        return trained.load(folder, device=device, seed=seed, **options)
    encoder, saved = load_frozen(folder, device), folder.config["encoder"]
    if options.get("untrained") and saved["spec"]:
        twin = {**_saved_options(saved), "untrained": True}
        return load_encoder(saved["spec"], device=device, seed=seed, options=twin)
    if options.get("untrained"):
        raise InputError(f"The encoder of {folder.path} has no twin. Leave out --untrained.")
    return _Scored(encoder, folder)


def encoder_kinds() -> list[str]:
    return sorted(entry_points(group="probekit.encoders").names)


def encoder_entry(kind: str) -> EntryPoint:
    return entry_points(group="probekit.encoders")[kind]


def task_entry(name: str) -> EntryPoint:
    entries = entry_points(group="probekit.tasks")
    check_choice("task", name, sorted(entries.names))
    return entries[name]


def load_kind(spec: str, device: torch.device, seed: int, options: Mapping[str, Any]) -> Encoder:
    """Load ``KIND:SOURCE``. The factory gets ``device`` and ``seed`` if it has such parameters."""
    kind, _, source = spec.partition(":")
    factory = encoder_entry(kind).load()
    signature = inspect.signature(factory)
    context = {
        k: v for k, v in {"device": device, "seed": seed}.items() if k in signature.parameters
    }
    for option in options:
        if not _accepts(signature.bind_partial, **{option: None}):
            raise InputError(f"A {kind}: encoder has no option {flag(option)}. Leave it out.")
    arguments = [source] if source else []
    if not _accepts(signature.bind, *arguments, **context, **options):
        remedy = f"Write just {kind}" if source else f"Write {kind}:SOURCE, with a name or a path"
        raise InputError(f"The encoder {spec!r} has the wrong form. {remedy}.")
    encoder: Encoder = factory(*arguments, **context, **options)
    return encoder


def load_task(spec: str) -> Task:
    """Load ``NAME`` or ``NAME:ARGUMENT``."""
    name, _, argument = spec.partition(":")
    factory = task_entry(name).load()
    arguments = [argument] if argument else []
    if not _accepts(inspect.signature(factory).bind, *arguments):
        remedy = f"Write just {name}" if argument else f"Write {name}:ARGUMENT"
        raise InputError(f"The task {spec!r} has the wrong form. {remedy}.")
    task: Task = factory(*arguments)
    return task


def _accepts(bind: Any, /, *args: object, **kwargs: object) -> bool:
    try:
        bind(*args, **kwargs)
    except TypeError:
        return False
    return True
