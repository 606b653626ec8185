"""A network from a model folder, as an ``Encoder``; or its untrained twin."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch

from probekit.encoders.architecture import Architecture
from probekit.encoders.engine.batch import UNKNOWN, Batch
from probekit.encoders.network import Network
from probekit.encoders.preprocessor import Preprocessor
from probekit.models.config import NetworkConfig
from probekit.models.edits import Edits
from probekit.models.encoder import EncoderInfo, Encoding, hash_weights
from probekit.models.folder import CONFIG, ModelFolder
from probekit.runtime.seeds import seeded
from probekit.text.sentence import Sentence
from probekit.text.trees.given import InputTree

_log = logging.getLogger(__name__)


class NetworkEncoder:
    """An ``Encoder`` that also ``TakesTrees``, though only some networks ask for any.

    It ``AcceptsEdits`` too, and ``EditsInParts``.
    """

    def __init__(
        self, name: str, network: Network, preprocessor: Preprocessor, device: torch.device
    ) -> None:
        architecture = preprocessor.architecture
        vectors = preprocessor.vectors
        weights = [tensor.cpu().numpy() for tensor in network.state_dict().values()]
        settings = dict(architecture.sizes)
        if architecture.trees:
            settings["trees"] = architecture.trees
        if _needs_parser(architecture):
            settings["parser"] = preprocessor.parser.name
        self.info = EncoderInfo(
            name=name,
            layers=["word", "projected", *network.layers],
            headline=[network.headline],
            settings=settings,
            weights_hash=hash_weights([vectors.table, *weights], vectors.rows),
        )
        self.editable_layers: dict[str, Sequence[str]] = {"projected": ["projected"]}
        if network.editable:
            layer, parts = network.editable
            self.editable_layers[layer] = parts
        self._network = network.to(device).eval()
        self._preprocessor = preprocessor
        self._device = device

    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        return self.encode_with_trees(sentences, self.input_trees(sentences))

    def input_trees(self, sentences: Sequence[Sentence]) -> Sequence[InputTree]:
        return self._preprocessor.needed_trees(sentences)

    def encode_with_trees(
        self, sentences: Sequence[Sentence], trees: Sequence[InputTree]
    ) -> Encoding:
        return self._encode(sentences, trees, {}, self.info.layers)

    def encode_edited(
        self, sentences: Sequence[Sentence], edits: Edits, layers: Sequence[str]
    ) -> Encoding:
        return self._encode(sentences, self.input_trees(sentences), edits, layers)

    @torch.no_grad()
    def _encode(
        self,
        sentences: Sequence[Sentence],
        trees: Sequence[InputTree],
        edits: Edits,
        wanted: Sequence[str],
    ) -> Encoding:
        items = self._preprocessor.items(sentences, trees)
        batch = Batch.of(items, self._preprocessor.vectors.table, self._device)
        batch = replace(batch, edits=edits)
        projected = self._network.project(batch)
        output = self._network.encode(projected, batch)
        layers = {"word": batch.vectors[batch.types], "projected": projected, **output.layers()}
        return Encoding(
            layers={name: layers[name].cpu().numpy() for name in wanted},
            sentences=output.sentences.cpu().numpy(),
            unknown_words=sum(int((item.rows == UNKNOWN).sum()) for item in items),
        )


def restore(folder: ModelFolder) -> tuple[Network, Preprocessor]:
    """Return a folder's trained network, and what prepares sentences for it."""
    vectors = folder.vectors()
    with folder.reading(CONFIG), seeded(0):  # or building would move the caller's random state
        architecture = Architecture.from_json(_config(folder).encoder.to_json())
        preprocessor = Preprocessor(architecture, vectors)
        network = architecture.build(vectors.table.shape[1])
    folder.load_weights("encoder", network)
    if _needs_parser(architecture) and folder.trees:
        trained_with = folder.trees.sources
        if [preprocessor.parser.name] != trained_with:
            _log.warning(
                f"{folder.path} was trained on trees from {trained_with[0]}, but gets them from "
                f"{preprocessor.parser.name} here. Install the former to repeat its scores."
            )
    return network, preprocessor


def load(
    folder: ModelFolder, *, device: torch.device, seed: int, untrained: bool = False
) -> NetworkEncoder:
    """Return a folder's network as an encoder. Its twin's weights are drawn with ``seed``."""
    network, preprocessor = restore(folder)
    name = f"{preprocessor.architecture.title} ({folder.name})"
    if untrained:
        network = _twin(folder, preprocessor, seed)
        name = f"untrained {name}"
    encoder = NetworkEncoder(name, network, preprocessor, device)
    settings = {**encoder.info.settings, "untrained": untrained}
    if network.tree:
        settings["trained_on_trees"] = folder.tree_kinds
    if _config(folder).syntax_weight and not untrained:
        settings["syntax_weight"] = _config(folder).syntax_weight
    encoder.info = replace(encoder.info, settings=settings)
    if not untrained:
        encoder.info = folder.with_accuracy(encoder.info)
    return encoder


def _twin(folder: ModelFolder, preprocessor: Preprocessor, seed: int) -> Network:
    """Draw new weights as training did. Batch norm gets its statistics from the training words."""
    table = preprocessor.vectors.table
    with seeded(seed):
        network = preprocessor.architecture.build(table.shape[1])
        if _config(folder).training.init == "thesis":
            network.initialise()
    rows, counts = folder.word_counts()
    vectors = table[rows] * (rows != UNKNOWN)[:, None]
    network.calibrate(torch.from_numpy(vectors), torch.from_numpy(counts))
    return network


def _needs_parser(architecture: Architecture) -> bool:
    return architecture.trees == "spacy" and not architecture.network.parses


def _config(folder: ModelFolder) -> NetworkConfig:
    assert isinstance(folder.configuration, NetworkConfig)
    return folder.configuration
