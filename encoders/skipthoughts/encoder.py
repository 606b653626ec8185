"""A skip-thoughts model as an ``Encoder``, with a state at every word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from probekit.encoders.skipthoughts.gru import Steps
from probekit.encoders.skipthoughts.model import (
    DIRECTIONS,
    END,
    UNKNOWN,
    SkipThoughtsModel,
    WordEdit,
)
from probekit.models.edits import NO_WORD, Edit, Edits
from probekit.models.encoder import EncoderInfo, Encoding
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.text.sentence import Sentence

Norm = Literal["unit", "none"]
Backward = Literal["aligned", "broere"]


@dataclass(frozen=True, kw_only=True)
class SkipThoughtsOptions:
    """The options of a ``skipthoughts:`` encoder, which docs/skipthoughts.md explains."""

    untrained: bool = False
    variant: Literal["uni", "bi", "combine"] | None = None  # checked against a folder's parts
    eos: bool = False
    norm: Norm = "unit"
    backward: Backward = "aligned"

    def __post_init__(self) -> None:
        check_choice("norm", self.norm, get_args(Norm))
        check_choice("order of backward states", self.backward, get_args(Backward))


class SkipThoughts:
    """An ``Encoder`` with a layer for each part of its model.

    It ``AcceptsEdits``, and ``EditsInParts``: these are its GRUs' states, before any normalising.
    """

    def __init__(
        self,
        name: str,
        model: SkipThoughtsModel,
        device: torch.device,
        seed: int,
        options: SkipThoughtsOptions,
    ) -> None:
        if options.eos and END not in model.vocabulary:
            raise InputError(f"{name} has no word {END}. Leave out {argument('eos')}.")
        if options.backward != "aligned" and "bi" not in model.parts:
            raise InputError(
                f"{name} is used without its backward states. Leave out {argument('backward')}."
            )
        if options.untrained:
            model = model.untrained(seed)
        self._model = model
        self._device = device
        self._options = options
        taught = {"syntax_weight": model.syntax_weight} if model.syntax_weight else {}
        self.info = EncoderInfo(
            name=name,
            layers=["word", *model.parts],
            headline=["+".join(model.parts)],
            settings={
                "variant": model.variant,
                "untrained": options.untrained,
                "lowercase": model.lowercase,
                "eos": bool(options.eos),
                "norm": options.norm,
                "backward": options.backward,
                **taught,
            },
            weights_hash=model.hash,
        )
        grus = [gru for name in model.parts for gru in self._grus(name)]
        self.editable_layers = {"+".join(model.parts): grus}
        for part in model.parts.values():
            part.requires_grad_(False).to(device)

    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        return self.encode_edited(sentences, {}, self.info.layers)

    @torch.inference_mode()
    def encode_edited(
        self, sentences: Sequence[Sentence], edits: Edits, layers: Sequence[str]
    ) -> Encoding:
        model = self._model
        known = model.vocabulary
        words = [w.lower() if model.lowercase else w for s in sentences for w in s.words]
        rows = np.array([known.get(word, known[UNKNOWN]) for word in words])
        first_table = next(iter(model.tables.values()))
        found = {"word": first_table[rows]}

        lengths = np.array([len(sentence) for sentence in sentences])
        word_places = np.arange(len(words))  # among all that is read
        if self._options.eos:
            rows = np.insert(rows, np.cumsum(lengths), known[END])
            word_places += np.repeat(np.arange(len(lengths)), lengths)
            lengths += 1
        steps = Steps(lengths.tolist(), self._device)
        word_of_row = np.full(len(rows), NO_WORD)
        word_of_row[word_places] = np.arange(len(words))
        row_edits = {gru: partial(_edit_rows, edit, word_of_row) for gru, edit in edits.items()}

        vectors = []
        for name in model.parts:
            own, vector = self._run_part(name, rows, steps, row_edits, layers)
            for layer, states in own.items():
                found[layer] = (states[word_places] if self._options.eos else states).cpu().numpy()
            vectors.append(vector.cpu().numpy())
        unknown = sum(word not in known for word in words)
        return Encoding(layers=found, sentences=np.hstack(vectors), unknown_words=unknown)

    def _grus(self, name: str) -> list[str]:
        return [f"{name}.{way}" for way in DIRECTIONS[: len(self._model.parts[name].grus)]]

    def _run_part(
        self,
        name: str,
        rows: NDArray[np.int64],
        steps: Steps,
        edits: Mapping[str, WordEdit],
        wanted: Sequence[str],
    ) -> tuple[dict[str, Tensor], Tensor]:
        """Return the layers (rows, dim) and the sentence vectors of uni-skip or bi-skip."""
        distinct, types = np.unique(rows, return_inverse=True)
        table = torch.from_numpy(self._model.tables[name][distinct]).to(self._device)
        part = self._model.parts[name]
        grus = self._grus(name)
        word_types = torch.from_numpy(types).to(self._device)
        directions, vectors = part(table, word_types, steps, list(map(edits.get, grus)))
        both = zip(grus, directions, strict=True)
        layers = {gru: states.clone() for gru, states in both if gru in wanted}
        if name == "bi" and self._options.backward == "broere":  # in the order that they are read
            directions[1] = directions[1][steps.backward[steps.forward.argsort()]]
        states = torch.cat(directions, dim=1) if name == "bi" else directions[0]
        if self._options.norm == "unit":
            normalize(states, out=states)
            vectors = normalize(vectors)
        return {**layers, name: states}, vectors


def _edit_rows(edit: Edit, word_of_row: NDArray[np.int64], states: Tensor, rows: Tensor) -> Tensor:
    return edit(states, word_of_row[rows.cpu().numpy()])
