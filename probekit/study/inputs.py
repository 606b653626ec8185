"""What a study takes from outside, each with a digest of its content."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import EntryPoint, distributions
from importlib.util import find_spec
from pathlib import Path

from probekit.datasets import locate
from probekit.errors import InputError
from probekit.loading import source_paths
from probekit.model_folder import ModelFolder
from probekit.paths import as_path

_DATA = "data:"


@dataclass(frozen=True)
class Input:
    value: str  # as a command takes it, from any folder
    digest: str


def hash_files(paths: Iterable[Path]) -> str:
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
    return hash_json(digests)


def hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Inputs:
    """Finds what a study names. A relative path starts at the study's own folder."""

    def __init__(self, base: Path) -> None:
        self._base = base.absolute()
        self._digests: dict[Path, str] = {}

    def file(self, given: str) -> Input:
        """A file, a folder, a member of a zip archive, or ``data:NAME``."""
        if not (path := self.find(given)):
            raise InputError(f"{self._base / as_path(given)} does not exist. Check the path.")
        return Input(str(path), self._digest(path))

    def find(self, given: str) -> Path | None:
        if given.startswith(_DATA):
            return locate(given.removeprefix(_DATA))
        path = self._base / as_path(given)
        return path if given and (path.exists() or _archive(path)) else None

    def spacy(self, name: str) -> Input:
        if path := self.find(name):
            return Input(str(path), hash_json([self._digest(path), _versions("spacy")]))
        self._refuse_stray(name)
        return Input(name, hash_json([name, _versions(name), _versions("spacy")]))

    def vectors(self, given: str) -> Input:
        if not given.startswith("spacy:"):
            return self.file(given)
        model = self.spacy(given.removeprefix("spacy:"))
        return Input(f"spacy:{model.value}", model.digest)

    def model_folder(self, given: str) -> Input:
        folder = self.file(given)
        frozen = [self._digest(path) for path in source_paths(folder.value)[1:] if path.exists()]
        parser = ModelFolder(Path(folder.value)).config["encoder"].get("spacy") or ""
        versions = [_versions(parser), _versions("spacy")] if parser else []
        return Input(folder.value, hash_json([folder.digest, frozen, versions]))

    def plug_in(self, spec: str, entry: EntryPoint) -> Input:
        """``NAME:ARGUMENT``. An argument that names no file is known only by how it is written."""
        name, colon, argument = spec.partition(":")
        if name == "vectors":
            parts = [self.vectors(argument)]
        else:
            names = [argument] if self.find(argument) else argument.split("+")
            parts = list(map(self.file_or_name, names))
        digest = hash_json([name, _code(entry), [part.digest for part in parts]])
        return Input(name + colon + "+".join(part.value for part in parts), digest)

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

    def _digest(self, path: Path) -> str:
        if path not in self._digests:
            inside = (file for file in sorted(path.rglob("*")) if file.is_file())
            files = [f for f in inside if "/." not in f"/{f.relative_to(path).as_posix()}"]
            content = hash_files(files if path.is_dir() else [_archive(path) or path])
            self._digests[path] = hash_json(["" if path.is_dir() else path.name, content])
        return self._digests[path]


def _archive(path: Path) -> Path | None:
    return next((p for p in path.parents if p.suffix.lower() == ".zip" and p.is_file()), None)


def _versions(package: str) -> list[str]:
    return sorted({found.version for found in distributions(name=package)})


def _code(entry: EntryPoint) -> list[str]:
    """Someone's plug-in can change while its version stays, so its package's code counts too."""
    version = entry.dist.version if entry.dist else ""
    package = entry.module.partition(".")[0]
    if package == "probekit" or not (spec := find_spec(package)):
        return [version, hash_files([])]
    files = [
        file
        for folder in spec.submodule_search_locations or ()
        for file in Path(folder).rglob("*.py")
    ]
    return [version, hash_files(sorted(files) or [Path(str(spec.origin))])]
