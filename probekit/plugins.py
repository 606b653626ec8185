"""The entry points that name encoders and tasks, and how their factories are called."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from importlib.metadata import EntryPoint, entry_points
from typing import Any, get_type_hints

import torch

from probekit.analysis.choosing import NamedTask
from probekit.analysis.task import Task
from probekit.models.config import FrozenConfig, SkipThoughtsConfig
from probekit.models.encoder import DeclaresOptions, Encoder
from probekit.models.folder import ModelFolder
from probekit.models.spec import ENCODER_GROUP, SKIPTHOUGHTS, EncoderSpec
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.runtime.paths import as_path

_TASK_GROUP = "probekit.tasks"
_NOT_OPTIONS = ("device", "seed", "untrained", "output", "force")  # which a study sets by itself


def encoder_entry(kind: str) -> EntryPoint:
    """Return the entry point of one of the ``encoder_kinds``."""
    return entry_points(group=ENCODER_GROUP)[kind]


def task_entry(name: str) -> EntryPoint:
    """Return a task's entry point, or refuse a name that has none."""
    entries = entry_points(group=_TASK_GROUP)
    check_choice("task", name, sorted(entries.names))
    return entries[name]


def is_built_in(entry: EntryPoint) -> bool:
    """Tell probekit's own encoders and tasks from a third party's."""
    return entry.module.partition(".")[0] == "probekit"


def split_task_name(spec: str) -> tuple[str | None, str]:
    """Split ``NAME=TASK`` into the name for the tables, or None, and the task.

    An ``=`` after a colon belongs to the task's argument, as in ``labels:a=b.txt``.
    """
    name, equals, task = spec.partition("=")
    if not equals or ":" in name:
        return None, spec
    if not name.strip() or not name.isprintable() or not task:
        raise InputError(
            f"The task {spec!r} has the wrong form. To name a task, write NAME=TASK, as in "
            "number=feats:Number."
        )
    return name, task


def load_task(spec: str) -> Task:
    """Load ``TASK`` or ``TASK:ARGUMENT``. Either may have ``NAME=`` in front."""
    own_name, unnamed = split_task_name(spec)
    name, _, given = unnamed.partition(":")
    factory = task_entry(name).load()
    arguments = [given] if given else []
    if not _accepts(inspect.signature(factory).bind, *arguments):
        remedy = f"Write just {name}" if given else f"Write {name}:ARGUMENT"
        raise InputError(f"The task {spec!r} has the wrong form. {remedy}.")
    task: Task = factory(*arguments)
    return task if own_name is None else NamedTask(own_name, task)


def load_kind(spec: EncoderSpec, *, device: torch.device, seed: int) -> Encoder:
    """Call the factory of ``KIND:SOURCE``, with ``device`` and ``seed`` if it takes those."""
    kind = spec.kind
    assert kind is not None, "a model folder has no factory"
    factory = encoder_entry(kind).load()
    signature = inspect.signature(factory)
    for option in spec.options:
        if not _has_option(factory, option):
            raise InputError(f"A {kind}: encoder has no option {argument(option)}. Leave it out.")
    offered: dict[str, Any] = {"device": device, "seed": seed}
    context = {name: value for name, value in offered.items() if name in signature.parameters}
    if spec.revision is not None:
        context["revision"] = spec.revision
    arguments = [spec.source] if spec.source else []
    if not _accepts(signature.bind, *arguments, **context, **spec.options):
        remedy = f"just {kind}" if spec.source else f"{kind}:SOURCE, with a name or a path"
        raise InputError(f"The encoder {str(spec)!r} has the wrong form. Write {remedy}.")
    encoder: Encoder = factory(*arguments, **context, **spec.options)
    return encoder


@dataclass(frozen=True, kw_only=True)
class AcceptedOptions:
    """What an encoder can be asked for."""

    types: dict[str, Any]  # of each option but ``untrained``; a Literal lists its choices
    has_twin: bool  # whether it takes ``untrained``
    seeded: bool  # whether its states may depend on the seed, even when it is no twin


def accepted_options(spec: EncoderSpec) -> AcceptedOptions:
    """Find out what an encoder takes without loading it, so that a study can be checked first."""
    if spec.kind is None:
        return _options_of_folder(ModelFolder(as_path(spec.source)))
    entry = encoder_entry(spec.kind)
    factory = entry.load()
    parameters = inspect.signature(factory).parameters
    if isinstance(factory, DeclaresOptions):
        types = get_type_hints(factory.options_class)
    else:
        types = {name: _type_of(p) for name, p in parameters.items() if p.default is not p.empty}
    return AcceptedOptions(
        types={name: kind for name, kind in types.items() if name not in _NOT_OPTIONS},
        has_twin="untrained" in types or "untrained" in parameters,
        seeded="seed" in parameters and not is_built_in(entry),
    )


def _options_of_folder(folder: ModelFolder) -> AcceptedOptions:
    config = folder.configuration
    if isinstance(config, SkipThoughtsConfig):
        return accepted_options(EncoderSpec(SKIPTHOUGHTS))
    has_twin = not isinstance(config, FrozenConfig) or "untrained" in config.encoder.info.settings
    return AcceptedOptions(types={}, has_twin=has_twin, seeded=False)


def _type_of(parameter: inspect.Parameter) -> Any:
    unknown = parameter.annotation is parameter.empty or isinstance(parameter.annotation, str)
    return Any if unknown else parameter.annotation


def _has_option(factory: Callable[..., Encoder], option: str) -> bool:
    if isinstance(factory, DeclaresOptions):
        return option in (field.name for field in fields(factory.options_class))
    return _accepts(inspect.signature(factory).bind_partial, **{option: None})


def _accepts(bind: Callable[..., object], /, *args: object, **kwargs: object) -> bool:
    try:
        bind(*args, **kwargs)
    except TypeError:
        return False
    return True
