"""The encoder that a run trains or freezes: how it reads pairs, and what its folder keeps of it."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Protocol

import torch

from probekit.encoders.architecture import Architecture
from probekit.encoders.inputs import Inputs, fold_case
from probekit.encoders.vectors import VectorsEncoder
from probekit.models.encoder import Encoder, hash_weights
from probekit.models.folder import WordCounts
from probekit.models.word_vectors import WordVectors, load_vectors
from probekit.plugins import absolute_spec, load_encoder
from probekit.runtime.errors import InputError
from probekit.runtime.paths import PathLike, absolute_source
from probekit.states.encoding import describe_info
from probekit.text.parser import Parser
from probekit.training.nli import end_to_end, frozen
from probekit.training.nli.classifier import Classifier
from probekit.training.nli.data import Pairs
from probekit.training.nli.model import Model, Prepared
from probekit.training.recipe import require

_TRANSITION_WEIGHT = 3.9  # Bowman et al. 2016


class Subject(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def mode(self) -> str: ...

    @property
    def reads_trees(self) -> bool:
        """Whether it takes the trees in the files, and with them their words."""

    @property
    def vectors(self) -> WordVectors | None: ...

    def config(self) -> dict[str, Any]: ...

    def prepare(self, pairs: Pairs, *, training: bool) -> Prepared: ...

    def build(self, data: Prepared, hidden: int, dropout: float, init: str) -> Model: ...

    def word_counts(self, data: Prepared) -> WordCounts | None: ...


class NetworkSubject:
    mode = "end-to-end"

    def __init__(self, name: str, spacy: str, options: Mapping[str, Any]) -> None:
        sizes = dict(options)
        self._source = sizes.pop("vectors", None)
        self._input_dropout = dropout = sizes.pop("input_dropout", 0.0)
        parses = name == "spinn-full"
        self._weight = weight = sizes.pop("transition_weight", _TRANSITION_WEIGHT) if parses else 0
        self._architecture = Architecture.choose(name, absolute_source(spacy), **sizes)
        require("input-dropout", dropout, 0 <= dropout < 1, "at least 0 and below 1")
        require("transition-weight", weight, 0 <= weight < float("inf"), "at least 0")
        if self._source is None:
            raise InputError(
                f"The encoder {name} needs --vectors. Give a GloVe, word2vec or fastText file, "
                "or spacy:MODEL."
            )
        self.title = self._architecture.title
        self.reads_trees = self._architecture.trees == "file"

    @cached_property
    def _inputs(self) -> Inputs:
        return Inputs(self._architecture, fold_case(load_vectors(str(self._source))))

    @property
    def vectors(self) -> WordVectors:
        return self._inputs.vectors

    def config(self) -> dict[str, Any]:
        return {
            "frozen": False,
            "encoder": self._architecture.as_json(),
            "vectors": str(self._source),
            "vectors_hash": hash_weights([self.vectors.table], self.vectors.rows),
            "input_dropout": self._input_dropout,
            "transition_weight": self._weight,
        }

    def prepare(self, pairs: Pairs, *, training: bool) -> Prepared:
        return end_to_end.prepare(pairs, self._inputs, training=training)

    def build(self, data: Prepared, hidden: int, dropout: float, init: str) -> Model:
        network = self._architecture.build(self.vectors.table.shape[1])
        network.dropout.p = self._input_dropout
        if init == "thesis":
            network.initialise()
        classifier = Classifier(network.sentence_dim, hidden, dropout, init)
        return end_to_end.EndToEnd(network, self._inputs, classifier, self._weight)

    def word_counts(self, data: Prepared) -> WordCounts:
        return end_to_end.count_words(data.pairs, data.items)


class FrozenSubject:
    def __init__(
        self,
        encoder: PathLike | Encoder,
        spacy: str,
        options: Mapping[str, Any],
        device: torch.device,
        seed: int,
    ) -> None:
        spec = absolute_spec(encoder) if isinstance(encoder, str | os.PathLike) else None
        self._encoder = load_encoder(encoder, device=device, seed=seed, options=options)
        self._parser, spacy = Parser(spacy), absolute_source(spacy)
        self._recipe = {"spec": spec, "options": dict(options), "seed": seed, "spacy": spacy}
        self.title = self._encoder.info.name
        seen = "end-to-end" in (self._encoder.info.nli or {}).get("mode", "")
        self.mode = "end-to-end, then frozen" if seen else "frozen"
        self.reads_trees = self._encoder.info.settings.get("trees") == "file"
        self.vectors = self._encoder.vectors if isinstance(self._encoder, VectorsEncoder) else None

    def config(self) -> dict[str, Any]:
        return {
            "frozen": True,
            "encoder": {**self._recipe, "info": describe_info(self._encoder.info)},
        }

    def prepare(self, pairs: Pairs, *, training: bool) -> Prepared:
        return frozen.prepare(pairs, self._encoder, self._parser)

    def build(self, data: Prepared, hidden: int, dropout: float, init: str) -> Model:
        return frozen.Frozen(Classifier(data.vectors.shape[1], hidden, dropout, init))

    def word_counts(self, data: Prepared) -> None:
        return None
