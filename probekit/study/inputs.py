"""What a study takes from outside, each with a digest of its content."""

import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import EntryPoint, distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from probekit.encoders.loading import source_paths
from probekit.models.config import SkipThoughtsConfig
from probekit.models.folder import ModelFolder
from probekit.models.spec import (
    HF,
    SKIPTHOUGHTS,
    VECTORS,
    EncoderSpec,
    VectorsSpec,
    is_spelt_as_path,
)
from probekit.plugins import encoder_entry, is_built_in, split_task_name, task_entry
from probekit.runtime.datasets import locate
from probekit.runtime.errors import InputError
from probekit.runtime.paths import DATA_PREFIX, as_path
from probekit.study.snapshots import Snapshot, hash_files, hash_json

_TASKS_ON_FILES = ("labels",)  # the argument of any other built-in task is a word or a number

# A trained classifier outlives probekit's versions, so the key of the built-in encoder beneath it
# holds an edition instead. Change an encoder's edition only when its sentence vectors change.
_FIRST_EDITION = "0.1.0"
_EDITIONS = {HF: "the text as written, and the model's own sentence vector"}


@dataclass(frozen=True)
class Input:
    value: str  # as a command takes it, from any folder
    digest: str
    snapshots: Sequence[Snapshot] = field(default=(), compare=False)  # of the files in the digest


@dataclass(frozen=True)
class ObjectInput:
    """An encoder or a task that was given as a Python object."""

    value: Any
    digest: str = field(compare=False)

    @classmethod
    def unique(cls, value: Any) -> Self:
        """For an object whose content cannot be known. No stored step has its digest."""
        return cls(value, uuid.uuid4().hex)


class InputFinder:
    """Finds what a study names. A relative path starts at the study's own folder."""

    def __init__(self, base: Path) -> None:
        self._base = base.absolute()
        self._found: dict[Path, Input] = {}

    def file(self, given: str) -> Input:
        """A file, a folder, a member of a zip archive, or ``data:NAME``."""
        path = self.find(given)
        if path is None:
            raise self._missing(given)
        return self._at(path)

    def find(self, given: str) -> Path | None:
        """Return the path that a string names, if it names one."""
        if given.startswith(DATA_PREFIX):
            return locate(given.removeprefix(DATA_PREFIX))
        path = self._base / as_path(given)
        return path if given and (path.exists() or _archive(path)) else None

    def spacy(self, name: str) -> Input:
        """A spaCy model: a folder, or an installed package."""
        if path := self.find(name):
            model = self._at(path)
            digest = hash_json([model.digest, _versions("spacy")])
            return Input(model.value, digest, model.snapshots)
        self._refuse_stray(name)
        return Input(name, hash_json([name, _versions(name), _versions("spacy")]))

    def vectors(self, given: str) -> Input:
        """A file of word vectors, or ``spacy:MODEL``."""
        spec = VectorsSpec.parse(given)
        if not spec.from_spacy:
            return self.file(given)
        model = self.spacy(spec.source)
        return replace(model, value=str(replace(spec, source=model.value)))

    def model_folder(self, given: str) -> Input:
        """A model folder, with any encoder that it froze and the spaCy model that it uses."""
        folder = self.file(given)
        path = Path(folder.value)
        _, *beneath = source_paths(EncoderSpec.parse(path))
        frozen = [self._at(source) for source in beneath if source.exists()]
        config = ModelFolder(path).configuration
        parser = "" if isinstance(config, SkipThoughtsConfig) else config.encoder.spacy
        versions = [_versions(parser), _versions("spacy")] if parser else []
        digest = hash_json([folder.digest, [part.digest for part in frozen], versions])
        return Input(folder.value, digest, _snapshots([folder, *frozen]))

    def encoder(self, spec: EncoderSpec) -> Input:
        """``KIND:SOURCE``. A model on the hub is known only by its name, until it is pinned."""
        assert spec.kind is not None, "a model folder has no kind"
        if spec.kind == VECTORS:
            parts = [self.vectors(spec.source)]
        else:
            parts = self._files_or_names(spec.source)
        if _names_a_path(spec) and not self.find(spec.source):
            raise self._missing(spec.source)
        source = _plug_in(encoder_entry(spec.kind), parts)
        return replace(source, value=str(replace(spec, source=source.value)))

    def task(self, given: str) -> Input:
        """``[NAME=]KIND:ARGUMENT``. In ``column:misc``, ``misc`` is never taken for a folder."""
        shown_as, task = split_task_name(given)
        kind, colon, argument = task.partition(":")
        entry = task_entry(kind)
        if is_built_in(entry) and kind not in _TASKS_ON_FILES:
            return Input(given, hash_json(given))
        found = _plug_in(entry, self._files_or_names(argument))
        value = kind + colon + found.value
        if shown_as is None:
            return replace(found, value=value)
        return Input(f"{shown_as}={value}", hash_json([shown_as, found.digest]), found.snapshots)

    def _files_or_names(self, argument: str) -> list[Input]:
        """``A+B`` has two parts. One that names no file is known only by how it is written."""
        parts = []
        for name in [argument] if self.find(argument) else argument.split("+"):
            if self.find(name):
                parts.append(self.file(name))
            else:
                self._refuse_stray(name)
                parts.append(Input(name, name))
        return parts

    def _missing(self, given: str) -> InputError:
        return InputError(f"{self._base / as_path(given)} does not exist. Check the path.")

    def _refuse_stray(self, name: str) -> None:
        """A loader would find such a path, but its content would not count in the cache."""
        if name and os.path.exists(name):  # noqa: PTH110
            raise InputError(
                f"{name} is in the working folder, but a study's paths start at {self._base}. "
                "Give the path from there."
            )

    def _at(self, path: Path) -> Input:
        if path not in self._found:
            snapshot = Snapshot.take(_archive(path) or path)
            digest = hash_json(["" if path.is_dir() else path.name, snapshot.digest])
            self._found[path] = Input(str(path), digest, [snapshot])
        return self._found[path]


def _names_a_path(spec: EncoderSpec) -> bool:
    """Tell whether the source can only be a path. What a third party's is, only its code knows."""
    if spec.kind == HF:
        return is_spelt_as_path(spec.source)
    return spec.kind == SKIPTHOUGHTS and bool(spec.source)


def _plug_in(entry: EntryPoint, parts: Sequence[Input]) -> Input:
    """Join the parts of a plug-in's argument. The digest covers the plug-in too."""
    digest = hash_json([entry.name, _code(entry), [part.digest for part in parts]])
    return Input("+".join(part.value for part in parts), digest, _snapshots(parts))


def _snapshots(parts: Sequence[Input]) -> list[Snapshot]:
    return [snapshot for part in parts for snapshot in part.snapshots]


def _archive(path: Path) -> Path | None:
    return next((p for p in path.parents if p.suffix.lower() == ".zip" and p.is_file()), None)


def _versions(package: str) -> list[str]:
    return sorted({found.version for found in distributions(name=package)})


def _code(entry: EntryPoint) -> list[str]:
    """Someone's plug-in can change while its version stays, so its package's code counts too."""
    if is_built_in(entry):
        return [_EDITIONS.get(entry.name, _FIRST_EDITION), hash_files([])]
    version = entry.dist.version if entry.dist else ""
    spec = find_spec(entry.module.partition(".")[0])
    if spec is None:
        return [version, hash_files([])]
    files = [
        file
        for folder in spec.submodule_search_locations or ()
        for file in Path(folder).rglob("*.py")
    ]
    return [version, hash_files(sorted(files) or [Path(str(spec.origin))])]
