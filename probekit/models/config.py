"""A model folder's ``config.json``. docs/formats.md says what the keys mean."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from probekit.models.identity import EncoderRecord
from probekit.models.spec import SKIPTHOUGHTS, EncoderSpec
from probekit.runtime.records import Number, Record


class ArchitectureRecord(Record):
    """Which network was trained, and what it reads."""

    name: str
    sizes: dict[str, Any]  # the network's arguments, but for the word vectors' dimension
    trees: str | None  # "spacy" or "file", for a tree encoder
    spacy: str  # tokenises raw text and, with the trees "spacy", parses
    relations: list[str] = Field(default_factory=list)  # the labels of arcs that it has learnt


class FrozenEncoderRecord(Record):
    """How to load the encoder beneath a classifier again, and how to recognise it."""

    spec: str | None  # None for a Python object
    options: dict[str, Any]
    seed: int
    spacy: str
    info: EncoderRecord

    def parsed_spec(self) -> EncoderSpec | None:
        """Return the spec with the options that were in force, be they too old to be stored."""
        return None if self.spec is None else EncoderSpec.parse(self.spec, self.options_in_force())

    def options_in_force(self) -> dict[str, Any]:
        if self.spec is not None and EncoderSpec.parse(self.spec).kind is None:
            return dict(self.options)  # another model folder, which knows its own
        return {**self.info.unstated_settings(), **self.options}


class NLITrainingRecord(Record):
    """The recipe of an NLI run, and the shape of its classifier."""

    epochs: int
    batch_size: int
    optimizer: str
    lr: Number
    lr_decay: Number
    weight_decay: Number
    eval_every: Number
    keep: str
    seed: Number
    clip: Number | None = None
    hidden: int
    dropout: Number
    init: str


class SkipPartRecord(Record):
    """The sizes of uni-skip or bi-skip, and the hashes of its table."""

    dim: int
    rows: int
    word_dim: int
    table_hash: str
    sample_hash: str | None = None


class SkipThoughtsRecord(Record):
    parts: dict[str, SkipPartRecord]
    lowercase: bool
    weights_hash: str


class _Contents(Record):
    """What ``write_model_folder`` adds. Version 0.1.0 listed neither files nor checksums."""

    stores_vectors: bool = False
    files: list[str] | None = None
    checksums: dict[str, str] | None = None
    snapshots: list[int] = Field(default_factory=list)  # their steps
    snapshot_step: int | None = None  # in a snapshot, whose word vectors are those of its model


class NetworkConfig(_Contents):
    """A network that was trained together with its classifier."""

    frozen: Literal[False]
    encoder: ArchitectureRecord
    vectors: str
    vectors_hash: str | None = None
    input_dropout: Number
    transition_weight: Number
    syntax_weight: Number = 0
    training: NLITrainingRecord
    data: dict[str, str]  # each split's hash
    sentence_dim: int
    versions: dict[str, str]


class FrozenConfig(_Contents):
    """A classifier that was trained over a frozen encoder."""

    frozen: Literal[True]
    encoder: FrozenEncoderRecord
    training: NLITrainingRecord
    data: dict[str, str]  # each split's hash
    sentence_dim: int
    versions: dict[str, str]


class SkipThoughtsConfig(_Contents):
    """Skip-thoughts, trained here or converted from the released files."""

    kind: Literal["skipthoughts"]
    frozen: Literal[False]
    encoder: SkipThoughtsRecord
    training: dict[str, Any] | None  # only ever copied; None for the released files
    versions: dict[str, str]


NLIConfig = NetworkConfig | FrozenConfig
ModelConfig = NLIConfig | SkipThoughtsConfig


def parse_config(content: Mapping[str, Any]) -> ModelConfig:
    """Validate the content of a config.json, or raise a ValueError."""
    kind = content.get("kind", "nli")
    if kind == SKIPTHOUGHTS:
        return SkipThoughtsConfig.from_json(content)
    if kind != "nli":
        raise ValueError(f"kind cannot be {kind!r}")
    if "stores_vectors" not in content:
        raise ValueError("it lacks stores_vectors")
    return (FrozenConfig if content.get("frozen") else NetworkConfig).from_json(content)
