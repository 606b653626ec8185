"""A model's NLI accuracy when its word states are edited before they are pooled."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from probekit.encoders.loading import load_encoder
from probekit.models.encoder import Matrix, mean_by_sentence, needs_file_trees
from probekit.models.folder import ModelFolder
from probekit.models.identity import EncoderRecord
from probekit.models.spec import EncoderSpec
from probekit.results.statistics import mean_interval
from probekit.runtime.defaults import BATCH_SIZE
from probekit.runtime.errors import InputError, argument
from probekit.runtime.paths import PathLike, input_path
from probekit.runtime.progress import progress_bar
from probekit.states.encoding import encode_blocks
from probekit.states.file import States, layer_rows, read_provenance, sentence_rows
from probekit.text.parser import Parser
from probekit.training.nli.data import Pairs, find_pairs
from probekit.training.nli.model import load_classifier, nli_config

Edit = Callable[[Tensor], Tensor]

_POOLINGS: dict[str, Callable[[Matrix, Any], Matrix]] = {
    "maximum": lambda words, sizes: np.maximum.reduceat(words, np.cumsum(sizes) - sizes),
    "mean": mean_by_sentence,
    "last": lambda words, sizes: words[np.cumsum(sizes) - 1],
}
_COMPARED = 200  # sentences, to find how they are pooled
_SCORED_TOGETHER = 4096  # pairs


class EditedModel:
    """Making one checks that the model made these states, and pools one of these layers."""

    def __init__(
        self,
        model: PathLike,
        pairs: PathLike,
        states: States,
        feature_sets: Sequence[str],
        device: torch.device,
    ) -> None:
        folder = ModelFolder(input_path(model))
        self._classifier = load_classifier(folder).eval()
        self._encoder = load_encoder(EncoderSpec.parse(folder.path), device=device, seed=0)
        info = self._encoder.info
        if changed := EncoderRecord.of(info).differences(read_provenance(states).encoder):
            raise InputError(
                f"{states.path} is not from {folder.path}: they differ in {' and '.join(changed)}. "
                "Name the model folder that made these states."
            )
        self.layer, self._pooling = _find_pooling(states, feature_sets)
        file = find_pairs(pairs, "test")
        self._pairs = Pairs.read(file, trees=needs_file_trees(info), coding=())
        self._sentences = self._pairs.sentences(Parser(nli_config(folder).encoder.spacy))

    def describe(self) -> dict[str, Any]:
        """Say which pairs are scored, and how the model pools its states."""
        return {"file": self._pairs.name, "pairs": len(self._pairs), "pooling": self._pooling}

    def score(self, edits: Sequence[Edit], seed: int) -> list[dict[str, float | None]]:
        """Score no edit and then each, with the change's interval over premises."""
        outcomes = [self._right(vectors) for vectors in self._sentence_vectors(edits)]
        intact = outcomes[0]
        premises = self._pairs.sides[:, 0]
        scores: list[dict[str, float | None]] = []
        for right in outcomes:
            low, high = mean_interval(right - intact, premises, seed)
            accuracy = float(right.mean())
            scores.append(
                {"nli_accuracy": accuracy, "nli_change_low": low, "nli_change_high": high}
            )
        return scores

    def _sentence_vectors(self, edits: Sequence[Edit]) -> Iterator[Matrix]:
        """Yield the model's own vectors, and then those that are pooled after each edit."""
        pool = _POOLINGS[self._pooling]
        sentences = self._sentences
        pooled = []  # by block, and then by edit
        with progress_bar("Encoding pairs", unit="sentences", total=len(sentences)) as bar:
            blocks = encode_blocks(self._encoder, sentences, [self.layer], BATCH_SIZE, bar.update)
            for block in blocks:
                words = block.encoding.layers[self.layer]
                sizes = np.array([len(sentence) for sentence in block.sentences])
                edited = (edit(torch.from_numpy(words).double()).float().numpy() for edit in edits)
                pooled.append([block.encoding.sentences, *(pool(each, sizes) for each in edited)])
        for vectors in zip(*pooled, strict=True):
            yield np.concatenate(vectors)

    @torch.no_grad()
    def _right(self, vectors: Matrix) -> Matrix:
        """Return 1 for each pair that is classified rightly, and 0 for any other."""
        table = torch.from_numpy(vectors)
        batches = torch.split(torch.from_numpy(self._pairs.sides), _SCORED_TOGETHER)
        guesses = [self._classifier(*table[batch.T]).argmax(1) for batch in batches]
        classes = self._pairs.as_classes(torch.cat(guesses).numpy())
        return np.asarray(classes == self._pairs.labels, dtype=float)


def _find_pooling(states: States, feature_sets: Sequence[str]) -> tuple[str, str]:
    """Return the layer that the sentence vector is pooled from, and the name of the pooling."""
    sizes = np.diff(states.offsets[: _COMPARED + 1])
    vectors = sentence_rows(states).read(np.arange(len(sizes))).astype(np.float32)
    for layer in feature_sets:
        if states.layers.get(layer) != vectors.shape[1]:
            continue
        words = layer_rows(states, layer).read(np.arange(sizes.sum())).astype(np.float32)
        for name, pool in _POOLINGS.items():
            if np.abs(pool(words, sizes) - vectors).max() <= 2e-3 * np.abs(vectors).max():
                return layer, name
    raise InputError(
        f"{states.path}: the sentence vector is not the maximum, the mean or the last of "
        f"{' or '.join(feature_sets)}, so erasing there cannot reach it. Name the layer that is "
        f"pooled in {argument('features')}, freeze an hf: model with "
        f"{argument('sentence_vector', 'mean')}, or leave out {argument('model')}."
    )
