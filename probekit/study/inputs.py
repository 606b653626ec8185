"""What a study takes from outside, each with a digest of its content."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, distributions
from importlib.util import find_spec
from pathlib import Path

from probekit.models.folder import ModelFolder
from probekit.plugins import source_paths
from probekit.runtime.errors import InputError
from probekit.runtime.paths import as_path
from probekit.study.datasets import locate
from probekit.study.snapshots import Snapshot, hash_files, hash_json

_DATA = "data:"
_TASKS_ON_FILES = ("labels",)  # the argument of any other built-in task is a word or a number

# A trained classifier outlives probekit's versions, so the key of the built-in encoder beneath it
# holds a revision instead. Change an encoder's revision only when its sentence vectors change.
_FIRST_REVISION = "0.1.0"
_REVISIONS = {"hf": "the text as written, and the model's own sentence vector"}


@dataclass(frozen=True)
class Input:
    value: str  # as a command takes it, from any folder
    digest: str
    snapshots: Sequence[Snapshot] = field(default=(), compare=False)  # of the files in the digest


class Inputs:
    """Finds what a study names. A relative path starts at the study's own folder."""

    def __init__(self, base: Path) -> None:
        self._base = base.absolute()
        self._found: dict[Path, Input] = {}

    def file(self, given: str) -> Input:
        """A file, a folder, a member of a zip archive, or ``data:NAME``."""
        if not (path := self.find(given)):
            raise InputError(f"{self._base / as_path(given)} does not exist. Check the path.")
        return self._at(path)

    def find(self, given: str) -> Path | None:
        if given.startswith(_DATA):
            return locate(given.removeprefix(_DATA))
        path = self._base / as_path(given)
        return path if given and (path.exists() or _archive(path)) else None

    def spacy(self, name: str) -> Input:
        if path := self.find(name):
            model = self._at(path)
            digest = hash_json([model.digest, _versions("spacy")])
            return Input(model.value, digest, model.snapshots)
        self._refuse_stray(name)
        return Input(name, hash_json([name, _versions(name), _versions("spacy")]))

    def vectors(self, given: str) -> Input:
        if not given.startswith("spacy:"):
            return self.file(given)
        model = self.spacy(given.removeprefix("spacy:"))
        return Input(f"spacy:{model.value}", model.digest, model.snapshots)

    def model_folder(self, given: str) -> Input:
        folder = self.file(given)
        frozen = [self._at(path) for path in source_paths(folder.value)[1:] if path.exists()]
        parser = ModelFolder(Path(folder.value)).config["encoder"].get("spacy") or ""
        versions = [_versions(parser), _versions("spacy")] if parser else []
        digest = hash_json([folder.digest, [part.digest for part in frozen], versions])
        return Input(folder.value, digest, _snapshots([folder, *frozen]))

    def task(self, spec: str, entry: EntryPoint) -> Input:
        """``column:misc`` names a column, even beside a folder ``misc``."""
        if is_built_in(entry) and entry.name not in _TASKS_ON_FILES:
            return Input(spec, hash_json(spec))
        return self.plug_in(spec, entry)

    def plug_in(self, spec: str, entry: EntryPoint) -> Input:
        """``NAME:ARGUMENT``. An argument that names no file is known only by how it is written."""
        name, colon, argument = spec.partition(":")
        if name == "vectors":
            parts = [self.vectors(argument)]
        else:
            names = [argument] if self.find(argument) else argument.split("+")
            parts = list(map(self.file_or_name, names))
        digest = hash_json([name, _code(entry), [part.digest for part in parts]])
        value = name + colon + "+".join(part.value for part in parts)
        return Input(value, digest, _snapshots(parts))

    def file_or_name(self, given: str) -> Input:
        if self.find(given):
            return self.file(given)
        self._refuse_stray(given)
        return Input(given, given)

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


def is_built_in(entry: EntryPoint) -> bool:
    return entry.module.partition(".")[0] == "probekit"


def _snapshots(parts: Sequence[Input]) -> list[Snapshot]:
    return [snapshot for part in parts for snapshot in part.snapshots]


def _archive(path: Path) -> Path | None:
    return next((p for p in path.parents if p.suffix.lower() == ".zip" and p.is_file()), None)


def _versions(package: str) -> list[str]:
    return sorted({found.version for found in distributions(name=package)})


def _code(entry: EntryPoint) -> list[str]:
    """Someone's plug-in can change while its version stays, so its package's code counts too."""
    if is_built_in(entry):
        return [_REVISIONS.get(entry.name, _FIRST_REVISION), hash_files([])]
    version = entry.dist.version if entry.dist else ""
    if not (spec := find_spec(entry.module.partition(".")[0])):
        return [version, hash_files([])]
    files = [
        file
        for folder in spec.submodule_search_locations or ()
        for file in Path(folder).rglob("*.py")
    ]
    return [version, hash_files(sorted(files) or [Path(str(spec.origin))])]
