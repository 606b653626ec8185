"""The keys that a stored provenance must have, so that a damaged one is refused when it is read."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator


class Stored(BaseModel):
    """A JSON object in a file. It may have more keys; a key that old files lack has a default."""

    model_config = ConfigDict(strict=True, extra="ignore", defer_build=True)

    @classmethod
    def check(cls, content: object) -> None:
        """Raise a ValueError that names the first key that is missing or of the wrong type."""
        try:
            cls.model_validate(content)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"])) or "its content"
            if fault["type"] == "missing":
                raise ValueError(f"it lacks {key}") from error
            if fault["type"] == "value_error":
                raise ValueError(f"{key} {fault['ctx']['error']}") from error
            raise ValueError(f"{key} cannot be {fault['input']!r:.50}") from error


class NLIRecord(Stored):
    mode: str
    train_pairs: int
    test_file: str | None
    test_pairs: int | None
    test_pairs_also_in_training: int | None
    test_pairs_also_in_dev: int | None
    diverged_at_step: int | None


class EncoderRecord(Stored):
    name: str
    layers: list[str]
    headline: list[str]
    settings: dict[str, Any]
    weights_hash: str | None
    nli_accuracy: float | None
    nli: NLIRecord | None = None

    @field_validator("nli", mode="before")
    @classmethod
    def _empty_is_absent(cls, value: object) -> object:
        return value or None


class CorpusFile(Stored):
    name: str
    format: str
    doubt: str | None


class CorpusRecord(Stored):
    files: list[CorpusFile]
    hash: str
    sentences: int
    words: int


class TreesRecord(Stored):
    sources: list[str]
    kinds: dict[str, int]
    lifted: int


class Provenance(Stored):
    encoder: EncoderRecord
    corpus: CorpusRecord
    labels: dict[str, list[str]]
    unknown_word_rate: float
    dtype: str
    versions: dict[str, str]
    trees: TreesRecord | None = None
