"""The options of an ``hf:`` encoder, which docs/encoders.md explains."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, get_args

from probekit.encoders.hf.pooling import Pooling
from probekit.runtime.errors import check_choice

Spacing = Literal["written", "words"]
SentenceVector = Literal["model", "mean", "first", "last", "none"]
Precision = Literal["float32", "bfloat16", "float16"]


@dataclass(frozen=True, kw_only=True)
class TransformerOptions:
    """Without a ``precision``, a named model runs in float32, and a loaded one as it is."""

    untrained: bool = False
    pooling: Pooling = "mean"
    spacing: Spacing = "written"
    bos: bool = True
    sentence_vector: SentenceVector = "model"
    precision: Precision | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Take options whose names have not been checked."""
        for option in given:
            check_choice("option", option, [field.name for field in fields(cls)])
        return cls(**given)

    def __post_init__(self) -> None:
        check_choice("pooling", self.pooling, get_args(Pooling))
        check_choice("spacing", self.spacing, get_args(Spacing))
        check_choice("sentence vector", self.sentence_vector, get_args(SentenceVector))
        if self.precision is not None:
            check_choice("precision", str(self.precision), get_args(Precision))
