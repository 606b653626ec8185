"""A network from a model folder, as an ``Encoder``; or its untrained twin."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch

from probekit.encoders.architecture import Architecture
from probekit.encoders.engine.batch import UNKNOWN, Batch
from probekit.encoders.inputs import Inputs
from probekit.encoders.network import Network
from probekit.models.encoder import EncoderInfo, Encoding, hash_weights
from probekit.models.folder import CONFIG, ModelFolder
from probekit.runtime.seeds import seeded
from probekit.text.sentence import Sentence

_log = logging.getLogger(__name__)


class NetworkEncoder:
    def __init__(self, name: str, network: Network, inputs: Inputs, device: torch.device) -> None:
        architecture, vectors = inputs.architecture, inputs.vectors
        weights = [tensor.cpu().numpy() for tensor in network.state_dict().values()]
        settings = dict(architecture.sizes)
        if architecture.trees:
            settings["trees"] = architecture.trees
        if architecture.trees == "spacy" and not network.parses:
            settings["parser"] = inputs.parser.name
        self.info = EncoderInfo(
            name=name,
            layers=["word", "projected", *network.layers],
            headline=[network.headline],
            settings=settings,
            weights_hash=hash_weights([vectors.table, *weights], vectors.rows),
        )
        self._network, self._inputs, self._device = network.to(device).eval(), inputs, device

    @torch.no_grad()
    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        trees = self._inputs.needed_trees(sentences)
        items = self._inputs.items(sentences, trees)
        batch = Batch.of(items, self._inputs.vectors.table, self._device)
        projected = self._network.project(batch)
        output = self._network.encode(projected, batch)
        layers = {"word": batch.vectors[batch.types], "projected": projected, **output.layers()}
        return Encoding(
            layers={name: states.cpu().numpy() for name, states in layers.items()},
            sentences=output.sentences.cpu().numpy(),
            unknown_words=sum(int((item.rows == UNKNOWN).sum()) for item in items),
            _trees=trees,
        )


def restore(folder: ModelFolder) -> tuple[Network, Inputs]:
    vectors = folder.vectors()
    with folder.reading(CONFIG), seeded(0):  # or building would move the caller's random state
        inputs = Inputs(Architecture(**folder.config["encoder"]), vectors)
        network = inputs.architecture.build(vectors.table.shape[1])
    folder.load_weights("encoder", network)
    if inputs.architecture.trees == "spacy" and not network.parses:
        trained_with = folder.metrics["trees"]["sources"]
        if [inputs.parser.name] != trained_with:
            _log.warning(
                f"{folder.path} was trained on trees from {trained_with[0]}, but gets them from "
                f"{inputs.parser.name} here. Install the former to repeat its scores."
            )
    return network, inputs


def load(
    folder: ModelFolder, *, device: torch.device, seed: int, untrained: bool = False
) -> NetworkEncoder:
    network, inputs = restore(folder)
    if untrained:
        network = _twin(folder, inputs, seed)
    name = f"{inputs.architecture.title} ({folder.path.resolve().name})"
    encoder = NetworkEncoder(f"{'untrained ' * untrained}{name}", network, inputs, device)
    settings = {**encoder.info.settings, "untrained": untrained}
    if network.tree:
        settings["trained_on_trees"] = folder.tree_kinds
    encoder.info = replace(encoder.info, settings=settings, **({} if untrained else folder.nli()))
    return encoder


def _twin(folder: ModelFolder, inputs: Inputs, seed: int) -> Network:
    """Draw new weights as training did. Batch norm gets its statistics from the training words."""
    table = inputs.vectors.table
    with seeded(seed):
        network = inputs.architecture.build(table.shape[1])
        if folder.config["training"]["init"] == "thesis":
            network.initialise()
    rows, counts = folder.word_counts()
    vectors = table[rows] * (rows != UNKNOWN)[:, None]
    network.calibrate(torch.from_numpy(vectors), torch.from_numpy(counts))
    return network
