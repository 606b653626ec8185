"""A network that is trained together with its classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from probekit.encoders.architecture import NETWORKS, Architecture
from probekit.encoders.engine.batch import UNKNOWN, Batch, Indices, Item
from probekit.encoders.network import Network, NetworkOutput
from probekit.encoders.preprocessor import Preprocessor
from probekit.models.config import NetworkConfig, NLITrainingRecord
from probekit.models.encoder import hash_weights
from probekit.models.folder import WordCounts
from probekit.models.word_vectors import WordVectors, load_vectors
from probekit.runtime.batching import batches_by_length
from probekit.runtime.errors import InputError, argument
from probekit.runtime.paths import absolute_source
from probekit.runtime.versions import versions
from probekit.text.trees.given import has_own_tree
from probekit.training.nli.data import Pairs
from probekit.training.nli.model import Classifier, NLIModel, Prepared
from probekit.training.nli.parsing import ParsingScore
from probekit.training.nli.settings import NetworkSettings, NLISettings, ParsingSettings
from probekit.training.recipe import check_whole
from probekit.training.syntax import SyntaxLoss, SyntaxTargets

_BATCH_WORDS = 4096


def prepare(pairs: Pairs, preprocessor: Preprocessor, *, training: bool) -> Prepared:
    """Look up the words of each sentence, and find its tree if the network has a use for one."""
    sentences = pairs.sentences(preprocessor.parser)
    architecture = preprocessor.architecture
    # A network that parses needs trees only to train. Elsewhere they score its transitions.
    needed = training or not architecture.network.parses
    arcs = architecture.network.tree == "arcs"
    at_hand = architecture.trees == "spacy" or all(has_own_tree(s, arcs=arcs) for s in sentences)
    trees = preprocessor.trees(sentences) if architecture.trees and (needed or at_hand) else []
    if training and architecture.reads_relations:
        preprocessor.learn_relations(sentences)
    items = preprocessor.items(sentences, trees)
    rows, counts = _count_words(pairs, items)
    rate = float(counts[rows == UNKNOWN].sum() / counts.sum())
    return Prepared(pairs=pairs, unknown_word_rate=rate, trees=trees, items=items)


def _count_words(pairs: Pairs, items: Sequence[Item]) -> WordCounts:
    uses = np.repeat(np.bincount(pairs.sides.ravel()), [len(item.rows) for item in items])
    rows, words = np.unique(np.concatenate([item.rows for item in items]), return_inverse=True)
    return rows, np.bincount(words, uses).astype(np.int64)


class EndToEnd(NLIModel):
    def __init__(
        self,
        encoder: Network,
        preprocessor: Preprocessor,
        classifier: Classifier,
        transition_weight: float = 0,
        syntax: SyntaxLoss | None = None,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.classifier = classifier
        self.syntax = syntax
        self._table = preprocessor.vectors.table
        self._transition_weight = transition_weight

    def _embed_to_train(self, data: Prepared, sentences: Indices) -> tuple[Tensor, Tensor | float]:
        output = self._encode([data.items[sentence] for sentence in sentences])
        loss: Tensor | float = 0
        if output.transition_loss is not None:
            loss = self._transition_weight * output.transition_loss
        if self.syntax is not None:
            loss = loss + self.syntax(self.encoder.headline_states(output), sentences)
        return output.sentences, loss

    def _embed_to_score(
        self, data: Prepared, sentences: Indices, uses: Indices, parsing: ParsingScore
    ) -> Tensor:
        items = [data.items[sentence] for sentence in sentences]
        vectors = torch.empty(len(items), self.encoder.sentence_dim, device=self.device)
        for batch in batches_by_length([len(i.rows) for i in items], max_tokens=_BATCH_WORDS):
            output = self._encode([items[index] for index in batch])
            vectors[batch] = output.sentences
            if self.encoder.parses and output.moves and data.trees:
                for index, made in zip(batch, output.moves(), strict=True):
                    parsing.add(made, data.trees[sentences[index]], int(uses[index]))
        return vectors

    def _encode(self, items: Sequence[Item]) -> NetworkOutput:
        output: NetworkOutput = self.encoder(Batch.of(items, self._table, self.device))
        return output


@dataclass(frozen=True, kw_only=True)
class NetworkSubject:
    """The ``Subject`` of a run that trains one of the ``NETWORKS``."""

    architecture: Architecture
    vectors_source: str
    input_dropout: float
    transition_weight: float
    syntax_weight: float
    snapshots: int

    mode = "end-to-end"

    @classmethod
    def choose(cls, name: str, spacy: str, options: Mapping[str, Any]) -> "NetworkSubject":
        """Check a network's options and fill in their defaults. No file is read yet."""
        sizes = dict(options)
        settings = NetworkSettings(**_take(sizes, NetworkSettings))
        weight: float = 0
        if NETWORKS[name].network.parses:
            weight = ParsingSettings(**_take(sizes, ParsingSettings)).transition_weight
        for option, size in sizes.items():
            if option.endswith("dim"):
                check_whole(option, size)
        architecture = Architecture.choose(name, absolute_source(spacy), settings.trees, **sizes)
        if settings.vectors is None:
            raise InputError(
                f"The encoder {name} needs {argument('vectors')}. Give a GloVe, word2vec or "
                "fastText file, or spacy:MODEL."
            )
        return cls(
            architecture=architecture,
            vectors_source=str(settings.vectors),
            input_dropout=settings.input_dropout,
            transition_weight=weight,
            syntax_weight=settings.syntax_weight,
            snapshots=int(settings.snapshots),
        )

    @property
    def title(self) -> str:
        return self.architecture.title

    @property
    def reads_trees(self) -> bool:
        return self.architecture.trees == "file"

    @property
    def vectors(self) -> WordVectors:
        return self._preprocessor.vectors

    def identity(self) -> dict[str, Any]:
        encoder = self.architecture.to_json()
        sizes = encoder.pop("sizes")
        return {
            "frozen": False,
            "vectors_hash": self._vectors_hash,
            "input_dropout": self.input_dropout,
            "transition_weight": self.transition_weight,
            "syntax_weight": self.syntax_weight or None,  # None is what older runs have
            "snapshots": self.snapshots or None,
            **{f"encoder {key}": value for key, value in {**encoder, **sizes}.items()},
        }

    def config(
        self, training: NLITrainingRecord, hashes: dict[str, str], sentence_dim: int
    ) -> NetworkConfig:
        config = NetworkConfig(
            frozen=False,
            encoder=self._preprocessor.architecture,
            vectors=self.vectors_source,
            vectors_hash=self._vectors_hash,
            input_dropout=self.input_dropout,
            transition_weight=self.transition_weight,
            training=training,
            data=hashes,
            sentence_dim=sentence_dim,
            versions=versions(),
        )
        return config.replace(syntax_weight=self.syntax_weight) if self.syntax_weight else config

    def prepare(self, pairs: Pairs, *, training: bool) -> Prepared:
        data = prepare(pairs, self._preprocessor, training=training)
        if not (training and self.syntax_weight):
            return data
        words = [sentence.words for sentence in pairs.sentences(self._preprocessor.parser)]
        return replace(data, syntax=SyntaxTargets(words, len(words), self.architecture.spacy))

    def build(self, data: Prepared, settings: NLISettings) -> EndToEnd:
        network = self._preprocessor.architecture.build(self.vectors.table.shape[1])
        network.dropout.p = self.input_dropout
        if settings.init == "thesis":
            network.initialise()
        dim = network.sentence_dim
        classifier = Classifier(
            dim, settings.hidden, settings.hyperparameters.dropout, settings.init
        )
        syntax = (
            None  # It is drawn last, so that the other weights start alike with and without it.
        )
        if data.syntax is not None:
            syntax = SyntaxLoss(network.headline_dim, data.syntax, self.syntax_weight)
        return EndToEnd(network, self._preprocessor, classifier, self.transition_weight, syntax)

    def word_counts(self, data: Prepared) -> WordCounts:
        return _count_words(data.pairs, data.items)

    @cached_property
    def _preprocessor(self) -> Preprocessor:
        return Preprocessor(self.architecture, load_vectors(self.vectors_source).lowercased())

    @cached_property
    def _vectors_hash(self) -> str:
        return hash_weights([self.vectors.table], self.vectors.rows)


def _take(options: dict[str, Any], settings: type[Any]) -> dict[str, Any]:
    """Remove and return the options that belong to a class of settings."""
    names = [field.name for field in fields(settings)]
    return {name: options.pop(name) for name in names if name in options}
