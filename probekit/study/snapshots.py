"""What an input's files held when the study was planned, so that a later edit is noticed."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    size: int
    modified: int  # in nanoseconds


Stamps = dict[Path, Stamp]


@dataclass(frozen=True)
class Snapshot:
    """A file, or all files of a folder but the hidden ones."""

    path: Path
    stamps: Stamps
    hashes: dict[Path, str]

    @classmethod
    def take(cls, path: Path) -> "Snapshot":
        stamps = _stamps(path)  # first, or an edit in between would go unseen
        return cls(path, stamps, {file: _hash_file(file) for file in stamps})

    @property
    def digest(self) -> str:
        return _combine(self.hashes)

    def stamps_now(self, *, outside: Path) -> Stamps:
        """A study's own output may lie in an input folder, and is no part of the input."""
        return {
            file: stamp for file, stamp in _stamps(self.path).items() if self._counts(file, outside)
        }

    def edited(self, *, outside: Path) -> list[Path]:
        """List the files that were added, removed or given another content. Touching is no edit."""
        then = {file: stamp for file, stamp in self.stamps.items() if self._counts(file, outside)}
        now = self.stamps_now(outside=outside)
        return [
            file
            for file in differing(then, now)
            if file not in then or file not in now or _hash_file(file) != self.hashes[file]
        ]

    def _counts(self, file: Path, output: Path) -> bool:
        holds_output = self.path.resolve() in output.resolve().parents
        return not (holds_output and file.resolve().is_relative_to(output.resolve()))


def differing(before: Stamps, after: Stamps) -> list[Path]:
    return sorted(file for file in {*before, *after} if before.get(file) != after.get(file))


def hash_files(paths: Iterable[Path]) -> str:
    return _combine({path: _hash_file(path) for path in paths})


def hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _combine(hashes: Mapping[Path, str]) -> str:
    return hash_json([(path.name, content) for path, content in hashes.items()])


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamps(path: Path) -> Stamps:
    files = [path]
    if path.is_dir():
        inside = sorted(path.rglob("*"))
        files = [file for file in inside if "/." not in f"/{file.relative_to(path).as_posix()}"]
    statuses = {file: file.stat() for file in files if file.is_file()}
    return {file: Stamp(status.st_size, status.st_mtime_ns) for file, status in statuses.items()}
