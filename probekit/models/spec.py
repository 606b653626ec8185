"""How users name encoders and word vectors. Each of these strings is parsed here, and only here."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Protocol, Self, cast

from probekit.models.encoder import Encoder, check_encoder
from probekit.runtime.errors import InputError, unknown_name
from probekit.runtime.paths import PathLike, absolute_source, as_path

ENCODER_GROUP = "probekit.encoders"  # of entry points
_SPACY = "spacy:"
_PATH_STARTS = ("/", ".", "~")  # no name on the Hugging Face hub starts like this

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

    ``hf:gpt2@main`` has the kind ``hf``, the source ``gpt2`` and the revision ``main``. A model
    folder has no kind, and its path is its source. The options, such as ``pooling``, are given
    beside the string.
    """

    kind: str | None
    source: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    bare: bool = False  # a kind that was written with no colon
    revision: str | None = None  # a branch, tag or commit on the Hugging Face hub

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

        A ``Path`` is always a folder, and a folder's name may hold an ``@``. By default, the
        ``kinds`` are all that are installed.
        """
        options = dict(options or {})
        if isinstance(given, str):
            kind, colon, source = given.partition(":")
            known = kind in (encoder_kinds() if kinds is None else kinds)
            name, at, revision = source.partition("@")
            if known and kind == HF and at and not (is_spelt_as_path(source) or is_folder(source)):
                return cls(kind, name, options, revision=revision)
            if known and (colon or not is_folder(given)):
                return cls(kind, source, options, bare=not colon)
        return cls(None, os.fspath(given), options)

    def __str__(self) -> str:
        if self.kind is None:
            return self.source
        if self.revision is not None:
            return f"{self.kind}:{self.source}@{self.revision}"
        return self.kind if self.bare else f"{self.kind}:{self.source}"

    @property
    def path(self) -> Path | None:
        """The file or folder that the source may name. It need not exist."""
        if not self.source or self.revision is not None:
            return None
        if self.kind == VECTORS:
            return VectorsSpec.parse(self.source).path
        return as_path(self.source)

    def absolute(self) -> Self:
        """Return the spec that loads the same encoder from any working folder."""
        if self.revision is not None:
            return self
        return replace(self, source=absolute_source(self.source))

    def unknown_kind(self) -> InputError:
        """Build the error for a spec with no kind, whose source is no folder either."""
        return unknown_name("encoder", self.source.partition(":")[0], encoder_kinds())


def is_spelt_as_path(source: str) -> bool:
    """Tell whether the source of an ``hf:`` encoder can only be a folder."""
    return source.startswith(_PATH_STARTS)


class TorchModule(Protocol):
    def named_parameters(self) -> Iterable[tuple[str, Any]]: ...


@dataclass(frozen=True)
class LoadedModel:
    """A model of transformers or peft with its tokenizer, or a ``SentenceTransformer`` alone.

    Its options are those of an ``hf:`` encoder.
    """

    model: Any
    tokenizer: Any | None
    options: Mapping[str, Any]


@dataclass(frozen=True)
class TwinOfObject:
    """An ``Encoder`` object that was given with ``untrained=True``."""

    encoder: Encoder


# The argument ``encoder`` of a public function, before and after ``parse_encoder``.
GivenEncoder = PathLike | Encoder | TorchModule | tuple[TorchModule, Any]
ParsedEncoder = EncoderSpec | LoadedModel | TwinOfObject | Encoder


def parse_encoder(encoder: GivenEncoder, options: Mapping[str, Any]) -> ParsedEncoder:
    """Parse the argument ``encoder`` of a public function. An ``Encoder`` is returned as it is."""
    if isinstance(encoder, str | os.PathLike):
        return EncoderSpec.parse(encoder, options)
    if isinstance(encoder, tuple | list) and len(encoder) == 2:
        model, tokenizer = encoder
        return LoadedModel(model, tokenizer, dict(options))
    if hasattr(encoder, "named_parameters") and not hasattr(encoder, "info"):
        return LoadedModel(encoder, None, dict(options))
    check_encoder(encoder)
    if others := [option for option in options if option != "untrained"]:
        raise InputError(f"{', '.join(others)}: options apply only to an encoder given by name.")
    own = cast(Encoder, encoder)
    return TwinOfObject(own) if options.get("untrained") else own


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
