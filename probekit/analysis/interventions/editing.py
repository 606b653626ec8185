"""An encoder that runs with fitted edits, and the layers at which it can."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray

from probekit.analysis.interventions.word_tags import WordChoice
from probekit.analysis.linear_edit import LinearEdit
from probekit.models.edits import NO_WORD, AcceptsEdits, Edits, EditsInParts, Rows
from probekit.models.encoder import Encoder, Encoding, ResolvesLayers, unwrapped
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.text.sentence import Sentence


@dataclass(frozen=True)
class EditableLayers:
    """The layers that a sweep edits, and those in which it looks for the feature again."""

    swept: Sequence[str]
    parts: Mapping[str, Sequence[str]]  # of each of either kind, in the order that they run
    usual: Sequence[str]  # those that are swept if none is named

    @classmethod
    def of(cls, encoder: Encoder, wanted: Sequence[str]) -> "EditableLayers":
        inner = unwrapped(encoder)
        name = encoder.info.name
        if not isinstance(inner, AcceptsEdits):
            raise InputError(
                f"{name} cannot be edited while it runs. An encoder of your own needs a method "
                f"encode_edited. Stored states can be erased by `probe` with "
                f"{argument('erase', True)}."
            )
        usual = [layer for layer in encoder.info.layers if layer != "word"]
        if isinstance(inner, ResolvesLayers) and wanted and "word" not in wanted:
            _, *swept = inner.resolve_layers(wanted)
            _, *every = inner.resolve_layers([*usual, *swept])
            return cls(swept, {layer: [layer] for layer in every}, usual)
        parts: Mapping[str, Sequence[str]] = {layer: [layer] for layer in usual}
        if isinstance(inner, EditsInParts):
            parts = inner.editable_layers
        for layer in wanted:
            check_choice("layer to edit", layer, parts, place=name)
        return cls([layer for layer in parts if layer in (wanted or parts)], parts, list(parts))

    def from_on(self, layer: str) -> list[str]:
        """Return a layer, and the usual ones that follow it."""
        order = list(self.parts)
        return [layer, *(name for name in order[order.index(layer) + 1 :] if name in self.usual)]

    def parts_of(self, layers: Sequence[str]) -> list[str]:
        return [part for layer in layers for part in self.parts[layer]]


class Intervention:
    """An edit for each part of one layer. It keeps count of how far it moves the states."""

    def __init__(self, parts: Mapping[str, LinearEdit], where: WordChoice | None = None) -> None:
        self.parts = parts
        self.where = where
        self._squares = dict.fromkeys(parts, 0.0)
        self._rows = dict.fromkeys(parts, 0)

    @property
    def rank(self) -> int:
        return sum(edit.rank for edit in self.parts.values())

    @property
    def was_applied(self) -> bool:
        return any(self._rows.values())

    @property
    def distance(self) -> float:
        """The root mean square of how far an edited state has moved, all its parts together."""
        means = (self._squares[part] / rows for part, rows in self._rows.items() if rows)
        return float(np.sqrt(sum(means)))

    def scaled(self, factor: float) -> "Intervention":
        return Intervention({part: e.scaled(factor) for part, e in self.parts.items()}, self.where)

    def in_random_directions(self, random: np.random.Generator) -> "Intervention":
        parts = {part: edit.in_random_directions(random) for part, edit in self.parts.items()}
        return Intervention(parts, self.where)

    def edits_for(self, sentences: Sequence[Sentence]) -> Edits:
        chosen = self.where.marks(sentences) if self.where else None
        words = sum(map(len, sentences))
        return {part: _RunningEdit(self, part, words, chosen) for part in self.parts}

    def count(self, part: str, shifts: torch.Tensor) -> None:
        self._squares[part] += float(shifts.square().sum())
        self._rows[part] += len(shifts)


@dataclass(frozen=True)
class _RunningEdit:
    """The ``Edit`` of one part, for one batch of sentences."""

    intervention: Intervention
    part: str
    word_count: int
    chosen: NDArray[np.bool_] | None

    @property
    def chooses_words(self) -> bool:
        return self.chosen is not None

    def __call__(self, states: Rows, words: NDArray[np.int64] | None = None) -> Rows:
        edit = self.intervention.parts[self.part]
        words = np.arange(self.word_count) if words is None else np.asarray(words)
        given = states if isinstance(states, torch.Tensor) else torch.tensor(np.asarray(states))
        if given.shape != (len(words), len(edit.centre)):
            raise InputError(
                f"The edit of {self.part} was given the shape {tuple(given.shape)}, where "
                f"{len(words), len(edit.centre)} was due. Give it one row for each word of the "
                "sentences, or give each row's word as well."
            )
        rows = np.arange(len(words))
        if self.chosen is not None:
            rows = rows[self.chosen[words] & (words != NO_WORD)]
        edited = given.to(torch.promote_types(given.dtype, torch.float32), copy=True)
        shifts = edit.shift(edited[rows])
        self.intervention.count(self.part, shifts)
        edited[rows] += shifts
        edited = edited.to(given.dtype)
        return cast(Rows, edited if given is states else edited.numpy())


class EditedEncoder:
    """An ``Encoder`` that runs another with an intervention, and gives only these layers."""

    def __init__(self, encoder: Encoder, intervention: Intervention, layers: Sequence[str]) -> None:
        self.info = replace(encoder.info, layers=layers, headline=())
        self._inner = cast(AcceptsEdits, unwrapped(encoder))
        self._intervention = intervention

    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        edits = self._intervention.edits_for(sentences)
        return self._inner.encode_edited(sentences, edits, self.info.layers)


NO_EDIT = Intervention({})
