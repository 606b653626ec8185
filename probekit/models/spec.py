"""How users name encoders and word vectors. Each of these strings is parsed here, and only here."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self

from probekit.models.encoder import Encoder
from probekit.runtime.errors import InputError, unknown_name
from probekit.runtime.paths import PathLike, absolute_source, as_path

ENCODER_GROUP = "probekit.encoders"  # of entry points
_SPACY = "spacy:"

# The built-in kinds of encoder.
HF = "hf"
SKIPTHOUGHTS = "skipthoughts"
VECTORS = "vectors"


def encoder_kinds() -> list[str]:
    """Name the installed kinds of encoder, those of plug-ins included."""
    return sorted(entry_points(group=ENCODER_GROUP).names)


@dataclass(frozen=True)
class EncoderSpec:
    """An ENCODER, parsed. ``str`` spells it as it was written.

    ``hf:gpt2`` has the kind ``hf`` and the source ``gpt2``. A model folder has no kind, and its
    path is its source. The options, such as ``pooling``, are given beside the string.
    """

    kind: str | None
    source: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    bare: bool = False  # a kind that was written with no colon

    @classmethod
    def parse(
        cls,
        given: PathLike,
        options: Mapping[str, Any] | None = None,
        *,
        kinds: Collection[str] | None = None,
        is_folder: Callable[[str], object] = os.path.isdir,
    ) -> Self:
        """``KIND:`` wins over a folder of that name, and a folder wins over a bare ``KIND``.

        A ``Path`` is always a folder. By default, the ``kinds`` are all that are installed.
        """
        options = dict(options or {})
        if isinstance(given, str):
            kind, colon, source = given.partition(":")
            known = kind in (encoder_kinds() if kinds is None else kinds)
            if known and (colon or not is_folder(given)):
                return cls(kind, source, options, bare=not colon)
        return cls(None, os.fspath(given), options)

    def __str__(self) -> str:
        if self.kind is None:
            return self.source
        return self.kind if self.bare else f"{self.kind}:{self.source}"

    @property
    def path(self) -> Path | None:
        """The file or folder that the source may name. It need not exist."""
        if not self.source:
            return None
        if self.kind == VECTORS:
            return VectorsSpec.parse(self.source).path
        return as_path(self.source)

    def absolute(self) -> Self:
        """Return the spec that loads the same encoder from any working folder."""
        return replace(self, source=absolute_source(self.source))

    def unknown_kind(self) -> InputError:
        """Build the error for a spec with no kind, whose source is no folder either."""
        return unknown_name("encoder", self.source.partition(":")[0], encoder_kinds())


def parse_encoder(encoder: PathLike | Encoder, options: Mapping[str, Any]) -> EncoderSpec | Encoder:
    """Parse the argument ``encoder`` of a public function. An object is returned as it is."""
    if isinstance(encoder, str | os.PathLike):
        return EncoderSpec.parse(encoder, options)
    if options:
        raise InputError(f"{', '.join(options)}: options apply only to an encoder given by name.")
    return encoder


@dataclass(frozen=True)
class VectorsSpec:
    """Where word vectors come from: ``spacy:MODEL``, or a file. ``str`` spells it as written."""

    source: str  # the model or the file
    from_spacy: bool

    @classmethod
    def parse(cls, given: PathLike) -> Self:
        text = str(given)
        return cls(text.removeprefix(_SPACY), from_spacy=text.startswith(_SPACY))

    def __str__(self) -> str:
        return f"{_SPACY}{self.source}" if self.from_spacy else self.source

    @property
    def path(self) -> Path:
        """The file or folder that the source may name. It need not exist."""
        return as_path(self.source)
