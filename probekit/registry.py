"""Encoders and tasks by name. The built-in ones are entry points like anyone else's."""

import inspect
from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import torch

from probekit.encoder import Encoder
from probekit.errors import InputError, check_choice, flag
from probekit.task import Task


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
