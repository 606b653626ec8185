"""Compressed streams, told by their content, and held to a size that a real file could have."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from probekit.errors import InputError
from probekit.limits import UNPACKED_FREELY, UNPACKED_RATIO

SUFFIXES = (".gz", ".bz2", ".xz")
_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def unpacked(raw: io.BufferedReader, path: Path, *, zipped: bool) -> io.BufferedReader:
    """``zipped`` says that ``raw`` is a member of the archive that ``path`` leads through."""
    magic = raw.peek(7)
    if magic.startswith((b"PK\3\4", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")):
        raise InputError(
            f"{path} is an archive, but not gzip, bzip2, xz or a whole .zip. Unpack it first."
        )
    opener = next((_OPENERS[start] for start in _OPENERS if re.match(start, magic)), None)
    if not opener and not zipped:
        return raw
    packed = next(file for file in (path, *path.parents) if file.is_file()).stat().st_size
    return io.BufferedReader(_Limited(opener(raw) if opener else raw, path, packed), 2**16)


def plain_name(path: Path) -> str:
    """Return the lowercased name without the suffix of its compression."""
    return (path.stem if path.suffix.lower() in SUFFIXES else path.name).lower()


class _Limited(io.RawIOBase):
    def __init__(self, stream: io.BufferedIOBase, path: Path, packed: int) -> None:
        self._stream, self._path = stream, path
        self._left = max(UNPACKED_FREELY, UNPACKED_RATIO * packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left -= (count := self._stream.readinto(buffer))
        if self._left < 0:
            raise InputError(
                f"{self._path} unpacks to over {UNPACKED_RATIO} times its size, the limit. "
                "If it is real data, unpack it first."
            )
        return count
