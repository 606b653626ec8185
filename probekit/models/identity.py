"""An encoder's stored account of itself, and what tells two encoders apart."""

import json
from dataclasses import asdict
from typing import Any, Self

from pydantic import field_validator

from probekit.models.encoder import EncoderInfo
from probekit.models.spec import HF
from probekit.runtime.errors import InputError
from probekit.runtime.records import Record


class NLIRecord(Record):
    """How an encoder's NLI accuracy was measured. A plug-in need give only the mode."""

    mode: str
    train_pairs: int | None = None
    test_file: str | None = None
    test_pairs: int | None = None
    diverged_at_step: int | None = None
    test_pairs_also_in_training: int | None = None
    test_pairs_also_in_dev: int | None = None


class EncoderRecord(Record):
    """An ``EncoderInfo``, as states files, model folders and results store it."""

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

    @classmethod
    def of(cls, info: EncoderInfo) -> Self:
        """Describe an encoder for storing, or refuse an info that JSON cannot hold."""
        try:
            return cls.from_json(json.loads(json.dumps(asdict(info), allow_nan=False)))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The info of {info.name} cannot be stored ({error}). "
                "Keep to strings, numbers, lists and dictionaries, as docs/formats.md has them."
            ) from error

    def unstated_settings(self) -> dict[str, Any]:
        """Return the options that were in force for a record that is too old to name them."""
        unstated: dict[str, Any] = {}
        if not self._is_transformer():
            return unstated
        if set(self.settings) == {"pooling", "untrained", "window"}:  # as first released
            unstated.update(spacing="words", bos=False, sentence_vector="mean")
        if "precision" not in self.settings:
            unstated["precision"] = "float32"
        return unstated

    @property
    def commit(self) -> str | None:
        """The commit on the Hugging Face hub that a transformer was loaded from, if it is known."""
        return self.settings.get("commit") if self._is_transformer() else None

    def differences(self, other: Self) -> list[str]:
        """Name what sets two encoders apart, as far as it bears on their states."""
        ours = self._identity()
        theirs = other._identity()
        changed = [key for key in {**ours, **theirs} if ours.get(key) != theirs.get(key)]
        if self._is_transformer() and other._is_transformer() and "precision" in changed:
            # The hash is of the rounded weights, so it cannot tell whether the models differ.
            return [key for key in changed if key != "weights"]
        return changed

    def _identity(self) -> dict[str, Any]:
        weights = self.weights_hash or self.name
        identity = {**self.unstated_settings(), **self.settings, "weights": weights}
        if self._is_transformer():
            for origin in "commit", "base":  # many commits, and any copy, hold the same weights
                identity.pop(origin, None)
        return identity

    def _is_transformer(self) -> bool:
        return self.name.startswith(f"{HF}:")
