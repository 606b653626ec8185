"""A skip-thoughts model as an ``Encoder``, with a state at every word."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from probekit.encoders.skipthoughts.gru import Steps
from probekit.encoders.skipthoughts.model import END, UNKNOWN, SkipThoughtsModel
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
    """An ``Encoder`` with a layer for each part of its model."""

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
            },
            weights_hash=model.hash,
        )
        for part in model.parts.values():
            part.requires_grad_(False).to(device)

    @torch.inference_mode()
    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        model = self._model
        known = model.vocabulary
        words = [w.lower() if model.lowercase else w for s in sentences for w in s.words]
        rows = np.array([known.get(word, known[UNKNOWN]) for word in words])
        first_table = next(iter(model.tables.values()))
        layers = {"word": first_table[rows]}

        lengths = np.array([len(sentence) for sentence in sentences])
        word_places = np.arange(len(words))  # among all that is read
        if self._options.eos:
            rows = np.insert(rows, np.cumsum(lengths), known[END])
            word_places += np.repeat(np.arange(len(lengths)), lengths)
            lengths += 1
        steps = Steps(lengths.tolist(), self._device)

        vectors = []
        for name in model.parts:
            states, vector = self._run_part(name, rows, steps)
            if self._options.eos:
                states = states[word_places]
            layers[name] = states.cpu().numpy()
            vectors.append(vector.cpu().numpy())
        unknown = sum(word not in known for word in words)
        return Encoding(layers=layers, sentences=np.hstack(vectors), unknown_words=unknown)

    def _run_part(self, name: str, rows: NDArray[np.int64], steps: Steps) -> tuple[Tensor, Tensor]:
        """Return the states (rows, dim) and the sentence vectors of uni-skip or bi-skip."""
        distinct, types = np.unique(rows, return_inverse=True)
        table = torch.from_numpy(self._model.tables[name][distinct]).to(self._device)
        part = self._model.parts[name]
        directions, vectors = part(table, torch.from_numpy(types).to(self._device), steps)
        if name == "bi" and self._options.backward == "broere":  # in the order that they are read
            directions[1] = directions[1][steps.backward[steps.forward.argsort()]]
        states = torch.cat(directions, dim=1) if name == "bi" else directions[0]
        if self._options.norm == "unit":
            return normalize(states, out=states), normalize(vectors)
        return states, vectors
